//! Anthropic's Messages API.

use super::{ApiError, Checked, Limits, is_name, require, text, unknown_key};
use crate::model::reasoning::{NOVEL, bindings, blocks, is_thinking, seal};
use crate::model::turn::list;
use fullsend::model::Reasoning;
use http::HeaderMap;
use serde_json::Value;
use std::collections::HashSet;

const FIELDS: &str = "model messages max_tokens system tools tool_choice thinking output_config \
    stream metadata stop_sequences cache_control container diagnostics inference_geo service_tier \
    speed temperature top_p top_k";
const BETA_FIELDS: &str = "context_management compaction fallbacks mcp_servers";
const VERSIONS: [&str; 2] = ["2023-06-01", "2026-10-21"];
const IMAGES: [&str; 4] = ["image/jpeg", "image/png", "image/gif", "image/webp"];

pub fn check(headers: &HeaderMap, request: &Value, limits: &Limits) -> Checked {
    if !headers.contains_key("x-api-key") && !headers.contains_key("authorization") {
        return Err(ApiError::new(401, "x-api-key header is required"));
    }
    let version = headers.get("anthropic-version");
    require!(
        version.is_some_and(|it| VERSIONS.iter().any(|known| it == known)),
        "anthropic-version: header is required"
    );
    let betas = if headers.contains_key("anthropic-beta") { BETA_FIELDS } else { "" };
    only("", request, &format!("{FIELDS} {betas}"))?;
    reply(request, limits)?;
    tools(request)?;
    conversation(request)?;
    cache_marks(request)?;
    thinking(request)
}

fn only(place: &str, object: &Value, known: &str) -> Checked {
    let unknown = unknown_key(object, known);
    require!(unknown.is_none(), "{place}{}: Extra inputs are not permitted", unknown.unwrap_or(""));
    Ok(())
}

fn reply(request: &Value, limits: &Limits) -> Checked {
    require!(request["max_tokens"].is_u64(), "max_tokens: Field required");
    let (tokens, most) = (request["max_tokens"].as_u64().unwrap_or(0), limits.reply);
    require!(
        tokens <= most,
        "max_tokens: {tokens} > {most}, which is the maximum allowed number of output tokens"
    );
    let mode = text(&request["thinking"]["type"]);
    let is_taken = match (mode, limits.reasoning) {
        // The first adaptive models, which lack `xhigh`, still take a budget.
        ("enabled", Reasoning::Adaptive) => !limits.takes(&"xhigh".into()),
        ("adaptive", reasoning) => matches!(reasoning, Reasoning::Adaptive | Reasoning::Unknown),
        _ => ["", "enabled", "disabled", "between_tools"].contains(&mode),
    };
    require!(is_taken, "\"thinking.type.{mode}\" is not supported for this model.");
    if mode == "enabled" {
        let budget = request["thinking"]["budget_tokens"].as_u64().unwrap_or(0);
        require!(
            budget >= 1024,
            "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
        );
        require!(budget < tokens, "`max_tokens` must be greater than `thinking.budget_tokens`.");
    }
    let effort = &request["output_config"]["effort"];
    require!(limits.takes(effort), "This model does not support effort level {effort}.");
    let thinks = mode == "enabled" || limits.reasoning == Reasoning::Adaptive && mode != "disabled";
    let is_forced = matches!(text(&request["tool_choice"]["type"]), "any" | "tool");
    require!(
        !(thinks && is_forced),
        "tool_choice: type \"tool\" and \"any\" are not supported for this model."
    );
    let is_sampled = request.get("temperature").is_some_and(|it| it.as_f64() != Some(1.0));
    require!(
        !(thinks && is_sampled),
        "`temperature` may only be set to 1 when thinking is enabled."
    );
    let needs_reply =
        request["stream"] == true || is_forced || request["output_config"]["format"].is_object();
    require!(
        tokens > 0 || !needs_reply,
        "max_tokens: 0 cannot be used with a stream, a format or a forced tool."
    );
    Ok(())
}

fn tools(request: &Value) -> Checked {
    let mut names = HashSet::new();
    for (at, tool) in list(&request["tools"]).iter().enumerate() {
        require!(
            is_name(&tool["name"]),
            "tools.{at}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{{1,64}}$'"
        );
        require!(names.insert(text(&tool["name"])), "tools: Tool names must be unique.");
        let schema = &tool["input_schema"];
        require!(
            schema["type"] == "object",
            "tools.{at}.custom.input_schema.type: Input should be 'object'"
        );
        require!(
            ["oneOf", "allOf", "anyOf"].iter().all(|key| schema.get(key).is_none()),
            "tools.{at}.custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level"
        );
    }
    Ok(())
}

fn conversation(request: &Value) -> Checked {
    let messages = list(&request["messages"]);
    require!(!messages.is_empty(), "messages: at least one message is required");
    require!(messages[0]["role"] == "user", "messages: first message must use the \"user\" role");
    require!(
        messages[messages.len() - 1]["role"] != "assistant",
        "This model does not support assistant message prefill. The conversation must end with a user message."
    );
    let (mut open, mut ids) = (Vec::<String>::new(), HashSet::new());
    let unanswered = "`tool_use` ids were found without `tool_result` blocks immediately after";
    for (at, message) in messages.iter().enumerate() {
        let (role, content) = (text(&message["role"]), blocks(&message["content"]));
        require!(
            ["user", "assistant", "system"].contains(&role),
            "messages: Unexpected role \"{role}\"."
        );
        require!(
            role == "system" || !content.is_empty(),
            "messages.{at}: all messages must have non-empty content"
        );
        let goes_on = role == "assistant" && messages[at - 1]["role"] == "assistant";
        for (index, block) in content.iter().enumerate() {
            let place = format!("messages.{at}.content.{index}");
            let thinks = |it: &Value| text(&it["type"]).ends_with("thinking");
            let keeps_a_place = block["text"] != "" && content[index..].iter().any(thinks);
            require!(
                block["type"] != "text" || keeps_a_place || !text(&block["text"]).trim().is_empty(),
                "{place}: text content blocks must contain non-whitespace text"
            );
            shape(&place, role, block)?;
            if block["type"] == "tool_result" {
                let id = text(&block["tool_use_id"]);
                require!(
                    open.iter().any(|it| it == id),
                    "{place}: unexpected `tool_use_id` found in `tool_result` blocks: {id}."
                );
                open.retain(|it| it != id);
            } else if role != "assistant" || index == 0 && !goes_on {
                require!(open.is_empty(), "messages.{at}: {unanswered}: {}.", open.join(", "));
            }
            if block["type"] == "tool_use" {
                let id = text(&block["id"]).to_owned();
                require!(ids.insert(id.clone()), "{place}: `tool_use` ids must be unique");
                open.push(id);
            }
        }
    }
    require!(open.is_empty(), "messages: {unanswered}: {}.", open.join(", "));
    Ok(())
}

fn shape(place: &str, role: &str, block: &Value) -> Checked {
    let (fields, is_valid) = match (text(&block["type"]), role) {
        ("text", _) => ("text citations cache_control", true),
        ("image", "user") => {
            ("source cache_control", IMAGES.contains(&text(&block["source"]["media_type"])))
        }
        ("tool_result", "user") => ("tool_use_id content is_error cache_control", true),
        ("tool_use", "assistant") => (
            "id name input caller cache_control",
            is_name(&block["id"]) && block["input"].is_object(),
        ),
        ("thinking", "assistant") => ("thinking signature", block["thinking"].is_string()),
        ("redacted_thinking", "assistant") => ("data", true),
        (NOVEL, "assistant") => ("", true),
        _ => ("", false),
    };
    require!(is_valid, "{place}: Input is not a valid {} block of the {role}", block["type"]);
    only(&format!("{place}."), block, &format!("type {NOVEL} {fields}"))
}

fn cache_marks(request: &Value) -> Checked {
    let contents = list(&request["messages"]).iter().map(|it| &it["content"]);
    let all = [&request["tools"], &request["system"]].into_iter().chain(contents).flat_map(list);
    let marks = all.chain([request]).map(|it| &it["cache_control"]).filter(|it| !it.is_null());
    let lives: Vec<_> = marks.map(|it| it["ttl"].as_str().unwrap_or("5m")).collect();
    require!(
        lives.len() <= 4,
        "A maximum of 4 blocks with cache_control may be provided. Found {}.",
        lives.len()
    );
    require!(
        lives.iter().all(|it| ["5m", "1h"].contains(it)),
        "cache_control.ttl: Input should be '5m' or '1h'"
    );
    require!(
        lives.is_sorted(),
        "a ttl='1h' cache_control block must not come after a ttl='5m' cache_control block."
    );
    Ok(())
}

/// Thinking may be left out, unless it has a budget. What goes back must be as it came.
fn thinking(request: &Value) -> Checked {
    let (messages, bindings) = (list(&request["messages"]), bindings(request));
    let is_lenient =
        request["thinking"]["block_binding"]["prefix_mismatch_behavior"] == "drop_block";
    for (at, message) in messages.iter().enumerate() {
        let content = list(&message["content"]);
        for (index, block) in content.iter().enumerate().filter(|(_, it)| is_thinking(it)) {
            let place = format!("messages.{at}.content.{index}");
            let signature = text(block.get("signature").unwrap_or(&block["data"]));
            let (sealed, bound) = signature.split_once('.').unwrap_or_default();
            require!(
                sealed == seal(&content[..index], block),
                "{place}: `thinking` or `redacted_thinking` blocks in the latest assistant message cannot be modified."
            );
            require!(
                is_lenient || bound == bindings[at],
                "{place}: Invalid `signature` in `thinking` block. The block is bound to a different conversation."
            );
        }
    }
    let last = messages.iter().rfind(|it| it["role"] == "assistant");
    let last = last.map_or(&[][..], |it| list(&it["content"]));
    require!(
        request["thinking"]["type"] != "enabled"
            || last.iter().all(|it| it["type"] != "tool_use")
            || last.iter().any(is_thinking),
        "Expected `thinking` or `redacted_thinking`, but found `tool_use`."
    );
    Ok(())
}
