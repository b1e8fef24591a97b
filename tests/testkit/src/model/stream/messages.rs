//! Anthropic's events.

use super::Answer;
use crate::model::moves::{Ending, Part};
use crate::model::reasoning::{NOVEL, THOUGHT, bindings, seal};
use crate::model::rules::Limits;
use fullsend::model::Reasoning;
use serde_json::{Value, json};

/// The blocks so far, and the events that sent them.
#[derive(Default)]
struct Content {
    blocks: Vec<Value>,
    events: Vec<Value>,
}

impl Content {
    fn send(&mut self, block: Value, deltas: impl IntoIterator<Item = Value>) {
        let index = self.blocks.len();
        let delta = |delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
        self.events
            .push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        self.events.extend(deltas.into_iter().map(delta));
        self.events.push(json!({"type": "content_block_stop", "index": index}));
        self.blocks.push(block);
    }

    /// Thinking comes in words, with its words omitted, or redacted, by turns.
    fn think(&mut self, answer: &Answer<'_>, binding: &str) {
        let form = (answer.number + self.blocks.len() as u64) % 3;
        let words = if form == 1 { THOUGHT } else { "" };
        let mut block = match form {
            0 => json!({"type": "redacted_thinking"}),
            _ => json!({"type": "thinking", "thinking": words}),
        };
        if answer.is_builtin && form == 2 {
            self.send(json!({"type": NOVEL}), []);
            block[NOVEL] = 1.into();
        }
        if form == 1 && !self.blocks.is_empty() {
            let blank = json!({"type": "text_delta", "text": "\n\n"});
            self.send(json!({"type": "text", "text": ""}), [blank]);
            self.blocks.last_mut().into_iter().for_each(|it| it["text"] = "\n\n".into());
        }
        let signature = format!("{}.{binding}", seal(&self.blocks, &block));
        if form == 0 {
            block["data"] = signature.into();
            return self.send(block, []);
        }
        (block["thinking"], block["signature"]) = ("".into(), "".into());
        let deltas = [
            json!({"type": "thinking_delta", "thinking": words}),
            json!({"type": "signature_delta", "signature": signature}),
        ];
        self.send(block, deltas);
    }
}

fn message(answer: &Answer<'_>, stop: Option<&str>) -> Value {
    let (usage, hour) = (answer.usage, answer.hour_writes);
    json!({
        "id": format!("msg_{}", answer.number), "type": "message", "role": "assistant",
        "model": answer.model(), "content": [], "stop_reason": stop, "stop_sequence": null,
        "usage": {
            "input_tokens": usage.input, "output_tokens": usage.output.min(1),
            "cache_read_input_tokens": usage.cache_read,
            "cache_creation_input_tokens": usage.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": usage.cache_write - hour,
                "ephemeral_1h_input_tokens": hour,
            },
        },
    })
}

/// The answer to a request that only warms the cache.
pub fn without_reply(answer: &Answer<'_>) -> Value {
    message(answer, Some("max_tokens"))
}

pub fn events(answer: &Answer<'_>) -> Vec<Value> {
    let thinks = match answer.request["thinking"]["type"].as_str() {
        Some(mode) => mode != "disabled",
        None => {
            matches!(Limits::of(answer.request).reasoning, Reasoning::Adaptive | Reasoning::Unknown)
        }
    };
    let binding = bindings(answer.request).pop().unwrap_or_default();
    let (mut content, mut stop) = (Content::default(), json!({"stop_reason": "end_turn"}));
    content
        .events
        .push(json!({"type": "message_start", "message": message(answer, None), NOVEL: 1}));
    for (at, part) in answer.speech.parts.iter().enumerate() {
        if thinks {
            content.think(answer, &binding);
        }
        let pieces = part.pieces().into_iter();
        if let Part::Call { tool, .. } = part {
            let id = format!("toolu_{}_{at}", answer.number);
            content.send(
                json!({"type": "tool_use", "id": id, "name": tool, "input": {}, "caller": {"type": "direct"}}),
                pieces.map(|it| json!({"type": "input_json_delta", "partial_json": it})),
            );
            stop["stop_reason"] = "tool_use".into();
        } else {
            let deltas = pieces.map(|it| json!({"type": "text_delta", "text": it}));
            content.send(json!({"type": "text", "text": ""}), deltas);
        }
    }
    if let Ending::Refuse(category) = &answer.speech.ending {
        let details = json!({"type": "refusal", "category": category, "explanation": null});
        stop = json!({"stop_reason": "refusal", "stop_details": details});
    }
    content.events.extend([
        json!({"type": "ping"}),
        json!({"type": NOVEL}),
        json!({"type": "message_delta", "delta": stop, "usage": {"output_tokens": answer.usage.output}}),
        json!({"type": "message_stop"}),
    ]);
    content.events
}

pub fn failure(code: &str, message: &str) -> Value {
    json!({"type": "error", "error": {"type": code, "message": message}})
}
