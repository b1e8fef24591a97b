//! Effort, the limit on a reply, and the cache during a long command.

use super::bench::*;
use super::tape::*;
use fullsend::agent::Prompt;
use fullsend::config::Effort::{self, Low, Max, Xhigh};
use fullsend::config::Provider::{self, Anthropic, Openai, OpenaiCompatible};
use fullsend::config::{Config, Price};
use fullsend::domain::*;
use fullsend::gateway::ModelGateway;
use serde_json::{Value, json};
use std::time::Duration;

async fn first_request(provider: Provider, name: &str, effort: Option<Effort>) -> Value {
    let mut tape = Tape::new(provider, vec![finish(provider)]).await;
    tape.settings.effort = effort;
    tape.settings.model.as_mut().unwrap().name = name.into();
    tape.bench.code(&tape.settings).await.0.unwrap();
    tape.request(0)
}

#[tokio::test]
async fn effort_is_sent_in_each_models_own_terms_and_only_where_it_is_taken() {
    let adaptive =
        |level| json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": level}});
    let budget = json!({"thinking": {"type": "enabled", "budget_tokens": 8000}});
    let cases = [
        (Anthropic, "claude-sonnet-5-5", None, adaptive("high")),
        (Anthropic, "claude-opus-5-5", Some(Max), adaptive("max")),
        (Anthropic, "claude-opus-4-6", Some(Xhigh), adaptive("high")),
        (Anthropic, "claude-haiku-4-5", None, budget),
        (Anthropic, "claude-unheard-of", None, json!({})),
        (Openai, "gpt-6.1-sol", Some(Low), json!({"reasoning": {"effort": "low"}})),
        (Openai, "o3", Some(Max), json!({"reasoning": {"effort": "high"}})),
        (Openai, "gpt-4.1", Some(Max), json!({})),
        (OpenaiCompatible, "openai/gpt-6.1-sol", None, json!({"reasoning_effort": "high"})),
        (OpenaiCompatible, "local", None, json!({})),
        (OpenaiCompatible, "local", Some(Low), json!({"reasoning_effort": "low"})),
    ];
    for (provider, name, effort, wanted) in cases {
        let mut body = first_request(provider, name, effort).await;
        let keys = ["thinking", "output_config", "reasoning", "reasoning_effort"];
        body.as_object_mut().unwrap().retain(|key, _| keys.contains(&key.as_str()));
        assert_eq!(body, wanted, "{name}");
    }
}

#[tokio::test]
async fn each_role_has_its_usual_effort() {
    let tape = Tape::new(Openai, vec![error(401, "", "Enough")]).await;
    let (mut agent, mut sandbox) = tape.bench.start(&tape.settings, "run").await;
    let triage = Prompt::triage(&TriageTask::default(), &context());
    let review = Prompt::review(&review_task(0), &context());
    for prompt in [triage, code_prompt(), review, Prompt::setup(&context())] {
        trouble(agent.work::<CodeResult>(&mut sandbox, &prompt).await);
    }
    trouble(agent.answer::<CodeResult>(&Prompt::coordinate(&CoordinateTask::default())).await);
    let efforts = [0, 1, 2, 3, 4].map(|at| tape.request(at)["reasoning"]["effort"].clone());
    assert_eq!(efforts, ["medium", "high", "high", "medium", "low"]);
}

#[test]
fn effort_is_checked_in_the_configuration() {
    let parse = |text: &str| Config::parse(&format!("[agents.main]\n{text}"), &[], &secrets());
    assert_eq!(parse("effort = 'XHigh'").unwrap().agents["main"].effort, Some(Xhigh));
    assert!(parse("effort = 'lots'").unwrap_err().to_string().contains("medium"));
    let modelless = parse("kind = 'command'\ncommand = ['true']\neffort = 'low'");
    assert!(modelless.unwrap_err().to_string().contains("needs a `provider`"));
}

#[tokio::test]
async fn a_reply_has_the_models_own_limit_as_far_as_the_default_budget_allows() {
    let cases = [
        ("claude-sonnet-5-5", None, 128_000),
        ("claude-opus-5-5", None, 80_000),
        ("claude-opus-5-5", Some(Max), 128_000),
        ("claude-fable-5-1", None, 64_000),
        ("claude-fable-5-1", Some(Max), 64_000),
        ("claude-opus-4-1", None, 32_000),
    ];
    for (name, effort, limit) in cases {
        assert_eq!(first_request(Anthropic, name, effort).await["max_tokens"], limit, "{name}");
    }
}

/// Lets the time of one renewal pass, and waits a little for a call to be settled.
async fn is_renewed(tape: &Tape) -> bool {
    let calls = tape.bench.meter.calls().len();
    tokio::time::pause();
    tokio::time::advance(Duration::from_secs(271)).await;
    tokio::time::resume();
    for _ in 0..200 {
        tokio::time::sleep(Duration::from_millis(10)).await;
        if tape.bench.meter.calls().len() > calls {
            return true;
        }
    }
    false
}

#[tokio::test]
async fn the_cache_is_kept_alive_through_a_long_command_and_that_is_metered() {
    let tape = Tape::new(Anthropic, vec![shell(Anthropic, "sleep 900")]).await;
    let renewals = async {
        tape.bench.meter.wait_for_a_call().await;
        for _ in 0..3 {
            assert!(is_renewed(&tape).await);
        }
    };
    tokio::select! {
        outcome = tape.bench.code(&tape.settings) => panic!("it sleeps, but gave {:?}", outcome.0),
        () = renewals => {}
    }
    let mut renewal = tape.request(0);
    renewal["max_tokens"] = 0.into();
    renewal.as_object_mut().unwrap().remove("stream");
    assert!((1..=3).all(|at| tape.request(at) == renewal));
    assert_eq!(tape.bench.meter.used().cache_read, 3 * CACHED);
    assert!(!is_renewed(&tape).await, "it ends with the run");
}

#[tokio::test]
async fn after_a_result_it_is_kept_only_while_a_hand_back_makes_that_pay() {
    for (cache_read, renewals) in [(0.1, 4), (0.3, 2), (1.0, 0)] {
        let mut tape = Tape::new(Anthropic, vec![finish(Anthropic)]).await;
        tape.settings.model.as_mut().unwrap().price = Some(Price {
            input: 2.0,
            output: 10.0,
            cache_read: Some(cache_read),
            cache_write: None,
        });
        let (mut agent, mut sandbox) = tape.bench.start(&tape.settings, "run").await;
        agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await.unwrap();
        while is_renewed(&tape).await {}
        assert_eq!(tape.requests().len(), 1 + renewals, "{cache_read}");
    }
}

#[tokio::test]
async fn the_gateway_keeps_a_programs_cache_alive_where_anthropic_allows_it() {
    for (thinking, is_allowed) in [("adaptive", true), ("enabled", false)] {
        let tape = Tape::new(Anthropic, vec![finish(Anthropic)]).await;
        let gateway = ModelGateway::start(&tape.model()).unwrap();
        let body = json!({"stream": true, "thinking": {"type": thinking}});
        through(&gateway, "messages", &body.to_string()).await;
        assert_eq!(is_renewed(&tape).await, is_allowed);
    }
}
