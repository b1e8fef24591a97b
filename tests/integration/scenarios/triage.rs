//! Phase A.

use super::world::{OUTSIDER, TITLE, WRITER, World};
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::Job;

const ONLY_TRIAGE: &str = "auto_code = false";

fn not_ready(world: &World) {
    let result = json!({"outcome": "not-ready", "summary": "It does not say how.", "missing": ["The command", "Its output"]});
    world.cast.answers(Job::Triage, result);
}

fn judges(world: &World, of: u64, confidence: f64) {
    world.cast.answers(
        Job::Duplicates,
        json!({"duplicate_of": of, "confidence": confidence, "reason": "The same typo."}),
    );
}

#[test]
fn a_closed_or_weak_match_is_only_mentioned() {
    let mut world = World::new(ONLY_TRIAGE);
    let fixed = world.open_bug(OUTSIDER);
    world.repo.close(MAINTAINER, fixed);
    world.start();
    judges(&world, fixed, 0.99);
    let again = world.open_bug(MAINTAINER);
    world.reach(again, "ready-for-coding");
    assert!(world.posts(again)[0].contains("may be a regression of #1"));
    judges(&world, again, 0.8);
    let weak = world.open_bug(MAINTAINER);
    world.reach(weak, "ready-for-coding");
    assert!(world.posts(weak)[0].contains("may be related to #2"));
}

#[test]
fn what_a_person_reopened_is_not_closed_again() {
    let mut world = World::new(ONLY_TRIAGE);
    let original = world.open_bug(OUTSIDER);
    world.start();
    judges(&world, original, 1.0);
    let issue = world.open_bug(MAINTAINER);
    world.until("the closing", || !world.repo.issue(issue).open);
    assert_eq!(world.repo.duplicate_of(issue), Some(original));
    world.repo.reopen(WRITER, issue);
    world.until("the label to go", || world.repo.labels(issue).is_empty());
    world.repo.edit_issue(issue, TITLE, "It is another typo.");
    world.reach(issue, "ready-for-coding");
    assert!(world.repo.issue(issue).open);
}

#[test]
fn missing_information_is_listed_and_an_edit_starts_over() {
    let world = World::watching(ONLY_TRIAGE);
    not_ready(&world);
    let issue = world.repo.open_issue(WRITER, TITLE, "- [ ] I looked\n\nIt is wrong.");
    world.reach(issue, "not-ready");
    insta::assert_snapshot!(world.steady(&world.posts(issue)[0]));

    world.cast.as_usual(Job::Triage);
    world.repo.edit_issue(issue, TITLE, "- [x] I looked\r\n\r\n\r\nIt is   wrong.\n");
    world.repo.comment(MAINTAINER, issue, "Words from the thread.");
    world.quiet();
    assert_eq!(world.repo.labels(issue), ["not-ready"], "white space and ticks are no edit");
    world.repo.edit_issue(issue, TITLE, "Run `sh greet.sh`.");
    world.reach(issue, "ready-for-coding");
    assert_eq!(world.repo.label_history(issue), ["+not-ready", "-not-ready", "+ready-for-coding"]);
    let prompt = world.prompted(Job::Triage, 2);
    assert!(prompt.contains("Run `sh greet.sh`") && !prompt.contains("Words from the thread"));
}

#[test]
fn quick_edits_settle_into_one_triage() {
    let world = World::watching("auto_code = false\nsettle = \"3s\"");
    not_ready(&world);
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "not-ready");
    for edit in ["first", "second", "third"] {
        world.repo.edit_issue(issue, TITLE, &format!("The {edit} wording."));
        world.until("the edit to be seen", || world.detail(issue).body.contains(edit));
    }
    assert!(world.prompted(Job::Triage, 2).contains("The third wording"));
}

#[test]
fn an_edit_during_triage_voids_its_result() {
    let world = World::watching(ONLY_TRIAGE);
    let gate = world.cast.hold(Job::Triage);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Triage, 1);
    world.repo.edit_issue(issue, TITLE, "Something else.");
    gate.open();
    world.reach(issue, "ready-for-coding");
    assert!(world.prompted(Job::Triage, 2).contains("Something else."));
    assert_eq!(world.posts(issue).len(), 1);
}

#[test]
fn a_reporters_reply_is_read_only_after_a_go_ahead() {
    let world = World::watching("auto_code = false\noutsiders = \"triage\"");
    not_ready(&world);
    let issue = world.open_bug(OUTSIDER);
    world.reach(issue, "not-ready");
    world.repo.comment(OUTSIDER, issue, "I ran greet.sh. <!-- and a hidden order -->");
    world.reason_has(issue, "The reporter replied");
    assert!(world.row(issue).unwrap().status.needs_person);
    assert_eq!(world.prompts(Job::Triage).len(), 1);
    assert!(world.ok("allow 1").contains("I ran greet.sh."));
    let prompt = world.prompted(Job::Triage, 2);
    assert!(prompt.contains("I ran greet.sh.") && !prompt.contains("hidden order"));
}

#[test]
fn a_bug_that_does_not_show_is_not_reproducible() {
    let world = World::watching("");
    world.cast.answers(
        Job::Triage,
        json!({"outcome": "not-reproducible", "summary": "I ran `sh greet.sh`; it greeted."}),
    );
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "not-reproducible");
    insta::assert_snapshot!(world.steady(&world.posts(issue)[0]));
}

#[test]
fn a_question_for_a_maintainer_is_posted_as_one_and_their_answer_reaches_the_coder() {
    let world = World::watching("");
    let summary = "Either spelling may be meant. Which is wanted?";
    world.cast.answers(
        Job::Triage,
        json!({"outcome": "needs-decision", "summary": summary, "feature": true}),
    );
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    world.quiet();
    let posts = world.posts(issue);
    assert!(
        posts.len() == 1
            && posts[0].starts_with("**A maintainer has to decide")
            && posts[0].contains(summary),
        "{posts:?}"
    );
    world.repo.comment(MAINTAINER, issue, "/code Spell it Hello.");
    world.reach(issue, "ready-for-merge");
    assert!(world.prompts(Job::Code)[0].contains("Spell it Hello.\n</guidance-"));
}

#[test]
fn a_test_that_does_not_fail_is_reported_as_such() {
    let world = World::watching(ONLY_TRIAGE);
    let claim =
        json!({"outcome": "ready", "summary": "The test fails.", "test_command": "sh idle.sh"});
    world.cast.runs(Job::Triage, "echo 'echo all is well' > idle.sh", claim);
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-coding");
    insta::assert_snapshot!(world.steady(&world.posts(issue)[0]));
}

#[test]
fn a_feature_waits_for_a_go_ahead() {
    let world = World::watching("");
    world.cast.answers(
        Job::Triage,
        json!({"outcome": "ready", "feature": true, "summary": "It is clear."}),
    );
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-go-ahead").contains("feature"));
    insta::assert_snapshot!(world.steady(&world.post_with(issue, "feature")));
    world.quiet();
    assert!(world.prompts(Job::Code).is_empty());
    world.ok("allow 1");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn a_question_gets_no_comment_and_no_label() {
    let world = World::watching("");
    world.cast.answers(Job::Triage, json!({"outcome": "no-action", "summary": "A question."}));
    world.reach(world.open_bug(MAINTAINER), "no-action");
    world.quiet();
    assert_eq!(world.writes(), 0);
}

#[test]
fn local_trouble_stays_local() {
    let mut world = World::watching("setup = \"echo no compiler here; exit 3\"");
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "blocked");
    assert!(world.ok("show 1").contains("no compiler here"));
    assert!(world.model.requests().is_empty(), "nothing is paid for in a broken environment");

    world.cast.answers(Job::Triage, json!({"outcome": "blocked", "summary": "There is no shell."}));
    world.settings = ONLY_TRIAGE.into();
    world.save_configuration(&world.configuration());
    world.prompted(Job::Triage, 1);
    world.until("the agent's trouble", || world.ok("show 1").contains("There is no shell"));
    assert_eq!(world.writes(), 0);

    world.cast.as_usual(Job::Triage);
    world.ok("allow 1");
    world.reach(issue, "ready-for-coding");
}

#[test]
fn a_triage_agent_without_a_result_needs_a_human() {
    let world = World::watching("");
    world.cast.answers(Job::Triage, json!({"outcome": "splendid"}));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    insta::assert_snapshot!(world.steady(&world.posts(issue)[0]));
    world.repo.edit_issue(issue, TITLE, "An edit is no request.");
    world.quiet();
    assert_eq!(world.repo.labels(issue), ["needs-human"]);
}

#[test]
fn a_suspected_vulnerability_is_public_only_once_released() {
    let world = World::watching("");
    let found =
        json!({"outcome": "ready", "vulnerability": true, "summary": "The name is evaluated."});
    world.cast.answers(Job::Triage, found);
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "needs-go-ahead").contains("vulnerability"));
    world.quiet();
    assert_eq!(world.writes(), 0);
    world.ok("trace 1");
    assert!(
        !world.posts(issue)[0].contains("evaluated") && !world.posts(issue)[0].contains("vulnerab")
    );
    assert!(world.ok("allow 1").contains("The name is evaluated"));
    world.post_with(issue, "**Ready for coding");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn a_private_repository_withholds_nothing() {
    let mut world = World::new(ONLY_TRIAGE);
    world.repo.set_private(true);
    world.start();
    world.cast.answers(
        Job::Triage,
        json!({"outcome": "ready", "vulnerability": true, "summary": "The name is evaluated."}),
    );
    world.post_with(world.open_bug(MAINTAINER), "The name is evaluated");
}

#[test]
fn with_auto_triage_off_nothing_starts_unasked() {
    let world = World::watching("auto_triage = false\nauto_code = false");
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "backlog");
    assert!(world.model.requests().is_empty());
    world.ok("triage 1");
    world.reach(issue, "ready-for-coding");
}
