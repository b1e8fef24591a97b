use super::support::*;
use fullsend::domain::*;
use fullsend::runner::Job;
use serde_json::json;
use testkit::model::{Job as Asked, Move, ScriptedModel};

fn with_candidates(mut job: Job) -> Job {
    let candidate = |number, open| Candidate {
        number,
        title: format!("older title {number}"),
        body: "a stranger's words".into(),
        open,
        score: 0.5,
    };
    job.materials.candidates = vec![candidate(1, true), candidate(2, false)];
    job
}

#[tokio::test]
async fn the_test_is_run_again_in_a_clean_sandbox() {
    let world = World::new().await;
    let script = format!("{ADD_TEST}; touch /tmp/left");
    let job = world.triage_job(agent(&script, ready("ls /tmp; cat answer; sh tests/answer")));
    let report = world.triage(&job).await.unwrap();
    assert_eq!(report.base, world.repo.branch_head("main"));
    let test = report.test.unwrap();
    assert_eq!((test.run.exit, test.run.output.as_str()), (Some(1), "41\n"));
    assert_eq!(test.paths, ["tests/answer"]);
    assert!(test.patch.contains("+grep -x 42 answer"));
    assert!(!job.dir.join("resume").exists());
}

#[tokio::test]
async fn only_a_ready_issue_has_a_test() {
    let world = World::new().await;
    let unseen = json!({"outcome": "not-reproducible", "summary": "", "test_command": "false"});
    let job = world.triage_job(agent(ADD_TEST, unseen));
    assert_eq!(world.triage(&job).await.unwrap().test, None);
    let job = world.triage_job(agent(ADD_TEST, json!({"outcome": "ready", "summary": ""})));
    assert_eq!(world.triage(&job).await.unwrap().test.unwrap().run.command, "sh suite.sh");
}

#[tokio::test]
async fn a_blocked_agent_is_trouble_and_is_asked_again() {
    let world = World::new().await;
    let mut job =
        world.triage_job(agent("", json!({"outcome": "blocked", "summary": "No compiler."})));
    let trouble = trouble(world.triage(&job).await);
    assert_eq!(
        (trouble.kind, trouble.output.as_deref()),
        (TroubleKind::Setup, Some("No compiler."))
    );
    job.agent = world.triage_job(agent(ADD_TEST, ready("sh tests/answer"))).agent;
    assert!(world.triage(&job).await.unwrap().test.is_some());
}

#[tokio::test]
async fn a_sure_open_match_ends_the_run_before_any_checkout() {
    let world = World::new().await;
    let judgement = json!({"duplicate_of": 1, "confidence": 0.9, "reason": "The same."});
    let model = ScriptedModel::start(move |_| Move::result(judgement.clone())).await;
    let job = with_candidates(world.triage_job(builtin(&model)));
    let report = world.triage(&job).await.unwrap();
    assert_eq!((report.result.outcome, report.base), (TriageOutcome::Duplicate, None));
    assert_eq!(report.matched.unwrap().reason, "The same.");
    assert!(world.github.requests().is_empty() && !world.dir.path().join("cache").exists());
}

#[tokio::test]
async fn any_other_match_is_at_most_mentioned_and_stays_out_of_the_run() {
    let world = World::new().await;
    for (number, confidence, may_close, mentioned) in [
        (1, 0.89, true, Some(1)),
        (2, 1.0, true, Some(2)),
        (1, 1.0, false, Some(1)),
        (3, 1.0, true, None),
    ] {
        let model = ScriptedModel::start(move |turn| match turn.job {
            Asked::Duplicates => {
                Move::result(json!({"duplicate_of": number, "confidence": confidence}))
            }
            _ => Move::result(json!({"outcome": "ready", "summary": "", "duplicate_of": 5})),
        })
        .await;
        let task = Task::Triage(TriageTask { may_close, ..Default::default() });
        let job = with_candidates(world.job(builtin(&model), task));
        let report = world.triage(&job).await.unwrap();
        assert_eq!(report.result.outcome, TriageOutcome::Ready);
        assert_eq!(
            (report.matched.map(|it| it.number), report.result.duplicate_of),
            (mentioned, mentioned)
        );
        assert!(!model.requests().last().unwrap().turn.prompt.contains("older title"));
    }
}

#[tokio::test]
async fn a_command_agent_sees_titles_and_is_run_again_if_its_match_cannot_close() {
    let world = World::new().await;
    let triage = async |number: u64| {
        let same = json!({"outcome": "duplicate", "summary": "Same.", "duplicate_of": number, "confidence": 0.95});
        let script = format!(
            "grep -q stranger $FULLSEND_TASK && echo leaked
             if grep -q 'older title' $FULLSEND_TASK; then touch junk; echo '{same}' > $FULLSEND_RESULT
             else {ADD_TEST}; fi"
        );
        let job = with_candidates(world.triage_job(agent(&script, ready("sh tests/answer"))));
        let report = world.triage(&job).await.unwrap();
        assert!(!printed(&job).contains("leaked"));
        (report.result.outcome, report.matched.map(|it| it.number), report.test.map(|it| it.paths))
    };
    let test = Some(vec!["tests/answer".to_owned()]);
    assert_eq!(triage(1).await, (TriageOutcome::Duplicate, Some(1), None));
    assert_eq!(triage(2).await, (TriageOutcome::Ready, Some(2), test.clone()));
    assert_eq!(triage(3).await, (TriageOutcome::Ready, None, test));
}

#[tokio::test]
async fn a_duplicate_of_nothing_offered_is_no_result() {
    let world = World::new().await;
    let same = json!({"outcome": "duplicate", "summary": "", "duplicate_of": 1, "confidence": 1});
    let job = world.triage_job(agent("", same));
    assert!(failure(world.triage(&job).await).contains("duplicate"));
}

#[tokio::test]
async fn an_empty_repository_is_explained() {
    let world = World::with_files(&[]).await;
    let trouble = trouble(world.triage(&world.triage_job(agent("", ready("")))).await);
    assert_eq!(trouble.problem, "practice/repo has no branch main.");
}

#[tokio::test]
async fn a_test_that_cannot_start_in_a_clean_sandbox_goes_back_to_triage() {
    let world = World::new().await;
    world.push("main", &[(".gitignore", "ignored\n")]);
    let check = "echo 'echo wrong answer; exit 2' >";
    for (script, command) in [
        (format!("{check} /scratch/check"), "sh /scratch/check"),
        (format!("{check} /scratch/check; echo 'sh /scratch/check' >tests/new"), "sh tests/new"),
        (format!("{check} ignored"), "cd . && sh ignored"),
        (ADD_TEST.into(), "sh tests/misspelt"),
        (ADD_TEST.into(), "no-such-runner tests/answer"),
    ] {
        let job = world.triage_job(agent(&script, ready(command)));
        assert_eq!(world.triage(&job).await.unwrap().test, None, "{command}");
        assert!(prompts(&job)[1].starts_with("# Your test shows nothing"));
    }
    let mended = ready("sh tests/answer");
    let script = format!(
        "if grep -q 'shows nothing' $FULLSEND_TASK; then {ADD_TEST}; echo '{mended}' >$FULLSEND_RESULT; fi"
    );
    let job = world.triage_job(agent(&script, ready("sh /scratch/check")));
    assert_eq!(world.triage(&job).await.unwrap().test.unwrap().paths, ["tests/answer"]);
}
