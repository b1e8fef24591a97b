//! Issues, with their comments and timeline. A pull request is an issue too.

use super::attachments::{Upload, with_links};
use super::client::RepoApi;
use crate::domain::{self, EventKind, Number, Timestamp};
use crate::forge::Result;
use crate::forge::wire::{self, Label, User, login, sorted_unique};
use crate::guard::without_hidden_by_gitea;
use http::Method;
use serde::Deserialize;
use serde_json::json;
use url::Url;

/// What was imported from another forge can stand under the name of the account that imported it.
#[derive(Deserialize)]
struct Import {
    original_author: Option<String>,
}

impl Import {
    fn author(&self, stated: Option<String>) -> Option<String> {
        stated.filter(|_| self.original_author.as_ref().is_none_or(String::is_empty))
    }
}

#[derive(Deserialize)]
pub struct Issue {
    #[serde(flatten)]
    common: wire::Issue,
    #[serde(flatten)]
    import: Import,
    pub assets: Option<Vec<Upload>>,
}

impl Issue {
    pub fn into_fact(self, site: &Url) -> domain::Issue {
        let mut issue = domain::Issue::from(self.common);
        issue.author = self.import.author(issue.author);
        issue.body = without_hidden_by_gitea(&issue.body);
        if !issue.is_pull {
            issue.body = with_links(issue.body, self.assets.unwrap_or_default(), site);
        }
        issue
    }
}

#[derive(Deserialize)]
struct Comment {
    #[serde(flatten)]
    common: wire::Comment,
    #[serde(flatten)]
    import: Import,
}

#[derive(Deserialize)]
struct Event {
    id: u64,
    #[serde(rename = "type")]
    kind: Option<String>,
    user: Option<User>,
    body: Option<String>,
    label: Option<Label>,
    created_at: Option<Timestamp>,
}

impl Event {
    /// `None` for a comment or a review, which the timeline holds too.
    fn into_fact(self, on: Number) -> Option<domain::Event> {
        let kind = match (self.kind.as_deref()?, self.label.and_then(Label::name)) {
            ("comment" | "review" | "code", _) => return None,
            ("label", Some(name)) if self.body.as_deref() == Some("1") => EventKind::Labeled(name),
            ("label", Some(name)) => EventKind::Unlabeled(name),
            ("close" | "merge_pull", _) => EventKind::Closed,
            ("reopen", _) => EventKind::Reopened,
            _ => EventKind::Other,
        };
        let at = self.created_at.unwrap_or_default();
        Some(domain::Event { id: self.id, on, actor: login(self.user), at, kind })
    }
}

impl RepoApi<'_> {
    pub async fn issue(&self, number: Number) -> Result<domain::Issue> {
        Ok(self.get_item::<Issue>(&format!("/issues/{number}")).await?.into_fact(&self.gitea.site))
    }

    pub async fn comments(&self, on: Number) -> Result<Vec<domain::Comment>> {
        let found = self.list::<Comment>(&format!("/issues/{on}/comments")).await?;
        let comments = found.into_iter().map(|Comment { common, import }| {
            let comment = common.into_fact(on);
            let body = without_hidden_by_gitea(&comment.body);
            domain::Comment { author: import.author(comment.author), body, ..comment }
        });
        Ok(sorted_unique(comments, |comment| comment.id))
    }

    pub async fn events(&self, on: Number) -> Result<Vec<domain::Event>> {
        let found = self.list::<Event>(&format!("/issues/{on}/timeline")).await?;
        let events = found.into_iter().filter_map(|event| event.into_fact(on));
        Ok(sorted_unique(events, |event| (event.at, event.id)))
    }

    pub async fn comment(&self, on: Number, body: &str) -> Result<domain::Comment> {
        let path = format!("/issues/{on}/comments");
        let response = self.write(Method::POST, &path, Some(json!({"body": body}))).await?;
        Ok(response.json::<wire::Comment>()?.into_fact(on))
    }

    pub async fn edit_comment(&self, id: u64, body: &str) -> Result<domain::Comment> {
        let path = format!("/issues/comments/{id}");
        let response = self.write(Method::PATCH, &path, Some(json!({"body": body}))).await?;
        let mut comment: wire::Comment = response.json()?;
        // The answer to an edit that changes nothing names no author.
        if !comment.has_author() {
            comment = self.get(&path).await?;
        }
        let on = comment.issue_number().unwrap_or_default();
        Ok(comment.into_fact(on))
    }

    /// Doing it again changes nothing.
    pub async fn react(&self, comment_id: u64) -> Result<()> {
        let path = format!("/issues/comments/{comment_id}/reactions");
        self.write(Method::POST, &path, Some(json!({"content": "eyes"}))).await.map(drop)
    }

    /// Of an issue or a pull request.
    pub async fn set_state(&self, number: Number, state: &str) -> Result<()> {
        let path = format!("/issues/{number}");
        self.write(Method::PATCH, &path, Some(json!({"state": state}))).await.map(drop)
    }
}
