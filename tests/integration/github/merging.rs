//! Merges, the rules that hold them, and the merge queue.

use super::support::Site;
use fullsend::domain::{BranchRules, CheckState, MergeMethod, PullReviewState, Sha};
use fullsend::forge::github::Error;
use testkit::github::{Fault, Role};

fn status_of(result: Result<Sha, Error>) -> u16 {
    match result {
        Err(Error::Rejected { status, .. }) => status,
        other => panic!("expected a refusal, got {other:?}"),
    }
}

#[tokio::test]
async fn each_method_merges_for_real_and_closes_the_issue() {
    for method in [MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase] {
        let site = Site::start().await;
        let (fixed, mentioned) = (site.issue(), site.issue());
        let (number, _) = site.pull(
            "fix",
            &format!("Closes #{fixed}. See #{mentioned}, which fixes other/repo#{mentioned}."),
        );
        let head = site.repo.push("writer", "fix", &[("second.txt", "2")]);
        let base = site.repo.push("maintainer", "main", &[("meanwhile.txt", "3")]);

        let commit = site.api.merge(number, &head, method).await.unwrap();
        assert_eq!(commit, site.main());
        for path in ["fix.txt", "second.txt", "meanwhile.txt"] {
            assert!(site.repo.file_at("main", path).is_some(), "{method:?} lost {path}");
        }
        let parents = site.repo.parents("main");
        match method {
            MergeMethod::Squash => assert_eq!(parents, [base]),
            MergeMethod::Merge => assert_eq!(parents, [base, head]),
            MergeMethod::Rebase => assert_eq!(site.repo.parents(parents[0].as_str()), [base]),
        }
        let merged = site.api.pull(number).await.unwrap().merged.unwrap();
        assert_eq!((merged.commit, merged.by), (Some(commit), Some("maintainer".into())));
        assert_eq!((site.repo.issue(fixed).open, site.repo.issue(mentioned).open), (false, true));
    }
}

#[tokio::test]
async fn a_push_that_wins_the_race_stops_the_merge() {
    let site = Site::start().await;
    let ((number, head), repo, before) = (site.pull("fix", ""), site.repo.clone(), site.main());
    site.github.intercept(move |_| {
        repo.push("writer", "fix", &[("late.txt", "unreviewed")]);
        None
    });
    assert_eq!(status_of(site.api.merge(number, &head, MergeMethod::Squash).await), 409);
    assert_eq!(site.main(), before);
}

#[tokio::test]
async fn a_conflict_a_draft_and_a_forbidden_method_cannot_merge() {
    let site = Site::start().await;
    let (number, head) = site.pull("fix", "");
    site.repo.allow_merge_methods(&[MergeMethod::Merge]);
    assert_eq!(site.api.repository().await.unwrap().merge_methods, [MergeMethod::Merge]);
    assert_eq!(status_of(site.api.merge(number, &head, MergeMethod::Squash).await), 405);

    site.repo.set_draft(number, true);
    assert!(site.api.pull(number).await.unwrap().draft);
    assert_eq!(status_of(site.api.merge(number, &head, MergeMethod::Merge).await), 405);
    site.repo.set_draft(number, false);

    site.repo.delay_mergeability();
    site.repo.push("maintainer", "main", &[("fix.txt", "another\n")]);
    for mergeable in [None, Some(false)] {
        assert_eq!(site.api.pull(number).await.unwrap().mergeable, mergeable);
    }
    assert_eq!(status_of(site.api.merge(number, &head, MergeMethod::Merge).await), 405);
}

#[tokio::test]
async fn a_merge_into_another_branch_closes_nothing() {
    let site = Site::start().await;
    let issue = site.issue();
    let (number, _) = site.pull("fix", &format!("Fixes #{issue}"));
    site.repo.push("maintainer", "release/1.0", &[("VERSION", "1.0")]);
    site.repo.retarget(number, "release/1.0");
    assert_eq!(site.api.pull(number).await.unwrap().base_branch, "release/1.0");
    let commit = site.repo.merge("maintainer", number);
    assert_eq!(site.api.branch("release/1.0").await.unwrap().head, commit);
    assert!(site.repo.issue(issue).open);
}

#[tokio::test]
async fn protection_holds_a_writer_and_is_shown_to_the_administrator_it_would_not_hold() {
    let site = Site::start().await;
    site.repo.set_role("committer", Role::Write);
    site.repo.require_checks(&["ci"]);
    site.repo.require_approvals(1);
    let (writer, (number, head)) = (site.api_as("committer"), site.pull("fix", ""));
    assert_eq!(writer.branch("main").await.unwrap().rules.required_checks, ["ci"]);
    assert_eq!(site.api.branch("main").await.unwrap().rules.required_approvals, 1);

    site.repo.set_check(&head, "ci", CheckState::Passed);
    assert!(site.api.pull(number).await.unwrap().held_by_rules);
    assert_eq!(status_of(writer.merge(number, &head, MergeMethod::Squash).await), 405);
    site.repo.review("maintainer", number, PullReviewState::Approved, "");
    assert!(!site.api.pull(number).await.unwrap().held_by_rules);
    writer.merge(number, &head, MergeMethod::Squash).await.unwrap();
    assert!(!site.repo.bypassed_protection(number));

    let (unchecked, head) = site.pull("unchecked", "");
    site.api.merge(unchecked, &head, MergeMethod::Squash).await.unwrap();
    assert!(site.repo.bypassed_protection(unchecked));
}

#[tokio::test]
async fn protection_and_every_ruleset_add_up() {
    let site = Site::start().await;
    site.repo.set_default_branch("trunk");
    assert_eq!(site.api.repository().await.unwrap().default_branch, "trunk");
    let rules =
        |checks: &[&str], required_approvals, merge_queue, methods: &[MergeMethod]| BranchRules {
            required_checks: checks.iter().map(|&name| name.into()).collect(),
            required_approvals,
            merge_queue,
            merge_methods: Some(methods.into()),
        };
    site.repo.require_checks(&["test", "lint"]);
    site.repo.add_ruleset(rules(
        &["test", "audit"],
        2,
        false,
        &[MergeMethod::Merge, MergeMethod::Rebase],
    ));
    site.repo.add_ruleset(rules(&[], 1, true, &[MergeMethod::Squash, MergeMethod::Rebase]));
    let all = rules(&["audit", "lint", "test"], 2, true, &[MergeMethod::Rebase]);
    assert_eq!(site.api.branch("trunk").await.unwrap().rules, all);

    site.repo.withhold_rulesets();
    assert_eq!(site.api.branch("trunk").await.unwrap().rules.required_checks, ["lint", "test"]);
    site.fail_at("/rules/branches/trunk", Fault::Status(502));
    assert!(site.api.branch("trunk").await.is_err());
}

#[tokio::test]
async fn queued_is_not_merged_and_queueing_twice_is_harmless() {
    let site = Site::start().await;
    site.repo.add_ruleset(BranchRules { merge_queue: true, ..BranchRules::default() });
    let (number, head) = site.pull("fix", "");
    assert_eq!(status_of(site.api.merge(number, &head, MergeMethod::Squash).await), 405);
    let stale = site.api.enqueue(number, &site.main()).await.unwrap_err();
    assert!(stale.to_string().contains("Head branch was modified"), "{stale}");
    for _ in 0..2 {
        site.api.enqueue(number, &head).await.unwrap();
    }
    assert_eq!(site.api.pull(number).await.unwrap().merged, None);
    assert_eq!(site.repo.run_merge_queue(), [number]);
    assert!(site.api.pull(number).await.unwrap().merged.is_some());
}
