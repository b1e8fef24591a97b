//! The built-in agent's loop and tools.

use super::bench::*;
use fullsend::agent::{DuplicateJudgement, Prompt};
use fullsend::domain::*;
use serde_json::json;
use std::time::Duration;
use testkit::model::{Job, Move};

#[tokio::test]
async fn it_reads_edits_and_finishes_on_every_provider() {
    for provider in PROVIDERS {
        let moves = vec![
            Move::shell("cat greeting.txt; exit 3"),
            Move::edit("greeting.txt", "world", "there"),
            done(),
        ];
        let bench = Bench::playing(moves).await;
        let (result, mut sandbox) = bench.code(&bench.settings(provider)).await;
        assert_eq!(result.unwrap().summary, "done");
        assert_eq!(file(&mut sandbox, "greeting.txt").await.unwrap(), "hello\nthere\n");
        assert_eq!(bench.outputs(), ["hello\nworld\n\n[exit status 3]", "Replaced at line 2."]);
        assert_eq!(bench.meter.used(), bench.used(), "{provider:?}");
        assert!(
            bench
                .model
                .requests()
                .iter()
                .all(|it| it.key.as_deref() == Some(REAL_KEY) && it.turn.job == Job::Code)
        );
        let mut steps = bench.steps();
        // In the Responses API, the model comments before it calls.
        let comments = steps.extract_if(.., |step| matches!(step, Step::Text { .. })).count();
        assert_eq!(comments, if provider == fullsend::config::Provider::Openai { 3 } else { 0 });
        assert!(
            matches!(
                steps[..],
                [
                    Step::Prompt { .. },
                    Step::Cost { .. },
                    Step::Call { .. },
                    Step::Output { failed: true, .. },
                    ..,
                    Step::Result { .. }
                ]
            ),
            "{steps:?}"
        );
    }
}

#[tokio::test]
async fn an_edit_changes_only_what_it_names_or_says_why_not() {
    let bench = Bench::playing(vec![
        Move::shell(r"printf 'caf\351\r\n\tone\r\ntwo\r\n' >dos.sh; chmod +x dos.sh"),
        Move::edit("dos.sh", "\tone\ntwo", "\t1\n2"),
        Move::edit("greeting.txt", "o", "0"),
        Move::edit("greeting.txt", "  hello\n  world", "x"),
        Move::edit("absent.txt", "a", "b"),
        Move::edit("new folder/it's new.txt", "", "made"),
        Move::edit("/usr/bin/unwritable", "", "made"),
        done(),
    ])
    .await;
    let (result, mut sandbox) = bench.code(&bench.builtin()).await;
    result.unwrap();
    let changes = sandbox.export().await.unwrap();
    let contents: Vec<_> = changes.into_iter().map(|change| change.content).collect();
    let dos = FileContent::File { bytes: b"caf\xe9\r\n\t1\r\n2\r\n".into(), executable: true };
    assert_eq!(contents, [dos, FileContent::File { bytes: b"made".into(), executable: false }]);
    let outputs = bench.outputs();
    assert!(outputs[2].contains("more than once, first at lines 1 and 2"), "{}", outputs[2]);
    assert!(outputs[3].ends_with("From line 1 it reads:\nhello\nworld"), "{}", outputs[3]);
    assert!(outputs[4].contains("no such file"));
    assert_ne!(outputs[6], "Written.");
}

#[tokio::test]
async fn long_output_keeps_its_head_and_tail_and_a_slow_command_is_stopped() {
    let slow = Move::call("shell", json!({"command": "echo begun; sleep 600", "seconds": 0.3}));
    let bench = Bench::playing(vec![Move::shell("seq 300000 | sed 's/$/é/'"), slow, done()]).await;
    bench.code(&bench.builtin()).await.0.unwrap();
    let outputs = bench.outputs();
    assert!(outputs[0].starts_with("1é\n2é\n") && outputs[0].ends_with("300000é\n"));
    assert!(outputs[0].contains("bytes left out") && outputs[0].len() < 21_000);
    assert!(outputs[1].contains("[stopped after"), "{}", outputs[1]);
}

#[tokio::test]
async fn an_invalid_result_goes_back_once() {
    let invalid = Move::result(json!({"verdict": "maybe", "summary": "", "security": "none"}));
    let prompt = Prompt::review(&review_task(0), &context());
    let bench = Bench::playing(vec![invalid.clone(), approval()]).await;
    let (result, _) = bench.work::<ReviewResult>(&bench.builtin(), "run", &prompt).await;
    assert_eq!(result.unwrap().verdict, Verdict::Approve);
    assert!(bench.outputs()[0].contains("verdict: unknown variant `maybe`"));

    let bench = Bench::playing(vec![invalid]).await;
    let (result, _) = bench.work::<ReviewResult>(&bench.builtin(), "run", &prompt).await;
    assert!(failure(result).contains("invalid twice"));
    assert_eq!(bench.model.requests().len(), 2);
}

#[tokio::test]
async fn nonsense_ends_in_a_clear_failure() {
    let kinds = [
        Move::text("The answer is the answer is the"),
        Move::text(""),
        Move::call("teleport", json!({})),
        Move::call("shell", json!("{\"command\": ")),
        Move::error(500, "Failed to parse tool call arguments as JSON", None),
    ];
    for (nonsense, provider) in kinds.into_iter().zip(PROVIDERS.into_iter().cycle()) {
        let bench = Bench::playing(vec![nonsense]).await;
        let reason = failure(bench.code(&bench.settings(provider)).await.0);
        assert!(reason.contains("3 unusable replies"), "{reason}");
        assert_eq!(bench.model.requests().len(), 3);
    }
}

#[tokio::test]
async fn a_result_that_is_written_out_counts() {
    let bench = Bench::playing(vec![Move::text(
        "Here:\n```json\n{\"summary\": \"done\", \"gave_up\": \"\"}\n```",
    )])
    .await;
    let result = bench.code(&bench.builtin()).await.0.unwrap();
    assert_eq!(result, CodeResult { summary: "done".into(), title: None, gave_up: None });
}

#[tokio::test]
async fn going_round_in_circles_is_warned_of_and_then_stopped() {
    let bench = Bench::new(|turn| Move::shell(["ls", "pwd"][turn.step % 2])).await;
    assert!(failure(bench.code(&bench.builtin()).await.0).contains("stuck"));
    assert!(bench.outputs()[4].contains("Try another way"));
    assert_eq!(bench.model.requests().len(), 9);
}

#[tokio::test]
async fn the_same_failing_test_after_each_edit_is_not_a_circle() {
    let bench = Bench::new(|turn| match turn.step {
        16 => done(),
        step if step % 2 == 0 => Move::edit("greeting.txt", "world", format!("{step} world")),
        _ => Move::shell("false"),
    })
    .await;
    bench.code(&bench.builtin()).await.0.unwrap();
}

#[tokio::test]
async fn a_run_ends_at_its_time_limit() {
    let bench = Bench::playing(vec![Move::shell("sleep 600")]).await;
    let mut settings = bench.builtin();
    settings.timeout = Duration::from_secs(2);
    assert!(failure(bench.code(&settings).await.0).contains("time limit of 2s"));
}

#[tokio::test]
async fn failing_tests_continue_the_conversation() {
    let bench = Bench::new(|turn| match (turn.is_follow_up, turn.step) {
        (true, 0) => Move::edit("greeting.txt", "world", "there"),
        (true, _) => Move::result(json!({"summary": "mended"})),
        _ => done(),
    })
    .await;
    let (mut agent, mut sandbox) = bench.start(&bench.builtin(), "run").await;
    agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await.unwrap();
    let failures = [CommandRun {
        command: "make test".into(),
        exit: Some(2),
        output: "expected there".into(),
    }];
    let hand_back = fullsend::agent::HandBack { why: "It fails.".into(), runs: failures.into() };
    let result: CodeResult = agent.follow_up(&mut sandbox, &hand_back).await.unwrap();
    assert_eq!(result.summary, "mended");
    let second = &bench.model.requests()[1];
    assert!(second.turn.last_output.contains("$ make test\nexpected there"));
    assert_eq!(second.body["messages"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_long_run_is_compacted_before_its_context_fills() {
    let bench = Bench::new(|turn| match turn.step {
        20 => done(),
        step => Move::shell(format!("seq {step} 800")),
    })
    .await;
    let mut settings = bench.builtin();
    settings.model.as_mut().unwrap().context_tokens = Some(8000);
    bench.code(&settings).await.0.unwrap();
    let requests = bench.model.requests();
    assert!(
        requests
            .iter()
            .all(|it| it.usage.total() < 8000 && it.turn.prompt.contains("It should say there."))
    );
    assert!(requests.last().unwrap().turn.prompt.contains("Scripted notes"));
    assert!(requests.len() < 25, "{}", requests.len());
}

#[tokio::test]
async fn a_context_that_overflows_all_the_same_is_started_over() {
    let too_long = Move::error(400, "prompt is too long: 210000 tokens > 200000 maximum", None);
    let overflow = too_long.clone();
    let bench = Bench::new(move |turn| match turn.step {
        _ if turn.prompt.contains("shell: echo first") => done(),
        0 => Move::shell("echo first"),
        _ => overflow.clone(),
    })
    .await;
    bench.code(&bench.builtin()).await.0.unwrap();

    let bench = Bench::playing(vec![too_long]).await;
    assert_eq!(trouble(bench.code(&bench.builtin()).await.0).kind, TroubleKind::Limit);
}

#[tokio::test]
async fn images_go_to_a_model_that_takes_them_and_files_into_the_sandbox() {
    let attach = |name: &str, kind: &str, size| Attachment {
        name: name.into(),
        media_type: kind.into(),
        bytes: vec![b'x'; size],
    };
    let mut context = context();
    context.attachments =
        vec![attach("shot.png", "image/png", 3_000_000), attach("../../a b.log", "text/plain", 3)];
    let prompt = Prompt::triage(&TriageTask { issue: issue(), may_close: true }, &context);
    let bench = Bench::new(|turn| match turn.images {
        0 => Move::result(json!({"outcome": "ready", "summary": "seen"})),
        _ => Move::error(400, "This model does not support image input", None),
    })
    .await;
    let (result, mut sandbox) = bench.work::<TriageResult>(&bench.builtin(), "run", &prompt).await;
    result.unwrap();
    let requests = bench.model.requests();
    assert_eq!(requests.iter().map(|it| it.turn.images).collect::<Vec<_>>(), [1, 0]);
    let path = "/scratch/attachments/2-.._.._a_b.log";
    assert!(requests[0].turn.prompt.contains(path));
    assert_eq!(file(&mut sandbox, path).await.unwrap(), "xxx");
}

#[tokio::test]
async fn duplicates_are_judged_without_tools() {
    for provider in PROVIDERS {
        let judged = |confidence| {
            Move::result(json!({"duplicate_of": 3, "confidence": confidence, "reason": "same"}))
        };
        let bench = Bench::playing(vec![judged(95.0), judged(0.95)]).await;
        let older =
            Candidate { number: 3, body: "shown<!-- hidden -->".into(), ..Candidate::default() };
        let prompt = Prompt::duplicates(&TriageTask { issue: issue(), may_close: true }, &[older]);
        let judgement: DuplicateJudgement =
            bench.agent(&bench.settings(provider), "run").answer(&prompt).await.unwrap();
        assert_eq!((judgement.duplicate_of, judgement.confidence), (Some(3), 0.95));
        let first = &bench.model.requests()[0];
        assert_eq!((first.turn.job, first.body.get("tools")), (Job::Duplicates, None));
        assert!(first.turn.prompt.contains("shown") && !first.turn.prompt.contains("hidden"));
    }
}
