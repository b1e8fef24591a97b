//! Replies in forms that real servers use and the scripted model does not.

use super::bench::*;
use axum::extract::Request;
use fullsend::config::Provider;
use fullsend::domain::*;
use serde_json::{Value, json};
use std::sync::{Arc, Mutex};

struct Played {
    result: Result<CodeResult, RunError>,
    /// Each request's address, headers and body.
    requests: Vec<(String, http::HeaderMap, Value)>,
    used: Usage,
}

/// Runs the built-in agent against a server that streams `replies` in turn.
async fn play(provider: Provider, path: &str, replies: Vec<Vec<Value>>) -> Played {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let app = axum::Router::new().fallback(async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let mut seen = seen.lock().unwrap();
        seen.push((head.uri.to_string(), head.headers, serde_json::from_slice(&body).unwrap()));
        let frame = |event: &Value| {
            let name = event["type"].as_str().unwrap_or("message");
            format!("event: {name}\r\ndata: {}\r\n\r\n", event.to_string().trim_matches('"'))
        };
        let events: String = replies[seen.len() - 1].iter().map(frame).collect();
        ([("content-type", "text/event-stream")], events)
    });
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let bench = Bench::playing(vec![done()]).await;
    let mut settings = bench.settings(provider);
    settings.model.as_mut().unwrap().base_url =
        format!("http://{}{path}", listener.local_addr().unwrap()).parse().ok();
    tokio::spawn(axum::serve(listener, app).into_future());
    let (result, _) = bench.code(&settings).await;
    Played { result, requests: requests.lock().unwrap().clone(), used: bench.meter.used() }
}

fn anthropic(blocks: Vec<(Value, Vec<Value>)>, stop: &str) -> Vec<Value> {
    let mut events =
        vec![json!({"type": "message_start", "message": {"usage": {"input_tokens": 9}}})];
    for (block, deltas) in blocks {
        events.push(json!({"type": "content_block_start", "content_block": block}));
        events.extend(deltas.iter().map(|it| json!({"type": "content_block_delta", "delta": it})));
        events.push(json!({"type": "content_block_stop"}));
    }
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn tool_use(id: &str, name: &str, input: Value) -> (Value, Vec<Value>) {
    (
        json!({"type": "tool_use", "id": id, "name": name}),
        vec![json!({"partial_json": input.to_string()})],
    )
}

fn chat(mut delta: Value, name: &str, input: Value) -> Vec<Value> {
    let function = json!({"name": name, "arguments": input.to_string()});
    delta["tool_calls"] = json!([{"index": 0, "id": "call", "function": function}]);
    vec![json!({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]}), json!("[DONE]")]
}

#[tokio::test]
async fn claude_gets_its_thinking_back_and_an_answer_to_each_parallel_call() {
    let finish = || tool_use("b", "finish", json!({"summary": "done"}));
    let thinking =
        (json!({"type": "thinking", "thinking": ""}), vec![json!({"signature": "signed"})]);
    let blank = (json!({"type": "text"}), vec![json!({"text": "\n"})]);
    let first =
        vec![thinking, blank, tool_use("a", "shell", json!({"command": "echo one"})), finish()];
    let overloaded = vec![
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}),
    ];
    let replies =
        vec![anthropic(first, "tool_use"), overloaded, anthropic(vec![finish()], "tool_use")];
    let played = play(Provider::Anthropic, "", replies).await;
    played.result.unwrap();
    let (_, headers, body) = &played.requests[2];
    assert_eq!(headers["anthropic-version"], "2023-06-01");
    let (reply, outputs) = (&body["messages"][1]["content"], &body["messages"][2]["content"]);
    assert_eq!(reply[0], json!({"type": "thinking", "thinking": "", "signature": "signed"}));
    assert_eq!((&reply[1]["id"], &outputs[0]["content"]), (&json!("a"), &json!("one\n")));
    assert!(outputs[1]["content"].as_str().unwrap().contains("alone"));
}

#[tokio::test]
async fn a_refusal_is_named_and_not_asked_again() {
    let played = play(Provider::Anthropic, "", vec![anthropic(Vec::new(), "refusal")]).await;
    assert!(failure(played.result).contains("declined"));
}

#[tokio::test]
async fn reasoning_goes_back_only_to_a_server_that_wants_it() {
    for (key, returned) in [("reasoning_content", json!("Hmm")), ("reasoning", Value::Null)] {
        let replies = vec![
            chat(json!({key: "Hmm"}), "shell", json!({"command": "true"})),
            chat(json!({}), "finish", json!({"summary": "done"})),
        ];
        let played = play(Provider::OpenaiCompatible, "/v1", replies).await;
        played.result.unwrap();
        assert_eq!(played.requests[1].2["messages"][2]["reasoning_content"], returned);
        assert!(played.used.input > 1000, "a server that states no usage is estimated");
    }
}

#[tokio::test]
async fn gemini_gets_the_signatures_of_its_calls_back() {
    let reply = |name: &str, input: Value| {
        let part =
            json!({"functionCall": {"name": name, "args": input}, "thoughtSignature": "signed"});
        vec![json!({
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 100, "cachedContentTokenCount": 40, "totalTokenCount": 130},
        })]
    };
    let replies = vec![
        reply("shell", json!({"command": "echo one"})),
        reply("finish", json!({"summary": "done"})),
    ];
    let played = play(Provider::OpenaiCompatible, "/v1beta/openai", replies).await;
    played.result.unwrap();
    let (address, headers, body) = &played.requests[1];
    assert_eq!(address, "/v1beta/models/gpt-6.1-sol:streamGenerateContent?alt=sse");
    assert_eq!(headers["x-goog-api-key"], REAL_KEY);
    assert_eq!(body["contents"][1]["parts"][0]["thoughtSignature"], "signed");
    assert_eq!(body["contents"][2]["parts"][0]["functionResponse"]["name"], "shell");
    assert_eq!(played.used, Usage { input: 120, cache_read: 80, cache_write: 0, output: 60 });
}
