//! One repository's trouble stalls neither another nor the dashboard.

use crate::scenarios::world::{FILES, OUTSIDER, TITLE, World};
use testkit::github::{Fault, MAINTAINER, PracticeRepo, RequestInfo};

/// Every request about `practice/stuck` that `stalls` is never answered.
fn beside_a_stuck_repository(stalls: fn(&RequestInfo) -> bool) -> (World, PracticeRepo) {
    let mut world =
        World::new("auto_code = false\n[[repos]]\nname = 'practice/stuck'\nsettle='0s'");
    let stuck = world.github.create_repo("practice/stuck", FILES);
    world.start();
    world.github.intercept(move |request| {
        (request.path.contains("/practice/stuck") && stalls(request)).then_some(Fault::StallBefore)
    });
    (world, stuck)
}

/// The other's work is done, and the daemon stops, before any stalled request has timed out.
fn assert_unhindered(mut world: World, stalled: usize) {
    world.until("the stall", || world.faults_met() >= stalled);
    world.triages_once();
    world.stop();
    assert!(!world.log().contains("timed out"), "{}", world.log());
}

#[test]
fn stalled_reads_leave_room_for_others() {
    let (world, stuck) = beside_a_stuck_repository(|request| request.path.contains("/issues/"));
    for _ in 0..40 {
        stuck.open_issue(OUTSIDER, "One of many", "");
    }
    assert_unhindered(world, 8);
}

#[test]
fn a_stalled_write_gives_up_its_turn() {
    let (world, stuck) = beside_a_stuck_repository(RequestInfo::is_write);
    stuck.open_issue(MAINTAINER, TITLE, "");
    assert_unhindered(world, 1);
}

#[test]
fn stalled_git_holds_up_only_its_own_runs() {
    let (world, stuck) = beside_a_stuck_repository(|request| request.path.contains(".git/"));
    stuck.open_issue(MAINTAINER, TITLE, "");
    assert_unhindered(world, 1);
}

#[test]
fn a_deleted_repository_is_named_and_the_others_go_on() {
    let (mut world, gone) = beside_a_stuck_repository(|_| false);
    gone.delete_repo();
    world.shows_problem("practice/stuck was not found");
    world.triages_once();
    world.stop();
    world.launch(world.command(&["daemon"]));
    world.shows_problem("practice/stuck was not found");
    world.triages_once();
}
