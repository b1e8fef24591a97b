use super::support::*;
use fullsend::domain::*;
use serde_json::json;
use std::time::Duration;
use testkit::model::{Gate, Move, ScriptedModel};

fn done() -> Move {
    Move::result(json!({"summary": "Done."}))
}

async fn until(condition: impl Fn() -> bool) {
    let wait = async {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap();
}

fn is_running(word: &str) -> bool {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let mut lines = processes.filter_map(|it| std::fs::read(it.path().join("cmdline")).ok());
    lines.any(|line| line == format!("sleep\0{word}\0").as_bytes())
}

#[tokio::test]
async fn a_dropped_run_leaves_nothing_and_goes_on_at_the_same_commit() {
    let Some(_) = own_home() else { return };
    let (mut world, gate) = (World::new().await, Gate::new());
    let seconds = format!("600.{}", std::process::id());
    let (held, script) = (gate.clone(), format!("{FIX}; sleep {seconds} >/dev/null 2>&1 &"));
    let model = ScriptedModel::start(move |turn| match turn.step == 0 {
        true => Move::shell(&script),
        false => done().held(&held),
    })
    .await;
    let (job, base) =
        (world.job(builtin(&model), Task::Code(code_task())), world.repo.branch_head("main"));
    let midway = async {
        model.wait_for(1, |turn| turn.step == 1).await;
        until(|| is_running(&seconds)).await;
    };
    tokio::select! {
        ended = world.code(&job) => panic!("{ended:?}"),
        () = midway => {}
    }
    let runs = world.dir.path().join("cache/runs");
    until(|| !is_running(&seconds) && std::fs::read_dir(&runs).unwrap().next().is_none()).await;

    world.push("main", &[("answer", "43\n")]);
    world.restart();
    gate.open();
    let change = world.change(&job).await;
    assert_eq!(Some(change.parent), base);
    assert_eq!(world.file(&change.commit, "answer").await.unwrap(), "42\n");
    assert_eq!(model.requests().iter().filter(|it| it.turn.step == 0).count(), 1);
    assert!(!job.dir.join("resume").exists());
}

#[tokio::test]
async fn triage_goes_on_after_its_budget_without_judging_duplicates_again() {
    let world = World::new().await;
    let purse = world.purse.clone();
    let model = ScriptedModel::start(move |turn| match (turn.job, turn.step) {
        (testkit::model::Job::Duplicates, _) => {
            Move::result(json!({"duplicate_of": 1, "confidence": 0.5}))
        }
        (_, 0) => {
            purse.set_limit(0.0);
            Move::shell(ADD_TEST)
        }
        _ => Move::result(ready("sh tests/answer")),
    })
    .await;
    let mut job = world.triage_job(builtin(&model));
    job.materials.candidates = vec![Candidate { number: 1, open: true, ..Default::default() }];
    assert_eq!(trouble(world.triage(&job).await).kind, TroubleKind::Budget);
    world.purse.set_limit(5.0);
    let report = world.triage(&job).await.unwrap();
    assert_eq!(report.test.unwrap().paths, ["tests/answer"]);
    assert_eq!((report.matched.unwrap().number, model.requests().len()), (1, 3));
}

#[tokio::test]
async fn finished_work_is_not_paid_for_again() {
    let Some(home) = own_home() else { return };
    let mut world = World::new().await;
    let model =
        ScriptedModel::start(|turn| if turn.step == 0 { Move::shell(FIX) } else { done() }).await;
    let mut job = world.job(builtin(&model), Task::Code(code_task()));
    std::fs::write(home.join(".gitconfig"), "[commit]\ngpgsign = 1\n[gpg]\nprogram = false\n")
        .unwrap();
    assert_eq!(trouble(world.code(&job).await).kind, TroubleKind::Git);
    std::fs::remove_file(home.join(".gitconfig")).unwrap();
    let change = world.change(&job).await;
    world.restart();
    assert_eq!((world.change(&job).await, model.requests().len()), (change, 2));

    job.trace_id = "another item".into();
    world.change(&job).await;
    assert_eq!(model.requests().len(), 4);
}
