//! The model gateway, from the sandbox's side of its socket.

use super::bench::*;
use fullsend::config::{AgentSettings, ModelSettings, Provider};
use fullsend::domain::*;
use fullsend::gateway::ModelGateway;
use fullsend::model::{Billing, Endpoint, Message, Model, Profile, Request};
use serde_json::{Value, json};
use std::sync::Arc;
use std::time::Duration;
use testkit::model::{Gate, Move};

fn gateway(bench: &Bench, provider: Provider) -> ModelGateway {
    gateway_to(bench, bench.settings(provider).model.unwrap())
}

fn gateway_to(bench: &Bench, settings: ModelSettings) -> ModelGateway {
    let billing = Billing::new(Profile::of(&settings), Arc::new(bench.meter.clone()), |_| ());
    let endpoint = Endpoint::new(&settings, &secrets()).unwrap();
    ModelGateway::start(&Model::new(endpoint, billing, Duration::from_mins(1))).unwrap()
}

async fn post(gateway: &ModelGateway, path: &str, key: &str, extra: Value) -> reqwest::Response {
    let conversation = if path == "/v1/responses" { "input" } else { "messages" };
    let mut body = json!({"model": "a-dearer-model", "stream": true, conversation: [{"role": "user", "content": "Hello"}]});
    body.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
    let client =
        reqwest::Client::builder().no_proxy().unix_socket(gateway.socket()).build().unwrap();
    client
        .post(format!("http://localhost{path}"))
        .bearer_auth(key)
        .header("anthropic-version", "2023-06-01")
        .json(&body)
        .send()
        .await
        .unwrap()
}

#[tokio::test]
async fn a_call_gets_the_real_key_and_the_configured_model_and_is_metered() {
    for (provider, path) in PROVIDERS.into_iter().zip([
        "/v1/messages?beta=true",
        "/v1/responses",
        "/v1/chat/completions",
    ]) {
        let bench = Bench::playing(vec![Move::text("Good day")]).await;
        let gateway = gateway(&bench, provider);
        let limit = match provider {
            Provider::Anthropic => "max_tokens",
            Provider::Openai => "max_output_tokens",
            Provider::OpenaiCompatible => "max_completion_tokens",
        };
        let extra = json!({limit: 128_000, "service_tier": "priority"});
        assert!(
            post(&gateway, path, gateway.key(), extra)
                .await
                .text()
                .await
                .unwrap()
                .contains("Good day")
        );
        let request = &bench.model.requests()[0];
        assert_eq!(
            (request.key.as_deref(), request.body.get("service_tier")),
            (Some(REAL_KEY), None)
        );
        assert_eq!(request.turn.model, bench.settings(provider).model.unwrap().name);
        assert_eq!(request.body[limit], bench.meter.calls()[0].0.usage.output);
        assert_eq!(bench.meter.used(), bench.used());
    }
}

#[tokio::test]
async fn nothing_but_plain_calls_to_the_model_gets_through() {
    let bench = Bench::playing(vec![Move::text("Good day")]).await;
    let gateway = gateway(&bench, Provider::Anthropic);
    for path in ["/v1/files", "/v1/messages/batches", "/v1/responses", "/"] {
        assert_eq!(post(&gateway, path, gateway.key(), json!({})).await.status(), 404, "{path}");
    }
    assert_eq!(post(&gateway, "/v1/messages", "a-guess", json!({})).await.status(), 401);
    let link = bench.model.base_url(Provider::Openai);
    let said = |part| json!({"messages": [{"role": "user", "content": [part]}]});
    let refused = [
        json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}]}),
        json!({"input": [{"type": "additional_tools", "tools": [{"type": "code_interpreter"}]}]}),
        json!({"mcp_servers": [{"name": "any"}]}),
        json!({"previous_response_id": "resp_1"}),
        said(json!({"type": "image", "source": {"type": "url", "url": link}})),
        said(json!({"type": "document", "source": {"type": "file", "file_id": "file_1"}})),
    ];
    for extra in refused {
        assert_eq!(
            post(&gateway, "/v1/messages", gateway.key(), extra.clone()).await.status(),
            400,
            "{extra}"
        );
    }
    assert!(bench.model.requests().is_empty() && bench.meter.calls().is_empty());
    let own_data = json!({"messages": [
        {"role": "user", "content": "Hello"},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "get", "input": {"url": link}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a"}]},
    ]});
    assert_eq!(post(&gateway, "/v1/messages", gateway.key(), own_data).await.status(), 200);
}

#[tokio::test]
async fn the_budget_shortens_a_reply_then_cuts_it_then_refuses() {
    let bench = Bench::playing(vec![Move::text("word ".repeat(400_000))]).await;
    bench.meter.set_limit(0.05);
    let gateway = gateway(&bench, Provider::Anthropic);
    let reply = post(&gateway, "/v1/messages", gateway.key(), json!({"max_tokens": 128_000})).await;
    assert!(reply.text().await.is_err());
    assert!(bench.meter.usd() > 0.02 && bench.meter.usd() < 0.05, "{}", bench.meter.usd());
    assert_eq!(post(&gateway, "/v1/messages", gateway.key(), json!({})).await.status(), 400);
    assert_eq!(gateway.take_trouble().unwrap().kind, TroubleKind::Budget);
    assert_eq!(bench.model.requests().len(), 1);
}

#[tokio::test]
async fn a_refused_key_is_trouble_and_is_not_shown_to_the_sandbox() {
    let bench = Bench::playing(vec![Move::error(401, format!("{REAL_KEY} is wrong"), None)]).await;
    let gateway = gateway(&bench, Provider::Anthropic);
    let text = post(&gateway, "/v1/messages", gateway.key(), json!({})).await.text().await.unwrap();
    assert!(text.contains("is wrong") && !text.contains(REAL_KEY));
    assert_eq!(gateway.take_trouble().unwrap().kind, TroubleKind::Key);
}

#[tokio::test]
async fn a_reply_that_is_not_streamed_is_metered() {
    let reply = json!({"usage": {"prompt_tokens": 12, "completion_tokens": 3}});
    let app = axum::Router::new().fallback(async move || format!("{reply:#}"));
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base_url = format!("http://{}", listener.local_addr().unwrap()).parse().ok();
    tokio::spawn(axum::serve(listener, app).into_future());
    let bench = Bench::playing(vec![done()]).await;
    let model = bench.settings(Provider::OpenaiCompatible).model.unwrap();
    let gateway = gateway_to(&bench, ModelSettings { base_url, ..model });
    let reply =
        post(&gateway, "/v1/chat/completions", gateway.key(), json!({"stream": false})).await;
    assert!(reply.text().await.unwrap().contains("prompt_tokens"));
    assert_eq!(bench.meter.used(), Usage { input: 12, output: 3, ..Usage::default() });
    assert_eq!(gateway.take_trouble(), None);
}

#[tokio::test]
async fn a_caller_that_hangs_up_is_charged_the_whole_reply() {
    let gate = Gate::new();
    let bench = Bench::playing(vec![Move::text("word ".repeat(5000)).held(&gate)]).await;
    let gateway = gateway(&bench, Provider::Openai);
    drop(post(&gateway, "/v1/responses", gateway.key(), json!({})).await);
    gate.open();
    bench.meter.wait_for_a_call().await;
    assert_eq!(bench.meter.used(), bench.used());
}

#[tokio::test]
async fn replies_that_keep_breaking_off_are_an_outage() {
    let bench = Bench::playing(vec![Move::break_off()]).await;
    let gateway = gateway(&bench, Provider::Anthropic);
    for status in [200, 200, 200, 200, 400] {
        let reply = post(&gateway, "/v1/messages", gateway.key(), json!({})).await;
        assert_eq!(reply.status(), status);
        reply.text().await.unwrap();
    }
    assert_eq!(gateway.take_trouble().unwrap().kind, TroubleKind::Outage);
    assert_eq!(bench.meter.calls().len(), 4);
}

#[tokio::test]
async fn a_rejection_is_trouble_unless_the_program_gets_past_it() {
    for rejection in [Move::error(400, "Unknown beta", None), Move::fail("invalid_prompt")] {
        let bench = Bench::new(move |turn| match turn.step {
            0 => rejection.clone(),
            _ => Move::text("Fine"),
        })
        .await;
        let gateway = gateway(&bench, Provider::OpenaiCompatible);
        let call = async |extra| {
            post(&gateway, "/v1/chat/completions", gateway.key(), extra).await.text().await.unwrap()
        };
        call(json!({})).await;
        assert_eq!(gateway.take_trouble().unwrap().kind, TroubleKind::Setup);
        assert_eq!(bench.meter.usd(), 0.0);
        call(json!({})).await;
        let messages =
            ["user", "assistant", "user"].map(|role| json!({"role": role, "content": "Hi"}));
        assert!(call(json!({"messages": messages})).await.contains("Fine"));
        assert_eq!(gateway.take_trouble(), None);
    }
}

#[tokio::test]
async fn dropping_the_gateway_ends_and_counts_an_open_call() {
    let bench = Bench::playing(vec![Move::stall()]).await;
    let gateway = gateway(&bench, Provider::Anthropic);
    let (reply, socket) =
        (post(&gateway, "/v1/messages", gateway.key(), json!({})).await, gateway.socket());
    drop(gateway);
    _ = reply.text().await;
    assert!(bench.meter.usd() > 0.0 && !socket.exists());
}

#[tokio::test]
async fn a_command_agent_that_opts_in_reaches_the_model_without_the_real_key() {
    let bench = Bench::playing(vec![Move::text("Good day")]).await;
    let script = r#"body='{"stream": true, "messages": [{"role": "user", "content": "Hello"}]}'; env
        exec 3<>"/dev/tcp/127.0.0.1/${ANTHROPIC_BASE_URL##*:}"
        printf 'POST /v1/messages HTTP/1.0\r\nanthropic-version: 2023-06-01\r\nx-api-key: %s\r\ncontent-length: %s\r\n\r\n%s' "$ANTHROPIC_API_KEY" ${#body} "$body" >&3
        grep 'Good day' <&3 && echo "{\"summary\": \"$FULLSEND_MODEL\"}" >"$FULLSEND_RESULT""#;
    let mut agent = AgentSettings { model: bench.builtin().model, ..bench.shell_agent(script) };
    agent.command[0] = "bash".into();
    assert_eq!(bench.code(&agent).await.0.unwrap().summary, "claude-sonnet-5-5");
    let steps = format!("{:?}", bench.steps());
    assert!(
        steps.contains("ANTHROPIC_BASE_URL=")
            && !steps.contains(REAL_KEY)
            && bench.meter.usd() > 0.0
    );
}

#[tokio::test]
async fn a_call_that_the_provider_takes_and_never_answers_is_charged() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let attempts = [true, false].map(async |is_direct| {
        let bench = Bench::playing(vec![Move::text("Unused")]).await;
        let mut settings = bench.settings(Provider::Anthropic).model.unwrap();
        settings.base_url = format!("http://{}", silent.local_addr().unwrap()).parse().ok();
        let billing = Billing::new(Profile::of(&settings), Arc::new(bench.meter.clone()), |_| ());
        let endpoint = Endpoint::new(&settings, &secrets()).unwrap();
        let mut model = Model::new(endpoint, billing, Duration::from_millis(100));
        if is_direct {
            let message = Message::user("Hello");
            let request = Request { system: "Answer.", tools: &[], messages: vec![&message] };
            assert!(model.call(&request).await.is_err());
        } else {
            let gateway = ModelGateway::start(&model).unwrap();
            post(&gateway, "/v1/messages", gateway.key(), json!({})).await;
        }
        bench.meter.calls().iter().filter(|call| call.1.usd > 0.0).count()
    });
    assert_eq!(futures::future::join_all(attempts).await, [4, 4]);
}
