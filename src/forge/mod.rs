//! The servers that host repositories, behind one trait.
//!
//! Three promises hold for every call. A write that may have landed is never sent again. A token
//! goes to its own forge only. A fact that could not be read is an error, never an empty answer.

mod attachments;
mod error;
mod gitea;
pub mod github;
mod http;
mod logs;
mod wire;
mod write;

pub use error::{Error, Result};
pub use gitea::detect;
pub use write::{Applied, Write};

use crate::config::{ForgeSettings, Secrets};
use crate::domain::{
    Attachment, BranchRules, Check, CheckLog, Checks, Comment, Event, ForgeKind, InlineComment,
    Issue, Number, Pull, PullReview, Quota, RepoName, Repository, Rights, Sha, Timestamp, Trouble,
};
use crate::git::Remote;
use async_trait::async_trait;
use futures::future::{TryFutureExt, try_join_all};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// One account on one server. `repo` is always the name as configured, also after a renaming.
#[async_trait]
pub trait Forge: Send + Sync {
    /// The forge's time: this computer's, corrected where the two clearly differ.
    fn now(&self) -> Timestamp;
    /// `None` where requests are not rationed.
    fn quota(&self) -> Option<Quota>;
    async fn account(&self) -> Result<Account>;
    /// After the token was turned down: takes a new one, if there is one to be had.
    async fn renew_token(&self);

    async fn repository(&self, repo: &RepoName) -> Result<Repository>;
    /// Whether any answer has shown that `known` is out of date, as after a renaming.
    fn has_moved(&self, _repo: &RepoName, _known: &Repository) -> bool {
        false
    }
    /// For `doctor`: how the account and `branch` are set up. `NotFound` if there is no such branch.
    async fn inspect(&self, _repo: &RepoName, _branch: &str) -> Result<Inspection> {
        Ok(Inspection::default())
    }
    async fn remote(&self, repo: &RepoName, known: &Repository) -> Result<Remote>;

    /// A page of issues and pull requests. `None` if nothing has changed.
    async fn list(&self, repo: &RepoName, query: ListQuery<'_>) -> Result<Option<IssuePage>>;
    async fn issue(&self, repo: &RepoName, number: Number) -> Result<Issue>;
    async fn pull(&self, repo: &RepoName, number: Number) -> Result<Pull>;
    /// The open ones, or those in any state from one of the repository's branches. Newest first.
    async fn pulls(&self, repo: &RepoName, from_branch: Option<&str>) -> Result<Vec<Pull>>;
    async fn conversation(
        &self,
        repo: &RepoName,
        query: &ConversationQuery,
    ) -> Result<Conversation>;
    /// Someone whom the forge does not know has the least.
    async fn rights(&self, repo: &RepoName, login: &str) -> Result<Rights>;
    /// `team` is `org/name`.
    async fn is_team_member(&self, repo: &RepoName, team: &str, login: &str) -> Result<bool>;

    /// All that decides whether a pull request's checks have passed.
    async fn checks(&self, repo: &RepoName, pull: &Pull) -> Result<Checks>;
    /// Whether the head's checks or workflows now differ from `known`, in as few requests as can be.
    async fn checks_differ(&self, repo: &RepoName, head: &Sha, known: &Checks) -> Result<bool>;

    /// Waits until a write would go out at once, so that its precondition can be checked last.
    async fn write_turn(&self);
    /// Any write but a push, which goes through git.
    async fn apply(&self, repo: &RepoName, write: &Write) -> Result<Applied>;

    /// The uploads that `granted_body` links to.
    async fn attachments(
        &self,
        repo: &RepoName,
        issue: Number,
        granted_body: &str,
    ) -> Result<Vec<Attachment>>;
    async fn check_log(&self, repo: &RepoName, check: &Check) -> Result<CheckLog>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct Account {
    pub login: String,
    /// `None` for a kind of token that does not show them.
    pub scopes: Option<Vec<String>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Inspection {
    pub rules: BranchRules,
    /// What will not work on this kind of forge, each with its remedy.
    pub warnings: Vec<(String, String)>,
}

#[derive(Debug, Clone, Copy)]
pub enum ListQuery<'a> {
    /// What changed at or after `since`, and perhaps more. `etag` is that of the last such page. The
    /// first query, which has neither, must show the latest change and the highest number.
    Changes { etag: Option<&'a str>, since: Option<Timestamp> },
    /// All items, in an order that changes do not disturb.
    All,
    /// The `next` of an earlier page.
    Next(&'a str),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct IssuePage {
    pub issues: Vec<Issue>,
    pub etag: Option<String>,
    pub next: Option<String>,
}

/// The issues and pull requests of which to read each part.
#[derive(Debug, Clone, Default)]
pub struct ConversationQuery {
    pub comments: Vec<Number>,
    pub events: Vec<Number>,
    pub reviews: Option<Number>,
    pub inline_comments: Option<Number>,
}

/// Each list is in the order of the query, and then oldest first.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Conversation {
    pub comments: Vec<Comment>,
    pub events: Vec<Event>,
    pub reviews: Vec<PullReview>,
    pub inline_comments: Vec<InlineComment>,
}

/// Finds the token, and sends nothing yet.
pub async fn connect(
    settings: &ForgeSettings,
    secrets: &Secrets,
) -> std::result::Result<Arc<dyn Forge>, Trouble> {
    match settings.kind {
        ForgeKind::GitHub => Ok(Arc::new(github::GitHubForge::connect(settings, secrets).await?)),
        ForgeKind::Gitea | ForgeKind::Forgejo => {
            Ok(Arc::new(gitea::Gitea::connect(settings, secrets).await?))
        }
    }
}

/// Reads the lists together, and joins them in their order.
fn gather<T>(
    lists: impl IntoIterator<Item = impl Future<Output = Result<Vec<T>>>>,
) -> impl Future<Output = Result<Vec<T>>> {
    try_join_all(lists).map_ok(|lists| lists.into_iter().flatten().collect())
}

/// What these locks guard is whole after every statement, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
