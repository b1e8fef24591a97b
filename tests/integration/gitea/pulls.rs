use super::server::{BOT, OUTSIDER, OWNER, WRITER};
use super::site::{Site, eventually};
use fullsend::domain::{MergeMethod, PullReviewState, Sha};
use fullsend::forge::{Error, Write};
use serde_json::{Value, json};
use std::time::{Duration, Instant};

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn only_a_lasting_no_is_a_conflict() {
    let site = Site::new().await;
    site.commit("clash", "same", "ours");
    site.commit("draft", "other", "ours");
    let (clash, draft) =
        (site.open_pull("clash", "A").await, site.open_pull("draft", "wip: B").await);
    assert_eq!((&*draft.title, draft.draft), ("B", false));
    site.by(OWNER, "PATCH /pulls/2", json!({"title": "WIP: B"}));
    site.commit("main", "same", "theirs");
    let began = Instant::now();
    eventually(async || (site.pull(clash.number).await.mergeable == Some(false)).then_some(()))
        .await;
    assert!(began.elapsed() > Duration::from_secs(10));
    let draft = site.pull(draft.number).await;
    assert_eq!((draft.draft, draft.mergeable), (true, None));
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_branch_keeps_its_name_and_its_pull_requests_after_the_merge() {
    let site = Site::new().await;
    let branch = "fullsend/issue-1";
    site.commit(branch, "new", "text");
    let file = json!({"content": "", "branch": branch, "message": "More\n\nSigned-off-by: A"});
    site.by(OWNER, "POST /contents/more", file);
    site.apply(Write::ClosePull { number: site.open_pull(branch, "First").await.number }).await;
    let pull = site.open_pull(branch, "Second").await;
    assert_eq!(site.open_pull(branch, "Again").await.number, pull.number);

    let merge = async |head: &Sha| {
        let write =
            Write::Merge { number: 2, head: head.clone(), method: Some(MergeMethod::Squash) };
        let is_checking = |answer: &_| matches!(answer, Err(Error::Unavailable(_)));
        eventually(async || {
            Some(site.forge.apply(&site.name, &write).await).filter(|it| !is_checking(it))
        })
        .await
    };
    assert!(matches!(merge(&pull.base).await, Err(Error::Rejected { status: 409, .. })));
    merge(&pull.head).await.unwrap();
    let message = &site.by(OWNER, "GET /branches/main", Value::Null)["commit"]["message"];
    assert_eq!(message, "Second (#2)\n\nAdd new\n\nMore\n\nSigned-off-by: A\n");
    site.by(OWNER, &format!("DELETE /branches/{branch}"), Value::Null);
    let merged = site.pull(2).await;
    assert_eq!((&*merged.head_branch, merged.from_fork, &merged.head), (branch, false, &pull.head));
    assert_eq!(merged.merged.unwrap().by.as_deref(), Some(BOT));
    let found = site.forge.pulls(&site.name, Some(branch)).await.unwrap();
    assert_eq!(found.iter().map(|pull| pull.number).collect::<Vec<_>>(), [2, 1]);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn only_submitted_reviews_count() {
    let site = Site::new().await;
    site.commit("topic", "new", "one\ntwo\n");
    let pull = site.open_pull("topic", "A").await;
    let inline = json!([{"path": "new", "new_position": 2, "body": "Here."}]);
    for (login, event, comments) in [
        (WRITER, "REQUEST_CHANGES", &inline),
        (WRITER, "APPROVED", &Value::Null),
        (OUTSIDER, "REQUEST_CHANGES", &Value::Null),
        (BOT, "PENDING", &inline),
    ] {
        site.by(
            login,
            "POST /pulls/1/reviews",
            json!({"event": event, "body": "So.", "comments": comments}),
        );
    }
    site.by(OWNER, "POST /pulls/1/requested_reviewers", json!({"reviewers": [OWNER]}));
    let found = site.conversation(pull.number, true).await;
    let states: Vec<_> = found.reviews.iter().map(|review| review.state).collect();
    use PullReviewState::{Approved, ChangesRequested, Dismissed};
    assert_eq!(states, [Dismissed, Approved, ChangesRequested]);
    assert_eq!(found.reviews[1].commit, Some(pull.head));
    let [comment] = &found.inline_comments[..] else { panic!("{found:?}") };
    assert_eq!(
        (comment.author.as_deref(), &*comment.path, comment.line),
        (Some(WRITER), "new", Some(2))
    );
}
