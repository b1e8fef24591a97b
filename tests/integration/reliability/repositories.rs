//! Repositories, issues and people that move, freeze or vanish.

use super::ONLY_TRIAGE;
use crate::scenarios::world::{FILES, OUTSIDER, TITLE, World};
use serde_json::json;
use std::time::Duration;
use testkit::github::MAINTAINER;
use testkit::model::Job;

#[test]
fn a_flow_follows_a_rename_and_a_default_branch_that_is_not_main() {
    let mut world = World::new("");
    world.repo.set_default_branch("release/trunk");
    world.start();
    let gate = world.cast.hold(Job::Code);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Code, 1);
    world.repo.rename("elsewhere/welcomer");
    gate.open();
    world.merges_cleanly(issue);
    assert!(world.repo.file_at("release/trunk", "greet.sh").unwrap().starts_with("echo Hello"));
}

#[test]
fn work_stands_still_while_the_repository_is_archived() {
    let world = World::watching(ONLY_TRIAGE);
    let gate = world.cast.hold(Job::Triage);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Triage, 1);
    world.repo.archive();
    gate.open();
    world.shows_problem("is archived");
    assert!(world.refused("code 1").contains("is archived"));
    assert!(world.writes() <= 1);
    world.repo.unarchive();
    world.reach(issue, "ready-for-coding");
    assert_eq!([world.posts(issue).len(), world.prompts(Job::Triage).len()], [1, 1]);
}

#[test]
fn a_repository_that_was_made_public_is_known_to_be_within_a_minute() {
    let mut world = World::new(ONLY_TRIAGE);
    world.repo.set_private(true);
    world.start();
    world.repo.set_private(false);
    world.github.advance_clock(Duration::from_secs(65));
    let result = json!({"outcome": "ready", "summary": "It leaks.", "vulnerability": true});
    world.cast.answers(Job::Triage, result);
    let issue = world.open_bug(MAINTAINER);
    world.reason_has(issue, "suspects a vulnerability");
    assert!(world.posts(issue).is_empty());
}

#[test]
fn an_issue_that_is_transferred_or_deleted_in_mid_run_is_let_go() {
    let world = World::watching("");
    let elsewhere = world.github.create_repo("practice/elsewhere", FILES);
    let gate = world.cast.hold(Job::Triage);
    let [moved, deleted] = [(); 2].map(|()| world.open_bug(MAINTAINER));
    world.until("both runs", || world.overview().unwrap().daemon.running == 2);
    let there = world.repo.transfer(moved, &elsewhere);
    world.repo.delete_issue(deleted);
    gate.open();
    world.until("both to go", || world.overview().unwrap().items.is_empty());
    assert!(elsewhere.comments(there).is_empty() && elsewhere.labels(there).is_empty());
    assert!(world.prompts(Job::Code).is_empty() && world.problems().is_empty());
}

#[test]
fn the_pull_request_of_a_deleted_issue_loses_its_approval_and_goes_on_alone() {
    let world = World::watching("");
    let (issue, pull) = world.approved();
    world.repo.comment(MAINTAINER, pull, "/review");
    world.until("the second round", || world.posts(pull).len() == 2);
    world.reach(issue, "ready-for-merge");
    world.repo.delete_issue(issue);
    world.repo.push(MAINTAINER, "fullsend/issue-1", &[("more", "text\n")]);
    world.post_with(pull, "Its issue was deleted");
    world.until("the label", || world.repo.labels(pull) == ["needs-human"]);
    assert_eq!(world.posts(pull).len(), 3);
    world.repo.comment(MAINTAINER, pull, "/review");
    world.reach(pull, "ready-for-merge");
    world.quiet();
    assert_eq!(world.posts(pull).len(), 4);
    assert!(world.detail(pull).rounds.iter().all(|round| round.decisions.is_empty()));
}

#[test]
fn the_pull_request_of_a_deleted_issue_leaves_the_merge_queue() {
    use fullsend::domain::{BranchRules, StatusState};
    let world = World::watching("");
    world.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
    let (issue, pull) = world.approved();
    world.ok("merge 1");
    world.repo.delete_issue(issue);
    world.repo.comment(OUTSIDER, pull, "Any news?");
    world.until("the label", || world.repo.labels(pull) == ["needs-human"]);
    assert!(world.repo.merge_queue().is_empty());
    let status = world.repo.statuses(&world.repo.pulls()[0].head).pop().unwrap();
    assert_eq!(status.state, StatusState::Pending);
}

#[test]
fn deleted_accounts_are_outsiders_and_a_deleted_fork_is_still_reviewed() {
    let world = World::watching("");
    let issue = world.repo.open_issue("ghost", TITLE, "");
    world.repo.comment("ghost", issue, "/triage");
    world.reach(issue, "needs-go-ahead");

    world.repo.push(OUTSIDER, "reporter:fix", &[("greet.sh", "echo Hello\n")]);
    let pull = world.repo.open_pull(OUTSIDER, "reporter:fix", "Fix it", "");
    world.reach(pull, "needs-go-ahead");
    world.repo.delete_fork(OUTSIDER);
    world.ok("review 2");
    world.reach(pull, "ready-for-merge");
    assert!(world.prompts(Job::Triage).is_empty());
}

#[test]
fn an_empty_repository_is_explained_and_works_once_it_has_a_commit() {
    let mut world = World::with_files(ONLY_TRIAGE, &[]);
    world.start();
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("main"));
    assert!(world.writes() == 0 && world.model.requests().is_empty());
    world.repo.push(MAINTAINER, "main", FILES);
    world.ok("allow 1");
    world.reach(issue, "ready-for-coding");
}
