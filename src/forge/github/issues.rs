//! Issues, with their comments and labels. A pull request is an issue too.

use super::reads::PAGE_SIZE;
use super::repo::Target;
use super::{IssuePage, RepoApi, Result, wire};
use crate::domain::{Comment, Issue, Number};
use crate::forge::error::if_found;
use crate::forge::http::{Request, Response, escape};
use crate::forge::wire::sorted_unique;
use http::Method;
use serde_json::{Value, json};

/// Never varies, since an ETag is good for one URL only.
const PROBE: &str = "/issues?state=all&sort=updated&direction=desc&per_page=30";

impl IssuePage {
    fn read(response: &Response) -> Result<Self> {
        let issues = response.json::<Vec<wire::Issue>>()?.into_iter().map(Issue::from).collect();
        Ok(Self { issues, etag: response.etag(), next: response.next() })
    }
}

impl RepoApi {
    /// The most recently updated items, or `None` if that page is still the one that had `etag`.
    pub async fn probe(&self, etag: Option<&str>) -> Result<Option<IssuePage>> {
        let request = Request { etag: etag.map(str::to_owned), ..Request::get() };
        let response = self.send(Target::Within(PROBE), &request).await?;
        if response.is_unchanged() { Ok(None) } else { IssuePage::read(&response).map(Some) }
    }

    /// Starts a listing of all items, oldest first: an order that updates do not disturb.
    pub async fn first_page_by_creation(&self) -> Result<IssuePage> {
        let path = format!("/issues?state=all&sort=created&direction=asc&per_page={PAGE_SIZE}");
        IssuePage::read(&self.send(Target::Within(&path), &Request::get()).await?)
    }

    pub async fn next_page(&self, link: &str) -> Result<IssuePage> {
        IssuePage::read(&self.send(Target::Link(link), &Request::get()).await?)
    }

    pub async fn issue(&self, number: Number) -> Result<Issue> {
        Ok(self.get::<wire::Issue>(&format!("/issues/{number}")).await?.into())
    }

    /// Oldest first.
    pub async fn comments(&self, number: Number) -> Result<Vec<Comment>> {
        let found = self.list::<Vec<wire::Comment>>(&format!("/issues/{number}/comments")).await?;
        Ok(sorted_unique(found.into_iter().map(|comment| comment.into_fact(number)), |c| c.id))
    }

    pub async fn comment(&self, number: Number, body: &str) -> Result<Comment> {
        let path = format!("/issues/{number}/comments");
        let response = self.write(Method::POST, &path, Some(json!({"body": body}))).await?;
        Ok(response.json::<wire::Comment>()?.into_fact(number))
    }

    pub async fn edit_comment(&self, id: u64, body: &str) -> Result<Comment> {
        let path = format!("/issues/comments/{id}");
        let response = self.write(Method::PATCH, &path, Some(json!({"body": body}))).await?;
        let comment: wire::Comment = response.json()?;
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
