//! What a script can have the model do.

use super::error::ApiError;
use super::turn::Client;
use fullsend::sandbox::{WORKSPACE, quote};
use serde_json::{Value, json};
use std::time::Duration;
use tokio_util::sync::CancellationToken;

/// Holds moves back until it is opened.
#[derive(Debug, Clone, Default)]
pub struct Gate(CancellationToken);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn open(&self) {
        self.0.cancel();
    }
}

#[derive(Debug, Clone)]
pub struct Move {
    actions: Vec<Action>,
    ending: Ending,
    delay: Duration,
    gate: Option<Gate>,
}

#[derive(Debug, Clone)]
enum Action {
    Shell(String),
    Edit { path: String, old: String, new: String },
    Result(Value),
    Say(Part),
}

/// A move in one client's terms.
pub(super) struct Speech {
    pub parts: Vec<Part>,
    pub ending: Ending,
}

#[derive(Debug, Clone)]
pub(super) enum Part {
    Text(String),
    Call {
        tool: String,
        input: Value,
    },
    /// Codex's `exec` tool, which takes JavaScript.
    Script(String),
}

#[derive(Debug, Clone)]
pub(super) enum Ending {
    Whole,
    Error(ApiError),
    Stall,
    BreakOff,
    /// An error in mid-stream, with its code.
    Fail(String),
    /// With its category.
    Refuse(String),
}

impl Move {
    fn of(action: Action) -> Self {
        Self { actions: vec![action], ending: Ending::Whole, delay: Duration::ZERO, gate: None }
    }

    fn ending_in(ending: Ending) -> Self {
        Self { ending, ..Self::text("") }
    }

    pub fn shell(command: impl Into<String>) -> Self {
        Self::of(Action::Shell(command.into()))
    }

    /// Replaces `old`, which must occur once. An empty `old` writes the whole file.
    pub fn edit(path: impl Into<String>, old: impl Into<String>, new: impl Into<String>) -> Self {
        Self::of(Action::Edit { path: path.into(), old: old.into(), new: new.into() })
    }

    pub fn result(result: Value) -> Self {
        Self::of(Action::Result(result))
    }

    pub fn text(text: impl Into<String>) -> Self {
        Self::of(Action::Say(Part::Text(text.into())))
    }

    /// Calls a tool by its own name, whether or not the client has it.
    pub fn call(tool: impl Into<String>, input: Value) -> Self {
        Self::of(Action::Say(Part::Call { tool: tool.into(), input }))
    }

    /// An HTTP error, with `retry-after` in seconds.
    pub fn error(status: u16, message: impl Into<String>, retry_after: Option<u64>) -> Self {
        Self::ending_in(Ending::Error(ApiError { status, message: message.into(), retry_after }))
    }

    /// Begins a reply and never goes on.
    pub fn stall() -> Self {
        Self::ending_in(Ending::Stall)
    }

    /// Begins a reply and closes the stream.
    pub fn break_off() -> Self {
        Self::ending_in(Ending::BreakOff)
    }

    /// Begins a reply and ends it with an error event.
    pub fn fail(code: impl Into<String>) -> Self {
        Self::ending_in(Ending::Fail(code.into()))
    }

    /// The provider's safeguards decline, for a category such as `cyber` or `bio`.
    pub fn refuse(category: impl Into<String>) -> Self {
        Self::ending_in(Ending::Refuse(category.into()))
    }

    /// Both moves in one reply, with thinking between them.
    pub fn and(mut self, next: Self) -> Self {
        self.actions.extend(next.actions);
        Self { ending: next.ending, ..self }
    }

    /// The reply begins at once, as a real one does, and is completed after `delay`.
    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// The reply begins at once, and is completed when `gate` is open.
    pub fn held(self, gate: &Gate) -> Self {
        Self { gate: Some(gate.clone()), ..self }
    }

    pub(super) async fn wait(self) {
        if !self.delay.is_zero() {
            tokio::time::sleep(self.delay).await;
        }
        if let Some(gate) = self.gate {
            gate.0.cancelled().await;
        }
    }

    pub(super) fn speech(&self, client: Client) -> Speech {
        let parts = self.actions.iter().map(|action| action.part(client)).collect();
        Speech { parts, ending: self.ending.clone() }
    }
}

impl Action {
    fn part(&self, client: Client) -> Part {
        let call = |tool: &str, input| Part::Call { tool: tool.into(), input };
        let shell = |command: &str| match client {
            Client::ClaudeCode => call("Bash", json!({"command": command})),
            Client::Codex => call("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
            Client::CodexScripts => Part::Script(format!(
                "text((await tools.exec_command({})).output)",
                json!({"cmd": command, "yield_time_ms": 30_000})
            )),
            Client::Builtin | Client::ToolLess => call("shell", json!({"command": command})),
        };
        match (self, client) {
            (Action::Say(part), _) => part.clone(),
            (Action::Shell(command), _) => shell(command),
            (Action::Edit { path, old, new }, Client::Builtin) => {
                call("edit", json!({"path": path, "old": old, "new": new}))
            }
            // The CLIs' own edit tools each want other steps first, and one move is one step.
            (Action::Edit { path, old, new }, _) => shell(&edit_command(path, old, new)),
            (Action::Result(result), Client::Builtin) => call("finish", result.clone()),
            (Action::Result(result), Client::ClaudeCode) => {
                call("StructuredOutput", result.clone())
            }
            (Action::Result(result), _) => Part::Text(result.to_string()),
        }
    }
}

/// The dot keeps the shell from dropping the file's last line ends.
fn edit_command(path: &str, old: &str, new: &str) -> String {
    let write = if old.is_empty() {
        r#"mkdir -p "$(dirname "$f")" && printf %s "$new" >"$f""#
    } else {
        r#"t=$(cat "$f" && echo .) && t=${t%.} && [ "$t" != "${t#*"$old"}" ] && printf %s "${t%%"$old"*}$new${t#*"$old"}" >"$f""#
    };
    format!("cd {WORKSPACE} && f={} old={} new={} && {write}", quote(path), quote(old), quote(new))
}
