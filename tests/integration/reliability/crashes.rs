//! Every write of a flow meets a fault in turn, and the end is that of a flow that met none.

use crate::scenarios::checks::fail_the_first_push;
use crate::scenarios::world::{OUTSIDER, World};
use fullsend::demo::github::{Fault, MAINTAINER};
use fullsend::demo::model::Job;
use fullsend::domain::{Number, RunState, State};
use rustix::process::Signal;
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

struct Trial {
    world: World,
    /// Where the practice GitHub leaves a write hanging, the daemon is killed.
    fault: Option<Fault>,
    kills: usize,
    /// What each run had cost when it was first seen finished.
    paid: BTreeMap<String, f64>,
    issue: Number,
}

struct End {
    state: String,
    writes: usize,
}

impl Trial {
    fn new(fault: Option<Fault>) -> Self {
        let mut world = World::new("");
        let tmp = world.scratch().join("tmp");
        std::fs::create_dir(&tmp).unwrap();
        world.set_env("TMPDIR", tmp.to_str().unwrap());
        // The same label goes on again after each attempt, and a push has no body to know it by.
        let attempts = Arc::new(AtomicUsize::new(0));
        let counting = attempts.clone();
        world.cast.on(Job::Code, move |turn| {
            counting.fetch_add(usize::from(turn.step == 0), Ordering::Relaxed);
            None
        });
        let (mut struck, chosen) = (HashSet::new(), fault.clone());
        world.github.intercept(move |request| {
            let attempt = attempts.load(Ordering::Relaxed);
            let write = format!("{attempt} {} {} {}", request.method, request.path, request.body);
            chosen.clone().filter(|_| request.is_write() && struck.insert(write))
        });
        Self { world, fault, kills: 0, paid: BTreeMap::new(), issue: 0 }
    }

    fn is_hanging(&self) -> bool {
        self.fault != Some(Fault::LoseAnswer) && self.world.faults_met() > self.kills
    }

    fn until(&mut self, what: &str, holds: impl Fn(&World) -> bool) {
        loop {
            self.world.until(what, || self.is_hanging() || holds(&self.world));
            if !self.is_hanging() {
                return;
            }
            self.check_nothing_is_paid_again();
            self.kills += 1;
            self.world.signal(Signal::KILL);
            // Spares the wait for a post that might still land.
            self.world.github.advance_clock(Duration::from_secs(25));
            self.world.start();
        }
    }

    fn until_label(&mut self, on: Number, label: &str) {
        self.until(label, |world| {
            on <= world.repo.pulls().last().map_or(on - 1, |pull| pull.number)
                && world.repo.labels(on) == [label]
        });
    }

    /// The daemon may be killed before it answers, so only the effect is waited for.
    fn ask(&mut self, line: &str, holds: impl Fn(&World) -> bool) {
        let mut command = self.world.command(&line.split(' ').collect::<Vec<_>>());
        let mut client = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        self.until(line, holds);
        client.kill().unwrap();
        client.wait().unwrap();
    }

    fn check_nothing_is_paid_again(&mut self) {
        for run in self.world.detail(self.issue).runs {
            if run.state == RunState::Succeeded {
                self.paid.entry(run.key.clone()).or_insert(run.cost_usd);
            }
            assert_eq!(*self.paid.get(&run.key).unwrap_or(&run.cost_usd), run.cost_usd, "{run:?}");
        }
    }

    fn state(&self) -> String {
        let (world, repo) = (&self.world, &self.world.repo);
        let mut lines = Vec::new();
        for number in [self.issue].into_iter().chain(repo.pulls().iter().map(|pull| pull.number)) {
            let issue = repo.issue(number);
            let history = repo.label_history(number);
            lines.push(format!("#{number} open: {} {history:?}\n{}", issue.open, issue.body));
            for comment in repo.comments(number) {
                lines.push(format!("{} {:?}", comment.body, repo.reactions(comment.id)));
            }
        }
        for pull in repo.pulls() {
            let status = repo.statuses(&pull.head).pop().map(|status| status.state);
            lines.push(format!("{status:?} {:?}", repo.file_at(&pull.head.0, "greet.sh")));
        }
        lines.push(format!("main has {:?}", repo.file_at("main", "greet.sh")));
        let detail = world.detail(self.issue);
        let mut runs: Vec<_> =
            detail.runs.iter().map(|run| format!("{} {:?}", run.key, run.state)).collect();
        runs.sort();
        lines.push(format!(
            "{} {runs:?}, {} requests",
            detail.row.status.state,
            detail.audit.len()
        ));
        world.steady(&lines.join("\n"))
    }

    fn end(mut self) -> End {
        // Several lost answers in a row show as blocked until the next try.
        let state = || self.world.detail(self.issue).row.status.state;
        self.world.until("the pause after a fault to end", || state() != State::Blocked);
        self.world.quiet();
        assert!(!self.is_hanging(), "a write came after the flow's last");
        self.check_nothing_is_paid_again();
        let workspaces = self.world.home().join(".cache/fullsend/runs");
        self.world.until("the workspaces to go", || workspaces.read_dir().unwrap().count() == 0);
        let tmp = self.world.scratch().join("tmp");
        self.world.until("the temporary folders to go", || tmp.read_dir().unwrap().count() == 0);
        let home = self.world.home().join(".cache").display().to_string();
        for process in std::fs::read_dir("/proc").unwrap().flatten() {
            let words = std::fs::read(process.path().join("cmdline")).unwrap_or_default();
            assert!(!String::from_utf8_lossy(&words).contains(&home), "a sandbox is left");
        }
        let writes =
            if self.fault.is_some() { self.world.faults_met() } else { self.world.writes() };
        End { state: self.state(), writes }
    }
}

/// A check fix, a rework round, a split, a merge and the trace.
fn full_flow(fault: Option<Fault>) -> End {
    let mut trial = Trial::new(fault);
    fail_the_first_push(&trial.world);
    trial.world.cast.vote("RRR RAA");
    trial.world.start();
    trial.issue = trial.world.open_bug(MAINTAINER);
    trial.until_label(2, "requires-manual-review");
    trial.ask("approve 1", |world| world.repo.labels(2) == ["ready-for-merge"]);
    trial.ask("merge 1", |world| world.posts(1).iter().any(|post| post.contains("flow trace")));
    trial.end()
}

/// A duplicate's closing, a reply, a reaction, a reopening, a rejection, and a trace that is edited.
fn side_flow(fault: Option<Fault>) -> End {
    let mut trial = Trial::new(fault);
    let (repo, cast) = (trial.world.repo.clone(), trial.world.cast.clone());
    trial.world.open_bug(OUTSIDER);
    cast.answers(Job::Duplicates, json!({"duplicate_of": 1, "confidence": 1, "reason": "Same."}));
    cast.vote("RAA");
    trial.world.start();
    trial.issue = trial.world.open_bug(MAINTAINER);
    trial.until("the closing", |world| !world.repo.issue(2).open);
    repo.comment(MAINTAINER, 2, "/review");
    trial.until("the reply", |world| world.posts(2).len() == 2);
    repo.comment(MAINTAINER, 2, "/triage");
    trial.until_label(3, "requires-manual-review");
    trial.ask("trace 2", |world| world.posts(2).iter().any(|post| post.contains("flow trace")));
    trial.ask("reject 2 -m Unwanted.", |world| !world.repo.pull(3).open);
    trial
        .until("the edit", |world| world.posts(2).iter().any(|post| post.contains("| [Decision]")));
    trial.end()
}

static CLEAN_FULL_FLOW: LazyLock<End> = LazyLock::new(|| full_flow(None));
static CLEAN_SIDE_FLOW: LazyLock<End> = LazyLock::new(|| side_flow(None));

#[track_caller]
fn assert_same(end: &End, clean: &End) {
    let diff = similar::TextDiff::from_lines(&clean.state, &end.state).unified_diff().to_string();
    assert!(diff.is_empty(), "{diff}");
    assert!(end.writes >= clean.writes, "{} of {} writes met the fault", end.writes, clean.writes);
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_full_flow_is_killed_before_each_write() {
    assert_same(&full_flow(Some(Fault::StallBefore)), &CLEAN_FULL_FLOW);
}

#[test]
fn a_full_flow_is_killed_after_each_write() {
    assert_same(&full_flow(Some(Fault::StallAfter)), &CLEAN_FULL_FLOW);
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_full_flow_loses_the_answer_to_each_write() {
    assert_same(&full_flow(Some(Fault::LoseAnswer)), &CLEAN_FULL_FLOW);
}

#[test]
fn the_rarer_writes_are_each_killed_before() {
    assert_same(&side_flow(Some(Fault::StallBefore)), &CLEAN_SIDE_FLOW);
}

#[test]
fn the_rarer_writes_are_each_killed_after() {
    assert_same(&side_flow(Some(Fault::StallAfter)), &CLEAN_SIDE_FLOW);
}

#[test]
fn the_rarer_writes_each_lose_their_answer() {
    assert_same(&side_flow(Some(Fault::LoseAnswer)), &CLEAN_SIDE_FLOW);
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
    let mut trial = Trial::new(None);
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
