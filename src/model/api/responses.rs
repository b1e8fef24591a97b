//! OpenAI's Responses API, with nothing stored at the provider.

use super::{Draft, Options, mend_arguments};
use crate::model::effort::Thinking;
use crate::model::{Json, Message, Request, Tool, ToolCall};
use serde_json::json;

pub fn body(request: &Request<'_>, options: &Options<'_>) -> Json {
    let mut body = json!({
        "model": options.model,
        "max_output_tokens": options.reply_tokens,
        "stream": true,
        "store": false,
        "instructions": request.system,
        "prompt_cache_key": options.cache_key,
    });
    if options.thinking != Thinking::Never {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Thinking::Level(level) = options.thinking {
        body["reasoning"] = json!({"effort": level});
    }
    if !request.tools.is_empty() {
        let tool = |it: &Tool| {
            json!({
                "type": "function", "name": it.name, "description": it.description,
                "parameters": it.schema, "strict": false,
            })
        };
        body["tools"] = request.tools.iter().map(tool).collect();
    }
    let is_cached = request.is_worth_caching();
    if options.marks_cache {
        // Beside the marked opening, the provider caches the growing end by itself.
        let mode = if is_cached { "implicit" } else { "explicit" };
        body["prompt_cache_options"] = json!({"mode": mode});
    }
    let marked =
        |(at, it): (usize, &&Message)| items(it, at == 0 && is_cached && options.marks_cache);
    let input: Vec<_> = request.messages.iter().enumerate().flat_map(marked).collect();
    Json::from(body).with("input", input)
}

fn items(message: &Message, is_marked: bool) -> Vec<Json> {
    match message {
        Message::Model { items, .. } => items.clone(),
        Message::User { text, images } => {
            let mut parts = vec![json!({"type": "input_text", "text": text})];
            let image = |url| json!({"type": "input_image", "detail": "auto", "image_url": url});
            parts.extend(images.iter().map(|it| image(it.url())));
            if let Some(last) = parts.last_mut().filter(|_| is_marked) {
                last["prompt_cache_breakpoint"] = json!({"mode": "explicit"});
            }
            vec![json!({"role": "user", "content": parts}).into()]
        }
        Message::Outputs(outputs) => outputs
            .iter()
            .map(
                |(id, text)| json!({"type": "function_call_output", "call_id": id, "output": text}),
            )
            .map(Json::from)
            .collect(),
    }
}

/// Each item comes whole when it is done, so its deltas can be passed over.
pub fn add(draft: &mut Draft, mut event: Json) {
    match event.remove("type").text() {
        "response.output_item.done" => {
            draft.items.push((event["output_index"].as_u64(), event.remove("item")));
            draft.items.sort_by_key(|(index, _)| *index);
        }
        kind @ ("response.completed" | "response.incomplete") => {
            draft.cut_short = kind == "response.incomplete";
            // Some servers list the items only here, and some list none here.
            let listed = event["response"]["output"].items();
            if listed.len() > draft.items.len() {
                draft.items = listed.iter().map(|item| (None, item.clone())).collect();
            }
        }
        _ => {}
    }
}

/// Reasoning is refused without the item that it led to.
pub fn complete(items: &mut Vec<Json>) {
    while items.pop_if(|it| it["type"].text() == "reasoning").is_some() {}
}

pub fn read(items: &[Json]) -> (Vec<&str>, Vec<ToolCall>) {
    let of = |kind: &'static str| items.iter().filter(move |it| it["type"].text() == kind);
    let parts = of("message").flat_map(|it| it["content"].items());
    let call = |it: &Json| ToolCall::new(&it["call_id"], &it["name"], &it["arguments"]);
    (parts.map(|it| it["text"].text()).collect(), of("function_call").map(call).collect())
}

pub fn mend_call(item: &mut Json) {
    if item["type"].text() == "function_call" {
        mend_arguments(item);
    }
}
