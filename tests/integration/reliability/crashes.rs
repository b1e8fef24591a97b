//! Every write of a flow meets a fault in turn, and the end is that of a flow that met none.

use super::trial::{End, Trial};
use crate::contract::{Hosted, Interruption, on_each_forge};
use crate::scenarios::world::{OUTSIDER, World};
use rustix::process::Signal;
use serde_json::json;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

on_each_forge! {
    #[ignore = "slow: needs scripts/test --all"]
    a_full_flow_is_killed_before_each_write,
    #[ignore = "slow: needs scripts/test --all"]
    a_full_flow_is_killed_after_each_write,
    #[ignore = "slow: needs scripts/test --all"]
    a_full_flow_loses_the_answer_to_each_write,
    the_rarer_writes_are_each_killed_before,
    the_rarer_writes_are_each_killed_after,
    the_rarer_writes_each_lose_their_answer,
}

type Flow = (&'static str, fn(Trial) -> End);

/// A check fix, a rework round, a split, a merge and the trace.
const FULL_FLOW: Flow = ("full", |mut trial| {
    trial.world.repo.protect(&["ci"], 0);
    trial.world.cast.vote("RRR RAA");
    trial.world.start();
    trial.issue = trial.world.open_bug(MAINTAINER);
    trial.until("the split", |world| {
        run_ci(world);
        world.repo.labels(1) == ["requires-manual-review"]
    });
    trial.until_label(2, "requires-manual-review");
    trial.ask("approve 1", |world| world.repo.labels(2) == ["ready-for-merge"]);
    trial.ask("merge 1", |world| world.posts(1).iter().any(|post| post.contains("flow trace")));
    trial.end()
});

/// The check passes once the coder has been at the file twice.
fn run_ci(world: &World<Hosted>) {
    let repo = &world.repo;
    for (_, head) in repo.pulls().iter().filter(|(_, head)| repo.status(head, "ci").is_none()) {
        match repo.file_at(&head.0, "greet.sh").unwrap().matches("# checked").count() {
            1 => repo.set_status(head, "ci", "failure", "greet.sh: not checked twice"),
            _ => repo.set_status(head, "ci", "success", ""),
        }
    }
}

/// A duplicate's closing, a reply, a reaction, a reopening, a rejection, and a trace that is edited.
const SIDE_FLOW: Flow = ("side", |mut trial| {
    let sure = json!({"duplicate_of": 1, "confidence": 1, "reason": "Same."});
    trial.world.open_bug(OUTSIDER);
    trial.world.cast.answers(Job::Duplicates, sure);
    trial.world.cast.vote("RAA");
    trial.world.start();
    trial.issue = trial.world.open_bug(MAINTAINER);
    trial.until("the closing", |world| !world.repo.is_open(2));
    trial.world.repo.comment(MAINTAINER, 2, "/review");
    trial.until("the reply", |world| world.posts(2).len() == 2);
    trial.world.repo.comment(MAINTAINER, 2, "/triage");
    trial.until_label(3, "requires-manual-review");
    trial.ask("trace 2", |world| world.posts(2).iter().any(|post| post.contains("flow trace")));
    trial.ask("reject 2 -m Unwanted.", |world| !world.repo.is_open(3));
    trial.until("the edit", |world| world.posts(2).concat().contains("| [Decision]"));
    trial.end()
});

/// Each flow is played without a fault once for each forge.
fn assert_same_end(forge: Hosted, (name, play): Flow, fault: Interruption) {
    static CLEAN: Mutex<BTreeMap<String, Arc<OnceLock<End>>>> = Mutex::new(BTreeMap::new());
    let key = format!("{name} {}", forge.repo.kind());
    let (spare, end) = (forge.another(), play(Trial::new(forge, Some(fault))));
    let clean = CLEAN.lock().unwrap().entry(key).or_default().clone();
    let clean = clean.get_or_init(|| play(Trial::new(spare, None)));
    let diff = similar::TextDiff::from_lines(&clean.state, &end.state).unified_diff().to_string();
    assert!(diff.is_empty(), "{diff}");
    assert!(end.writes >= clean.writes, "{} of {} writes met the fault", end.writes, clean.writes);
}

fn a_full_flow_is_killed_before_each_write(forge: Hosted) {
    assert_same_end(forge, FULL_FLOW, Interruption::StallBefore);
}

fn a_full_flow_is_killed_after_each_write(forge: Hosted) {
    assert_same_end(forge, FULL_FLOW, Interruption::StallAfter);
}

fn a_full_flow_loses_the_answer_to_each_write(forge: Hosted) {
    assert_same_end(forge, FULL_FLOW, Interruption::LoseAnswer);
}

fn the_rarer_writes_are_each_killed_before(forge: Hosted) {
    assert_same_end(forge, SIDE_FLOW, Interruption::StallBefore);
}

fn the_rarer_writes_are_each_killed_after(forge: Hosted) {
    assert_same_end(forge, SIDE_FLOW, Interruption::StallAfter);
}

fn the_rarer_writes_each_lose_their_answer(forge: Hosted) {
    assert_same_end(forge, SIDE_FLOW, Interruption::LoseAnswer);
}

#[test]
fn a_post_that_lands_after_the_restart_is_not_sent_again() {
    let mut world = World::watching(super::ONLY_TRIAGE);
    let (sender, sent) = std::sync::mpsc::channel();
    world.github.intercept(move |request| {
        let is_post = request.is_write() && request.path.ends_with("/comments");
        (is_post && sender.send(()).is_ok()).then_some(Fault::Delay(Duration::from_secs(4)))
    });
    let issue = world.open_bug(MAINTAINER);
    world.until("the post to leave", || sent.try_recv().is_ok());
    world.signal(Signal::KILL);
    world.start();
    world.reach(issue, "ready-for-coding");
    assert!(sent.try_recv().is_err() && world.posts(issue).len() == 1);
}

#[test]
fn a_kill_in_mid_run_leaves_no_workspace_and_repeats_no_finished_run() {
    let mut trial = Trial::new(Hosted::on_practice_github(), None);
    let gates = [Job::Code, Job::Review].map(|job| (job, trial.world.cast.hold(job)));
    trial.world.start();
    trial.issue = trial.world.open_bug(MAINTAINER);
    for (job, gate) in gates {
        trial.world.prompted(job, 1);
        trial.check_nothing_is_paid_again();
        trial.world.signal(Signal::KILL);
        gate.open();
        trial.world.start();
    }
    trial.world.reach(1, "ready-for-merge");
    assert_eq!(trial.world.prompts(Job::Triage).len(), 1);
    assert!(trial.end().state.contains("\"code-1 Succeeded\""));
}

#[test]
fn once_waits_for_a_post_that_a_crash_left_in_doubt() {
    let mut world = World::watching(super::ONLY_TRIAGE);
    let mut stall = Some(Fault::StallBefore);
    world.github.intercept(move |request| stall.take_if(|_| request.is_write()));
    let issue = world.open_bug(MAINTAINER);
    world.until("the post to hang", || world.faults_met() == 1);
    world.signal(Signal::KILL);
    world.ok("daemon --once");
    assert_eq!(world.posts(issue).len(), 1);
    assert_eq!(world.repo.labels(issue), ["ready-for-coding"]);
}
