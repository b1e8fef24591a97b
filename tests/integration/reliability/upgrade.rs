//! The released program works, and this one takes over from it. Needs `scripts/test-upgrade`.

use crate::scenarios::world::{OUTSIDER, WRITER, World};
use fullsend::domain::{CheckState, Number};
use rustix::process::Signal;
use serde_json::{Value, json};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use testkit::github::{Fault, MAINTAINER};
use testkit::model::{Job, Move};

/// With a model that thinks only when asked, since the release cannot send thinking back whole.
fn new_world() -> World {
    let world = World::new("");
    world.save_configuration(&world.configuration().replace("scripted", "claude-haiku-4-5"));
    world
}

fn released(world: &World, line: &str) -> Command {
    let present = world.command(&Vec::from_iter(line.split(' ')));
    let mut command = Command::new(std::env::var_os("FULLSEND_RELEASED").unwrap());
    command.args(present.get_args()).current_dir(world.home()).stdin(Stdio::null());
    command.env_clear().envs(present.get_envs().map(|(name, value)| (name, value.unwrap())));
    command
}

fn ask_released(world: &World, line: &str) -> String {
    String::from_utf8(released(world, line).output().unwrap().stdout).unwrap()
}

fn status_of_released(world: &World) -> Value {
    serde_json::from_str(&ask_released(world, "status --json")).unwrap_or_default()
}

fn start_released(world: &mut World) {
    world.launch(released(world, "daemon"));
    world.until("the first sync", || status_of_released(world)["repos"][0]["synced"] == true);
}

fn reach_released(world: &World, number: Number, state: &str) -> Number {
    world.until(state, || {
        let status = status_of_released(world);
        let mut items = status["items"].as_array().unwrap().iter();
        items.any(|item| item["number"] == number && item["state"] == state)
    });
    number
}

/// The documented fields of each item.
fn summary(status: &Value) -> Vec<String> {
    let fields = ["number", "pull", "title", "state", "head", "cost_usd"];
    let items = status["items"].as_array().unwrap().iter();
    let mut rows: Vec<_> = items.map(|it| format!("{:?}", fields.map(|name| &it[name]))).collect();
    rows.sort();
    rows
}

#[test]
#[ignore = "needs scripts/test-upgrade"]
fn items_that_rest_in_each_state_stay_as_they_are_and_carry_on() {
    let mut world = new_world();
    let backlog = world.open_bug(MAINTAINER);
    world.github.advance_clock(Duration::from_mins(1));
    start_released(&mut world);
    let open = |by, state| reach_released(&world, world.open_bug(by), state);
    let outsiders = open(OUTSIDER, "needs-go-ahead");
    let merged = open(MAINTAINER, "ready-for-merge");
    let approved = open(MAINTAINER, "ready-for-merge");
    world.cast.vote("RAA");
    let [split, rejected] = [(); 2].map(|()| open(MAINTAINER, "requires-manual-review"));
    ask_released(&world, &format!("reject {rejected} -m Unwanted."));
    world.cast.vote("AAA");
    let triaged = [("not-ready", "not-ready"), ("not-reproducible", "not-reproducible")];
    let triaged = triaged.map(|(outcome, state)| {
        let report = json!({"outcome": outcome, "summary": "Vague.", "missing": ["The command"]});
        world.cast.answers(Job::Triage, report);
        open(WRITER, state)
    });
    world.cast.as_usual(Job::Triage);
    let same = json!({"duplicate_of": backlog, "confidence": 1, "reason": "The same."});
    world.cast.answers(Job::Duplicates, same);
    open(WRITER, "duplicate");
    world.cast.as_usual(Job::Duplicates);
    world.cast.answers(Job::Code, json!({"title": "Nothing", "summary": "No change."}));
    let halted = open(WRITER, "needs-human");
    world.cast.as_usual(Job::Code);
    world.repo.on_push(|push| push.set_check("ci", CheckState::Pending));
    let checking = open(MAINTAINER, "checking");
    world.repo.on_push(|_| {});
    world.cast.on(Job::Code, |_| Some(Move::error(404, "No such model.", None)));
    let blocked = open(WRITER, "blocked");
    ask_released(&world, &format!("merge {merged}"));
    world.post_with(merged, "flow trace");
    world.quiet();
    let status = status_of_released(&world);
    let logs = ask_released(&world, &format!("logs {split}"));
    world.signal(Signal::TERM);

    let paid = |world: &World| {
        world.model.requests().iter().filter(|request| request.usage.total() > 0).count()
    };
    let before = [world.writes(), paid(&world)];
    world.start();
    world.quiet();
    world.reach(blocked, "blocked");
    let now = serde_json::from_str(&world.ok("status --json")).unwrap();
    assert_eq!(summary(&now), summary(&status));
    assert_eq!([world.writes(), paid(&world)], before);
    assert!(logs.contains("verdict") && world.ok(&format!("logs {split}")) == logs);

    world.ok(&format!("approve {split}"));
    let head = world.repo.pull(world.row(checking).unwrap().pull.unwrap()).head;
    world.repo.set_check(&head, "ci", CheckState::Passed);
    world.cast.as_usual(Job::Code);
    world.ok(&format!("allow {blocked}"));
    for issue in [split, checking, blocked] {
        world.reach(issue, "ready-for-merge");
    }
    world.ok(&format!("merge {approved}"));
    world.post_with(approved, "flow trace");
    for issue in [backlog, outsiders, halted, triaged[0], triaged[1]] {
        let posts = world.posts(issue).len();
        world.repo.comment(MAINTAINER, issue, "/triage");
        world.until("another triage", || world.posts(issue).len() > posts);
    }
}

#[test]
#[ignore = "needs scripts/test-upgrade"]
fn a_run_that_was_under_way_goes_on_from_its_last_step() {
    for job in [Job::Triage, Job::Code, Job::Review] {
        let mut world = new_world();
        world.cast.on(job, move |turn| match turn.step {
            0 if job == Job::Review => Some(Move::shell("cat greet.sh")),
            0 => None,
            _ => Some(Move::stall()),
        });
        start_released(&mut world);
        let issue = world.open_bug(MAINTAINER);
        let runs = if job == Job::Review { 3 } else { 1 };
        world.until("the second step", || {
            let requests = world.model.requests().into_iter();
            requests.filter(|it| it.turn.job == job && it.turn.step == 1).count() == runs
        });
        world.signal(Signal::TERM);
        world.cast.as_usual(job);
        world.start();
        world.reach(issue, "ready-for-merge");
        // The steps that were paid for come back as an account.
        let resumed = world.prompts(job).into_iter().map(|it| it.contains("You called"));
        assert!(resumed.eq([false, true].map(|it| vec![it; runs]).concat()), "{job:?}");
    }
}

#[test]
#[ignore = "needs scripts/test-upgrade"]
fn a_write_that_was_unsent_or_unanswered_is_made_once() {
    for fault in [Fault::StallBefore, Fault::StallAfter] {
        for stalled in 0.. {
            let mut world = new_world();
            let (writes, fault) = (Arc::new(AtomicUsize::new(0)), fault.clone());
            world.github.intercept(move |request| {
                let is_due =
                    request.is_write() && writes.fetch_add(1, Ordering::Relaxed) == stalled;
                is_due.then(|| fault.clone())
            });
            start_released(&mut world);
            let issue = world.open_bug(MAINTAINER);
            let is_through =
                || world.repo.pulls().len() == 1 && world.repo.labels(2) == ["ready-for-merge"];
            world.until("the write", || world.faults_met() > 0 || is_through());
            world.signal(Signal::KILL);
            if world.faults_met() == 0 {
                assert!(stalled > 8, "only {stalled} writes");
                break;
            }
            // Spares the wait for a post that might still land.
            world.github.advance_clock(Duration::from_secs(25));
            world.start();
            world.reach(issue, "ready-for-merge");
            world.ok("merge 1");
            world.post_with(issue, "flow trace");
            // What the release tested may be tested again by name, which costs nothing.
            let on_pull = world.posts(2).into_iter().filter(|it| !it.contains("key=tests-1"));
            let counts = [world.posts(issue).len(), on_pull.count(), world.repo.pulls().len()];
            assert_eq!(counts, [2, 1, 1], "at write {stalled}");
            let paid = world.detail(issue).runs.into_iter().filter(|run| run.cost_usd > 0.0);
            assert_eq!([paid.count(), world.prompts(Job::Triage).len()], [6, 1], "at {stalled}");
        }
    }
}
