use super::server::{BOT, OUTSIDER, OWNER, WRITER};
use super::site::{Site, web};
use fullsend::domain::{EventKind, Number};
use fullsend::forge::{Applied, Error, IssuePage, ListQuery, Write};
use fullsend::guard::md;
use serde_json::{Value, json};
use std::time::Duration;
use tokio::time::sleep;

async fn all_pages(site: &Site, query: ListQuery<'_>) -> Vec<IssuePage> {
    let mut pages = Vec::from_iter(site.forge.list(&site.name, query).await.unwrap());
    while let Some(next) = pages.last().and_then(|page| page.next.clone()) {
        pages.extend(site.forge.list(&site.name, ListQuery::Next(&next)).await.unwrap());
    }
    pages
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn changes_are_found_on_any_page_and_an_idle_poll_finds_nothing() {
    let site = Site::new().await;
    let numbers: Vec<_> = (0..53).map(|_| site.open_issue("")).collect();
    sleep(Duration::from_secs(1)).await;
    site.by(WRITER, "POST /issues/1/comments", json!({"body": "Still so."}));
    let listed = |pages: &[IssuePage]| -> Vec<Number> {
        pages.iter().flat_map(|page| &page.issues).map(|issue| issue.number).rev().collect()
    };
    assert_eq!(listed(&all_pages(&site, ListQuery::All).await), numbers);

    let first = all_pages(&site, ListQuery::Changes { etag: None, since: None }).await.remove(0);
    assert_eq!(first.issues.iter().max_by_key(|issue| issue.updated_at).unwrap().number, 1);
    assert!(first.next.is_some() && first.issues.iter().any(|issue| issue.number == 53));

    sleep(Duration::from_secs(22)).await;
    let since = Some(first.issues[0].created_at - Duration::from_mins(10));
    let mut etag = None;
    for expected in [&numbers[..], &[1], &[]] {
        let pages = all_pages(&site, ListQuery::Changes { etag: etag.as_deref(), since }).await;
        assert_eq!(listed(&pages), expected);
        etag = pages.first().map_or(etag, |page| page.etag.clone());
    }
    site.by(OWNER, "PATCH /issues/2", json!({"title": "Edited"}));
    assert_eq!(
        listed(&all_pages(&site, ListQuery::Changes { etag: etag.as_deref(), since }).await),
        [2]
    );
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_label_is_made_once_and_removed_under_every_id() {
    let site = Site::new().await;
    let (one, two) = (site.open_issue(""), site.open_issue(""));
    assert_eq!(site.conversation(one, false).await, Default::default());
    let add = |on| site.apply(Write::AddLabel { on, name: "ready".into(), approves: false });
    tokio::join!(add(one), add(two));
    assert_eq!(site.by(OWNER, "GET /labels", Value::Null).as_array().unwrap().len(), 1);

    let twin = site.by(OWNER, "POST /labels", json!({"name": "Ready", "color": "#000000"}));
    site.by(WRITER, "POST /issues/1/labels", json!({"labels": [twin["id"]]}));
    for _ in 0..2 {
        site.apply(Write::RemoveLabel { on: one, name: "ready".into() }).await;
    }
    site.apply(Write::CloseDuplicate { number: one, of: two }).await;
    site.apply(Write::Reopen { number: one }).await;
    assert!(site.forge.issue(&site.name, one).await.unwrap().labels.is_empty());
    let events = site.conversation(one, false).await.events;
    let events: Vec<_> = events.iter().map(|it| (it.actor.as_deref().unwrap(), &it.kind)).collect();
    assert_eq!(events[1], (WRITER, &EventKind::Labeled("Ready".into())));
    assert!(events.contains(&(BOT, &EventKind::Unlabeled("ready".into()))));
    assert_eq!(events[4..], [(BOT, &EventKind::Closed), (BOT, &EventKind::Reopened)]);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_long_conversation_is_read_whole() {
    let site = Site::new().await;
    let on = site.open_issue("");
    for count in 0..52 {
        site.by(OUTSIDER, "POST /issues/1/comments", json!({"body": count.to_string()}));
    }
    let posted = site.apply(Write::Comment { on, body: md!("Seen.") }).await;
    let Applied::Comment(comment) = &posted else { panic!("{posted:?}") };
    let Applied::Comment(same) =
        site.apply(Write::EditComment { id: comment.id, body: md!("Seen.") }).await
    else {
        panic!()
    };
    assert_eq!((same.on, same.author.as_deref()), (on, Some(BOT)));
    site.apply(Write::React { comment: comment.id }).await;
    site.by(OWNER, "PATCH /issues/1", json!({"state": "closed"}));
    let conversation = site.conversation(on, false).await;
    assert_eq!((conversation.comments.len(), conversation.events.len()), (53, 1));
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_renamed_repository_is_followed_and_a_deleted_issue_is_gone() {
    let site = Site::new().await;
    let (on, deleted) = (site.open_issue(""), site.open_issue(""));
    site.by(OWNER, "DELETE /issues/2", Value::Null);
    let known = site.forge.repository(&site.name).await.unwrap();
    site.by(OWNER, "PATCH ", json!({"name": format!("renamed{}", known.id)}));
    site.apply(Write::Comment { on, body: md!("Once.") }).await;
    assert!(site.forge.has_moved(&site.name, &known));
    assert_eq!(site.conversation(on, false).await.comments.len(), 1);
    assert_eq!(site.forge.issue(&site.name, deleted).await, Err(Error::Gone));
    let unknown = "maintainer/unknown".parse().unwrap();
    assert_eq!(site.forge.issue(&unknown, on).await, Err(Error::NotFound));
}

/// Gives its address.
async fn upload(site: &Site, name: &str) -> String {
    let form = format!(
        "--b\r\nContent-Disposition: form-data; name=\"attachment\"; filename=\"{name}\"\r\n\r\nin {name}\r\n--b--\r\n"
    );
    let request =
        web().post(format!("{}/api/v1/repos/{}/issues/1/assets", site.gitea.url, site.name));
    let request = request.bearer_auth(site.gitea.token(OWNER)).body(form);
    let response = request.header("content-type", "multipart/form-data; boundary=b").send().await;
    response.unwrap().json::<Value>().await.unwrap()["browser_download_url"]
        .as_str()
        .unwrap()
        .into()
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn only_the_uploads_that_were_granted_are_fetched() {
    let (site, other) = (Site::new().await, Site::new().await);
    for site in [&site, &other] {
        site.open_issue("");
        site.by(OWNER, "PATCH ", json!({"private": true}));
    }
    let (linked, foreign) =
        (upload(&site, "linked.txt").await, upload(&other, "foreign.txt").await);
    let body = format!("![]({}) {foreign}", linked.strip_prefix(&site.gitea.url).unwrap());
    site.by(OWNER, "PATCH /issues/1", json!({"body": body}));
    upload(&site, "unlinked.log").await;
    let granted = site.forge.issue(&site.name, 1).await.unwrap().body;
    upload(&site, "later.txt").await;
    assert_ne!(site.forge.issue(&site.name, 1).await.unwrap().body, granted);

    let files = site.forge.attachments(&site.name, 1, &granted).await.unwrap();
    let texts: Vec<_> = files.iter().map(|file| String::from_utf8_lossy(&file.bytes)).collect();
    assert_eq!(texts[..2], ["in linked.txt", "in unlinked.log"]);
    assert!(texts.len() == 3 && texts[2].contains("could not be downloaded"), "{texts:?}");
}
