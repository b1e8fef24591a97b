//! Issues, with their comments, events and labels. A pull request is an issue too.

use super::reads::PAGE_SIZE;
use super::repo::{Target, escape};
use super::transport::{Call, Reply};
use super::{IssuePage, RepoApi, Result, wire};
use crate::domain::{Comment, Event, Issue, Number};
use crate::forge::error::if_found;
use http::Method;
use serde_json::{Value, json};

/// Never varies, since an ETag is good for one URL only.
const PROBE: &str = "/issues?state=all&sort=updated&direction=desc&per_page=30";

impl IssuePage {
    fn read(reply: &Reply) -> Result<Self> {
        let issues = reply.json::<Vec<wire::Issue>>()?.into_iter().map(Issue::from).collect();
        Ok(Self { issues, etag: reply.etag(), next: reply.next() })
    }
}

impl RepoApi {
    /// The most recently updated items, or `None` if that page is still the one that had `etag`.
    pub async fn probe(&self, etag: Option<&str>) -> Result<Option<IssuePage>> {
        let call = Call { etag: etag.map(str::to_owned), ..Call::get() };
        let reply = self.send(Target::Within(PROBE), &call).await?;
        if reply.is_unchanged() { Ok(None) } else { IssuePage::read(&reply).map(Some) }
    }

    /// Starts a listing of all items, oldest first: an order that updates do not disturb.
    pub async fn first_page_by_creation(&self) -> Result<IssuePage> {
        let path = format!("/issues?state=all&sort=created&direction=asc&per_page={PAGE_SIZE}");
        IssuePage::read(&self.send(Target::Within(&path), &Call::get()).await?)
    }

    pub async fn next_page(&self, link: &str) -> Result<IssuePage> {
        IssuePage::read(&self.send(Target::Link(link), &Call::get()).await?)
    }

    pub async fn issue(&self, number: Number) -> Result<Issue> {
        Ok(self.get::<wire::Issue>(&format!("/issues/{number}")).await?.into())
    }

    /// Oldest first.
    pub async fn comments(&self, number: Number) -> Result<Vec<Comment>> {
        let found = self.list::<Vec<wire::Comment>>(&format!("/issues/{number}/comments")).await?;
        Ok(once_each(found.into_iter().map(|comment| comment.into_fact(number)), |c| c.id))
    }

    /// Oldest first.
    pub async fn events(&self, number: Number) -> Result<Vec<Event>> {
        let found = self.list::<Vec<wire::Event>>(&format!("/issues/{number}/events")).await?;
        Ok(once_each(found.into_iter().filter_map(|event| event.into_fact(number)), |e| {
            (e.at, e.id)
        }))
    }

    pub async fn comment(&self, number: Number, body: &str) -> Result<Comment> {
        let path = format!("/issues/{number}/comments");
        let reply = self.write(Method::POST, &path, Some(json!({"body": body}))).await?;
        Ok(reply.json::<wire::Comment>()?.into_fact(number))
    }

    pub async fn edit_comment(&self, id: u64, body: &str) -> Result<Comment> {
        let path = format!("/issues/comments/{id}");
        let reply = self.write(Method::PATCH, &path, Some(json!({"body": body}))).await?;
        let comment: wire::Comment = reply.json()?;
        let on = comment.issue_number().unwrap_or_default();
        Ok(comment.into_fact(on))
    }

    /// Shows that a comment was seen. Doing it again changes nothing.
    pub async fn react(&self, comment_id: u64) -> Result<()> {
        let path = format!("/issues/comments/{comment_id}/reactions");
        self.write(Method::POST, &path, Some(json!({"content": "eyes"}))).await.map(drop)
    }

    pub async fn add_label(&self, number: Number, name: &str) -> Result<()> {
        let path = format!("/issues/{number}/labels");
        self.write(Method::POST, &path, Some(json!({"labels": [name]}))).await.map(drop)
    }

    /// A label that is not there counts as removed.
    pub async fn remove_label(&self, number: Number, name: &str) -> Result<()> {
        let path = format!("/issues/{number}/labels/{}", escape(name));
        if_found(self.write(Method::DELETE, &path, None).await).map(drop)
    }

    /// `original_id` is the other issue's id, not its number.
    pub async fn close_as_duplicate(&self, number: Number, original_id: u64) -> Result<()> {
        let change = json!({"state": "closed", "state_reason": "duplicate", "duplicate_issue_id": original_id});
        self.update_issue(number, change).await
    }

    pub async fn reopen(&self, number: Number) -> Result<()> {
        self.update_issue(number, json!({"state": "open"})).await
    }

    async fn update_issue(&self, number: Number, change: Value) -> Result<()> {
        self.write(Method::PATCH, &format!("/issues/{number}"), Some(change)).await.map(drop)
    }
}

/// Sorts by `key`, and drops the repeats that come of items shifting between pages.
pub(super) fn once_each<T, K: Ord>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_by_key(&key);
    items.dedup_by_key(|item| key(item));
    items
}
