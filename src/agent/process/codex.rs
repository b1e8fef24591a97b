//! Codex, headless.

use super::command;
use super::launch::{Access, Heard, Launch, Order};
use crate::agent::outcome::strict;
use crate::domain::Step;
use crate::model::Thinking;
use crate::sandbox::WORKSPACE;
use serde_json::{Value, json};

pub fn launch(order: &Order<'_>, access: &Access<'_>) -> Launch {
    let home = format!("{}/codex", order.folder);
    let prompt_file = format!("{}/prompt.md", order.folder);
    let schema_file = format!("{}/schema.json", order.folder);
    #[rustfmt::skip]
    let arguments = [
        "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules",
        // The sandbox is the boundary.
        "--dangerously-bypass-approvals-and-sandbox",
        "--output-schema", &schema_file, "--output-last-message", order.result_file, "-",
    ];
    Launch {
        arguments: arguments.map(str::to_owned).into(),
        variables: vec![("CODEX_HOME", home.clone()), ("FULLSEND_GATEWAY_KEY", access.key.into())],
        files: vec![
            (format!("{home}/config.toml"), configuration(access)),
            (schema_file, strict(order.schema.clone()).to_string()),
            (prompt_file.clone(), order.text.to_owned()),
        ],
        input: Some(prompt_file),
    }
}

/// An untrusted project's own configuration, hooks and servers are not loaded.
fn configuration(access: &Access<'_>) -> String {
    let off = [
        "apps",
        "hooks",
        "plugins",
        "image_generation",
        "multi_agent",
        "goals",
        "unbounded_connection_retries",
    ];
    let mut configuration = json!({
        "model": access.model.name,
        "model_provider": "fullsend",
        "model_providers": {"fullsend": {
            "name": "fullsend",
            "base_url": format!("{}/v1", access.url),
            "env_key": "FULLSEND_GATEWAY_KEY",
            "wire_api": "responses",
        }},
        "projects": {WORKSPACE: {"trust_level": "untrusted"}},
        "project_doc_max_bytes": 0,
        "skills": {"include_instructions": false},
        "web_search": "disabled",
        // A login shell would replace the sandbox's PATH, and lose its toolchains.
        "allow_login_shell": false,
        "analytics": {"enabled": false},
        "features": off.into_iter().map(|name| (name.to_owned(), false)).collect::<Value>(),
    });
    if let Thinking::Level(level) = access.thinking {
        configuration["model_reasoning_effort"] = level.into();
    }
    toml::to_string(&configuration).unwrap_or_default()
}

pub fn hear(line: &str) -> Heard {
    let Ok(event @ Value::Object(_)) = serde_json::from_str(line) else {
        return command::hear(line);
    };
    let item = &event["item"];
    let text = |key: &str| item[key].as_str().unwrap_or_default().to_owned();
    let step = match (event["type"].as_str(), item["type"].as_str()) {
        (Some("item.started"), Some("command_execution")) => {
            Some(Step::Call { tool: "shell".into(), input: text("command") })
        }
        (Some("item.completed"), Some("command_execution")) => {
            Some(Step::Output { text: text("aggregated_output"), failed: item["exit_code"] != 0 })
        }
        (Some("item.completed"), Some("file_change")) => {
            Some(Step::Call { tool: "edit".into(), input: item["changes"].to_string() })
        }
        (Some("item.completed"), Some("agent_message")) => Some(Step::Text { text: text("text") }),
        (Some("item.completed"), Some("error")) => Some(Step::Note { text: text("message") }),
        _ => None,
    };
    let error = event["error"]["message"].as_str().map(str::to_owned);
    Heard { steps: step.into_iter().collect(), error, result: None }
}
