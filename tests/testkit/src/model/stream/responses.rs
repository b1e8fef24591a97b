//! The events of OpenAI's Responses API.

use super::Answer;
use crate::model::moves::Part;
use crate::model::reasoning::{COMMENTARY, NOVEL, THOUGHT, call_id, encrypted};
use crate::model::turn::list;
use serde_json::{Value, json};

/// The items so far, and the events that sent them.
#[derive(Default)]
struct Output {
    items: Vec<Value>,
    events: Vec<Value>,
}

impl Output {
    /// `empty` is what the item has in place of its text when it begins.
    fn send(&mut self, item: Value, empty: (&str, Value), inner: impl IntoIterator<Item = Value>) {
        let mut begun = item.clone();
        begun[empty.0] = empty.1;
        let added = json!({"type": "response.output_item.added", "item": begun});
        let done = json!({"type": "response.output_item.done", "item": item});
        for mut event in [added].into_iter().chain(inner).chain([done]) {
            event["output_index"] = self.items.len().into();
            if event.get("item").is_none() {
                event["item_id"] = item["id"].clone();
            }
            self.events.push(event);
        }
        self.items.push(item);
    }

    fn say(&mut self, id: &str, part: &Part, phase: &str) {
        let text = |text: &str| json!({"type": "output_text", "text": text, "annotations": []});
        let item = json!({
            "type": "message", "id": format!("msg_{id}"), "role": "assistant", "status": "completed",
            "phase": phase, "content": [text(&part.written())],
        });
        let added =
            json!({"type": "response.content_part.added", "content_index": 0, "part": text("")});
        let delta = |it| json!({"type": "response.output_text.delta", "content_index": 0, "delta": it, "logprobs": []});
        self.send(
            item,
            ("content", json!([])),
            [added].into_iter().chain(part.pieces().into_iter().map(delta)),
        );
    }
}

fn response(answer: &Answer<'_>, status: &str, output: &[Value]) -> Value {
    json!({
        "id": format!("resp_{}", answer.number), "object": "response", "created_at": 0,
        "model": answer.model(), "status": status, "output": output, "usage": null, "error": null,
        "parallel_tool_calls": true, "tool_choice": "auto", "tools": [], NOVEL: 1,
    })
}

pub fn events(answer: &Answer<'_>) -> Vec<Value> {
    let (number, parts) = (answer.number, &answer.speech.parts);
    let mut output = Output::default();
    for kind in ["response.created", "response.in_progress"] {
        output.events.push(json!({"type": kind, "response": response(answer, "in_progress", &[])}));
    }
    let reasons =
        list(&answer.request["include"]).iter().any(|it| it == "reasoning.encrypted_content");
    for (at, part) in parts.iter().enumerate() {
        let (id, call_id) = (format!("{number}_{at}"), call_id(number, at, reasons));
        if reasons {
            let item = json!({
                "type": "reasoning", "id": format!("rs_{id}"), "encrypted_content": encrypted(number),
                "summary": [{"type": "summary_text", "text": THOUGHT}], NOVEL: 1,
            });
            output.send(item, ("encrypted_content", Value::Null), []);
        }
        let (kind, name, key, delta) = match part {
            Part::Text(_) => {
                output.say(
                    &id,
                    part,
                    if at + 1 == parts.len() { "final_answer" } else { "commentary" },
                );
                continue;
            }
            Part::Call { tool, .. } => {
                ("function_call", tool.as_str(), "arguments", "function_call_arguments")
            }
            Part::Script(_) => ("custom_tool_call", "exec", "input", "custom_tool_call_input"),
        };
        if at == 0 {
            output.say(&id, &Part::Text(COMMENTARY.into()), "commentary");
        }
        let item = json!({"type": kind, "id": format!("fc_{id}"), "call_id": call_id, "name": name, key: part.written()});
        let delta = |it| json!({"type": format!("response.{delta}.delta"), "delta": it});
        output.send(item, (key, "".into()), part.pieces().into_iter().map(delta));
    }
    let (mut whole, usage) = (response(answer, "completed", &output.items), answer.usage);
    whole["usage"] = json!({
        "input_tokens": usage.input + usage.cache_read,
        "input_tokens_details": {"cached_tokens": usage.cache_read, "cache_write_tokens": 0},
        "output_tokens": usage.output, "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.total(),
    });
    output
        .events
        .extend([json!({"type": NOVEL}), json!({"type": "response.completed", "response": whole})]);
    for (at, event) in output.events.iter_mut().enumerate() {
        event["sequence_number"] = at.into();
    }
    output.events
}

pub fn failure(answer: &Answer<'_>, code: &str, message: &str) -> Value {
    let mut response = response(answer, "failed", &[]);
    response["error"] = json!({"code": code, "message": message});
    json!({"type": "response.failed", "sequence_number": 3, "response": response})
}
