//! Providers' addresses, requests and errors.

use super::bench::*;
use fullsend::agent::Prompt;
use fullsend::config::{AgentSettings, Provider};
use fullsend::domain::*;
use serde_json::json;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};
use testkit::model::Move;

async fn ask(bench: &Bench, settings: &AgentSettings) -> Result<CoordinateResult, RunError> {
    bench.agent(settings, "run").answer(&Prompt::coordinate(&CoordinateTask::default())).await
}

async fn once(first: Move) -> Bench {
    let calls = AtomicUsize::new(0);
    Bench::new(
        move |_| if calls.fetch_add(1, Ordering::SeqCst) == 0 { first.clone() } else { done() },
    )
    .await
}

#[tokio::test]
async fn errors_are_sorted_by_what_can_be_done_about_them() {
    use TroubleKind::*;
    let cases = [
        (401, "invalid x-api-key the-real-model-key", None, Key, None, 1),
        (400, "API key not valid", None, Key, None, 1),
        (404, "model: claude-nope", None, Key, None, 1),
        (400, "tiny does not support tools", None, Setup, None, 1),
        (400, "Your credit balance is too low", None, Outage, Some(1800), 1),
        (429, "insufficient_quota", None, Outage, Some(1800), 1),
        (429, "Slow down", Some(600), Outage, Some(600), 1),
        (529, "Overloaded", Some(0), Outage, Some(1), 4),
    ];
    for (status, message, retry_after, kind, wait, calls) in cases {
        for provider in PROVIDERS {
            let bench = Bench::playing(vec![Move::error(status, message, retry_after)]).await;
            let before = Timestamp::now();
            let trouble = trouble(ask(&bench, &bench.settings(provider)).await);
            assert_eq!((trouble.kind, bench.model.requests().len()), (kind, calls), "{trouble}");
            let waits = trouble.retry_at.map(|at| at.duration_since(before).as_secs());
            assert_eq!(waits.is_some(), wait.is_some());
            assert!(waits.zip(wait).is_none_or(|(it, wanted)| (wanted..wanted + 60).contains(&it)));
            assert!(trouble.problem.contains(&message.replace(REAL_KEY, "[key]")), "{trouble}");
            assert_eq!(bench.meter.usd(), 0.0);
        }
    }
}

#[tokio::test]
async fn an_error_in_mid_stream_is_sorted_too_and_costs_only_what_was_stated() {
    let cases = [
        ("rate_limit_exceeded", TroubleKind::Outage, 4),
        ("invalid_request_error", TroubleKind::Setup, 1),
    ];
    let cases = PROVIDERS.into_iter().flat_map(|provider| cases.map(|case| (provider, case)));
    let tries = cases.map(async |(provider, (code, kind, calls))| {
        let bench = Bench::playing(vec![Move::fail(code)]).await;
        let trouble = trouble(ask(&bench, &bench.settings(provider)).await);
        assert_eq!(
            (trouble.kind, bench.model.requests().len()),
            (kind, calls),
            "{provider:?}: {trouble}"
        );
        assert!(trouble.problem.contains(code), "{trouble}");
        assert_eq!(bench.meter.usd() > 0.0, provider == Provider::Anthropic, "{provider:?}");
    });
    futures::future::join_all(tries).await;
}

#[tokio::test]
async fn retry_after_is_waited_out() {
    let bench = once(Move::error(429, "Slow down", Some(1))).await;
    let began = Instant::now();
    ask(&bench, &bench.builtin()).await.unwrap();
    assert!(began.elapsed() >= Duration::from_secs(1));
}

#[tokio::test]
async fn a_stream_that_stalls_or_breaks_is_paid_for_and_tried_again() {
    let cases = PROVIDERS.into_iter().flat_map(|it| [(it, Move::stall()), (it, Move::break_off())]);
    let tries = cases.map(async |(provider, fault)| {
        let bench = once(fault).await;
        let settings =
            AgentSettings { timeout: Duration::from_secs(15), ..bench.settings(provider) };
        ask(&bench, &settings).await.unwrap();
        assert!(
            bench.meter.calls().len() >= 2 && bench.meter.calls()[0].1.usd > 0.0,
            "{provider:?}"
        );
    });
    futures::future::join_all(tries).await;
}

#[tokio::test]
async fn a_server_that_hangs_up_is_an_outage_and_costs_nothing() {
    let bench = Bench::playing(vec![done()]).await;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut settings = bench.builtin();
    settings.model.as_mut().unwrap().base_url =
        format!("http://{}", listener.local_addr().unwrap()).parse().ok();
    tokio::spawn(async move { while listener.accept().await.is_ok() {} });
    let trouble = trouble(ask(&bench, &settings).await);
    assert_eq!(
        (trouble.kind, trouble.retry_at.is_some(), bench.meter.usd()),
        (TroubleKind::Outage, true, 0.0)
    );
}

#[tokio::test]
async fn a_base_url_works_however_it_is_typed() {
    let bench = Bench::playing(vec![done()]).await;
    for (provider, route) in
        PROVIDERS.into_iter().zip(["/v1/messages", "/v1/responses", "/v1/chat/completions/"])
    {
        for path in ["", "/", "/v1", "/v1/", route] {
            let mut settings = bench.settings(provider);
            settings.model.as_mut().unwrap().base_url.as_mut().unwrap().set_path(path);
            ask(&bench, &settings)
                .await
                .unwrap_or_else(|error| panic!("{provider:?} {path}: {error}"));
        }
    }
}

#[tokio::test]
async fn a_local_server_gets_its_models_name_whole_and_no_key() {
    let bench = Bench::playing(vec![done()]).await;
    let mut settings = bench.settings(Provider::OpenaiCompatible);
    let model = settings.model.as_mut().unwrap();
    (model.name, model.api_key_env) = ("vendor/coder-max".into(), None);
    ask(&bench, &settings).await.unwrap();
    let request = &bench.model.requests()[0];
    assert_eq!((request.turn.model.as_str(), &request.key), ("vendor/coder-max", &None));
    assert_eq!(request.body.get("reasoning_effort"), None);
    assert_eq!((bench.meter.usd(), bench.meter.used()), (0.0, bench.used()));
}

#[tokio::test]
async fn openai_stores_nothing_and_hands_its_reasoning_back() {
    let bench = Bench::playing(vec![done()]).await;
    bench.code(&bench.settings(Provider::Openai)).await.0.unwrap();
    let body = &bench.model.requests()[0].body;
    assert_eq!(
        (&body["store"], &body["include"]),
        (&json!(false), &json!(["reasoning.encrypted_content"]))
    );
    assert_eq!(
        (&body["reasoning"], &body["tools"][0]["strict"]),
        (&json!({"effort": "high"}), &json!(false))
    );
}

#[tokio::test]
async fn the_tools_schemas_hold_nothing_that_gemini_refuses() {
    let bench = Bench::playing(vec![Move::error(401, "Enough", None)]).await;
    let settings = bench.settings(Provider::OpenaiCompatible);
    let (mut agent, mut sandbox) = bench.start(&settings, "run").await;
    trouble(agent.work::<TriageResult>(&mut sandbox, &code_prompt()).await);
    trouble(agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await);
    trouble(agent.work::<ReviewResult>(&mut sandbox, &code_prompt()).await);
    trouble(agent.work::<SetupResult>(&mut sandbox, &code_prompt()).await);
    for request in bench.model.requests() {
        let tools = request.body["tools"].to_string();
        let refused = ["\"type\":[", "\"const\"", "\"oneOf\"", "\"$ref\""];
        assert!(
            tools.contains("summary") && !refused.iter().any(|it| tools.contains(it)),
            "{tools}"
        );
    }
}
