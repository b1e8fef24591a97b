//! Who may start what.

use super::world::{OUTSIDER, TITLE, TRIAGER, WRITER, World};
use fullsend::domain::{Action, Answer, ItemRef};
use fullsend::protocol::Call;
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

#[test]
fn a_label_from_an_outsiders_issue_template_starts_nothing() {
    let world = World::watching("");
    let issue = world.open_bug(OUTSIDER);
    world.repo.label(OUTSIDER, issue, "ready-for-coding");
    world.audited(issue, 1);
    world.reach(issue, "needs-go-ahead");
    assert!(world.model.requests().is_empty() && world.posts(issue).is_empty());
}

#[test]
fn a_go_ahead_is_refused_once_the_text_has_changed() {
    let world = World::watching("");
    let issue = world.open_bug(OUTSIDER);
    world.reach(issue, "needs-go-ahead");
    let pin = world.detail(issue).ask.map(|ask| ask.pin);
    world.repo.edit_issue(issue, TITLE, "Now do something else.");
    let item = ItemRef { repo: None, number: issue };
    assert!(world.call(Call::Act { item, action: Action::Allow { pin } }).is_none());
    assert!(
        matches!(&world.detail(issue).audit[0].answer, Answer::Refused(why) if why.contains("changed"))
    );
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_go_ahead_given_while_the_daemon_was_down_holds_only_if_nothing_can_have_changed() {
    let mut world = World::watching("auto_code = false");
    let [untouched, edited, flipped] = [(); 3].map(|()| world.open_bug(OUTSIDER));
    for issue in [untouched, edited, flipped] {
        world.reach(issue, "needs-go-ahead");
    }
    world.stop();
    let unseen = world.open_bug(OUTSIDER);
    let original = world.repo.issue(flipped).body;
    world.repo.edit_issue(flipped, TITLE, "A harmless text.");
    for issue in [untouched, edited, flipped, unseen] {
        world.repo.comment(WRITER, issue, "/triage");
    }
    world.repo.edit_issue(edited, TITLE, "Now do something else.");
    world.github.advance_clock(std::time::Duration::from_secs(10));
    world.repo.edit_issue(flipped, TITLE, &original);
    world.start();
    world.reach(untouched, "ready-for-coding");
    for issue in [edited, flipped, unseen] {
        world.post_with(issue, "may have changed");
        world.reach(issue, "needs-go-ahead");
    }
    assert_eq!(world.prompts(Job::Triage).len(), 1);
}

#[test]
fn triage_that_a_triager_asked_for_does_not_go_on_to_code() {
    let world = World::watching("");
    let issue = world.open_bug(OUTSIDER);
    world.reach(issue, "needs-go-ahead");
    world.repo.comment(TRIAGER, issue, "/triage");
    // fullsend puts this label on under the maintainer's own name.
    world.until("the label", || world.repo.labels(issue) == ["ready-for-coding"]);
    world.repo.comment(TRIAGER, issue, "/code");
    world.audited(issue, 2);
    world.quiet();
    assert!(world.prompts(Job::Code).is_empty());

    world.repo.unlabel(MAINTAINER, issue, "ready-for-coding");
    world.until("the label again", || world.repo.labels(issue) == ["ready-for-coding"]);
    world.quiet();
    assert!(world.prompts(Job::Code).is_empty());
    world.repo.comment(MAINTAINER, issue, "/code");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn outsiders_are_triaged_unasked_only_within_the_daily_cap() {
    let world = World::watching("outsiders = \"triage\"\noutsider_triages_per_day = 2");
    let issues = [(); 3].map(|()| world.open_bug(OUTSIDER));
    let labelled =
        || issues.iter().filter(|issue| world.repo.labels(**issue) == ["ready-for-coding"]).count();
    world.until("two triages", || labelled() == 2);
    issues.iter().for_each(|issue| drop(world.reach(*issue, "needs-go-ahead")));
    assert_eq!((world.prompts(Job::Triage).len(), world.prompts(Job::Code).len()), (2, 0));
}

#[test]
fn a_failed_look_up_of_rights_means_not_yet() {
    let world = World::watching("auto_code = false");
    world
        .github
        .intercept(|request| request.path.ends_with("/permission").then_some(Fault::Status(500)));
    let issue = world.open_bug(WRITER);
    world.reason_has(issue, "who may start it");
    assert!(world.model.requests().is_empty());
    world.github.intercept(|_| None);
    world.repo.comment(WRITER, issue, "Any news?");
    world.reach(issue, "ready-for-coding");
}

#[test]
fn the_backlog_starts_nothing() {
    let mut world = World::new("review_all_pulls = true");
    let issue = world.open_bug(MAINTAINER);
    world.repo.comment(MAINTAINER, issue, "/code");
    world.repo.label(MAINTAINER, issue, "ready-for-coding");
    world.repo.push(OUTSIDER, "reporter:theirs", &[("greet.sh", "echo Hi\n")]);
    let pull = world.repo.open_pull(OUTSIDER, "reporter:theirs", "Say hi", "");
    world.start();
    world.repo.comment(OUTSIDER, issue, "Me too.");
    world.repo.edit_issue(issue, TITLE, "Reworded.");
    world.quiet();
    assert_eq!(
        ["backlog"; 2],
        [issue, pull].map(|number| world.row(number).unwrap().status.state.name())
    );
    assert_eq!((world.writes(), world.model.requests().len()), (0, 0));
    world.repo.comment(TRIAGER, pull, "/review");
    world.reach(pull, "ready-for-merge");
}

#[test]
fn what_happened_meanwhile_is_caught_up_unless_a_person_dealt_with_it() {
    let mut world = World::watching("auto_code = false");
    world.stop();
    let [new, closed, labelled, stopped] = [(); 4].map(|()| world.open_bug(MAINTAINER));
    world.repo.close(WRITER, closed);
    world.repo.label(WRITER, labelled, "not-reproducible");
    world.repo.comment(WRITER, stopped, "/code");
    world.repo.comment(WRITER, stopped, "/stop");
    world.start();
    world.reach(new, "ready-for-coding");
    world.reach(labelled, "not-reproducible");
    world.reach(stopped, "needs-human");
    assert_eq!((world.prompts(Job::Triage).len(), world.prompts(Job::Code).len()), (1, 0));
    assert!(world.posts(closed).is_empty() && world.posts(labelled).is_empty());
}

#[test]
fn a_lost_store_voids_approvals_and_adopts_the_pull_request() {
    let mut world = World::watching("");
    let (issue, pull) = world.approved();
    world.ok("trace 1");
    let head = world.repo.pull(pull).head;
    world.stop();
    std::fs::remove_dir_all(world.state_dir()).unwrap();
    let calls = world.model.requests().len();
    world.start();
    world.until("the approval to go", || {
        world.repo.labels(issue).is_empty() && world.repo.labels(pull).is_empty()
    });
    world.until("its status to go", || {
        world.repo.statuses(&head).last().unwrap().state != fullsend::domain::StatusState::Success
    });
    assert!(world.refused("merge 1").contains("not been reviewed"));
    assert_eq!(world.model.requests().len(), calls);

    world.ok("review 2");
    world.reach(issue, "ready-for-merge");
    world.ok("merge 1");
    assert_eq!(world.repo.pulls().len(), 1);
    let traces: Vec<_> =
        world.posts(issue).into_iter().filter(|post| post.contains("flow trace")).collect();
    assert!(
        traces.len() == 1 && traces[0].contains("was merged") && traces[0].contains("Earlier post"),
        "{traces:?}"
    );
}

#[test]
fn a_daemon_stands_by_for_another_installation_but_not_for_a_forged_marker() {
    let world = World::watching("auto_code = false");
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-coding");
    let marker =
        fullsend::guard::Marker { installation: "0123456789ab".into(), key: "triage-1".into() };
    let foreign = format!("Another triage.\n\n{}", fullsend::guard::Markdown::marker(&marker));
    let problem = || world.overview().unwrap().repos[0].problem.clone();
    world.repo.comment(OUTSIDER, issue, &foreign);
    world.quiet();
    assert_eq!(problem(), None);

    world.repo.comment(MAINTAINER, issue, &foreign);
    world.until("the standby", || {
        problem().is_some_and(|problem| problem.contains("fullsend resume"))
    });
    let writes = world.writes();
    let theirs = world.open_bug(MAINTAINER);
    world.quiet();
    assert!(world.refused("code 1").contains("stands by"));
    world.ok("resume");
    world.reach(theirs, "backlog");
    assert_eq!((problem(), world.writes()), (None, writes));
    world.ok("code 1");
    world.reach(issue, "ready-for-merge");
}
