//! The tools that the model can call.

use super::edit;
use crate::domain::Trouble;
use crate::model::{Tool, ToolCall};
use crate::sandbox::Sandbox;
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

const LARGEST_EDITED_FILE: usize = 8 << 20;
const USUAL_COMMAND_TIME: Duration = Duration::from_mins(5);

pub fn offered(result_schema: Value) -> Vec<Tool> {
    let shell = Tool {
        name: "shell".into(),
        description: "Runs a command in a new shell in the checkout, with no input. Returns its output, and its exit status unless that is 0.".into(),
        schema: json!({"type": "object", "required": ["command"], "properties": {
            "command": {"type": "string"},
            "seconds": {"type": "integer", "description": "Time limit, if 300 is not right."},
        }}),
    };
    let edit = Tool {
        name: "edit".into(),
        description: "Replaces `old`, which must occur exactly once in the file, with `new`. An empty `old` writes the whole file, making it if need be.".into(),
        schema: json!({"type": "object", "required": ["path", "old", "new"], "properties": {
            "path": {"type": "string"}, "old": {"type": "string"}, "new": {"type": "string"},
        }}),
    };
    let finish = Tool {
        name: "finish".into(),
        description: "Ends your work with its result.".into(),
        schema: result_schema,
    };
    vec![shell, edit, finish]
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "input", rename_all = "lowercase")]
pub enum Action {
    Shell { command: String, seconds: Option<f64> },
    Edit { path: String, old: String, new: String },
    Finish(Value),
}

impl Action {
    /// The error is for the model.
    pub fn of(call: &ToolCall) -> Result<Self, String> {
        if !call.input.is_object() {
            return Err("The call's arguments were not a whole JSON object. If they were long, write less at a time.".into());
        }
        serde_json::from_value(json!({"name": call.name, "input": call.input}))
            .map_err(|error| format!("The call could not be read: {error}."))
    }
}

pub struct Done {
    pub output: String,
    pub failed: bool,
}

impl Done {
    pub fn failed(output: impl Into<String>) -> Self {
        Self { output: output.into(), failed: true }
    }

    pub fn well(output: impl Into<String>) -> Self {
        Self { output: output.into(), failed: false }
    }
}

pub async fn shell(
    sandbox: &mut Sandbox,
    command: &str,
    seconds: Option<f64>,
    most: Duration,
) -> Result<Done, Trouble> {
    let asked = seconds.filter(|it| *it > 0.0).and_then(|it| Duration::try_from_secs_f64(it).ok());
    let limit = asked.unwrap_or(USUAL_COMMAND_TIME).min(most);
    let run = sandbox.run(command, limit).await?;
    Ok(match run.exit {
        Some(0) if run.output.trim().is_empty() => Done::well("[no output]"),
        Some(0) => Done::well(run.output),
        Some(status) => Done::failed(format!("{}\n[exit status {status}]", run.output)),
        None => {
            Done::failed(format!("{}\n[stopped after {} seconds]", run.output, limit.as_secs()))
        }
    })
}

/// A path that cannot be read or written is the model's mistake. If the sandbox itself has broken,
/// the next command says so.
pub async fn edit(sandbox: &mut Sandbox, path: &str, old: &str, new: &str) -> Done {
    let (content, report) = if old.is_empty() {
        (new.as_bytes().to_vec(), "Written.".to_owned())
    } else {
        let replaced = match sandbox.read_file(path, LARGEST_EDITED_FILE).await {
            Ok(Some(file)) => edit::replace(&file, old, new),
            Ok(None) => Err("There is no such file. An empty `old` makes one.".into()),
            Err(trouble) => Err(trouble.problem),
        };
        match replaced {
            Ok((content, line)) => (content, format!("Replaced at line {line}.")),
            Err(advice) => return Done::failed(advice),
        }
    };
    match sandbox.write_file(path, &content).await {
        Ok(()) => Done::well(report),
        Err(trouble) => Done::failed(trouble.problem),
    }
}
