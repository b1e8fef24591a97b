//! Phase B: the checks of a pushed head.

use super::world::{FILES, WRITER, World};
use fullsend::domain::{BranchRules, CheckState, Number, Sha, StatusState};
use testkit::github::MAINTAINER;
use testkit::model::Job;

/// The check passes once the coder has been at the file twice.
pub fn fail_the_first_push(world: &World) {
    world.repo.require_checks(&["ci"]);
    world.repo.on_push(|push| match push.file("greet.sh").unwrap().matches("# checked").count() {
        1 => push.fail_check("ci", "Setting up\ngreet.sh: not checked twice"),
        _ => push.set_check("ci", CheckState::Passed),
    });
}

/// A check fix, a rework round, a split, a merge and the trace.
pub fn play_full_flow(world: &World) -> (Number, Number) {
    fail_the_first_push(world);
    let (issue, pull) = world.reviewed("RRR RAA", "requires-manual-review");
    world.ok("approve 1");
    world.ok("merge 1");
    (issue, pull)
}

fn pushed(world: &World) -> (Number, Sha) {
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "checking");
    (issue, world.repo.pulls()[0].head.clone())
}

#[test]
fn a_failed_check_goes_to_the_coder_with_its_log() {
    let world = World::watching("");
    fail_the_first_push(&world);
    let (_, pull) = world.approved();
    assert!(world.prompted(Job::Code, 2).contains("greet.sh: not checked twice"));
    assert_eq!(world.prompts(Job::Review).len(), 3);
    insta::assert_snapshot!(world.steady(&world.posts(pull)[0]));
}

#[test]
fn check_fixes_are_capped_until_a_writer_asks_again() {
    let world = World::watching("max_check_fixes = 1");
    world.repo.on_push(|push| push.fail_check("ci", "Never."));
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-human").contains("limit on fixes (1)"));
    assert_eq!(world.prompts(Job::Code).len(), 2);
    world.ok("code 1");
    assert!(world.prompted(Job::Code, 3).contains("Never."));
    world.prompted(Job::Code, 4);
    world.reach(issue, "needs-human");
    assert!(world.prompts(Job::Review).is_empty());
}

#[test]
fn only_required_checks_count_from_protection_and_rulesets_both() {
    let world = World::watching("");
    world.repo.require_checks(&["build", "fullsend/review"]);
    world.repo.add_ruleset(BranchRules {
        required_checks: vec!["lint".into()],
        ..BranchRules::default()
    });
    let (issue, head) = pushed(&world);
    world.repo.fail_check(&head, "optional", "It does not count.");
    world.repo.set_check(&head, "build", CheckState::Passed);
    world.reason_has(issue, "checks: lint.");
    world.repo.set_status(&head, "lint", StatusState::Success, "Clean");
    world.reach(issue, "ready-for-merge");
    world.ok("merge 1");
    assert!(!world.repo.bypassed_protection(2));
}

#[test]
fn where_none_is_required_all_are_waited_for() {
    let mut world =
        World::with_files("", &[FILES, &[(".github/workflows/ci.yml", "on: push\n")]].concat());
    world.start();
    let (issue, head) = pushed(&world);
    world.reason_has(issue, "checks to show up");
    world.repo.set_check(&head, "slow", CheckState::Pending);
    world.repo.set_check(&head, "quick", CheckState::Passed);
    world.reason_has(issue, "checks: slow.");
    assert!(world.prompts(Job::Review).is_empty());
    world.repo.set_check(&head, "slow", CheckState::Passed);
    world.reach(issue, "ready-for-merge");
}

#[test]
fn checks_that_are_not_the_agents_to_fix_are_named_and_waited_for() {
    let world = World::watching("");
    world.repo.fail_check(&world.repo.branch_head("main").unwrap(), "flaky", "Broken on main.");
    world.repo.on_push(|push| {
        push.fail_check("flaky", "Broken here too.");
        push.set_check("deploy", CheckState::AwaitingApproval);
        push.set_check("docs", CheckState::Cancelled);
    });
    let (issue, head) = pushed(&world);
    insta::assert_snapshot!(world.steady(&world.post_with(2, "not the agent's to fix")));
    assert!(world.row(issue).unwrap().status.needs_person);
    for name in ["flaky", "deploy", "docs"] {
        world.repo.set_check(&head, name, CheckState::Passed);
    }
    world.reach(issue, "ready-for-merge");
    assert_eq!(world.prompts(Job::Code).len(), 1);
}

#[test]
fn the_wait_for_checks_has_a_deadline() {
    let world = World::watching("check_deadline = \"2s\"");
    world.repo.require_checks(&["never"]);
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-human").contains("did not pass in time"));
    world.repo.comment(WRITER, 2, "/review");
    world.reach(issue, "ready-for-merge");
    assert!(world.refused("merge 1").contains("never"));
}
