//! Duplicates and attachments.

use super::Hosted;
use crate::scenarios::world::TITLE;
use serde_json::{Value, json};
use testkit::github::MAINTAINER;
use testkit::model::{Job, Move};

scenarios! {
    one_account: [a_sure_open_duplicate_is_closed_before_any_tool_runs],
    others: [attachments_reach_the_agent],
}

fn a_sure_open_duplicate_is_closed_before_any_tool_runs(forge: Hosted) {
    // A scratch repository still holds the issues of earlier runs.
    let title = format!("Typo in greeting{}", fastrand::u32(..));
    let original = forge.repo.open_issue(MAINTAINER, &title, "It prints Helo. I wrote this first.");
    let world = forge.watching("auto_code = false");
    let sure = json!({"duplicate_of": original, "confidence": 0.95, "reason": "The same typo."});
    world.cast.answers(Job::Duplicates, sure);
    let issue = world.repo.open_issue(MAINTAINER, &title, "It prints Helo.");
    world.until("the closing", || !world.repo.is_open(issue));
    assert_eq!(world.repo.labels(issue), ["duplicate"]);
    assert!(world.prompts(Job::Triage).is_empty());
    assert!(world.posts(issue)[0].starts_with(&format!("**Duplicate of #{original}.** Please")));
    let similar: Value =
        serde_json::from_str(&world.ok(&format!("similar {issue} --json"))).unwrap();
    assert_eq!(similar[0]["number"], original);

    world.repo.comment(MAINTAINER, issue, "/triage");
    world.until_labels(issue, &["ready-for-coding"]);
    assert!(world.repo.is_open(issue));
    assert!(world.posts(issue)[1].contains(&format!("may be related to #{original}")));
    assert!(!world.prompted(Job::Triage, 1).contains("I wrote this first"));
}

fn attachments_reach_the_agent(forge: Hosted) {
    let issue = forge.repo.open_issue(MAINTAINER, TITLE, "");
    let log = forge.repo.attach(issue, "crash.log", "text/plain", b"the attached line");
    let image = forge.repo.attach(issue, "shot.png", "image/png", b"\x89PNG\r\n\x1a\n....");
    forge.repo.edit_issue(MAINTAINER, issue, &format!("[crash.log]({log}) ![shot.png]({image})"));
    let world = forge.watching("auto_code = false");
    world.cast.on(Job::Triage, |turn| {
        let mut words = turn.prompt.split_whitespace();
        let path = words.find(|word| word.starts_with('/') && word.ends_with("crash.log"))?;
        (turn.step == 0).then(|| Move::shell(format!("cat {path}")))
    });
    world.ok("triage 1");
    world.reach(issue, "ready-for-coding");
    let turns: Vec<_> = world.model.requests().into_iter().map(|request| request.turn).collect();
    assert_eq!(turns[0].images, 1);
    assert!(turns[1].last_output.contains("the attached line"));
}
