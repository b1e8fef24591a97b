//! A reply as each API streams it.

use super::Api;
use super::moves::Speech;
use crate::domain::Usage;
use serde_json::{Value, json};

pub struct Answer<'a> {
    /// Makes its ids unique.
    pub number: u64,
    pub model: &'a str,
    pub speech: &'a Speech,
    pub usage: Usage,
}

impl Speech {
    /// The words, or the call's arguments.
    pub(super) fn written(&self) -> String {
        match self {
            Self::Text(text) | Self::Script(text) => text.clone(),
            Self::Call { input: Value::String(raw), .. } => raw.clone(),
            Self::Call { input, .. } => input.to_string(),
            Self::Error { .. } | Self::Stall | Self::BreakOff | Self::Fail(_) => String::new(),
        }
    }
}

impl Answer<'_> {
    /// The events that begin the reply, and those that complete it.
    pub fn events(&self, api: Api) -> (String, String) {
        let (opening, rest) = match api {
            Api::Messages => self.messages(),
            Api::ChatCompletions => self.chat_completions(),
            Api::Responses => self.responses(),
        };
        let rest = match self.speech {
            Speech::Fail(code) => vec![self.failure(api, code)],
            _ => rest,
        };
        let frame = |event: &Value| match (event["type"].as_str(), event.as_str()) {
            (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
            (None, Some(raw)) => format!("data: {raw}\n\n"),
            (None, None) => format!("data: {event}\n\n"),
        };
        (opening.iter().map(frame).collect(), rest.iter().map(frame).collect())
    }

    fn failure(&self, api: Api, code: &str) -> Value {
        let message = format!("It ended in {code}");
        match api {
            Api::Messages => json!({"type": "error", "error": {"type": code, "message": message}}),
            Api::ChatCompletions => json!({"error": {"code": code, "message": message}}),
            Api::Responses => json!({"type": "response.failed", "response": {
                "id": format!("resp_{}", self.number), "model": self.model, "status": "failed",
                "output": [], "usage": null, "error": {"code": code, "message": message},
            }}),
        }
    }

    fn pieces(&self) -> Vec<String> {
        let written: Vec<char> = self.speech.written().chars().collect();
        written.chunks(200).map(String::from_iter).collect()
    }

    fn call_id(&self) -> String {
        format!("call_{}", self.number)
    }

    fn messages(&self) -> (Vec<Value>, Vec<Value>) {
        let (block, kind, key, stop) = match self.speech {
            Speech::Call { tool, .. } => (
                json!({"type": "tool_use", "id": self.call_id(), "name": tool, "input": {}}),
                "input_json_delta",
                "partial_json",
                "tool_use",
            ),
            _ => (json!({"type": "text", "text": ""}), "text_delta", "text", "end_turn"),
        };
        let opening = vec![
            json!({"type": "message_start", "message": {
                "id": format!("msg_{}", self.number), "type": "message", "role": "assistant",
                "model": self.model, "content": [], "stop_reason": null, "stop_sequence": null,
                "usage": {
                    "input_tokens": self.usage.input, "output_tokens": 1,
                    "cache_read_input_tokens": self.usage.cache_read,
                    "cache_creation_input_tokens": self.usage.cache_write,
                },
            }}),
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
        ];
        let delta = |piece| json!({"type": "content_block_delta", "index": 0, "delta": {"type": kind, key: piece}});
        let end = [
            json!({"type": "content_block_stop", "index": 0}),
            json!({
                "type": "message_delta", "delta": {"stop_reason": stop, "stop_sequence": null},
                "usage": {"output_tokens": self.usage.output},
            }),
            json!({"type": "message_stop"}),
        ];
        (opening, self.pieces().into_iter().map(delta).chain(end).collect())
    }

    fn chat_completions(&self) -> (Vec<Value>, Vec<Value>) {
        let chunk = |choices: Value| {
            json!({
                "id": format!("chatcmpl-{}", self.number), "object": "chat.completion.chunk",
                "created": 0, "model": self.model, "choices": choices,
            })
        };
        let delta = |delta: Value, stop: Option<&str>| {
            chunk(json!([{"index": 0, "delta": delta, "finish_reason": stop}]))
        };
        let mut first = json!({"role": "assistant", "content": ""});
        if let Speech::Call { tool, .. } = self.speech {
            let function = json!({"name": tool, "arguments": ""});
            first["tool_calls"] = json!([{"index": 0, "id": self.call_id(), "type": "function", "function": function}]);
        }
        let is_call = first.get("tool_calls").is_some();
        let piece = |piece| match is_call {
            true => json!({"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}),
            false => json!({"content": piece}),
        };
        let mut last = chunk(json!([]));
        last["usage"] = json!({
            "prompt_tokens": self.usage.input + self.usage.cache_read,
            "prompt_tokens_details": {"cached_tokens": self.usage.cache_read},
            "completion_tokens": self.usage.output, "total_tokens": self.usage.total(),
        });
        let stop = delta(json!({}), Some(if is_call { "tool_calls" } else { "stop" }));
        let pieces = self.pieces().into_iter().map(|text| delta(piece(text), None));
        (vec![delta(first, None)], pieces.chain([stop, last, json!("[DONE]")]).collect())
    }

    fn responses(&self) -> (Vec<Value>, Vec<Value>) {
        let id = format!("item_{}", self.number);
        let call_id = self.call_id();
        let item = |text: &str| match self.speech {
            Speech::Call { tool, .. } => json!({
                "type": "function_call", "id": id, "call_id": call_id, "name": tool, "arguments": text,
            }),
            Speech::Script(_) => json!({
                "type": "custom_tool_call", "id": id, "call_id": call_id, "name": "exec", "input": text,
            }),
            _ => json!({
                "type": "message", "id": id, "role": "assistant",
                "content": [{"type": "output_text", "text": text, "annotations": []}],
            }),
        };
        let delta = match self.speech {
            Speech::Call { .. } => "response.function_call_arguments.delta",
            Speech::Script(_) => "response.custom_tool_call_input.delta",
            _ => "response.output_text.delta",
        };
        let response = |status: &str, output: Value, usage: Value| {
            json!({
                "id": format!("resp_{}", self.number), "object": "response", "model": self.model,
                "status": status, "output": output, "usage": usage,
            })
        };
        let usage = json!({
            "input_tokens": self.usage.input + self.usage.cache_read,
            "input_tokens_details": {"cached_tokens": self.usage.cache_read},
            "output_tokens": self.usage.output, "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": self.usage.total(),
        });
        let whole = item(&self.speech.written());
        let opening = vec![
            json!({"type": "response.created", "response": response("in_progress", json!([]), Value::Null)}),
            json!({"type": "response.output_item.added", "output_index": 0, "item": item("")}),
        ];
        let piece = |piece| json!({"type": delta, "item_id": id, "output_index": 0, "content_index": 0, "delta": piece});
        let end = [
            json!({"type": "response.output_item.done", "output_index": 0, "item": whole}),
            json!({"type": "response.completed", "response": response("completed", json!([whole]), usage)}),
        ];
        (opening, self.pieces().into_iter().map(piece).chain(end).collect())
    }
}
