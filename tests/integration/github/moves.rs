//! Repositories and issues that are renamed, moved, closed to writes or deleted.

use super::support::{Site, connect, numbers_from};
use fullsend::forge::github::{Credentials, Error};
use std::time::Duration;

#[tokio::test]
async fn a_renamed_repository_keeps_working_and_redirects_once() {
    let site = Site::start().await;
    let number = site.issue();
    site.repo.rename("acme/store");
    site.api.comment(number, "Hello").await.unwrap();
    assert_eq!(site.repo.comments(number).len(), 1);

    let sent = site.client.requests_sent();
    site.repo.rename("acme/market");
    let repository = site.api.repository().await.unwrap();
    assert_eq!((repository.name.as_str(), repository.id), ("acme/market", site.repo.id()));
    assert_eq!(site.client.requests_sent(), sent + 1);
}

#[tokio::test]
async fn pull_requests_are_found_under_a_new_owner() {
    let site = Site::start().await;
    let (number, _) = site.pull("fix", "");
    site.repo.rename("bigger/shop");
    assert_eq!(site.api.pulls_from_branch("fix").await.unwrap()[0].number, number);
}

#[tokio::test]
async fn a_newcomer_under_the_old_name_is_not_mistaken_for_it() {
    let site = Site::start().await;
    let number = site.issue();
    site.api.repository().await.unwrap();
    site.repo.rename("acme/store");
    site.github.create_repo("acme/shop", &[]).open_issue("reporter", "Another", "");
    assert_eq!(site.api.repository().await.unwrap().id, site.repo.id());
    assert_eq!(site.api.issue(number).await.unwrap().title, "The total is wrong");
}

#[tokio::test]
async fn a_repository_that_is_deleted_and_made_again_shows_its_new_id() {
    let site = Site::start().await;
    site.api.repository().await.unwrap();
    site.repo.delete_repo();
    assert_eq!(site.api.probe(None).await, Err(Error::NotFound));
    let again = site.github.create_repo("acme/shop", &[]);
    assert_eq!(site.api.repository().await.unwrap().id, again.id());
}

#[tokio::test]
async fn a_transferred_or_deleted_issue_is_gone_and_gets_no_write() {
    let site = Site::start().await;
    let other = site.github.create_repo("acme/docs", &[]);
    let (transferred, deleted) = (site.issue(), site.issue());
    let there = site.repo.transfer(transferred, &other);
    site.repo.delete_issue(deleted);
    for name in ["acme/shop", "acme/store"] {
        site.repo.rename(name);
        for number in [transferred, deleted] {
            assert_eq!(site.api.comment(number, "Hello").await, Err(Error::Gone));
            assert_eq!(site.api.issue(number).await, Err(Error::Gone));
            assert_eq!(site.api.comments(number).await, Err(Error::Gone));
        }
    }
    assert_eq!(other.comments(there), []);
    assert_eq!(site.api.issue(99).await, Err(Error::NotFound));
}

#[tokio::test]
async fn locks_archives_and_privacy_refuse_as_github_does() {
    let site = Site::start().await;
    let (number, outsider) = (site.issue(), site.api_as("reporter"));
    site.repo.lock(number);
    assert!(site.api.issue(number).await.unwrap().locked);
    assert!(matches!(outsider.comment(number, "Hello").await, Err(Error::Forbidden(_))));
    site.api.comment(number, "Hello").await.unwrap();

    site.repo.archive();
    site.repo.set_private(true);
    let repository = site.api.repository().await.unwrap();
    assert!(repository.archived && repository.private);
    assert!(matches!(site.api.comment(number, "Hello").await, Err(Error::Forbidden(_))));
    assert_eq!(outsider.repository().await, Err(Error::NotFound));
}

#[tokio::test]
async fn enterprise_urls_work_with_or_without_a_final_slash() {
    let site = Site::start().await;
    let link = site.repo.attach("log.txt", "text/plain", b"text");
    (0..31).for_each(|_| _ = site.issue());
    site.repo.rename("acme/store");
    for slash in ["", "/"] {
        let url = format!("{}{slash}", site.github.enterprise_api_url()).parse().unwrap();
        let client = connect(
            url,
            Credentials::Token(site.github.token_for("maintainer").into()),
            Duration::ZERO,
        );
        let api = client.repo(&"ACME/Shop".parse().unwrap());
        let page = api.probe(None).await.unwrap().unwrap();
        assert!(page.next.as_ref().unwrap().contains("/api/v3/repositories/"));
        assert_eq!(numbers_from(&api, page).await.len(), 31);
        assert_eq!(api.attachments(1, &link).await.unwrap().len(), 1);
    }
}
