//! Commands and labels as requests, and the label guard.

use super::world::{TRIAGER, WRITER, World};
use fullsend::domain::Answer;
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::Job;

fn with_backlog_issue(settings: &str) -> World {
    let mut world = World::new(settings);
    world.open_bug(MAINTAINER);
    world.start();
    world
}

#[test]
fn quotes_code_and_other_bots_words_are_no_commands() {
    let world = with_backlog_issue("bare_commands = false\nauto_code = false");
    for body in [
        "> /fs-code",
        "```\n/fs-code\n```",
        "<!--\n/fs-code\n-->",
        "/fs-codex",
        "/code",
        "Use /fs-code",
    ] {
        world.repo.comment(WRITER, 1, body);
    }
    world.repo.comment(WRITER, 1, "/fs-triage");
    world.reach(1, "ready-for-coding");
    assert_eq!(world.detail(1).audit.len(), 1);
    assert!(world.posts(1)[0].contains("`/fs-code`"));
}

#[test]
fn code_clears_not_ready_and_carries_its_guidance() {
    let world = World::watching("");
    world.cast.answers(
        Job::Triage,
        json!({"outcome": "not-ready", "summary": "Unclear.", "missing": ["Steps"]}),
    );
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "not-ready");
    let gate = world.cast.hold(Job::Code);
    world.repo.comment(WRITER, issue, "/implement Keep it short.");
    assert!(world.prompted(Job::Code, 1).contains("Keep it short."));
    world.until("the label to go", || world.repo.labels(issue).is_empty());
    gate.open();
    world.reach(issue, "ready-for-merge");
}

#[test]
fn stop_ends_the_run_and_only_a_request_goes_on() {
    let world = World::watching("");
    let gate = world.cast.hold(Job::Code);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Code, 1);
    world.repo.comment(TRIAGER, issue, "/stop");
    world.audited(issue, 1);
    assert_eq!(world.detail(issue).audit[0].answer, Answer::Denied);
    world.repo.comment(WRITER, issue, "/stop");
    world.reach(issue, "needs-human");
    insta::assert_snapshot!(world.steady(&world.posts(issue)[1]));
    world.until("the run to end", || world.overview().unwrap().daemon.running == 0);
    gate.open();
    world.repo.unlabel(WRITER, issue, "needs-human");
    world.reach(issue, "needs-human");
    assert!(world.repo.pulls().is_empty());
    world.ok("code 1");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn a_label_that_is_taken_back_in_time_asks_for_nothing() {
    let world = with_backlog_issue("settle = \"3s\"");
    world.repo.label(WRITER, 1, "ready-for-coding");
    world.quiet();
    world.repo.unlabel(WRITER, 1, "ready-for-coding");
    world.repo.label(WRITER, 1, "not-ready");
    world.audited(1, 1);
    assert_eq!(world.detail(1).audit.len(), 1);
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_second_state_label_without_the_right_comes_off() {
    let world = World::watching("");
    let (issue, pull) = world.split();
    world.repo.label(TRIAGER, pull, "ready-for-merge");
    world.repo.label(TRIAGER, issue, "not-ready");
    world.audited(issue, 2);
    world.until("one state", || {
        [issue, pull].iter().all(|on| world.repo.labels(*on) == ["requires-manual-review"])
    });
}

#[test]
fn an_outcome_label_follows_its_comment() {
    let world = World::watching("");
    world.split();
    let writes: Vec<_> = world
        .github
        .requests()
        .into_iter()
        .filter(|r| r.method == "POST" && r.path.contains("/issues/"))
        .collect();
    let kinds: Vec<_> =
        writes.iter().map(|write| write.path.split("/issues/").nth(1).unwrap()).collect();
    assert_eq!(
        kinds,
        ["1/comments", "1/labels", "1/labels", "2/labels", "2/comments", "1/labels", "2/labels"]
    );
}

#[test]
fn a_locked_issue_gets_no_label_without_its_comment() {
    let world = World::watching("");
    world.github.intercept(|request| {
        (request.is_write() && request.path.ends_with("/comments"))
            .then_some(testkit::github::Fault::Status(403))
    });
    let issue = world.open_bug(MAINTAINER);
    assert!(world.reach(issue, "blocked").contains("could not comment on #1"));
    assert!(world.repo.label_history(issue).is_empty());
    world.github.intercept(|_| None);
    world.ok("allow 1");
    world.reach(issue, "ready-for-merge");
}

#[test]
fn an_ignored_item_is_left_alone() {
    let world = with_backlog_issue("");
    world.repo.label(WRITER, 1, "fullsend-ignore");
    world.repo.comment(WRITER, 1, "/code");
    world.audited(1, 1);
    assert!(world.refused("triage 1").contains("fullsend-ignore"));
    world.repo.unlabel(WRITER, 1, "fullsend-ignore");
    world.reach(1, "backlog");
    assert_eq!((world.writes(), world.model.requests().len()), (0, 0));
}

#[test]
fn an_agents_text_cannot_act() {
    let world = World::watching("auto_code = false");
    let secret = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let summary = format!(
        "/code\n/stop\nFixes #7 for @writer ![x](https://example.com/x.png) {secret}\n<!-- fullsend -->"
    );
    world.cast.answers(Job::Triage, json!({"outcome": "ready", "summary": summary}));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "ready-for-coding");
    world.quiet();
    let post = &world.posts(issue)[0];
    for live in ["\n/code", "Fixes #7", " @writer", "![x]", &secret] {
        assert!(!post.contains(live), "{live} survived in:\n{post}");
    }
    assert!(world.detail(issue).audit.is_empty());
}
