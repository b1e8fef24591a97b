//! Seeing changes: the probe, ETags, pages and the clock.

use super::support::{Site, numbers_from};
use fullsend::domain::{CheckState, PullReviewState, StatusState, Timestamp};
use std::time::Duration;

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn an_idle_probe_has_one_url_and_costs_no_quota() {
    let site = Site::start().await;
    let (issue, (pull, _)) = (site.issue(), site.pull("fix", ""));
    let page = site.api.probe(None).await.unwrap().unwrap();
    assert_eq!(page.issues, [site.repo.issue(pull), site.repo.issue(issue)]);
    assert!(page.issues[0].is_pull);

    for _ in 0..3 {
        assert_eq!(site.api.probe(page.etag.as_deref()).await, Ok(None));
    }
    assert_eq!(site.client.quota().unwrap().remaining, 4999);
    assert_eq!((site.client.requests_sent(), site.github.counters().charged), (4, 1));
    for request in site.github.requests() {
        assert_eq!(request.query, "state=all&sort=updated&direction=desc&per_page=30");
    }
}

#[tokio::test]
async fn the_probe_sees_each_of_several_changes_in_one_second() {
    let site = Site::start().await;
    let number = site.issue();
    let mut etag = site.api.probe(None).await.unwrap().unwrap().etag;
    for body in ["one", "two", "three"] {
        site.repo.edit_issue(number, "Title", body);
        let page = site.api.probe(etag.as_deref()).await.unwrap().unwrap();
        assert_eq!(page.issues[0].body, body);
        assert_eq!(page.issues[0].updated_at.subsec_nanosecond(), 0);
        etag = page.etag;
    }
}

#[tokio::test]
async fn an_etag_is_good_for_one_token() {
    let site = Site::start().await;
    let etag = site.api.probe(None).await.unwrap().unwrap().etag;
    assert!(site.api_as("reporter").probe(etag.as_deref()).await.unwrap().is_some());
}

#[tokio::test]
async fn only_some_changes_move_updated_at() {
    let site = Site::start().await;
    let ((number, head), repo) = (site.pull("fix", ""), &site.repo);
    let moves = async |change: &dyn Fn()| {
        let times = async || {
            let issue = site.api.issue(number).await.unwrap();
            (issue.updated_at, site.api.pull(number).await.unwrap().updated_at)
        };
        let before = times().await;
        site.github.advance_clock(MINUTE);
        change();
        let after = times().await;
        (after.0 > before.0, after.1 > before.1)
    };
    assert_eq!(moves(&|| _ = repo.comment("writer", number, "Hello")).await, (true, true));
    assert_eq!(moves(&|| repo.label("writer", number, "bug")).await, (true, true));
    assert_eq!(moves(&|| repo.label("writer", number, "BUG")).await, (false, false));
    assert_eq!(moves(&|| repo.edit_issue(number, "New", "")).await, (true, true));
    assert_eq!(moves(&|| _ = repo.push("writer", "fix", &[("a", "a")])).await, (true, true));
    let approve = || _ = repo.review("maintainer", number, PullReviewState::Approved, "");
    assert_eq!(moves(&approve).await, (false, true));
    assert_eq!(moves(&|| repo.set_check(&head, "ci", CheckState::Passed)).await, (false, false));
    assert_eq!(
        moves(&|| repo.set_status(&head, "ci", StatusState::Success, "")).await,
        (false, false)
    );
    assert_eq!(moves(&|| _ = repo.push("writer", "main", &[("b", "b")])).await, (false, false));
}

#[tokio::test]
async fn more_than_a_page_of_changes_is_reached_from_the_probe() {
    let site = Site::start().await;
    let opened: Vec<_> = (0..70).map(|_| site.issue()).collect();
    let page = site.api.probe(None).await.unwrap().unwrap();
    assert_eq!(numbers_from(&site.api, page).await, Vec::from_iter(opened.into_iter().rev()));
}

#[tokio::test]
async fn the_full_listing_misses_nothing_while_items_change() {
    let site = Site::start().await;
    (0..210).for_each(|_| _ = site.issue());
    let page = site.api.first_page_by_creation().await.unwrap();
    site.github.advance_clock(MINUTE);
    site.repo.close("maintainer", 150);
    site.repo.comment("reporter", 5, "Any news?");
    site.repo.delete_issue(7);
    site.issue();
    assert_eq!(numbers_from(&site.api, page).await, Vec::from_iter(1..=211));
}

#[tokio::test]
async fn a_made_up_page_number_fails_deep_in_a_list() {
    let site = Site::start().await;
    let link = format!("{}repos/acme/shop/issues?per_page=100&page=101", site.github.api_url());
    let error = site.api.next_page(&link).await.unwrap_err();
    assert!(
        matches!(error, fullsend::forge::github::Error::Rejected { status: 422, .. }),
        "{error}"
    );
}

#[tokio::test]
async fn reading_again_is_free_and_gives_the_same() {
    let site = Site::start().await;
    let ((number, head), api) = (site.pull("fix", ""), &site.api);
    (0..130).for_each(|n| _ = site.repo.comment("reporter", number, &format!("Comment {n}")));
    site.repo.label("maintainer", number, "bug");
    site.repo.review("maintainer", number, PullReviewState::Approved, "Good");
    site.repo.set_check(&head, "ci", CheckState::Passed);
    let read = async || {
        let item =
            (api.issue(number).await?, api.comments(number).await?, api.events(number).await?);
        let pull = (api.pull(number).await?, api.open_pulls().await?, api.reviews(number).await?);
        let rest = (api.checks(&head).await?, api.branch("main").await?, api.repository().await?);
        fullsend::forge::github::Result::Ok((item, pull, rest, api.rights("maintainer").await?))
    };
    let first = read().await.unwrap();
    let charged = site.github.counters().charged;
    assert_eq!(first.0.1, site.repo.comments(number));
    assert_eq!(read().await.unwrap(), first);
    assert_eq!(site.github.counters().charged, charged);
}

#[tokio::test]
async fn a_comment_after_a_full_page_is_not_hidden_by_a_304() {
    let site = Site::start().await;
    let number = site.issue();
    (0..100).for_each(|_| _ = site.repo.comment("reporter", number, "Me too"));
    assert_eq!(site.api.comments(number).await.unwrap().len(), 100);
    site.repo.comment("maintainer", number, "/stop");
    assert_eq!(site.api.comments(number).await.unwrap().last().unwrap().body, "/stop");
}

#[tokio::test]
async fn a_long_list_is_read_whole_as_it_grows_and_shrinks() {
    let site = Site::start().await;
    let (number, mut random) = (site.issue(), fastrand::Rng::with_seed(1));
    let mut ids = Vec::new();
    for length in [950, 950, 1001, 1000, 1001, 420, 100, 330, 0, 120] {
        while ids.len() > length {
            site.repo.delete_comment(ids.remove(random.usize(..ids.len())));
        }
        ids.resize_with(length, || site.repo.comment("reporter", number, "Me too"));
        let read = site.api.comments(number).await.unwrap();
        assert_eq!(Vec::from_iter(read.iter().map(|comment| comment.id)), ids);
    }
}

#[tokio::test]
async fn the_cache_lets_go_of_the_oldest_answers() {
    let site = Site::start().await;
    let body = "x".repeat(65_000);
    for _ in 0..70 {
        site.api.issue(site.repo.open_issue("reporter", "Long", &body)).await.unwrap();
    }
    for (number, status) in [(70, 304), (1, 200)] {
        site.api.issue(number).await.unwrap();
        assert_eq!(site.github.requests().last().unwrap().status, status);
    }
}

#[tokio::test]
async fn comments_are_read_right_through_any_history() {
    let site = Site::start().await;
    let (number, mut random) = (site.issue(), fastrand::Rng::with_seed(6));
    let mut ids: Vec<u64> =
        (0..97).map(|_| site.repo.comment("reporter", number, "Me too")).collect();
    for step in 0..60 {
        match random.u8(..5) {
            0 | 1 => ids.push(site.repo.comment("reporter", number, "More")),
            2 => site.repo.delete_comment(ids.swap_remove(random.usize(..ids.len()))),
            3 => site.repo.edit_comment(ids[random.usize(..ids.len())], &format!("Edit {step}")),
            _ => {}
        }
        assert_eq!(
            site.api.comments(number).await.unwrap(),
            site.repo.comments(number),
            "step {step}"
        );
    }
}

#[tokio::test]
async fn time_is_the_servers_where_the_clocks_differ() {
    let site = Site::start().await;
    site.api.repository().await.unwrap();
    let (before, now, after) = (Timestamp::now(), site.client.now(), Timestamp::now());
    assert!(before <= now && now <= after);

    site.github.advance_clock(60 * MINUTE);
    site.api.repository().await.unwrap();
    let ahead = site.client.now().duration_since(Timestamp::now()).as_secs();
    assert!((3590..=3600).contains(&ahead), "{ahead}");
}

#[tokio::test]
async fn an_empty_repository_has_no_branch_and_no_items() {
    let site = Site::start().await;
    let api = site.client.repo(&site.github.create_repo("empty", &[]).name());
    assert_eq!(api.repository().await.unwrap().default_branch, "main");
    assert_eq!(api.probe(None).await.unwrap().unwrap().issues, []);
    assert_eq!(api.branch("main").await, Err(fullsend::forge::github::Error::NotFound));
    assert_eq!(api.has_workflows("main").await, Ok(false));
}
