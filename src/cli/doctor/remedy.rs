//! What to do about a model that failed its probe. Unlike the daemon, the doctor never tries again.

use crate::config::ModelSettings;
use crate::domain::{Trouble, TroubleKind};
use crate::model::{CallError, CallErrorKind, Reply};

const TOOLS: &str = "Choose a model that can call tools. llama.cpp needs `--jinja`, vLLM needs \
    `--enable-auto-tool-choice`, and Ollama needs a model that lists `tools`.";

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Opening,
    /// The model's own reply goes back to it.
    History,
}

pub fn explain(error: CallError, stage: Stage, agent: &str, model: &ModelSettings) -> Trouble {
    let CallError { kind, trouble, status } = error;
    let is_rejected = kind == CallErrorKind::Rejected;
    // A problem is our summary, a colon, and the provider's words.
    let problem = trouble.problem.to_lowercase();
    let (summary, words) = problem.split_once(": ").unwrap_or((&problem, ""));
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    let table = format!("under [agents.{agent}]");
    let address =
        format!("Check `base_url` and `provider` {table}, and that the server is running.");
    let remedy = match trouble.kind {
        _ if says(&["support tool", "tool use", "tool choice"]) => TOOLS.into(),
        _ if says(&["region", "country", "verified", "verify"]) => {
            "The provider does not offer this model to your account. Mend that with them, or choose another.".into()
        }
        TroubleKind::Key if matches!(status, Some(400 | 403 | 404)) && says(&["model"]) => {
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
        _ if status == Some(429) => {
            "This is a rate limit. Try again in a minute. If it stays, ask the provider for a higher tier.".into()
        }
        TroubleKind::Outage if status.is_some() => {
            "The provider is busy or failing. Try again in a few minutes.".into()
        }
        _ if is_rejected && stage == Stage::History => format!(
            "The server refused the model's own reply as history. Update the server or router, or \
             set `provider` and `base_url` {table} to the model's own API."
        ),
        _ if is_rejected && says(&["effort", "thinking", "reasoning"]) => {
            format!("Remove `effort` {table}, or set a level that the model takes.")
        }
        _ if kind == CallErrorKind::Garbled || says(&["tool", "function"]) => TOOLS.into(),
        TroubleKind::Outage => address,
        _ if is_rejected => format!("Check `provider` and `model` {table} against the server's words."),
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
