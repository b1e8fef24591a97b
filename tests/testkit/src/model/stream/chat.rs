//! The chunks of a chat completion.

use super::Answer;
use crate::model::moves::Part;
use crate::model::reasoning::{NOVEL, call_id, of_chat};
use serde_json::{Value, json};

/// What a router charges for a model named `vendor/model`.
const ROUTER_USD_PER_TOKEN: f64 = 1e-6;

pub fn events(answer: &Answer<'_>) -> Vec<Value> {
    let (field, reasoning) = of_chat(answer.model(), answer.number);
    let mut deltas = vec![json!({"role": "assistant", "content": ""})];
    let mut on_first_call = None;
    match &reasoning {
        _ if !answer.has_key => {}
        Value::Object(_) => on_first_call = Some(reasoning),
        Value::Array(details) => deltas.extend(details.iter().map(|it| json!({field: [it]}))),
        _ => deltas.push(json!({field: reasoning, "content": null})),
    }
    let mut calls = 0;
    for part in &answer.speech.parts {
        let Part::Call { tool, .. } = part else {
            deltas.extend(part.pieces().into_iter().map(|it| json!({"content": it})));
            continue;
        };
        let id = call_id(answer.number, calls, answer.has_key);
        let whole = json!({"name": tool, "arguments": part.written()});
        // Some local servers send a call whole, without its index or its id.
        let mut pieces = match (answer.has_key, answer.number % 3) {
            (false, 1) => vec![json!({"id": id, "type": "function", "function": whole})],
            (false, 2) => vec![json!({"index": calls, "function": whole})],
            _ => {
                let first = json!({"index": calls, "id": id, "type": "function", "function": {"name": tool}});
                let piece = |it| json!({"index": calls, "function": {"arguments": it}});
                [first].into_iter().chain(part.pieces().into_iter().map(piece)).collect()
            }
        };
        if let Some(reasoning) = on_first_call.take() {
            pieces[0][field] = reasoning;
        }
        deltas.extend(pieces.into_iter().map(|it| json!({"content": null, "tool_calls": [it]})));
        calls += 1;
    }
    let chunk = |choices: Value| {
        json!({
            "id": format!("chatcmpl-{}", answer.number), "object": "chat.completion.chunk",
            "created": 0, "model": answer.model(), "choices": choices, "usage": null, NOVEL: 1,
        })
    };
    let choice = |delta: Value, stop: Option<&str>| {
        chunk(json!([{"index": 0, "delta": delta, "finish_reason": stop}]))
    };
    let mut events: Vec<_> = deltas.into_iter().map(|it| choice(it, None)).collect();
    events.push(choice(
        json!({}),
        Some(if calls > 0 && answer.has_key { "tool_calls" } else { "stop" }),
    ));
    if answer.request["stream_options"]["include_usage"] == true {
        let (mut last, usage) = (chunk(json!([])), answer.usage);
        last["usage"] = json!({
            "prompt_tokens": usage.input + usage.cache_read,
            "prompt_tokens_details": {"cached_tokens": usage.cache_read},
            "completion_tokens": usage.output, "total_tokens": usage.total(),
        });
        if answer.has_key && answer.model().contains('/') {
            last["usage"]["cost"] = (usage.total() as f64 * ROUTER_USD_PER_TOKEN).into();
        }
        events.push(last);
    }
    events.push("[DONE]".into());
    events
}

pub fn failure(code: &str, message: &str) -> Value {
    json!({"error": {"code": code, "message": message}})
}
