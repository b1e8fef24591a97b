//! A user's own program, which reads a task file and writes a result file.

use super::launch::{Heard, Launch, Order};
use crate::config::Provider;
use crate::domain::Step;
use crate::model::Thinking;
use serde_json::json;

pub fn launch(order: &Order<'_>) -> Launch {
    let role = order.prompt.role.name();
    let task_file = format!("{}/task.json", order.folder);
    let task = json!({
        "role": role,
        "prompt": order.text,
        "schema": order.schema,
        "facts": order.prompt.facts,
        "error": order.error,
    });
    let mut variables = vec![
        ("FULLSEND_ROLE", role.to_owned()),
        ("FULLSEND_TASK", task_file.clone()),
        ("FULLSEND_RESULT", order.result_file.to_owned()),
    ];
    if let Some(access) = &order.access {
        variables.push(("FULLSEND_MODEL", access.model.name.clone()));
        if let Thinking::Level(level) = access.thinking {
            variables.push(("FULLSEND_EFFORT", level.to_owned()));
        }
        variables.extend(match access.model.provider {
            Provider::Anthropic => [
                ("ANTHROPIC_BASE_URL", access.url.clone()),
                ("ANTHROPIC_API_KEY", access.key.into()),
            ],
            _ => [
                ("OPENAI_BASE_URL", format!("{}/v1", access.url)),
                ("OPENAI_API_KEY", access.key.into()),
            ],
        });
    }
    Launch { variables, files: vec![(task_file, format!("{task:#}\n"))], ..Launch::default() }
}

pub fn hear(line: &str) -> Heard {
    Heard { steps: vec![Step::Output { text: line.to_owned(), failed: false }], ..Heard::default() }
}
