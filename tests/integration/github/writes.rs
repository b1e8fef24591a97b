//! Comments, labels, closing, pull requests and statuses.

use super::support::Site;
use fullsend::domain::{PullReviewState, StatusState};
use fullsend::forge::github::Error;

#[tokio::test]
async fn comments_keep_any_text() {
    let site = Site::start().await;
    let (number, text) = (site.issue(), "日本語 🙂 \"quoted\"\r\n\\ </b>");
    let comment = site.api.comment(number, text).await.unwrap();
    assert_eq!((comment.body.as_str(), comment.author.as_deref()), (text, Some("maintainer")));
    let edited = site.api.edit_comment(comment.id, &"é".repeat(65_536)).await.unwrap();
    assert_eq!(site.repo.comments(number), [edited]);

    let too_long = site.api.comment(number, &"x".repeat(65_537)).await;
    assert!(matches!(too_long, Err(Error::Rejected { status: 422, .. })));
    site.repo.delete_comment(comment.id);
    assert_eq!(site.api.edit_comment(comment.id, "Again").await, Err(Error::NotFound));
}

#[tokio::test]
async fn reacting_twice_leaves_one_reaction() {
    let site = Site::start().await;
    let id = site.repo.comment("maintainer", site.issue(), "/code");
    for _ in 0..2 {
        site.api.react(id).await.unwrap();
    }
    assert_eq!(site.repo.reactions(id), ["eyes"]);
}

#[tokio::test]
async fn labels_of_any_name_come_and_go_without_touching_others() {
    let site = Site::start().await;
    let number = site.issue();
    site.repo.label("writer", number, "bug");
    for name in ["ready-for-coding", "status: needs/review?", "50% #1 + more", "準備 🙂"] {
        for _ in 0..2 {
            site.api.add_label(number, name).await.unwrap();
        }
        assert_eq!(site.repo.labels(number), ["bug", name]);
        for _ in 0..2 {
            site.api.remove_label(number, &name.to_uppercase()).await.unwrap();
        }
        assert_eq!(site.repo.labels(number), ["bug"]);
    }
    assert_eq!(site.repo.label_history(number).len(), 9);
}

#[tokio::test]
async fn a_duplicate_is_closed_by_the_originals_id() {
    let site = Site::start().await;
    let (original, copy) = (site.issue(), site.issue());
    assert!(site.api.close_as_duplicate(copy, original).await.is_err());
    site.api.close_as_duplicate(copy, site.repo.issue(original).id).await.unwrap();
    assert_eq!((site.repo.issue(copy).open, site.repo.duplicate_of(copy)), (false, Some(original)));
    site.api.reopen(copy).await.unwrap();
    assert!(site.repo.issue(copy).open);
}

#[tokio::test]
async fn a_branch_has_one_open_pull_request_and_keeps_its_closed_ones() {
    let site = Site::start().await;
    let branch = "fullsend/issue-1";
    let head = site.repo.push("maintainer", branch, &[("a", "a")]);
    let (other, _) = site.pull("other", "");
    let first = site.api.open_pull("Fix", "Old", branch, "main").await.unwrap();
    assert_eq!((&first.head, &first.base, first.from_fork), (&head, &site.main(), false));
    let again = site.api.open_pull("Fix", "", branch, "main").await;
    assert!(matches!(again, Err(Error::Rejected { status: 422, .. })));

    site.api.close_pull(first.number).await.unwrap();
    let second = site.api.open_pull("Fix", "", branch, "main").await.unwrap().number;
    let found = site.api.pulls_from_branch(branch).await.unwrap();
    let found: Vec<_> =
        found.iter().map(|pull| (pull.number, pull.open, pull.body.as_str())).collect();
    assert_eq!(found, [(second, true, ""), (first.number, false, "Old")]);
    let open = site.api.open_pulls().await.unwrap();
    assert_eq!(Vec::from_iter(open.iter().map(|pull| pull.number)), [second, other]);
}

#[tokio::test]
async fn reviews_name_the_commit_that_was_seen() {
    let site = Site::start().await;
    let (number, first) = site.pull("fix", "");
    let id = site.repo.review("maintainer", number, PullReviewState::ChangesRequested, "No");
    site.repo.inline_comment("maintainer", number, "fix.txt", 1, "Here");
    let second = site.repo.push("writer", "fix", &[("fix.txt", "better\n")]);
    site.repo.dismiss_review(number, id);
    site.repo.review("maintainer", number, PullReviewState::Approved, "");

    let reviews = site
        .api
        .reviews(number)
        .await
        .unwrap()
        .into_iter()
        .map(|review| (review.state, review.commit));
    assert_eq!(
        Vec::from_iter(reviews),
        [(PullReviewState::Dismissed, Some(first)), (PullReviewState::Approved, Some(second))]
    );
    let inline = &site.api.inline_comments(number).await.unwrap()[0];
    assert_eq!(
        (inline.path.as_str(), inline.line, inline.body.as_str()),
        ("fix.txt", Some(1), "Here")
    );
}

#[tokio::test]
#[should_panic(expected = "your own pull request (422)")]
async fn nobody_approves_their_own_pull_request() {
    let site = Site::start().await;
    site.repo.review("writer", site.pull("fix", "").0, PullReviewState::Approved, "");
}

#[tokio::test]
async fn a_status_is_cut_to_what_github_takes() {
    let site = Site::start().await;
    let description = format!("🙂{}", "é".repeat(200));
    let url = site.repo.issue(site.issue()).url;
    site.api
        .set_status(&site.main(), StatusState::Failure, &description, Some(&url))
        .await
        .unwrap();
    let status = &site.repo.statuses(&site.main())[0];
    assert_eq!((status.context.as_str(), status.state), ("fullsend/review", StatusState::Failure));
    assert_eq!((&status.description, &status.url), (&"é".repeat(140), &Some(url)));
}
