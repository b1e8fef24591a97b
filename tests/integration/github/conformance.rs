//! Every request that the client can send, and its answers, against GitHub's own description.

use super::apps::app_client;
use super::openapi::{assert_conforms, validate};
use super::support::{Site, numbers_from};
use fullsend::domain::{BranchRules, CheckState, MergeMethod, PullReviewState, StatusState};
use fullsend::forge::github::Result;
use serde_json::json;
use testkit::github::CheckReport;

const OPERATIONS: &str = "
    actions/download-job-logs-for-workflow-run actions/list-jobs-for-workflow-run
    actions/list-workflow-runs-for-repo apps/create-installation-access-token apps/get-authenticated
    apps/get-repo-installation checks/get checks/list-annotations checks/list-for-ref
    issues/add-labels issues/create-comment issues/get issues/list-comments issues/list-events
    issues/list-for-repo issues/remove-label issues/update issues/update-comment pulls/create pulls/get
    pulls/list pulls/list-review-comments pulls/list-reviews pulls/merge pulls/merge-async pulls/update
    reactions/create-for-issue-comment repos/create-commit-status repos/get repos/get-branch
    repos/get-branch-protection repos/get-branch-rules repos/get-collaborator-permission-level
    repos/get-combined-status-for-ref repos/get-content teams/get-membership-for-user-in-org
    users/get-authenticated";

async fn use_issues(site: &Site) -> Result<()> {
    let (api, repo) = (&site.api, &site.repo);
    let (original, number) = (repo.open_issue("ghost", "No body", ""), site.issue());
    let comment = api.comment(number, "Hello").await?;
    api.edit_comment(comment.id, "Hello again").await?;
    api.react(comment.id).await?;
    api.add_label(number, "needs: review").await?;
    api.add_label(number, "bug").await?;
    api.remove_label(number, "needs: review").await?;
    api.remove_label(number, "absent").await?;
    api.close_as_duplicate(number, repo.issue(original).id).await?;
    api.reopen(number).await?;
    repo.assign(number, "writer");
    repo.lock(number);
    repo.comment("ghost", number, "Me too");
    api.issue(number).await?;
    api.comments(number).await?;
    api.events(number).await?;
    api.attachments(number, &repo.attach("shot.png", "image/png", b"image")).await?;
    (0..30).for_each(|_| _ = site.issue());
    site.pull("listed", "");
    numbers_from(api, api.probe(None).await?.unwrap()).await;
    api.first_page_by_creation().await.map(drop)
}

async fn use_pulls(site: &Site) -> Result<()> {
    let (api, repo, branch) = (&site.api, &site.repo, "fullsend/issue-1");
    let head = repo.push("maintainer", branch, &[(".github/workflows/ci.yml", "on: push")]);
    let number = api.open_pull("Fix", "Closes #1", branch, "main").await?.number;
    api.open_pull("Fix", "", branch, "main").await.unwrap_err();
    api.add_label(number, "ready-for-review").await?;
    repo.review("writer", number, PullReviewState::Approved, "Good");
    repo.inline_comment("writer", number, "README.md", 1, "Here");
    api.reviews(number).await?;
    api.inline_comments(number).await?;
    api.has_workflows(branch).await?;
    api.branch(branch).await?;
    api.merge(number, &site.main(), MergeMethod::Squash).await.unwrap_err();
    api.merge(number, &head, MergeMethod::Squash).await?;
    api.merge(number, &head, MergeMethod::Squash).await.unwrap_err();
    api.pull(number).await?;
    api.events(number).await?;
    api.pulls_from_branch(branch).await?;

    let head = repo.push("reporter", "reporter:fix", &[("a", "a")]);
    let forked = repo.open_pull("reporter", "reporter:fix", "Fix", "");
    repo.require_checks(&["ci"]);
    let (required_checks, merge_methods) = (vec!["lint".into()], Some(vec![MergeMethod::Squash]));
    repo.add_ruleset(BranchRules {
        required_checks,
        required_approvals: 1,
        merge_queue: true,
        merge_methods,
    });
    api.branch("main").await?;
    api.enqueue(forked, &site.main()).await.unwrap_err();
    api.enqueue(forked, &head).await?;
    api.enqueue(forked, &head).await?;
    api.open_pulls().await?;
    repo.delete_fork("reporter");
    api.close_pull(forked).await
}

async fn use_checks(site: &Site) -> Result<()> {
    let (api, repo, head) = (&site.api, &site.repo, site.main());
    api.set_status(&head, StatusState::Pending, "Reviewing", None).await?;
    api.set_status(&head, StatusState::Success, "Approved", Some(&repo.issue(1).url)).await?;
    let annotations = vec![("README.md".into(), 1, "Wrong".into())];
    repo.report_check(
        &head,
        CheckReport { annotations, ..CheckReport::new("test", CheckState::Failed) },
    );
    repo.set_check(&head, "lint", CheckState::Pending);
    repo.set_check(&head, "docs", CheckState::Skipped);
    repo.queue_workflow(&head, "Slow");
    api.unfinished_workflows(&head).await?;
    let test = api.checks(&head).await?.pop().unwrap();
    api.check_log(&test).await?;
    site.fail_at("/logs", testkit::github::Fault::Status(404));
    api.check_log(&test).await?;
    let fine_grained = site.client_with(&site.github.fine_grained_token_for("maintainer"));
    fine_grained.repo(&repo.name()).checks(&head).await.map(drop)
}

async fn use_accounts(site: &Site) -> Result<()> {
    site.client.account().await?;
    site.api.rights("maintainer").await?;
    site.api.rights("helper[bot]").await?;
    site.github.add_team_member("acme", "core", "writer");
    site.api.is_team_member("acme", "core", "writer").await?;
    let app = app_client(site);
    app.account().await?;
    app.repo(&site.repo.name()).repository().await?;

    let old_name = site.repo.name();
    site.repo.rename("acme/store");
    app_client(site).repo(&old_name).comment(1, "Renamed").await?;
    site.repo.delete_issue(1);
    site.api.issue(1).await.unwrap_err();
    Ok(())
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn the_client_and_the_practice_github_fit_the_description() {
    let site = Site::start().await;
    site.github.record_exchanges();
    use_issues(&site).await.unwrap();
    use_pulls(&site).await.unwrap();
    use_checks(&site).await.unwrap();
    use_accounts(&site).await.unwrap();
    assert_eq!(assert_conforms(&site.github), Vec::from_iter(OPERATIONS.split_whitespace()));
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn the_validator_finds_each_kind_of_mistake() {
    let site = Site::start().await;
    site.github.record_exchanges();
    site.api.comment(site.issue(), "Hello").await.unwrap();
    let mut wrong = vec![site.github.exchanges().remove(0); 6];
    wrong[0].path += "/all";
    wrong[1].query = "urgent=1".into();
    wrong[2].request = json!({"body": 1});
    wrong[3].request["pinned"] = true.into();
    wrong[4].status = 202;
    wrong[5].response["created_at"] = "yesterday".into();
    let expected = [
        "no such operation",
        "parameter urgent",
        "body must be string",
        "field pinned",
        "status 202",
        "date-time",
    ];
    let problems = validate(&wrong).problems;
    assert_eq!(problems.len(), expected.len(), "{problems:?}");
    assert!(
        problems.iter().zip(expected).all(|(problem, words)| problem.contains(words)),
        "{problems:?}"
    );
}
