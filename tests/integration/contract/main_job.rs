//! From an issue to a merged pull request and its trace.

use super::Hosted;
use crate::scenarios::main_job::COMMAND_AGENTS;
use crate::scenarios::world::{FIXED, TITLE, World};
use crate::terminal::{self, ENTER, Terminal};
use fullsend::domain::{Number, REVIEW_STATUS};
use testkit::github::MAINTAINER;
use testkit::model::Job;

scenarios! {
    one_account: [
        a_split_is_approved_and_merged_in_the_dashboard,
        a_rejection_closes_the_pull_request_and_the_next_attempt_starts_clean,
        closing_the_issue_or_the_pull_request_ends_the_work,
    ],
    others: [command_agents_do_the_same_without_a_model],
}

fn settle_in_the_dashboard(world: &World<Hosted>) {
    let mut screen = Terminal::spawn(terminal::fullsend(&world.home(), &["tui"]), 140, 40);
    let (issue, pull) = world.split();
    let head = world.repo.head(pull);
    screen.wait_for(TITLE).wait_for("requires-manual-review").send("g");
    screen.wait_for("My verdict is request-changes").wait_for("My verdict is approve");
    screen.send("a").wait_for("Approve?");
    assert_eq!(world.repo.labels(pull), ["requires-manual-review"], "a key alone decides nothing");
    screen.send(ENTER);
    world.reach(issue, "ready-for-merge");
    screen.wait_for("is ready-for-merge").send("g").send("m").wait_for("Merge?");
    assert!(world.repo.is_open(pull));
    screen.send(ENTER);
    assert_merged_and_traced(world, issue, pull);
    assert_eq!(world.repo.status(&head, REVIEW_STATUS).unwrap(), "success");
    assert_eq!(screen.wait_for(&format!("#{issue} is ")).send("q").exit_code(), 0);
}

fn assert_merged_and_traced(world: &World<Hosted>, issue: Number, pull: Number) {
    world.post_with(issue, "## Fullsend flow trace");
    world.reach(issue, "merged");
    world.until("the issue to close", || !world.repo.is_open(issue));
    assert!(world.repo.is_merged(pull));
    assert!(world.repo.file_at("main", "greet.sh").unwrap().starts_with(FIXED));
    assert!(world.repo.file_at("main", "tests/greeting.sh").is_some());
    assert!(world.repo.labels(issue).is_empty() && world.repo.labels(pull).is_empty());
}

fn a_split_is_approved_and_merged_in_the_dashboard(forge: Hosted) {
    settle_in_the_dashboard(&forge.watching(""));
}

fn command_agents_do_the_same_without_a_model(forge: Hosted) {
    let world = forge.watching(COMMAND_AGENTS);
    settle_in_the_dashboard(&world);
    assert!(world.model.requests().is_empty());
}

fn a_rejection_closes_the_pull_request_and_the_next_attempt_starts_clean(forge: Hosted) {
    let world = forge.watching("");
    let (issue, rejected) = world.split();
    world.ok(&format!("reject {issue} -m Unwanted."));
    world.post_with(rejected, "is being closed; the issue stays open.\n\nUnwanted.");
    world.until("the closing", || !world.repo.is_open(rejected));
    [issue, rejected].into_iter().for_each(|on| world.until_labels(on, &["needs-human"]));
    assert!(world.repo.is_open(issue));

    world.cast.codes("echo 'echo Hello # anew' > greet.sh");
    world.cast.vote("AAA");
    world.ok(&format!("code {issue}"));
    world.reach(issue, "ready-for-merge");
    let pull = world.row(issue).unwrap().pull.unwrap();
    assert!(pull > rejected && world.repo.labels(rejected).is_empty());
    let [first, second] = [rejected, pull].map(|it| world.repo.parents(&world.repo.head(it).0));
    assert_eq!(first, second);
}

fn closing_the_issue_or_the_pull_request_ends_the_work(forge: Hosted) {
    let world = forge.watching("");
    let (issue, pull) = world.split();
    world.repo.close(MAINTAINER, pull);
    assert!(world.reach(issue, "needs-human").contains("closed without a merge"));
    let coder = world.cast.hold(Job::Code);
    world.ok(&format!("code {issue}"));
    world.repo.close(MAINTAINER, issue);
    coder.open();
    world.reach(issue, "closed");
    world.quiet();
    assert!(world.repo.pulls().iter().all(|(number, _)| *number <= pull));
    assert!(world.refused(&format!("code {issue}")).contains("closed"));
}
