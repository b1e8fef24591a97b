//! The merge gate.

use super::world::{FILES, WRITER, World};
use fullsend::domain::{BranchRules, CheckState, MergeMethod, PullReviewState};
use testkit::github::{CheckReport, MAINTAINER};
use testkit::model::Job;

#[test]
fn the_default_never_merges_by_itself() {
    let world = World::watching("");
    let (_, pull) = world.approved();
    world.quiet();
    assert!(world.repo.pull(pull).open);
}

#[test]
fn auto_merges_by_the_repositorys_method_once_github_knows_that_it_can() {
    let mut world = World::new("merge = \"auto\"");
    world.repo.allow_merge_methods(&[MergeMethod::Merge]);
    world.repo.delay_mergeability();
    world.repo.require_checks(&["fullsend/review"]);
    world.start();
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "merged");
    assert_eq!(world.repo.parents("main").len(), 2);
    assert!(!world.repo.bypassed_protection(2));
}

#[test]
fn everything_is_checked_again_at_the_merge() {
    let world = World::watching("");
    let (_, pull) = world.approved();
    let head = world.repo.pull(pull).head;
    world.repo.set_draft(pull, true);
    assert!(world.refused("merge 1").contains("draft"));
    world.repo.set_draft(pull, false);
    world.repo.fail_check(&head, "late", "It broke.");
    assert!(world.refused("merge 1").contains("late"));
    world.repo.set_check(&head, "late", CheckState::Passed);
    assert!(world.refused("merge 1 --head 0123456").contains("head is now"));
    // The token is an administrator's, which GitHub would let through.
    world.repo.require_approvals(1);
    assert!(world.refused("merge 1").contains("approving review"));
    assert!(!world.github.requests().iter().any(|request| request.path.ends_with("/merge")));
    world.repo.review(WRITER, pull, PullReviewState::Approved, "");
    world.ok("merge 1");
    assert!(!world.repo.bypassed_protection(pull));
}

#[test]
fn a_push_that_races_the_merge_wins() {
    let world = World::watching("");
    let (_, pull) = world.approved();
    let _gate = world.cast.hold(Job::Review);
    let repo = world.repo.clone();
    world.github.intercept(move |request| {
        request
            .path
            .ends_with("/merge")
            .then(|| repo.push(WRITER, "fullsend/issue-1", &[("greet.sh", "echo Unseen\n")]));
        None
    });
    assert!(world.refused("merge 1").contains("not merged"));
    assert!(world.repo.pull(pull).open);
    assert!(world.repo.labels(pull).iter().all(|label| label != "ready-for-merge"));
}

#[test]
fn a_merge_queue_is_joined_and_not_taken_for_a_merge() {
    let world = World::watching("");
    world.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
    let (issue, pull) = world.approved();
    assert!(world.ok("merge 1").contains("queue"));
    assert_eq!(world.repo.merge_queue(), [pull]);
    assert_eq!(world.posts(issue).len(), 1);
    world.repo.run_merge_queue();
    world.post_with(issue, "flow trace");
}

#[test]
fn a_stop_or_a_rework_takes_it_out_of_the_merge_queue() {
    for line in ["stop 1", "rework 1"] {
        let world = World::watching("");
        world.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
        let (_, pull) = world.approved();
        let _coder_waits = world.cast.hold(testkit::model::Job::Code);
        world.ok("merge 1");
        assert_eq!(world.repo.merge_queue(), [pull]);
        world.ok(line);
        assert!(world.repo.merge_queue().is_empty(), "{line}: {}", world.log());
    }
}

#[test]
fn leaving_the_queue_is_tried_again_or_shown_and_a_new_approval_joins_it_again() {
    let world = World::watching("merge = \"auto\"");
    world.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
    let mut errors = [Some("RATE_LIMITED"), None, Some("FORBIDDEN")].into_iter();
    world.github.intercept(move |request| {
        let kind = request.path.ends_with("/graphql").then(|| errors.next())???;
        let body = serde_json::json!({"errors": [{"type": kind, "message": "No"}]});
        Some(testkit::github::Fault::json(&body))
    });
    let issue = world.open_bug(MAINTAINER);
    let until_queued = |count| world.until("the queue", || world.repo.merge_queue().len() == count);
    until_queued(1);
    world.ok("stop 1");
    until_queued(0);
    world.reach(issue, "needs-human");
    world.ok("approve 1");
    until_queued(1);
    assert!(world.ok("stop 1").contains("remove it there"));
}

#[test]
fn a_head_approved_only_on_a_second_try_is_not_merged_automatically() {
    let world = World::watching("merge = \"auto\"");
    let (issue, pull) = world.split();
    world.cast.vote("AAA");
    world.ok("review 1");
    assert!(world.reach(issue, "ready-for-merge").contains("second try"));
    world.quiet();
    assert!(world.repo.pull(pull).open);
    world.ok("merge 1");
}

#[test]
fn an_owned_path_needs_its_owners_approval_on_github_or_here() {
    let owners = ("CODEOWNERS", "greet.sh @practice/greeters\ntests/ @maintainer\n");
    let mut world = World::with_files("merge = \"auto\"", &[FILES, &[owners]].concat());
    world.github.add_team_member("practice", "greeters", WRITER);
    world.start();
    let (issue, pull) = world.approved();
    world.reason_has(issue, "approve greet.sh, tests/greeting.sh.");
    world.ok("approve 1");
    world.reason_has(issue, "approve greet.sh.");
    assert!(world.repo.pull(pull).open);
    world.repo.review(WRITER, pull, PullReviewState::Approved, "");
    world.reach(issue, "merged");
}

#[test]
fn a_queued_workflow_run_is_waited_for_before_the_review_and_before_the_merge() {
    let world = World::watching("merge = \"auto\"");
    let finish = |workflow: &str| {
        let passed = CheckReport::new("test", CheckState::Passed);
        let report = CheckReport { workflow: workflow.into(), ..passed };
        world.repo.report_check(&world.repo.pull(2).head, report);
    };
    world.repo.on_push(|push| {
        push.set_check("quick", CheckState::Passed);
        push.repo.queue_workflow(&push.head, "Slow");
    });
    let reviewers = world.cast.hold(Job::Review);
    let issue = world.open_bug(MAINTAINER);
    world.reason_has(issue, "Waiting for checks: Slow.");
    finish("Slow");
    world.prompted(Job::Review, 1);
    world.repo.queue_workflow(&world.repo.pull(2).head, "Late");
    reviewers.open();
    world.reason_has(issue, "still running: Late.");
    assert!(world.refused("merge 1").contains("Late"));
    finish("Late");
    world.reach(issue, "merged");
}

#[test]
fn a_hold_label_on_the_issue_or_its_pull_request_holds_it_until_it_comes_off() {
    let world = World::watching("merge = \"auto\"");
    let reviewers = world.cast.hold(Job::Review);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Review, 1);
    let labels = [(issue, "Do Not Merge"), (2, "do-not-merge/hold")];
    labels.iter().for_each(|(on, name)| world.repo.label(WRITER, *on, name));
    reviewers.open();
    for (on, name) in labels {
        world.reason_has(issue, &format!("The label \"{name}\" holds it."));
        assert!(world.refused("merge 1").contains(name));
        world.repo.unlabel(WRITER, on, name);
    }
    world.reach(issue, "merged");
}

#[test]
fn a_configured_hold_label_takes_it_out_of_the_merge_queue() {
    let world = World::watching("merge = \"auto\"\nhold_labels = [\"frozen\"]");
    world.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
    let until_queued = |count| world.until("the queue", || world.repo.merge_queue().len() == count);
    let issue = world.open_bug(MAINTAINER);
    world.repo.label(WRITER, issue, "wip");
    until_queued(1);
    world.repo.label(WRITER, 2, "Frozen");
    until_queued(0);
    world.repo.unlabel(WRITER, 2, "Frozen");
    until_queued(1);
}

#[test]
fn a_stacked_pull_request_waits_for_its_parent() {
    let world = World::watching("merge = \"auto\"");
    let [parent, child] = ["first", "second"].map(|branch| {
        world.repo.push(WRITER, branch, &[(branch, "")]);
        world.repo.open_pull(WRITER, branch, branch, "")
    });
    world.repo.retarget(child, "first");
    world.reach(child, "backlog");
    world.ok(&format!("review {child}"));
    world.reason_has(child, &format!("stacked on #{parent}"));
    assert!(world.refused(&format!("merge {child}")).contains("stacked"));
    world.repo.merge(WRITER, parent);
    world.reach(child, "merged");
}

#[test]
fn a_stopped_pull_request_goes_on_after_a_writers_review_command() {
    let world = World::watching("merge = \"auto\"\nreview_all_pulls = true");
    let reviewers = world.cast.hold(Job::Review);
    world.repo.push(WRITER, "fix", &[("greet.sh", "echo Hello\n")]);
    let pull = world.repo.open_pull(WRITER, "fix", "Fix the greeting", "");
    world.prompted(Job::Review, 1);
    world.repo.comment(WRITER, pull, "/stop");
    world.reach(pull, "needs-human");
    reviewers.open();
    world.repo.comment(WRITER, pull, "/review");
    world.reach(pull, "merged");
}
