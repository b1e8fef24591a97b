//! What people do to pull requests.

use super::Hosted;
use crate::scenarios::world::{FIXED, OUTSIDER, WRITER};
use testkit::github::MAINTAINER;
use testkit::model::Job;

scenarios! {
    one_account: [
        a_draft_waits_and_on_a_persons_branch_requested_changes_are_only_a_comment,
        a_conflict_is_resolved_in_a_merge_commit_and_reviewed_again,
    ],
    others: [
        every_head_of_an_outsiders_fork_needs_its_own_go_ahead,
        a_writers_change_request_starts_rework_and_an_outsiders_does_not,
    ],
}

fn a_draft_waits_and_on_a_persons_branch_requested_changes_are_only_a_comment(forge: Hosted) {
    let world = forge.watching("review_all_pulls = true");
    world.cast.vote("RRR AAA");
    let branch = format!("mine-{}", fastrand::u32(..));
    world.repo.push(MAINTAINER, &branch, &[("greet.sh", "echo Hi\n")]);
    let pull = world.repo.open_draft(MAINTAINER, &branch, "Say hi");
    world.reason_has(pull, "draft");
    world.repo.mark_ready(MAINTAINER, pull);
    world.post_with(pull, "The next push is reviewed again");
    assert!(world.refused(&format!("code {pull}")).contains("own branches"));
    assert!(world.repo.labels(pull).is_empty() && world.prompts(Job::Code).is_empty());
    world.repo.push(MAINTAINER, &branch, &[("greet.sh", "echo Hi.\n")]);
    world.reach(pull, "ready-for-merge");
}

fn a_conflict_is_resolved_in_a_merge_commit_and_reviewed_again(forge: Hosted) {
    let world = forge.watching("");
    let (issue, pull) = world.approved();
    let approved = world.repo.head(pull);
    world.cast.codes(&format!("printf '# new\\n{FIXED}\\n' > greet.sh"));
    let base = world.repo.push(MAINTAINER, "main", &[("greet.sh", "# new\necho Helo!\n")]);
    world.post_with(pull, "to resolve a conflict");
    world.prompted(Job::Review, 6);
    world.reach(issue, "ready-for-merge");
    assert_eq!(world.repo.parents(&world.repo.head(pull).0), [approved, base]);
}

fn a_writers_change_request_starts_rework_and_an_outsiders_does_not(forge: Hosted) {
    let world = forge.watching("");
    let (issue, pull) = world.approved();
    world.repo.request_changes(OUTSIDER, pull, "No.", "A stranger's order.");
    world.audited(issue, 1);
    let review = world.repo.request_changes(WRITER, pull, "Needs care.", "Quote this.");
    let prompt = world.prompted(Job::Code, 2);
    assert!(prompt.contains("Needs care.") && prompt.contains("Quote this."), "{prompt}");
    assert!(!prompt.contains("stranger"));
    world.prompted(Job::Review, 6);
    world.reach(issue, "ready-for-merge");
    assert!(world.refused("merge 1").contains("writer asked for changes"));
    world.repo.dismiss(pull, review);
    world.ok("merge 1");
    world.reach(issue, "merged");
}

fn every_head_of_an_outsiders_fork_needs_its_own_go_ahead(forge: Hosted) {
    let world = forge.watching("review_all_pulls = true\nmerge = \"auto\"");
    world.repo.push_to_fork(OUTSIDER, "theirs", &[("greet.sh", "echo Hi\n")]);
    let pull = world.repo.open_pull(OUTSIDER, "reporter:theirs", "Say hi");
    world.reach(pull, "needs-go-ahead");
    assert!(world.model.requests().is_empty());
    world.repo.comment(WRITER, pull, "/review");
    assert!(world.reach(pull, "ready-for-merge").contains("never merged automatically"));

    world.repo.push_to_fork(OUTSIDER, "theirs", &[("greet.sh", "echo Bye\n")]);
    world.reach(pull, "needs-go-ahead");
    world.until_labels(pull, &[]);
    assert_eq!(world.prompts(Job::Review).len(), 3);
    assert!(world.ok("allow 1").contains("+echo Bye"));
    world.reach(pull, "ready-for-merge");
    world.ok("merge 1");
    world.post_with(pull, "flow trace");
}
