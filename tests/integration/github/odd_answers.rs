//! Missing fields, nulls and values that did not exist when this was written.

use super::support::Site;
use fullsend::domain::{CheckState, EventKind, MergeMethod, PullReviewState, Sha};
use serde_json::json;
use testkit::github::Fault;

#[tokio::test]
async fn the_least_that_a_server_can_say_is_enough() {
    let site = Site::start().await;
    site.fail_next(Fault::json(&json!({"id": 1})));
    let repository = site.api.repository().await.unwrap();
    assert_eq!(repository.clone_url, site.repo.clone_url());
    assert_eq!(
        repository.merge_methods,
        [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase]
    );

    let issue = json!({"number": 4, "state": "open", "body": null, "user": null, "labels": ["bug", {"name": "ui"}, {}], "assignees": null});
    site.fail_next(Fault::json(&json!([issue])));
    let page = site.api.probe(None).await.unwrap().unwrap();
    assert_eq!((page.etag, page.next), (None, None));
    assert_eq!((page.issues[0].open, page.issues[0].labels.join(" ")), (true, "bug ui".into()));

    let head = json!({"sha": "abc", "ref": "fix", "repo": {"full_name": "Acme/Shop"}});
    site.fail_next(Fault::json(
        &json!({"number": 5, "head": head, "base": {}, "merge_commit_sha": "def"}),
    ));
    let pull = site.api.pull(5).await.unwrap();
    assert_eq!((pull.from_fork, pull.merged, pull.mergeable), (false, None, None));
}

#[tokio::test]
async fn an_answer_of_the_wrong_shape_is_an_error_and_not_an_empty_list() {
    let site = Site::start().await;
    site.github.intercept(|_| Some(Fault::json(&json!({"message": "Sign in to the network"}))));
    assert!(site.api.probe(None).await.is_err());
    assert!(site.api.reviews(1).await.is_err());
    assert!(site.api.checks(&site.main()).await.is_err());
    assert!(site.api.merge(1, &site.main(), MergeMethod::Squash).await.is_err());
}

#[tokio::test]
async fn new_values_are_taken_in_the_safe_sense() {
    let site = Site::start().await;
    site.fail_next(Fault::json(
        &json!([{"id": 1, "event": "teleported", "actor": null}, {"id": null}]),
    ));
    let events = site.api.events(1).await.unwrap();
    assert_eq!(Vec::from_iter(events.into_iter().map(|event| event.kind)), [EventKind::Other]);

    site.fail_next(Fault::json(
        &json!([{"id": 1, "state": "PENDING"}, {"id": 2, "state": "APPLAUDED"}]),
    ));
    let reviews = site.api.reviews(1).await.unwrap();
    assert_eq!(
        Vec::from_iter(reviews.iter().map(|r| (r.id, r.state))),
        [(2, PullReviewState::Commented)]
    );

    let cases = [
        ("completed", Some("neutral"), CheckState::Skipped),
        ("completed", Some("skipped"), CheckState::Skipped),
        ("completed", Some("timed_out"), CheckState::Failed),
        ("completed", Some("exploded"), CheckState::Failed),
        ("completed", Some("stale"), CheckState::Cancelled),
        ("completed", None, CheckState::Pending),
        ("waiting", None, CheckState::AwaitingApproval),
        ("warming_up", Some("success"), CheckState::Pending),
    ];
    let main: Sha = site.main();
    for (status, conclusion, state) in cases {
        let run = json!({"id": 1, "name": "ci", "status": status, "conclusion": conclusion});
        site.fail_at("/check-runs", Fault::json(&json!({"check_runs": [run]})));
        assert_eq!(
            site.api.checks(&main).await.unwrap()[0].state,
            state,
            "{status} {conclusion:?}"
        );
    }
}

#[tokio::test]
async fn optional_endpoints_may_be_missing() {
    let site = Site::start().await;
    let optional = ["/rules/", "/actions/", "/contents/", "/teams/", "/check-runs", "/protection"];
    site.repo.require_checks(&["ci"]);
    site.github.intercept(move |request| {
        optional.iter().any(|part| request.path.contains(part)).then_some(Fault::Status(404))
    });
    assert_eq!(site.api.branch("main").await.unwrap().rules.required_checks, ["ci"]);
    assert_eq!(site.api.checks(&site.main()).await, Ok(Vec::new()));
    assert_eq!(site.api.has_workflows("main").await, Ok(false));
}
