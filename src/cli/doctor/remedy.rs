//! What to do about a model that failed its probe. Unlike the daemon, the doctor never tries again.

use crate::config::ModelSettings;
use crate::domain::{Trouble, TroubleKind};
use crate::model::{CallError, Reply};

const TOOLS: &str = "Choose a model that can call tools. llama.cpp needs `--jinja`, vLLM needs \
    `--enable-auto-tool-choice`, and Ollama needs a model that lists `tools`.";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Opening,
    /// The model's own reply goes back to it.
    History,
}

pub fn explain(error: CallError, stage: Stage, agent: &str, model: &ModelSettings) -> Trouble {
    let is_rejected = matches!(error, CallError::Rejected(_));
    let is_garbled = matches!(error, CallError::Garbled(_));
    let trouble = error.into_trouble();
    // A problem is our summary, a colon, and the provider's words.
    let problem = trouble.problem.to_lowercase();
    let (summary, words) = problem.split_once(": ").unwrap_or((&problem, ""));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let table = format!("under [agents.{agent}]");
    let address =
        format!("Check `base_url` and `provider` {table}, and that the server is running.");
    let remedy = match trouble.kind {
        TroubleKind::Key if summary.contains("does not serve") && says(&["model"]) => {
            format!("Set `model` {table} to a name that this server lists and your account may use.")
        }
        TroubleKind::Key if summary.contains("does not serve") => address,
        TroubleKind::Key => match &model.api_key_env {
            Some(key) => format!("Set {key} to a valid key for this server."),
            None => format!("Name the variable that holds its key as `api_key_env` {table}."),
        },
        TroubleKind::Outage if summary.contains("usage limit") => {
            "Add credit to the account, or raise its spending limit.".into()
        }
        _ if says(&["rate limit", "rate_limit", "rate-limit", "too many requests", "quota", "429"]) => {
            "This is a rate limit. Try again in a minute. If it stays, ask the provider for a higher tier.".into()
        }
        _ if says(&["overloaded"]) => "The provider is busy. Try again in a few minutes.".into(),
        _ if is_rejected && stage == Stage::History => format!(
            "The server refused the model's own reply as history. Update the server or router, or \
             set `provider` and `base_url` {table} to the model's own API."
        ),
        _ if is_rejected && says(&["effort", "thinking", "reasoning"]) => {
            format!("Remove `effort` {table}, or set a level that the model takes.")
        }
        _ if is_garbled || says(&["tool", "function"]) => TOOLS.into(),
        TroubleKind::Outage => address,
        _ => trouble.remedy.clone(),
    };
    Trouble { problem: format!("Agent {agent}: {}", trouble.problem), remedy, ..trouble }
}

pub fn no_call(reply: &Reply, agent: &str, model: &ModelSettings) -> Trouble {
    let (what, remedy) = match reply.cut_short {
        true => (
            "ran out of room before it called the tool",
            format!("Lower `effort` under [agents.{agent}], or choose another model."),
        ),
        false => ("answered without calling the tool", TOOLS.into()),
    };
    Trouble::new(TroubleKind::Setup, format!("Agent {agent}: {} {what}.", model.name), remedy)
}
