//! Statuses, and the rules that protect the base branch.

use super::Hosted;
use crate::scenarios::world::{OUTSIDER, WRITER, World};
use fullsend::domain::{Number, REVIEW_STATUS, Sha};
use testkit::github::MAINTAINER;
use testkit::model::Job;

scenarios! {
    one_account: [
        a_failed_status_goes_to_the_coder_and_only_required_ones_count,
        a_new_head_voids_the_approval_even_where_no_round_can_start,
    ],
    others: [a_required_approval_has_to_be_a_writers],
}

/// Waits for the daemon to wait for checks, on another head than `old`.
fn next_head(world: &World<Hosted>, issue: Number, old: &Sha) -> Sha {
    let pull = || world.row(issue).and_then(|row| row.pull);
    world.until("a push", || pull().is_some_and(|pull| world.repo.head(pull) != *old));
    world.reach(issue, "checking");
    world.repo.head(pull().unwrap())
}

fn a_failed_status_goes_to_the_coder_and_only_required_ones_count(forge: Hosted) {
    forge.repo.protect(&["build", "lint", REVIEW_STATUS], 0);
    let world = forge.watching("merge = \"auto\"");
    let issue = world.open_bug(MAINTAINER);
    let first = next_head(&world, issue, &Sha::default());
    world.repo.set_status(&first, "build", "failure", "greet.sh: not checked twice");
    assert!(world.prompted(Job::Code, 2).contains("greet.sh: not checked twice"));

    let second = next_head(&world, issue, &first);
    world.repo.set_status(&second, "optional", "failure", "It does not count.");
    world.repo.set_status(&second, "build", "success", "");
    world.reason_has(issue, "checks: lint.");
    assert!(world.prompts(Job::Review).is_empty());
    world.repo.set_status(&second, "lint", "success", "");
    world.reach(issue, "merged");
    assert_eq!(world.prompts(Job::Code).len(), 2);
}

fn a_new_head_voids_the_approval_even_where_no_round_can_start(forge: Hosted) {
    let world = forge.watching("");
    let (issue, pull) = world.approved();
    let approved = world.repo.head(pull);
    world.repo.protect(&["ci"], 0);
    let head = world.repo.push(MAINTAINER, &format!("fullsend/issue-{issue}"), &[("NOTES", "")]);
    [issue, pull].into_iter().for_each(|on| world.until_labels(on, &[]));
    assert!(world.refused(&format!("merge {issue}")).contains("has moved"));
    assert!(world.refused(&format!("approve {issue} --head {approved}")).contains("head is now"));
    world.repo.set_status(&head, "ci", "success", "");
    world.reach(issue, "ready-for-merge");
    world.repo.comment(MAINTAINER, pull, "Thanks.");
    world.quiet();
    assert_eq!(world.prompts(Job::Review).len(), 6, "one head gets one round");
}

fn a_required_approval_has_to_be_a_writers(forge: Hosted) {
    forge.repo.protect(&[], 1);
    let world = forge.watching("merge = \"auto\"");
    let (issue, pull) = world.approved();
    world.repo.approve(OUTSIDER, pull);
    world.refused("merge 1");
    world.quiet();
    assert!(!world.proxy().requests().iter().any(|request| request.path.ends_with("/merge")));
    world.repo.approve(WRITER, pull);
    world.reach(issue, "merged");
}
