//! OpenAI's Responses API, and chat completions with the rules that routers add to them.
//!
//! A provider only reasons worse without `phase`, or often without `reasoning_details`. Here that
//! is an error too, so that a test can see it.

use super::{ApiError, Checked, Limits, is_name, require, text, unknown_key};
use crate::model::reasoning::{COMMENTARY, encrypted, of_chat, reasoned_in};
use crate::model::turn::list;
use fullsend::model::Reasoning;
use http::HeaderMap;
use serde_json::Value;

const SHARED: &str = "model stream stream_options store tools tool_choice parallel_tool_calls \
    metadata moderation prompt_cache_key prompt_cache_options prompt_cache_retention \
    safety_identifier service_tier temperature top_p top_logprobs user";
const OF_RESPONSES: &str = "input instructions include max_output_tokens max_tool_calls reasoning \
    text truncation background context_management conversation previous_response_id prompt \
    access_programs client_metadata";
const OF_CHAT: &str = "messages max_tokens max_completion_tokens reasoning_effort response_format \
    frequency_penalty presence_penalty logit_bias logprobs n seed stop verbosity";

fn options(request: &Value, own: &str, limit: &str, limits: &Limits) -> Checked {
    let unknown = unknown_key(request, &format!("{SHARED} {own}"));
    require!(unknown.is_none(), "Unknown parameter: '{}'.", unknown.unwrap_or(""));
    let (tokens, most) = (request[limit].as_u64().unwrap_or(16), limits.reply);
    require!(
        (16..=most).contains(&tokens),
        "Invalid '{limit}': expected a value from 16 to {most}, but got {tokens}."
    );
    Ok(())
}

pub fn check_response(headers: &HeaderMap, request: &Value, limits: &Limits) -> Checked {
    if !headers.get("authorization").is_some_and(|it| it.as_bytes().starts_with(b"Bearer ")) {
        return Err(ApiError::new(401, "Missing bearer or basic authentication in header"));
    }
    options(request, OF_RESPONSES, "max_output_tokens", limits)?;
    require!(!request["input"].is_null(), "Missing required parameter: 'input'.");
    let effort = &request["reasoning"]["effort"];
    require!(
        limits.takes(effort),
        "Unsupported value: 'reasoning.effort' does not support {effort} with this model."
    );
    require!(
        limits.reasoning != Reasoning::None || list(&request["include"]).is_empty(),
        "Encrypted content is not supported with this model."
    );
    for (at, tool) in list(&request["tools"]).iter().enumerate() {
        require!(
            tool["type"] != "function" || is_name(&tool["name"]),
            "Missing required parameter: 'tools[{at}].name'."
        );
    }
    let items = list(&request["input"]);
    let mut open = Vec::new();
    for (at, item) in items.iter().enumerate() {
        let (kind, id) = (text(&item["type"]), &item["call_id"]);
        if kind.ends_with("_call") {
            let mut reply = items[..at].iter().rev().take_while(|it| is_the_models(it));
            require!(
                reasoned_in(id)
                    .is_none_or(|n| reply.any(|it| it["encrypted_content"] == encrypted(n))),
                "Item {id} of type '{kind}' was provided without its required 'reasoning' item."
            );
            require!(
                kind != "function_call" || item["arguments"].is_string(),
                "Invalid type for 'input[{at}].arguments': expected a string."
            );
            open.push(id);
        } else if kind.ends_with("_call_output") {
            require!(
                open.contains(&id),
                "No tool call found for function call output with call_id {id}."
            );
            open.retain(|it| *it != id);
        } else if kind == "reasoning" {
            reasoning_item(request, item, items.get(at + 1))?;
        } else {
            message(at, item)?;
        }
    }
    require!(open.is_empty(), "No tool output found for function call {}.", open[0]);
    Ok(())
}

fn is_the_models(item: &Value) -> bool {
    item["role"] == "assistant"
        || item["type"] == "reasoning"
        || text(&item["type"]).ends_with("_call")
}

fn reasoning_item(request: &Value, item: &Value, next: Option<&Value>) -> Checked {
    let id = &item["id"];
    if request["store"] == false && !item["encrypted_content"].is_string() {
        let message = format!(
            "Item with id {id} not found. Items are not persisted when `store` is set to false."
        );
        return Err(ApiError::new(404, message));
    }
    require!(item["summary"].is_array(), "Missing required parameter: 'summary' of item {id}.");
    require!(
        next.is_some_and(is_the_models),
        "Item {id} of type 'reasoning' was provided without its required following item."
    );
    Ok(())
}

fn message(at: usize, item: &Value) -> Checked {
    let is_reply = item["role"] == "assistant";
    for part in list(&item["content"]) {
        let kind = text(&part["type"]);
        let fits = if is_reply {
            ["output_text", "refusal"].contains(&kind)
        } else {
            kind.starts_with("input_")
        };
        require!(fits, "Invalid value for 'input[{at}].content': '{kind}'.");
    }
    let words = item["content"].as_str().unwrap_or(text(&item["content"][0]["text"]));
    require!(
        !is_reply || words != COMMENTARY || item["phase"] == "commentary",
        "Missing required parameter: 'input[{at}].phase'."
    );
    Ok(())
}

/// It needs no key, since a local server does not.
pub fn check_chat(request: &Value, limits: &Limits) -> Checked {
    let (model, has_old_limit) = (text(&request["model"]), request.get("max_tokens").is_some());
    options(
        request,
        OF_CHAT,
        if has_old_limit { "max_tokens" } else { "max_completion_tokens" },
        limits,
    )?;
    require!(
        !(has_old_limit && model.starts_with("gpt-") && limits.reasoning == Reasoning::Effort),
        "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
    );
    let effort = &request["reasoning_effort"];
    // A router turns an effort into a budget.
    require!(
        limits.takes(effort) || limits.reasoning == Reasoning::Budget,
        "Unsupported value: 'reasoning_effort' does not support {effort} with this model."
    );
    for (at, tool) in list(&request["tools"]).iter().enumerate() {
        require!(
            is_name(&tool["function"]["name"]),
            "Missing required parameter: 'tools[{at}].function.name'."
        );
    }
    let messages = list(&request["messages"]);
    require!(!messages.is_empty(), "Missing required parameter: 'messages'.");
    let unanswered = "An assistant message with 'tool_calls' must be followed by tool messages responding to each 'tool_call_id'.";
    let mut open = Vec::new();
    for (at, message) in messages.iter().enumerate() {
        let (role, calls) = (text(&message["role"]), list(&message["tool_calls"]));
        require!(
            ["system", "developer", "user", "assistant", "tool"].contains(&role),
            "Invalid value for 'messages[{at}].role': '{role}'."
        );
        require!(
            !message["content"].is_null() || !calls.is_empty(),
            "Invalid value for 'messages[{at}].content': expected a string, got null."
        );
        require!(
            !message["tool_calls"].is_array() || !calls.is_empty(),
            "Invalid 'messages[{at}].tool_calls': empty array."
        );
        if role == "tool" {
            let id = &message["tool_call_id"];
            require!(
                open.contains(&id),
                "messages with role 'tool' must be a response to a preceding message with 'tool_calls'."
            );
            open.retain(|it| *it != id);
            continue;
        }
        require!(open.is_empty(), "{unanswered}");
        for call in calls {
            require!(
                is_name(&call["id"])
                    && call["type"] == "function"
                    && call["function"]["arguments"].is_string(),
                "Invalid 'messages[{at}].tool_calls': each needs an 'id', a 'type' and a string of 'arguments'."
            );
            open.push(&call["id"]);
        }
        if let Some(reply) = reasoned_in(&message["tool_calls"][0]["id"]) {
            let (field, value) = of_chat(model, reply);
            require!(
                message[field] == value || calls[0][field] == value,
                "The `{field}` of 'messages[{at}]' must be passed back unchanged."
            );
        }
    }
    require!(open.is_empty(), "{unanswered}");
    Ok(())
}
