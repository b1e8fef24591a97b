//! A day asleep or offline, and a clock that jumps.

use super::DAY;
use crate::scenarios::main_job::COMMAND_AGENTS;
use crate::scenarios::world::World;
use fullsend::domain::{CheckState, RunState, State};
use rustix::process::{Signal, kill_process};
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

/// `away` leaves, lets the given thing happen meanwhile, and comes back.
fn be_away_in_each_state(world: &World, away: impl Fn(&dyn Fn())) {
    world.repo.require_checks(&["ci"]);
    world.cast.vote("RAA");
    let [triage, code, review] =
        [Job::Triage, Job::Code, Job::Review].map(|job| world.cast.hold(job));
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Triage, 1);
    away(&|| triage.open());
    world.prompted(Job::Code, 1);
    away(&|| code.open());
    world.reach(issue, "checking");
    away(&|| world.repo.set_check(&world.repo.pull(2).head, "ci", CheckState::Passed));
    world.prompted(Job::Review, 3);
    away(&|| review.open());
    world.reach(issue, "requires-manual-review");
    away(&|| {});
    world.ok("approve 1");
    away(&|| {});
    world.ok("merge 1");
    world.post_with(issue, "flow trace");
    crate::scenarios::main_job::assert_merged_and_traced(world, issue, 2);
    assert_eq!([world.posts(issue).len(), world.posts(2).len()], [2, 2]);
    let runs = [Job::Triage, Job::Code, Job::Review].map(|job| world.prompts(job).len());
    assert_eq!(runs, [1, 1, 3]);
}

fn sleep_a_day(world: &World, meanwhile: &dyn Fn()) {
    kill_process(world.pid(), Signal::STOP).unwrap();
    world.github.advance_clock(DAY);
    meanwhile();
    kill_process(world.pid(), Signal::CONT).unwrap();
}

#[test]
fn a_day_asleep_in_each_state_changes_nothing() {
    let world = World::watching("");
    be_away_in_each_state(&world, |meanwhile| sleep_a_day(&world, meanwhile));
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_day_offline_in_each_state_changes_nothing() {
    let world = World::watching("");
    be_away_in_each_state(&world, |meanwhile| {
        world.quiet();
        world.answer_all_with(Some(Fault::LoseAnswer));
        world.shows_problem("Cannot reach");
        meanwhile();
        let has_ended = || world.detail(1).runs.iter().all(|run| run.state != RunState::Running);
        world.until("the runs to end", has_ended);
        world.github.advance_clock(DAY);
        world.answer_all_with(None);
        world.until("the network", || world.problems().is_empty());
    });
}

#[test]
fn what_waits_for_a_person_still_does_while_offline() {
    let world = World::watching("");
    let (issue, _) = world.split();
    world.answer_all_with(Some(Fault::Status(503)));
    world.shows_problem("Cannot reach");
    for _ in 0..5 {
        assert!(world.refused("approve 1").contains("Nothing was done"));
    }
    assert_eq!(world.row(issue).unwrap().status.state, State::RequiresManualReview);
}

#[test]
fn a_stop_given_during_the_sleep_comes_before_the_push() {
    let world = World::watching("");
    let gate = world.cast.hold(Job::Code);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Code, 1);
    sleep_a_day(&world, &|| {
        world.repo.comment(MAINTAINER, issue, "/stop");
        gate.open();
    });
    world.reach(issue, "needs-human");
    assert_eq!(world.repo.branch_head("fullsend/issue-1"), None);
}

#[test]
fn runs_that_waited_for_the_next_day_count_against_it() {
    let settings = format!("auto_code = false\n{COMMAND_AGENTS}\n[budget]\nday_runs = 1");
    let mut world = World::watching(&settings);
    world.triages_once();
    let waiting = [(); 2].map(|()| world.open_bug(MAINTAINER));
    waiting.iter().for_each(|issue| drop(world.reach(*issue, "blocked")));
    world.stop();
    world.github.advance_clock(DAY);
    world.start();
    world.until("one to run, and one to wait again", || {
        let mut states = waiting.map(|issue| world.row(issue).unwrap().status.state.name());
        states.sort_unstable();
        states == ["blocked", "ready-for-coding"]
    });
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_computers_clock_jumps_both_ways_in_each_state() {
    let mut world = World::new("");
    let offset = world.scratch().join("clock");
    let set_clock = |to: &str| {
        std::fs::write(offset.with_extension("new"), to).unwrap();
        std::fs::rename(offset.with_extension("new"), &offset).unwrap();
    };
    set_clock("-3d");
    let library =
        format!("/usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    world.set_env("LD_PRELOAD", &library);
    world.set_env("FAKETIME_TIMESTAMP_FILE", offset.to_str().unwrap());
    world.set_env("FAKETIME_NO_CACHE", "1");
    world.set_env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    world.start();
    let that_day = (jiff::Timestamp::now() - 3 * DAY).strftime("%FT").to_string();
    assert!(world.log().contains(&that_day), "the clock was not set:\n{}", world.log());
    let jumps = std::cell::RefCell::new(["+2d", "-400d", "+400d", "-1h"].into_iter().cycle());
    be_away_in_each_state(&world, |meanwhile| {
        set_clock(jumps.borrow_mut().next().unwrap());
        meanwhile();
    });
}

#[test]
fn a_look_that_a_sleep_cut_in_two_is_made_again_before_the_merge() {
    let world = World::watching("merge = \"auto\"");
    let (github, repo) = (world.github.clone(), world.repo.clone());
    let (mut is_approved, mut has_slept) = (false, false);
    world.github.intercept(move |request| {
        is_approved |=
            request.path.ends_with("/2/labels") && request.body["labels"][0] == "ready-for-merge";
        // The last look has read the comments by now, and no poll will tell of a new one.
        if is_approved
            && request.path.ends_with("/reviews")
            && !std::mem::replace(&mut has_slept, true)
        {
            github.advance_clock(DAY);
            repo.comment(MAINTAINER, 1, "/stop");
        }
        (has_slept && request.path.ends_with("/issues")).then_some(Fault::Status(304))
    });
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    assert_eq!(world.repo.pull(2).merged, None);
}

#[test]
fn checks_that_were_read_before_a_sleep_do_not_miss_their_deadline() {
    let world = World::watching("");
    world.repo.require_checks(&["ci"]);
    let (github, repo) = (world.github.clone(), world.repo.clone());
    let (mut reads, mut has_slept) = (0, false);
    world.github.intercept(move |request| {
        reads += usize::from(request.path.ends_with("/check-runs"));
        if reads == 1 && !std::mem::replace(&mut has_slept, true) {
            github.advance_clock(DAY);
        } else if reads == 2 {
            repo.set_check(&repo.pull(2).head, "ci", CheckState::Passed);
        }
        None
    });
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-merge");
}
