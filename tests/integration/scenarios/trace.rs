//! Phase D.

use super::checks::play_full_flow;
use super::world::{TRIAGER, WRITER, World};
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::Job;

#[test]
fn the_trace_tells_the_whole_story() {
    let world = World::watching("");
    let (issue, _) = play_full_flow(&world);
    insta::assert_snapshot!(world.steady(&world.post_with(issue, "flow trace")));

    let stats: serde_json::Value = serde_json::from_str(&world.ok("stats --json")).unwrap();
    assert_eq!(stats["merged_pulls"], 1);
    assert_eq!(stats["usd_per_merged_pull"], stats["total_usd"]);
    assert!(
        (stats["total_usd"].as_f64().unwrap() - world.row(issue).unwrap().cost_usd).abs() < 1e-9
    );
    let sided: Vec<_> = stats["reviewers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|seat| seat["sided_with_maintainer"].clone())
        .collect();
    assert_eq!(sided, [0, 1, 1]);
}

#[test]
fn one_comment_is_kept_up_to_date_through_failures_and_anyones_merge() {
    let world = World::watching("");
    world.cast.answers(Job::Triage, json!({}));
    let issue = world.open_bug(MAINTAINER);
    world.reach(issue, "needs-human");
    world.repo.comment(TRIAGER, issue, "/flow-trace");
    world.audited(issue, 1);
    world.repo.comment(WRITER, issue, "/flow-trace");
    assert!(world.post_with(issue, "Not merged so far").contains("| Triage 1 | failed |"));

    world.cast.as_usual(Job::Triage);
    world.ok("triage 1");
    world.reach(issue, "ready-for-merge");
    let calls = world.model.requests().len();
    let commit = world.repo.merge(WRITER, 2);
    let trace = world.post_with(issue, "by writer");
    assert!(
        trace.starts_with("## Fullsend flow trace")
            && trace.contains(commit.as_str())
            && trace.contains("Triage 2")
    );
    world.ok("trace 1");
    assert_eq!(world.posts(issue).iter().filter(|post| post.contains("flow trace")).count(), 1);
    assert_eq!(world.model.requests().len(), calls);
}

#[test]
fn it_can_be_turned_off() {
    let world = World::watching("flow_trace = false");
    let (issue, _) = world.approved();
    world.ok("merge 1");
    assert!(world.refused("trace 1").contains("turned off"));
    assert_eq!(world.posts(issue).len(), 1);
}
