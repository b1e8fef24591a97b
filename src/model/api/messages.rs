//! Anthropic's Messages API.

use super::merge::merge;
use super::{Draft, Options};
use crate::model::effort::Thinking;
use crate::model::{Json, Message, Request, Tool, ToolCall};
use serde_json::json;

const LEAST_BUDGET: u64 = 1024;

pub fn body(request: &Request<'_>, options: &Options<'_>) -> Json {
    let mut body = json!({
        "model": options.model,
        "max_tokens": options.reply_tokens,
        "stream": true,
        "system": request.system,
    });
    match options.thinking {
        Thinking::Level(level) => {
            body["thinking"] = json!({"type": "adaptive"});
            body["output_config"] = json!({"effort": level});
        }
        // The budget must lie below the limit, and leave room for the answer.
        Thinking::Budget(tokens) if options.reply_tokens >= 2 * LEAST_BUDGET => {
            let tokens = tokens.min(options.reply_tokens / 2);
            body["thinking"] = json!({"type": "enabled", "budget_tokens": tokens});
        }
        _ => {}
    }
    if !request.tools.is_empty() {
        let tool = |it: &Tool| json!({"name": it.name, "description": it.description, "input_schema": it.schema});
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    // The end of the last request is marked again, as a look-up goes back only 20 blocks.
    let last_reply = request.messages.iter().rposition(|it| it.is_a_reply()).unwrap_or(0);
    let marks = [0, last_reply.saturating_sub(1), request.messages.len().saturating_sub(1)];
    let marked = |(at, it): (usize, &&Message)| {
        message(it, request.is_worth_caching() && marks.contains(&at))
    };
    let messages: Vec<_> = request.messages.iter().enumerate().map(marked).collect();
    Json::from(body).with("messages", messages)
}

fn message(message: &Message, is_marked: bool) -> Json {
    let mut blocks: Vec<_> = match message {
        Message::Model { items, .. } => {
            return Json::from(json!({"role": "assistant"})).with("content", items.clone());
        }
        Message::User { text, images } => {
            let images = images.iter().map(|it| {
                let source =
                    json!({"type": "base64", "media_type": it.media_type, "data": it.base64});
                json!({"type": "image", "source": source})
            });
            [json!({"type": "text", "text": text})].into_iter().chain(images).collect()
        }
        Message::Outputs(outputs) => outputs
            .iter()
            .map(|(id, text)| json!({"type": "tool_result", "tool_use_id": id, "content": text}))
            .collect(),
    };
    if let Some(last) = blocks.last_mut().filter(|_| is_marked) {
        last["cache_control"] = json!({"type": "ephemeral"});
    }
    json!({"role": "user", "content": blocks}).into()
}

pub fn add(draft: &mut Draft, mut event: Json) {
    let index = event["index"].as_u64();
    let at = draft.items.iter().rposition(|(known, _)| *known == index);
    match (event.remove("type").text(), at) {
        ("content_block_start", _) => draft.items.push((index, event.remove("content_block"))),
        ("content_block_delta", Some(at)) => {
            let mut delta = event.remove("delta");
            if delta.remove("type").text() == "citations_delta" {
                let citation = delta.remove("citation");
                delta.set("citations", vec![citation]);
            }
            if delta.is_object() {
                merge(&mut draft.items[at].1, delta);
            }
        }
        ("content_block_stop", Some(at)) if event["incomplete"].is_true() => {
            draft.items.remove(at);
            draft.cut_short = true;
        }
        ("message_delta", _) => {
            let reason = event["delta"]["stop_reason"].text();
            draft.cut_short |= matches!(reason, "max_tokens" | "model_context_window_exceeded");
        }
        _ => {}
    }
}

/// Thinking that was cut off before its signature is refused, and so is blank text. Where thinking
/// follows such text, a space has to keep its place, or the thinking counts as moved.
pub fn complete(blocks: &mut Vec<Json>) {
    for block in blocks.iter_mut() {
        let input = block.remove("partial_json");
        if !input.text().trim().is_empty() {
            block.set("input", Json::parse(input.text()).unwrap_or(input));
        }
    }
    blocks.pop_if(|it| it["type"].text() == "thinking" && it["signature"].text().is_empty());
    let thinks = |it: &Json| it["type"].text().ends_with("thinking");
    let mut rest = blocks.split_off(blocks.iter().rposition(thinks).unwrap_or(0));
    rest.retain(|it| it["type"].text() != "text" || !it["text"].text().trim().is_empty());
    for block in blocks.iter_mut().filter(|it| it["type"].text() == "text") {
        if block["text"].text().is_empty() {
            block.set("text", " ");
        }
    }
    blocks.append(&mut rest);
}

pub fn read(blocks: &[Json]) -> (Vec<&str>, Vec<ToolCall>) {
    let of = |kind: &'static str| blocks.iter().filter(move |it| it["type"].text() == kind);
    let calls = of("tool_use").map(|it| ToolCall::new(&it["id"], &it["name"], &it["input"]));
    (of("text").map(|it| it["text"].text()).collect(), calls.collect())
}

pub fn mend_call(block: &mut Json) {
    if block["type"].text() == "tool_use" && !block["input"].is_object() {
        block.set("input", json!({}));
    }
}
