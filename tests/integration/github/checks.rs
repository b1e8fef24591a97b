//! Check runs, statuses, workflows and logs.

use super::support::{Site, answer};
use fullsend::domain::CheckState::{self, AwaitingApproval, Cancelled, Failed, Passed, Pending};
use fullsend::domain::{CheckSource, StatusState};
use fullsend::forge::github::RepoApi;
use serde_json::json;
use testkit::github::{CheckReport, Fault};

async fn states(site: &Site, api: &RepoApi) -> Vec<(String, CheckState)> {
    let checks = api.checks(&site.main()).await.unwrap();
    checks.into_iter().map(|check| (check.name, check.state)).collect()
}

#[tokio::test]
async fn no_checks_is_not_a_pending_check() {
    let site = Site::start().await;
    assert_eq!(states(&site, &site.api).await, []);
}

#[tokio::test]
async fn runs_and_statuses_are_read_together_also_when_check_runs_are_denied() {
    let site = Site::start().await;
    let head = site.main();
    site.repo.set_status(&head, "deploy", StatusState::Failure, "Broken");
    site.repo.set_status(&head, "deploy", StatusState::Success, "Fine");
    site.repo.set_check(&head, "lint", AwaitingApproval);
    site.repo.fail_check(&head, "test", "1 failed");
    let expected =
        [("deploy".into(), Passed), ("lint".into(), AwaitingApproval), ("test".into(), Failed)];
    assert_eq!(states(&site, &site.api).await, expected);

    let fine_grained =
        site.client_with(&site.github.fine_grained_token_for("maintainer")).repo(&site.repo.name());
    assert_eq!(states(&site, &fine_grained).await, expected);
    let test = fine_grained.checks(&head).await.unwrap().pop().unwrap();
    assert!(matches!(test.source, CheckSource::Job(_)));
    assert_eq!(fine_grained.check_log(&test).await.unwrap().tail, "1 failed");

    site.fail_at("/actions/runs", Fault::Status(403));
    assert!(fine_grained.checks(&head).await.is_err());
}

#[tokio::test]
async fn a_namesake_in_another_workflow_hides_no_failure() {
    let cases = [
        (Failed, Passed, Failed),
        (Passed, Failed, Failed),
        (Pending, Passed, Pending),
        (Cancelled, Passed, Passed),
        (Passed, Cancelled, Cancelled),
    ];
    let site = Site::start().await;
    for (earlier, later, shown) in cases {
        for (workflow, state) in [("Backend", earlier), ("Frontend", later)] {
            site.repo.report_check(
                &site.main(),
                CheckReport { workflow: workflow.into(), ..CheckReport::new("test", state) },
            );
        }
        assert_eq!(
            states(&site, &site.api).await,
            [("test".into(), shown)],
            "{earlier:?}, {later:?}"
        );
    }
}

#[tokio::test]
async fn a_rerun_replaces_its_own_earlier_attempt() {
    let site = Site::start().await;
    let run = |id, conclusion| json!({"id": id, "name": "test", "conclusion": conclusion, "check_suite": {"id": 9}});
    site.fail_at(
        "/check-runs",
        Fault::json(&json!({"check_runs": [run(2, "success"), run(1, "failure")]})),
    );
    assert_eq!(states(&site, &site.api).await, [("test".into(), Passed)]);
}

#[tokio::test]
async fn jobs_of_a_matrix_that_share_a_name_all_count() {
    for (first, shown) in
        [(json!("failure"), Failed), (json!(null), Pending), (json!("cancelled"), Cancelled)]
    {
        let site = Site::start().await;
        let run = |id, conclusion| json!({"id": id, "name": "test", "conclusion": conclusion, "check_suite": {"id": 9}, "app": {"slug": "github-actions"}});
        site.fail_at(
            "/check-runs",
            Fault::json(&json!({"check_runs": [run(2, json!("success")), run(1, first)]})),
        );
        assert_eq!(states(&site, &site.api).await, [("test".into(), shown)]);
    }
}

#[tokio::test]
async fn a_new_run_of_the_same_workflow_and_event_supersedes_a_failure() {
    for row @ (workflow, event, conclusion, shown) in [
        (1, "pull_request", "success", Passed),
        (1, "pull_request", "skipped", Failed),
        (1, "push", "success", Failed),
        (2, "pull_request", "success", Failed),
    ] {
        let site = Site::start().await;
        let run = |id, conclusion| json!({"id": id, "name": "title", "conclusion": conclusion, "check_suite": {"id": id}});
        let origin = |id, workflow, event| json!({"id": id, "check_suite_id": id, "workflow_id": workflow, "event": event});
        let runs = json!({"check_runs": [run(2, conclusion), run(1, "failure")]});
        let origins =
            json!({"workflow_runs": [origin(2, workflow, event), origin(1, 1, "pull_request")]});
        site.github.intercept(move |request| match &request.path {
            path if path.contains("/check-runs") => Some(Fault::json(&runs)),
            path => path.contains("/actions/runs").then(|| Fault::json(&origins)),
        });
        assert_eq!(states(&site, &site.api).await, [("title".into(), shown)], "{row:?}");
    }
}

#[tokio::test]
async fn a_failure_on_the_second_page_is_seen() {
    let site = Site::start().await;
    let head = site.main();
    (0..120).for_each(|n| {
        site.repo.set_check(&head, &format!("shard {n:03}"), if n == 119 { Failed } else { Passed })
    });
    assert_eq!(states(&site, &site.api).await.pop(), Some(("shard 119".into(), Failed)));
}

#[tokio::test]
async fn a_log_is_fetched_without_the_token_and_cut_to_its_failure() {
    let site = Site::start().await;
    let log = format!(
        "{}expected 3, got 4\n##[error]Exit code 1\nPost job cleanup.\n",
        "compiling é\n".repeat(30_000)
    );
    let annotations = vec![("src/cart.rs".into(), 7, "mismatch".into())];
    site.repo.report_check(
        &site.main(),
        CheckReport { log, annotations, ..CheckReport::new("test", Failed) },
    );
    let check = site.api.checks(&site.main()).await.unwrap().remove(0);

    let log = site.api.check_log(&check).await.unwrap();
    assert!(
        log.tail.starts_with("compiling é\n")
            && log.tail.ends_with("é\nexpected 3, got 4\n##[error]Exit code 1")
    );
    assert!((15_000..=16_384).contains(&log.tail.len()));
    assert_eq!(log.annotations, ["src/cart.rs:7: mismatch"]);
    let download = site.github.requests().pop().unwrap();
    assert_eq!((download.path.starts_with("/signed/"), download.login), (true, None));
}

#[tokio::test]
async fn a_check_without_a_log_speaks_for_itself() {
    let site = Site::start().await;
    site.repo.set_status(&site.main(), "deploy", StatusState::Failure, "No space left");
    site.repo.set_check(&site.main(), "scan", Failed);
    let checks = site.api.checks(&site.main()).await.unwrap();
    site.github.intercept(|request| match request.path.rsplit('/').next()? {
        "logs" => Some(Fault::Status(410)),
        "annotations" => None,
        _ => Some(answer(200, &[], r#"{"output": {"summary": "2 problems", "text": "Details"}}"#)),
    });
    assert_eq!(site.api.check_log(&checks[0]).await.unwrap().tail, "No space left");
    assert_eq!(site.api.check_log(&checks[1]).await.unwrap().tail, "2 problems\nDetails");
}

#[tokio::test]
async fn workflows_are_yaml_files_on_that_branch() {
    let site = Site::start().await;
    site.repo.push("writer", "main", &[(".github/workflows/README.md", "None yet")]);
    site.repo.push("writer", "ci/add#1", &[(".github/workflows/ci.yaml", "on: push")]);
    assert_eq!(site.api.has_workflows("main").await, Ok(false));
    assert_eq!(site.api.has_workflows("ci/add#1").await, Ok(true));
    assert_eq!(
        Some(site.api.branch("ci/add#1").await.unwrap().head),
        site.repo.branch_head("ci/add#1")
    );
}

#[tokio::test]
async fn a_queued_workflow_run_shows_before_any_of_its_checks() {
    let site = Site::start().await;
    let head = site.main();
    let unfinished = async || {
        let runs = site.api.unfinished_workflows(&head).await.unwrap();
        Vec::from_iter(runs.into_iter().map(|run| (run.name, run.state)))
    };
    site.repo.set_check(&head, "quick", Passed);
    site.repo.queue_workflow(&head, "Slow");
    assert_eq!(states(&site, &site.api).await, [("quick".into(), Passed)]);
    assert_eq!(unfinished().await, [("Slow".into(), Pending)]);
    let report = CheckReport { workflow: "Slow".into(), ..CheckReport::new("slow", Failed) };
    site.repo.report_check(&head, report);
    assert_eq!(unfinished().await, []);

    let run = |id, conclusion| json!({"id": id, "name": "CI", "workflow_id": 1, "event": "push", "conclusion": conclusion});
    let runs = [run(2, "success"), run(1, "action_required")];
    site.fail_at("/actions/runs", Fault::json(&json!({"workflow_runs": runs})));
    assert_eq!(unfinished().await, []);
    site.fail_at("/actions/runs", Fault::json(&json!({"workflow_runs": runs[1..]})));
    assert_eq!(unfinished().await, [("CI".into(), AwaitingApproval)]);
    site.fail_at("/actions/runs", Fault::Status(502));
    assert!(site.api.unfinished_workflows(&head).await.is_err());
}

#[tokio::test]
async fn a_token_that_may_not_read_actions_is_refused_once() {
    let site = Site::start().await;
    site.fail_at("/actions/runs", Fault::Status(403));
    for _ in 0..3 {
        assert_eq!(site.api.unfinished_workflows(&site.main()).await, Ok(Vec::new()));
    }
    let requests = site.github.requests();
    assert_eq!(requests.iter().filter(|it| it.path.contains("/actions/")).count(), 1);
}
