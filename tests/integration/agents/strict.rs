//! The scripted model refuses what the providers refuse, and the built-in agent gets past it.

use super::bench::*;
use fullsend::config::{AgentSettings, Provider};
use fullsend::domain::*;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::process::Command;
use testkit::model::{Api, Logged, Move};

const MODELS: [(Provider, &str); 9] = [
    (Provider::Anthropic, "claude-sonnet-5-6"),
    (Provider::Anthropic, "claude-haiku-4-5"),
    (Provider::Openai, "gpt-6.2-sol"),
    (Provider::Openai, "gpt-4.1"),
    (Provider::OpenaiCompatible, "anthropic/claude-opus-5.6"),
    (Provider::OpenaiCompatible, "gpt-6.2-sol"),
    (Provider::OpenaiCompatible, "gemini-3.8-flash"),
    (Provider::OpenaiCompatible, "deepseek-v4-pro"),
    (Provider::OpenaiCompatible, "local"),
];

fn on(bench: &Bench, (provider, name): (Provider, &str)) -> AgentSettings {
    let mut settings = bench.settings(provider);
    let model = settings.model.as_mut().unwrap();
    model.name = name.into();
    model.api_key_env.take_if(|_| name == "local");
    settings
}

/// Long enough for each of the shapes that replies take by turns.
async fn conversation(model: (Provider, &str)) -> Bench {
    let both = || Move::shell("echo 'naïve 🦀' >>seen").and(Move::shell("cat seen"));
    let moves =
        vec![both(), both(), both(), Move::call("shell", json!({})), Move::text("Hm."), done()];
    let bench = Bench::playing(moves).await;
    let (result, mut sandbox) = bench.code(&on(&bench, model)).await;
    assert_eq!(bench.model.take_violations(), [""; 0], "{model:?}");
    result.unwrap();
    assert_eq!(file(&mut sandbox, "seen").await.unwrap(), "naïve 🦀\n".repeat(3), "{model:?}");
    bench
}

async fn post(bench: &Bench, api: Api, body: &Value, without: &str) -> (u16, String) {
    let route = match api {
        Api::Messages => "messages",
        Api::Responses => "responses",
        Api::ChatCompletions => "chat/completions",
    };
    let url = format!("{}/{route}", bench.model.base_url(Provider::Openai));
    let mut request = reqwest::Client::builder().no_proxy().build().unwrap().post(url).json(body);
    for (name, value) in [("authorization", "Bearer key"), ("anthropic-version", "2023-06-01")] {
        request = if name == without { request } else { request.header(name, value) };
    }
    let response = request.send().await.unwrap();
    (response.status().as_u16(), response.text().await.unwrap())
}

#[tokio::test]
async fn interleaved_reasoning_goes_back_whole_to_every_kind_of_server() {
    for model in MODELS {
        let requests = conversation(model).await.model.requests();
        assert_eq!(requests.len(), 6, "{model:?}");
        let history = requests[5].body.to_string();
        let signs = ["redacted_thinking", "gAAAA", "reasoning_content"];
        let reasons = !["local", "gpt-4.1"].contains(&model.1);
        assert_eq!(signs.iter().any(|it| history.contains(it)), reasons, "{model:?}");
    }
}

/// Each case sets or, with null, removes one place in a sound request, and names the error's words.
async fn assert_refuses(model: (Provider, &str), cases: &[(&str, Value, &str)]) {
    let bench = conversation(model).await;
    let Logged { api, body, .. } = bench.model.requests().swap_remove(2);
    assert_eq!(post(&bench, api, &body, "").await.0, 200);
    for (place, value, words) in cases {
        let (mut body, (parent, key)) = (Value::clone(&body), place.rsplit_once('/').unwrap());
        match (body.pointer_mut(parent).unwrap_or_else(|| panic!("no {parent}")), value) {
            (Value::Array(items), Value::Null) => drop(items.remove(key.parse().unwrap())),
            (Value::Object(fields), Value::Null) => drop(fields.remove(key).unwrap()),
            (parent, value) => parent[key] = value.clone(),
        }
        let (status, error) = post(&bench, api, &body, "").await;
        assert!((400..=404).contains(&status) && error.contains(words), "{place}: {error}");
    }
    assert_eq!(bench.model.take_violations().len(), cases.len());
    let without_key = post(&bench, api, &body, "authorization").await.0;
    assert_eq!(without_key, if api == Api::ChatCompletions { 200 } else { 401 });
    let without_version = post(&bench, api, &body, "anthropic-version").await.0;
    assert_eq!(without_version, if api == Api::Messages { 400 } else { 200 });
    bench.model.take_violations();
}

#[tokio::test]
async fn the_rules_of_messages_hold() {
    let marked = json!({"type": "text", "text": "a", "cache_control": {"type": "ephemeral"}});
    let cases = [
        ("/max_tokens", Value::Null, "Field required"),
        ("/max_tokens", json!(128_001), "maximum allowed"),
        ("/max_tokens", json!(0), "a stream"),
        ("/effort", json!("high"), "Extra inputs"),
        ("/output_config/effort", json!("none"), "effort level"),
        ("/model", json!("claude-haiku-4-5"), "max"),
        ("/thinking", json!({"type": "enabled", "budget_tokens": 2000}), "not supported"),
        ("/tool_choice", json!({"type": "any"}), "tool_choice"),
        ("/tools/0/name", json!("a b"), "pattern"),
        ("/messages/0", Value::Null, "first message"),
        ("/messages/4", Value::Null, "prefill"),
        ("/messages/0/content/0/text", json!(" "), "non-whitespace"),
        ("/messages/2/content/0", Value::Null, "without `tool_result`"),
        ("/messages/2/content/0/tool_use_id", json!("other"), "unexpected `tool_use_id`"),
        ("/system", json!([marked, marked]), "maximum of 4"),
        ("/messages/4/content/1/cache_control/ttl", json!("1h"), "must not come after"),
        ("/messages/1/content/0/thinking", json!("Else"), "cannot be modified"),
        ("/messages/1/content/0", Value::Null, "cannot be modified"),
        ("/messages/0/content/0/text", json!("Took 0.31s"), "different conversation"),
        ("/system", json!("Another"), "different conversation"),
    ];
    assert_refuses(MODELS[0], &cases).await;
    let cases = [
        ("/thinking/budget_tokens", json!(1000), "1024"),
        ("/thinking/budget_tokens", json!(64_000), "must be greater"),
        ("/output_config", json!({"effort": "low"}), "effort level"),
    ];
    assert_refuses(MODELS[1], &cases).await;
}

#[tokio::test]
async fn the_rules_of_responses_and_chat_completions_hold() {
    let cases = [
        ("/max_tokens", json!(100), "Unknown parameter"),
        ("/max_output_tokens", json!(15), "from 16"),
        ("/reasoning/effort", json!("none"), "does not support"),
        ("/input/1", Value::Null, "required 'reasoning' item"),
        ("/input/1/encrypted_content", Value::Null, "not persisted"),
        ("/input/2/phase", Value::Null, "phase"),
        ("/input/5", Value::Null, "following item"),
        ("/input/6", Value::Null, "No tool output"),
        ("/input/3", Value::Null, "No tool call"),
    ];
    assert_refuses(MODELS[2], &cases).await;
    let cases = [
        ("/max_tokens", json!(100), "max_completion_tokens"),
        ("/messages/2/reasoning_details", Value::Null, "passed back"),
        ("/messages/2/reasoning_details/1/x_novel", Value::Null, "passed back"),
        ("/messages/2/tool_calls/0/id", Value::Null, "each needs"),
        ("/messages/3", Value::Null, "must be followed"),
        ("/messages/2", Value::Null, "preceding message"),
    ];
    assert_refuses(MODELS[5], &cases).await;
}

#[tokio::test]
async fn its_refusals_are_shown_with_their_category_and_not_resent() {
    for provider in PROVIDERS {
        let bench = Bench::playing(vec![Move::refuse("cyber")]).await;
        let trouble = trouble(bench.code(&bench.settings(provider)).await.0);
        assert!(
            trouble.kind == TroubleKind::Refusal && trouble.problem.contains("cyber"),
            "{trouble}"
        );
        assert_eq!(bench.model.requests().len(), 1);
    }
}

#[tokio::test]
async fn a_cache_lasts_five_minutes_or_an_hour_from_its_last_use() {
    let bench = Bench::playing(vec![done()]).await;
    for (ttl, waits) in [("5m", [4, 4, 6]), ("1h", [59, 59, 61])] {
        let block = json!({"type": "text", "text": ttl.repeat(4000), "cache_control": {"type": "ephemeral", "ttl": ttl}});
        let body = json!({"model": "claude-opus-5-6", "max_tokens": 0, "messages": [{"role": "user", "content": [block]}]});
        for (minutes, written) in [0].into_iter().chain(waits).zip([2000, 0, 0, 2000]) {
            tokio::time::pause();
            tokio::time::advance(std::time::Duration::from_mins(minutes)).await;
            tokio::time::resume();
            let reply: Value =
                serde_json::from_str(&post(&bench, Api::Messages, &body, "").await.1).unwrap();
            let usage = &reply["usage"];
            assert_eq!(usage["cache_creation"][format!("ephemeral_{ttl}_input_tokens")], written);
            assert_eq!(usage["cache_read_input_tokens"], 2000 - written);
        }
    }
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn requests_and_streams_fit_the_official_sdks() {
    let (mut benches, mut exchanges) = (Vec::new(), Vec::new());
    // The other servers are not the SDKs' own.
    for model in [MODELS[0], MODELS[1], MODELS[2], MODELS[3], MODELS[5]] {
        let bench = conversation(model).await;
        let root = bench.model.base_url(Provider::Anthropic);
        let exchange =
            |it: Logged| json!({"api": format!("{:?}", it.api), "root": root, "body": it.body});
        exchanges.extend(bench.model.requests().into_iter().map(exchange));
        benches.push(bench);
    }
    let file = benches[0].path("exchanges.json");
    std::fs::write(&file, json!(exchanges).to_string()).unwrap();
    let tools =
        PathBuf::from(std::env::var_os("FULLSEND_TEST_TOOLS").expect("set by scripts/test"));
    let mut python = Command::new(tools.join("model-sdks/bin/python"));
    python.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/integration/agents/sdks.py")).arg(file);
    python.env_clear().env("HOME", benches[0].folder.path());
    let ran = tokio::task::spawn_blocking(move || python.output()).await.unwrap().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    assert_eq!(String::from_utf8_lossy(&ran.stdout), "30 exchanges fit.\n");
}
