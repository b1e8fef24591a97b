//! What runs cost in tokens, by the providers' cache rules.

use super::bench::*;
use fullsend::agent::{Context, Prompt};
use fullsend::config::Provider;
use fullsend::domain::*;
use serde_json::json;
use testkit::model::{Job, Move};

fn change_of(lines: usize) -> Context {
    let diff =
        (0..lines).map(|line| format!("+    let total_{line} = add(total, {line});\n")).collect();
    let conventions =
        vec![("AGENTS.md".into(), "Keep functions short and name them well.\n".repeat(100))];
    Context { diff: Some(diff), conventions, ..context() }
}

fn input(usage: Usage) -> f64 {
    (usage.total() - usage.output) as f64
}

#[tokio::test]
async fn the_fixed_text_of_a_call_is_under_8_kb() {
    for provider in PROVIDERS {
        let bench = Bench::playing(vec![Move::error(401, "Enough", None)]).await;
        let (mut agent, mut sandbox) = bench.start(&bench.settings(provider), "run").await;
        let triage = Prompt::triage(&TriageTask::default(), &context());
        let review = Prompt::review(&ReviewTask::default(), &context());
        trouble(agent.work::<TriageResult>(&mut sandbox, &triage).await);
        trouble(agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await);
        trouble(agent.work::<ReviewResult>(&mut sandbox, &review).await);
        let sizes: Vec<_> =
            bench.model.requests().iter().map(|it| (it.turn.job, it.bytes)).collect();
        println!("fixed bytes, {provider:?}: {sizes:?}");
        assert!(
            sizes.len() == 3
                && sizes.iter().all(|(job, bytes)| *job != Job::Other && *bytes < 8000),
            "{sizes:?}"
        );
    }
}

#[tokio::test]
async fn a_panel_pays_for_its_opening_once() {
    for provider in PROVIDERS {
        let bench = Bench::playing(vec![approval()]).await;
        let mut seats = Vec::new();
        for seat in 0..3 {
            let (agent, sandbox) =
                bench.start(&bench.settings(provider), &format!("seat-{seat}")).await;
            seats.push((agent, sandbox, Prompt::review(&review_task(seat), &change_of(1000))));
        }
        let reviews = seats
            .iter_mut()
            .map(|(agent, sandbox, prompt)| agent.work::<ReviewResult>(sandbox, prompt));
        futures::future::try_join_all(reviews).await.unwrap();
        let requests = bench.model.requests();
        assert!(
            (0..3).all(|seat| requests.iter().any(|it| it.turn.lens == Some(Lens::of_seat(seat))))
        );
        let all = bench.used();
        // At a tenth for reads, which is the highest rate of any listed model that charges for writes.
        let paid = all.input as f64 + all.cache_write as f64 * 1.25 + all.cache_read as f64 * 0.1;
        let ratio = paid / input(requests[0].usage);
        println!("three openings against one, {provider:?}: {ratio:.3}");
        assert!(ratio <= 1.5, "{provider:?}: {ratio}");
    }
}

#[tokio::test]
async fn a_later_round_is_a_quarter_of_the_first_at_most() {
    let bench = Bench::playing(vec![approval()]).await;
    let finding = Finding {
        path: "sum.rs".into(),
        line: Some(4),
        severity: Severity::High,
        text: "It overflows.".into(),
        proof: None,
    };
    let result = ReviewResult { findings: vec![finding], ..ReviewResult::default() };
    let later = ReviewTask {
        earlier: Some(EarlierReview { head: Sha("b".repeat(40)), result }),
        ..review_task(0)
    };
    for (run, task, lines) in [("first", review_task(0), 1000), ("later", later, 10)] {
        let prompt = Prompt::review(&task, &change_of(lines));
        bench.work::<ReviewResult>(&bench.builtin(), run, &prompt).await.0.unwrap();
    }
    let requests = bench.model.requests();
    assert!(requests[1].turn.prompt.contains("sum.rs:4 (high): It overflows."));
    let ratio = input(requests[1].usage) / input(requests[0].usage);
    println!("a later round against the first: {ratio:.3}");
    assert!(ratio <= 0.25, "{ratio}");
}

#[tokio::test]
async fn a_long_run_reads_most_of_its_input_from_the_cache() {
    for provider in PROVIDERS {
        let bench = Bench::new(|turn| match turn.step {
            29 => Move::result(json!({"summary": "done"})),
            step => Move::shell(format!("seq {step} 500")),
        })
        .await;
        bench.code(&bench.settings(provider)).await.0.unwrap();
        let share = bench.used().cache_read as f64 / input(bench.used());
        println!("read from the cache, {provider:?}: {share:.3}");
        assert!(share >= 0.85, "{provider:?}: {share}");
        let marks = |body: &serde_json::Value| body.to_string().matches("cache_control").count();
        let most = if provider == Provider::Anthropic { 4 } else { 0 };
        assert!(bench.model.requests().iter().all(|it| marks(&it.body) <= most));
    }
}
