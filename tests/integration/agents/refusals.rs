//! Refusals, and the outages that they are not.

use super::bench::*;
use super::tape::*;
use fullsend::agent::Prompt;
use fullsend::config::Provider::{self, Anthropic, Openai, OpenaiCompatible};
use fullsend::domain::*;
use fullsend::gateway::ModelGateway;
use fullsend::model::Api;
use serde_json::json;

/// Each with what the user must be told of it.
fn refusals() -> Vec<(Provider, Track, &'static str)> {
    let details =
        json!({"type": "refusal", "category": "cyber", "explanation": "It looks like an exploit."});
    let begun: &[&str] =
        &[r#"{"type":"tool_use","id":"a","name":"shell","input":{"command":"true"}}"#];
    let filtered = json!({"incomplete_details": {"reason": "content_filter"}});
    let declined = r#"{"type":"message","content":[{"type":"refusal","refusal":"I will not."}]}"#;
    let mut all = vec![
        (
            Anthropic,
            claude(&[begun], json!({"stop_reason": "refusal", "stop_details": details})),
            "(cyber): It looks like an exploit.",
        ),
        (Anthropic, claude(&[], json!({"stop_reason": "refusal"})), "(no category given)."),
        (
            Anthropic,
            error(400, "", "Output blocked by content filtering policy"),
            "(content_filter)",
        ),
        (
            Openai,
            events([json!({"type": "response.incomplete", "response": filtered})]),
            "(content_filter)",
        ),
        (Openai, openai(&[declined]), "I will not."),
        (OpenaiCompatible, chat(&[r#"{"content":"Well"}"#], "content_filter"), "(content_filter)"),
        (
            OpenaiCompatible,
            chat(&[r#"{"refusal":"I will"}"#, r#"{"refusal":" not."}"#], "stop"),
            "I will not.",
        ),
    ];
    for code in ["cyber_policy", "bio_policy", "misalignment_policy_violation"] {
        let failure = json!({"error": {"code": code, "message": "Flagged"}});
        all.extend([
            (Openai, error(400, code, "Flagged"), code),
            (Openai, error(403, code, "Flagged"), code),
            (Openai, events([json!({"type": "response.failed", "response": failure})]), code),
            (Openai, events([json!({"type": "error", "code": code, "message": "Flagged"})]), code),
            (OpenaiCompatible, events([failure]), code),
        ]);
    }
    all
}

async fn ask(tape: &Tape) -> Trouble {
    let prompt = Prompt::coordinate(&CoordinateTask::default());
    trouble(tape.bench.agent(&tape.settings, "run").answer::<CoordinateResult>(&prompt).await)
}

#[track_caller]
fn assert_refusal(tape: &Tape, trouble: &Trouble, words: &str) {
    assert_eq!((trouble.kind, trouble.retry_at), (TroubleKind::Refusal, None), "{trouble}");
    assert!(trouble.problem.contains(words), "{words} is not in {trouble}");
    assert_eq!(tape.requests().len(), 1, "{trouble}");
}

#[tokio::test]
async fn a_refusal_is_shown_with_its_category_and_not_sent_again() {
    for (provider, answer, words) in refusals() {
        let tape = Tape::new(provider, vec![answer]).await;
        assert_refusal(&tape, &ask(&tape).await, words);
    }
}

#[tokio::test]
async fn the_gateway_lets_no_program_send_it_again() {
    for (provider, answer, words) in refusals() {
        let tape = Tape::new(provider, vec![answer]).await;
        let gateway = ModelGateway::start(&tape.model()).unwrap();
        let call = || through(&gateway, Api::of(provider).route(), r#"{"stream":true}"#);
        call().await;
        assert_eq!(call().await.0, 400, "{words}");
        assert_refusal(&tape, &gateway.take_trouble().unwrap(), words);
    }
}

#[tokio::test]
async fn a_refusal_in_mid_run_is_not_tried_from_notes() {
    let answers = vec![shell(Openai, "true"), error(400, "cyber_policy", "Flagged")];
    let tape = Tape::new(Openai, answers).await;
    assert_eq!(trouble(tape.bench.code(&tape.settings).await.0).kind, TroubleKind::Refusal);
    assert_eq!(tape.requests().len(), 2);
}

#[tokio::test]
async fn pauses_grow_even_if_the_server_asks_for_none() {
    let tape = Tape::new(Anthropic, vec![error(529, "overloaded_error", "Overloaded")]).await;
    assert_eq!(ask(&tape).await.kind, TroubleKind::Outage);
    let pauses: Vec<_> = tape.pauses().iter().map(|it| it.as_millis()).collect();
    assert!(matches!(pauses[..], [(400..), (800..), (1600..)]), "{pauses:?}");
}
