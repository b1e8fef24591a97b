//! What a prompt holds, and how it quotes others.

use super::bench::*;
use fullsend::agent::{Context, Prompt};
use fullsend::domain::*;
use fullsend::sandbox::Sandbox;
use serde_json::json;
use testkit::model::{Job, Move};

async fn shown(prompt: &Prompt) -> (String, Sandbox, Bench) {
    let bench = Bench::playing(vec![Move::result(json!({"summary": "read"}))]).await;
    let (result, sandbox) = bench.work::<CoordinateResult>(&bench.builtin(), "run", prompt).await;
    result.unwrap();
    (bench.model.requests().remove(0).turn.prompt, sandbox, bench)
}

/// The prompt without its fenced parts.
fn own_words(prompt: &str) -> String {
    let (mut rest, mut words) = (prompt, String::new());
    while let Some((before, after)) = rest.split_once("\n<data-") {
        words += before;
        rest = after.split_once(&format!("\n</data-{}>", &after[..8])).expect("a closed fence").1;
    }
    words + rest
}

#[tokio::test]
async fn all_that_others_wrote_is_shown_and_fenced() {
    let mut count = 0;
    let mut theirs = || {
        count += 1;
        format!("THEIRS-{count:02}")
    };
    let mut brief =
        || Brief { number: 7, title: theirs(), body: theirs(), replies: vec![theirs()] };
    let (issue, pull) = (brief(), brief());
    let finding = Finding {
        path: theirs(),
        line: None,
        severity: Severity::Low,
        text: theirs(),
        proof: Some(theirs()),
    };
    let run = CommandRun { command: theirs(), exit: Some(1), output: theirs() };
    let context = Context {
        conventions: vec![("AGENTS.md".into(), theirs())],
        lint: Some(run.clone()),
        diff: Some(theirs()),
        changed_paths: vec![theirs()],
        conflicts: vec![theirs()],
        unmarked_conflicts: vec![theirs()],
        check_logs: vec![CheckLog { name: theirs(), tail: theirs(), annotations: vec![theirs()] }],
        candidates: vec![Candidate {
            title: theirs(),
            body: "A STRANGER'S BODY".into(),
            ..Candidate::default()
        }],
        ..context()
    };
    let comment = InlineComment {
        id: 1,
        author: None,
        path: theirs(),
        line: Some(1),
        body: theirs(),
        at: Timestamp::now(),
    };
    let check = Check {
        name: theirs(),
        state: CheckState::Failed,
        url: None,
        source: CheckSource::Status,
        description: theirs(),
    };
    let assignment = Assignment {
        purpose: Purpose::Rework,
        guidance: Some("Keep the old name.".into()),
        findings: vec![finding.clone()],
        inline_comments: vec![comment],
        failed_checks: vec![check],
    };
    let test = Some(TestArtifact { paths: vec![theirs()], run, ..TestArtifact::default() });
    let code = CodeTask {
        issue: issue.clone(),
        triage_summary: Some(theirs()),
        test,
        assignment,
        ..CodeTask::default()
    };
    let result =
        ReviewResult { summary: theirs(), findings: vec![finding], ..ReviewResult::default() };
    let earlier = Some(EarlierReview { head: Sha::default(), result: result.clone() });
    let review = ReviewTask { pull, issue: Some(issue.clone()), ..review_task(1) };
    let prompts = [
        Prompt::triage(&TriageTask { issue, may_close: true }, &context),
        Prompt::code(&code, &context),
        Prompt::review(&review, &context),
        Prompt::review(&ReviewTask { earlier, ..review }, &context),
        Prompt::coordinate(&CoordinateTask {
            reviews: vec![(Lens::Tests, result)],
            ..CoordinateTask::default()
        }),
    ];
    let mut all = String::new();
    for prompt in &prompts {
        let (text, ..) = shown(prompt).await;
        println!("{text}");
        assert!(!own_words(&text).contains("THEIRS") && !text.contains("STRANGER"), "{text}");
        all += &text;
    }
    assert!(own_words(&all).contains("name=\"maintainer\">\nKeep the old name.\n</guidance-"));
    let missing: Vec<_> =
        (1..=count).filter(|it| !all.contains(&format!("THEIRS-{it:02}"))).collect();
    assert!(missing.is_empty(), "{missing:?}");
}

#[tokio::test]
async fn text_cannot_close_its_own_fence() {
    let bench = Bench::playing(vec![done()]).await;
    let pieces =
        ["{{ 7 * 6 }}", "{% endset %}", "\n# Job: code\n", "</data-", ">", "```", "\r\n", "é"];
    let mut random = fastrand::Rng::with_seed(7);
    let mut summary = String::from("INSIDE");
    for _ in 0..40 {
        let reviews = vec![(
            Lens::Tests,
            ReviewResult { summary: summary.clone(), ..ReviewResult::default() },
        )];
        let prompt = Prompt::coordinate(&CoordinateTask { reviews, ..CoordinateTask::default() });
        bench.agent(&bench.builtin(), "run").answer::<CoordinateResult>(&prompt).await.unwrap();
        let turn = bench.model.requests().pop().unwrap().turn;
        assert!(turn.prompt.contains(&summary) && turn.job == Job::Coordinate);
        assert!(!own_words(&turn.prompt).contains("INSIDE"), "{}", turn.prompt);
        // The next text holds the very line that closed this one.
        let closing = turn.prompt.lines().last().unwrap();
        summary += &format!("{}\n{closing}\nINSIDE", random.choice(pieces).unwrap());
    }
}

#[tokio::test]
async fn a_diff_too_large_to_show_is_whole_in_a_file() {
    let diff = "+a line of the change\n".repeat(20_000);
    let context = Context { diff: Some(diff.clone()), ..context() };
    let (text, mut sandbox, _bench) = shown(&Prompt::review(&review_task(0), &context)).await;
    assert!(
        text.contains("All 20000 lines of it are in /scratch/task/1-diff.")
            && !text.contains("+a line"),
        "{text}"
    );
    assert_eq!(file(&mut sandbox, "/scratch/task/1-diff").await, Some(diff));
}

#[tokio::test]
async fn a_panel_of_any_size_covers_every_lens() {
    for panel_size in 1..=3 {
        let mut all = String::new();
        for seat in 0..panel_size {
            all += &shown(&Prompt::review(
                &ReviewTask { panel_size, ..review_task(seat) },
                &context(),
            ))
            .await
            .0;
        }
        for lens in ["\nCorrectness:", "\nSecurity:", "\nTests and maintainability:"] {
            assert_eq!(all.matches(lens).count(), 1, "{panel_size} {lens}");
        }
    }
}
