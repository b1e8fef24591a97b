//! Chat completions, as routers, Gemini and local servers offer them.

use super::merge::merge;
use super::{Draft, Options, mend_arguments};
use crate::model::effort::Thinking;
use crate::model::{Json, Message, Request, Tool, ToolCall};
use serde_json::json;
use std::collections::BTreeSet;

const ESSENTIAL: [&str; 3] = ["role", "content", "tool_calls"];

pub fn body(request: &Request<'_>, options: &Options<'_>) -> Json {
    let mut body = json!({
        "model": options.model,
        "stream": true,
        "stream_options": {"include_usage": true},
    });
    body[limit_key(options.model)] = options.reply_tokens.into();
    if let Thinking::Level(level) = options.thinking {
        body["reasoning_effort"] = level.into();
    }
    if !request.tools.is_empty() {
        let tool = |it: &Tool| {
            let function =
                json!({"name": it.name, "description": it.description, "parameters": it.schema});
            json!({"type": "function", "function": function})
        };
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    let mut all = vec![json!({"role": "system", "content": request.system}).into()];
    all.extend(request.messages.iter().flat_map(|it| messages(it)));
    Json::from(body).with("messages", all)
}

/// OpenAI's reasoning models refuse the older name, and many servers know no other.
pub fn limit_key(model: &str) -> &'static str {
    let is_openais = ["gpt-5", "gpt-6", "o1", "o3", "o4"].iter().any(|it| model.starts_with(it));
    if is_openais { "max_completion_tokens" } else { "max_tokens" }
}

fn messages(message: &Message) -> Vec<Json> {
    match message {
        Message::Model { items, .. } => items.clone(),
        Message::User { text, images } if images.is_empty() => {
            vec![json!({"role": "user", "content": text}).into()]
        }
        Message::User { text, images } => {
            let mut parts = vec![json!({"type": "text", "text": text})];
            let image = |url| json!({"type": "image_url", "image_url": {"url": url}});
            parts.extend(images.iter().map(|it| image(it.url())));
            vec![json!({"role": "user", "content": parts}).into()]
        }
        Message::Outputs(outputs) => outputs
            .iter()
            .map(|(id, text)| json!({"role": "tool", "tool_call_id": id, "content": text}).into())
            .collect(),
    }
}

pub fn add(draft: &mut Draft, mut event: Json) {
    let mut choices = event.remove("choices");
    let Some(choice) = choices.items_mut().first_mut() else { return };
    draft.cut_short |= choice["finish_reason"].text() == "length";
    if draft.items.is_empty() {
        draft.items.push((None, json!({"role": "assistant", "content": null}).into()));
    }
    if let delta @ Json::Object(_) = choice.remove("delta") {
        merge(&mut draft.items[0].1, delta);
    }
}

/// Takes out what belongs to the stream, and fills in what some servers leave out.
pub fn complete(messages: &mut [Json]) {
    for message in messages {
        if message["tool_calls"].items().is_empty() {
            message.remove("tool_calls");
        }
        for call in calls_mut(message) {
            call.remove("index");
            if call["type"].text().is_empty() {
                call.set("type", "function");
            }
            if call["id"].text().is_empty() {
                let id: String = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
                call.set("id", id.as_str());
            }
        }
    }
}

pub fn read(messages: &[Json]) -> (Vec<&str>, Vec<ToolCall>) {
    let texts = messages.iter().map(|it| &it["content"]).flat_map(|content| {
        [content.text()].into_iter().chain(content.items().iter().map(|it| it["text"].text()))
    });
    let call =
        |it: &Json| ToolCall::new(&it["id"], &it["function"]["name"], &it["function"]["arguments"]);
    (texts.collect(), messages.iter().flat_map(|it| it["tool_calls"].items()).map(call).collect())
}

pub fn mend_calls(message: &mut Json) {
    calls_mut(message).filter_map(|call| call.get_mut("function")).for_each(mend_arguments);
}

fn calls_mut(message: &mut Json) -> impl Iterator<Item = &mut Json> {
    message.get_mut("tool_calls").into_iter().flat_map(Json::items_mut)
}

/// The fields of a request that it can do without: the effort, and a reply's extras.
pub fn optional_fields(body: &Json) -> BTreeSet<&str> {
    let replies = body["messages"].items().iter().filter(|it| it["role"].text() == "assistant");
    let extras = replies.flat_map(Json::keys).filter(|key| !ESSENTIAL.contains(key));
    extras.chain(body.keys().filter(|key| *key == "reasoning_effort")).collect()
}

pub fn remove_field(body: &mut Json, field: &str) {
    if field == "reasoning_effort" {
        body.remove(field);
    }
    let messages = body.get_mut("messages").into_iter().flat_map(Json::items_mut);
    for reply in messages.filter(|it| it["role"].text() == "assistant") {
        reply.remove(field);
    }
}
