//! The reasoning that replies carry, made so that a later request can be checked against it
//! without any memory of the reply.

use super::turn::list;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

/// Has characters of two, three and four bytes, for chunks to split.
pub const THOUGHT: &str = "Voilà… 🤔";
/// What a reply says before its calls, in the Responses API.
pub const COMMENTARY: &str = "On it.";
/// A field, block or event that no client knows.
pub const NOVEL: &str = "x_novel";

fn digest(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    hex::encode(&Sha256::digest(value.to_string())[..6])
}

pub fn is_thinking(block: &Value) -> bool {
    block["type"] == "thinking" || block["type"] == "redacted_thinking"
}

/// A string stands for one block of text.
pub fn blocks(content: &Value) -> Vec<Value> {
    match content.as_str() {
        Some(text) => vec![json!({"type": "text", "text": text})],
        None => list(content).to_vec(),
    }
}

/// What Claude binds its thinking to, before each message and after the last. Cache marks, earlier
/// thinking and Claude Code's line of attribution are no part of it.
pub fn bindings(request: &Value) -> Vec<String> {
    let plain = |content: &Value| {
        let mut blocks = blocks(content);
        let text = |it: &Value| it["text"].as_str().unwrap_or_default().to_owned();
        blocks.retain(|it| !is_thinking(it) && !text(it).starts_with("x-anthropic-billing-header"));
        for block in blocks.iter_mut().filter_map(Value::as_object_mut) {
            block.remove("cache_control");
        }
        blocks
    };
    let mut all = vec![digest(&json!([plain(&request["system"]), plain(&request["tools"])]))];
    for message in list(&request["messages"]) {
        all.push(digest(&json!([all.last(), message["role"], plain(&message["content"])])));
    }
    all
}

/// Covers a thinking block's words, and its place among the blocks of its reply.
pub fn seal(before: &[Value], block: &Value) -> String {
    let kinds: Vec<_> = before.iter().map(|it| &it["type"]).collect();
    digest(&json!([kinds, block["thinking"], block[NOVEL]]))
}

/// The id of a call of OpenAI's shows whether reasoning led to it, and in which reply.
pub fn call_id(reply: u64, at: usize, has_reasoning: bool) -> String {
    format!("call_{}{reply}_{at}", if has_reasoning { "r" } else { "" })
}

/// The reply whose reasoning must go back with this call.
pub fn reasoned_in(call_id: &Value) -> Option<u64> {
    call_id.as_str()?.strip_prefix("call_r")?.split_once('_')?.0.parse().ok()
}

pub fn encrypted(reply: u64) -> String {
    format!("gAAAA{reply}")
}

/// The field in which a chat completion's reasoning comes and goes back, and its value. Gemini's
/// is on the first call, and the others are on the message.
pub fn of_chat(model: &str, reply: u64) -> (&'static str, Value) {
    if model.starts_with("gemini") {
        ("extra_content", json!({"google": {"thought_signature": encrypted(reply)}}))
    } else if model.starts_with("deepseek") {
        ("reasoning_content", THOUGHT.into())
    } else {
        let details = json!([
            {"type": "reasoning.text", "text": THOUGHT, "index": 0},
            {"type": "reasoning.encrypted", "data": encrypted(reply), "index": 1, NOVEL: 1},
        ]);
        ("reasoning_details", details)
    }
}
