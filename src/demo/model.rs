//! A model on loopback that speaks chat completions, and says what a script tells it to.

use crate::domain::Lens;
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use std::io;
use std::time::Duration;
use tokio_util::task::AbortOnDropHandle;

/// What a request tells the script.
pub struct Turn {
    /// The opening prompt.
    pub prompt: String,
    /// The model's replies so far.
    pub step: usize,
    /// What the last tool printed.
    pub last_output: String,
}

impl Turn {
    fn read(request: &Value) -> Self {
        let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
        let from = |role: &'static str| {
            let sent = messages.iter().filter(move |message| message["role"] == role);
            sent.map(|message| message["content"].as_str().unwrap_or_default())
        };
        Self {
            prompt: from("user").collect::<Vec<_>>().join("\n"),
            step: from("assistant").count(),
            last_output: from("tool").next_back().unwrap_or_default().into(),
        }
    }

    /// Such as `triage` or `review`.
    pub fn job(&self) -> &str {
        self.heading("# Job: ")
    }

    pub fn lens(&self) -> Option<Lens> {
        (0..3).map(Lens::of_seat).find(|lens| lens.name() == self.heading("# Lens: "))
    }

    fn heading(&self, start: &str) -> &str {
        self.prompt.lines().find_map(|line| line.strip_prefix(start)).unwrap_or_default()
    }
}

/// A call of one of the built-in agent's tools.
pub struct Move {
    tool: &'static str,
    input: Value,
}

impl Move {
    pub fn shell(command: impl Into<String>) -> Self {
        Self { tool: "shell", input: json!({"command": command.into()}) }
    }

    /// An empty `old` writes the whole file.
    pub fn edit(path: &str, old: &str, new: impl Into<String>) -> Self {
        Self { tool: "edit", input: json!({"path": path, "old": old, "new": new.into()}) }
    }

    pub fn result(input: Value) -> Self {
        Self { tool: "finish", input }
    }
}

type Script = fn(&Turn) -> Option<Move>;

/// Stops listening when dropped.
pub struct ScriptedModel {
    pub base_url: String,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl ScriptedModel {
    /// It takes `pace` for each reply.
    pub async fn start(script: Script, pace: Duration) -> io::Result<Self> {
        let answer = async move |Json(request): Json<Value>| {
            tokio::time::sleep(pace).await;
            ([("content-type", "text/event-stream")], reply(&request, script))
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let base_url = format!("http://{}/v1", listener.local_addr()?);
        let router = Router::new().route("/v1/chat/completions", post(answer));
        let server = tokio::spawn(axum::serve(listener, router).into_future());
        Ok(Self { base_url, _server: AbortOnDropHandle::new(server) })
    }
}

/// The whole reply, as a stream of one event.
fn reply(request: &Value, script: Script) -> String {
    let turn = Turn::read(request);
    let delta = match script(&turn) {
        None => json!({"content": "The script ends here."}),
        Some(Move { input, .. }) if request["tools"].is_null() => {
            json!({"content": input.to_string()})
        }
        Some(Move { tool, input }) => {
            let function = json!({"name": tool, "arguments": input.to_string()});
            let id = format!("call_{}", turn.step);
            json!({"tool_calls": [{"index": 0, "id": id, "type": "function", "function": function}]})
        }
    };
    let tokens = |of: &Value| of.to_string().len() / 4;
    let event = json!({
        "usage": {"prompt_tokens": tokens(request), "completion_tokens": tokens(&delta)},
        "choices": [{"index": 0, "delta": delta, "finish_reason": "stop"}],
    });
    format!("data: {event}\n\ndata: [DONE]\n\n")
}
