//! Runs that are interrupted.

use super::bench::*;
use super::tape::{self, Tape};
use fullsend::agent::{Context, Prompt};
use fullsend::config::{AgentSettings, Provider};
use fullsend::domain::*;
use testkit::model::{Gate, Move};

async fn interrupted(settings: impl Fn(&Bench) -> AgentSettings) -> Bench {
    let gate = Gate::new();
    let change =
        Move::shell("rm greeting.txt; echo new >run.sh; chmod +x run.sh; ln -s run.sh link");
    let bench = Bench::playing(vec![change, Move::shell("ls"), done().held(&gate)]).await;
    let settings = settings(&bench);
    tokio::select! {
        _ = bench.code(&settings) => panic!("the gate is shut"),
        () = bench.model.wait_for(3, |_| true) => gate.open(),
    }
    bench
}

#[tokio::test]
async fn a_run_goes_on_with_its_conversation_and_its_files() {
    for provider in PROVIDERS {
        let bench = interrupted(|bench| bench.settings(provider)).await;
        assert!(bench.agent(&bench.settings(provider), "run").is_resuming());
        let (result, mut sandbox) = bench.code(&bench.settings(provider)).await;
        result.unwrap();
        let requests = bench.model.requests();
        assert_eq!(requests.iter().map(|it| it.turn.step).collect::<Vec<_>>(), [0, 1, 2, 2]);
        assert!(requests[3].turn.last_output.contains("The checkout has the changes"));
        let changes = sandbox.export().await.unwrap();
        let script = FileContent::File { bytes: b"new\n".into(), executable: true };
        let contents: Vec<_> = changes.into_iter().map(|change| change.content).collect();
        assert_eq!(contents, [FileContent::Deleted, FileContent::Link(b"run.sh".into()), script]);
    }
}

#[tokio::test]
async fn a_program_goes_on_with_its_files() {
    let bench = Bench::playing(vec![done()]).await;
    let settings = bench.shell_agent(
        r#"[ -f half ] || { echo done >half; sleep 600; }; echo '{"summary": "whole"}' >"$FULLSEND_RESULT""#,
    );
    let saved = async {
        while !std::fs::read_to_string(bench.path("run.resume"))
            .is_ok_and(|it| it.contains("bytes"))
        {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    };
    tokio::select! {
        outcome = bench.code(&settings) => panic!("it sleeps, but gave {:?}", outcome.0),
        () = saved => {}
    }
    let (result, mut sandbox) = bench.code(&settings).await;
    assert_eq!(result.unwrap().summary, "whole");
    assert_eq!(file(&mut sandbox, "half").await.unwrap(), "done\n");
}

#[tokio::test]
async fn a_finished_run_is_not_paid_for_again() {
    let bench = Bench::playing(vec![Move::edit("greeting.txt", "world", "there"), done()]).await;
    for _ in 0..2 {
        let (result, mut sandbox) = bench.code(&bench.builtin()).await;
        result.unwrap();
        assert_eq!(file(&mut sandbox, "greeting.txt").await.unwrap(), "hello\nthere\n");
    }
    assert_eq!(bench.model.requests().len(), 2);
}

#[tokio::test]
async fn work_is_kept_at_a_budget() {
    let bench = Bench::new(|turn| match turn.step {
        12 => done(),
        step => Move::shell(format!("echo {step} >>steps; seq {step} 3000")),
    })
    .await;
    bench.meter.set_limit(0.1);
    assert_eq!(trouble(bench.code(&bench.builtin()).await.0).kind, TroubleKind::Budget);
    assert!(bench.model.requests().len() > 1);
    bench.meter.set_limit(5.0);
    let (result, mut sandbox) = bench.code(&bench.builtin()).await;
    result.unwrap();
    assert_eq!(bench.model.requests().len(), 13);
    assert_eq!(file(&mut sandbox, "steps").await.unwrap().lines().count(), 12);
}

#[tokio::test]
async fn another_commit_or_a_damaged_file_starts_afresh() {
    let task = CodeTask { issue: issue(), base_branch: "main".into(), ..CodeTask::default() };
    let moved = Prompt::code(&task, &Context { start: Some(Sha("c".repeat(40))), ..context() });
    for (prompt, is_damaged) in [(moved, false), (code_prompt(), true)] {
        let bench = interrupted(Bench::builtin).await;
        if is_damaged {
            std::fs::write(bench.path("run.resume"), "{\"id\":").unwrap();
        }
        bench.work::<CodeResult>(&bench.builtin(), "run", &prompt).await.0.unwrap();
        assert_eq!(bench.model.requests()[3].turn.step, 0);
    }
}

#[tokio::test]
async fn a_failed_run_leaves_nothing_to_resume() {
    let bench = Bench::playing(vec![Move::shell("ls"), Move::text("Hmm")]).await;
    failure(bench.code(&bench.builtin()).await.0);
    assert!(!bench.agent(&bench.builtin(), "run").is_resuming());
}

#[tokio::test]
async fn a_resumed_run_sends_the_same_bytes_and_has_the_files_that_they_point_to() {
    let prompt = |seconds: u8| {
        let output = format!("Checked in {seconds} s\n");
        let image = Attachment {
            name: format!("shot-{seconds}.png"),
            media_type: "image/png".into(),
            bytes: vec![seconds; 9],
        };
        let context = Context {
            diff: Some(output.repeat(20_000)),
            lint: Some(CommandRun { command: "lint".into(), exit: Some(1), output }),
            attachments: vec![image],
            ..context()
        };
        Prompt::review(&review_task(0), &context)
    };
    let task_file = regex::Regex::new(r"/scratch/task/[\w-]+").unwrap();
    for provider in PROVIDERS {
        let answers = vec![tape::shell(provider, "true"), tape::error(401, "", "Later")];
        let tape = Tape::new(provider, answers).await;
        trouble(tape.bench.work::<ReviewResult>(&tape.settings, "run", &prompt(1)).await.0);
        let (_, mut sandbox) =
            tape.bench.work::<ReviewResult>(&tape.settings, "run", &prompt(2)).await;
        // The marks for the cache move with the conversation's end, and are no part of it.
        let [before, after] = [1, 2]
            .map(|at| tape.requests()[at].replace(r#","cache_control":{"type":"ephemeral"}"#, ""));
        let from = if provider == Provider::OpenaiCompatible { "\"tools\"" } else { "\"stream\"" };
        let prefix = before[before.find(from).unwrap()..].strip_suffix("]}").unwrap();
        assert!(prefix.contains("Checked in 1 s") && prefix.contains("AQEBAQEBAQEB"));
        assert!(after.contains(prefix), "{provider:?}\n{before}\n{after}");
        let diff = task_file.find(prefix).unwrap();
        assert!(file(&mut sandbox, diff.as_str()).await.unwrap().starts_with("Checked in 1 s"));
        assert!(file(&mut sandbox, "/scratch/attachments/1-shot-1.png").await.is_some());
    }
}

#[tokio::test]
async fn a_run_that_the_first_release_saved_goes_on() {
    let bench = Bench::playing(vec![done()]).await;
    std::fs::write(bench.path("run.resume"), include_str!("released/interrupted.json")).unwrap();
    let (result, mut sandbox) = bench.code(&bench.builtin()).await;
    result.unwrap();
    assert_eq!(file(&mut sandbox, "run.sh").await.unwrap(), "new\n");
    let [request] = &bench.model.requests()[..] else { panic!("one call finishes it") };
    let steps = &request.turn.prompt;
    assert!(
        steps.contains("chmod +x run.sh") && steps.contains("Output:\nlink\nrun.sh"),
        "{steps}"
    );
    assert!(!request.body.to_string().contains("old-signature") && !steps.contains("Old thinking"));
}

#[tokio::test]
async fn a_result_that_the_first_release_saved_is_not_paid_for_again() {
    let bench = Bench::playing(vec![done()]).await;
    std::fs::write(bench.path("run.resume"), include_str!("released/finished.json")).unwrap();
    let (mut agent, mut sandbox) = bench.start(&bench.builtin(), "run").await;
    agent.work::<CodeResult>(&mut sandbox, &code_prompt()).await.unwrap();
    assert_eq!(file(&mut sandbox, "greeting.txt").await.unwrap(), "hello\nthere\n");
    assert!(bench.model.requests().is_empty());
    agent.follow_up::<CodeResult>(&mut sandbox, &Default::default()).await.unwrap();
    assert!(bench.model.requests()[0].turn.prompt.contains("Replaced at line 2."));
}
