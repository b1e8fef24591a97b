//! What a forge says. A login is `None` where the account is gone.

use super::{ForgeKind, Number, RepoName, Sha, Timestamp};
use serde::{Deserialize, Serialize};

/// What a person may do in a repository, weakest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rights {
    Read,
    Triage,
    Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMethod {
    Squash,
    Merge,
    Rebase,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repository {
    #[serde(default)]
    pub forge: ForgeKind,
    pub id: u64,
    pub name: RepoName,
    pub url: String,
    pub clone_url: String,
    pub default_branch: String,
    pub private: bool,
    pub archived: bool,
    /// The token's own rights here.
    pub rights: Rights,
    /// The methods that the repository allows, in the order of [`MergeMethod`].
    pub merge_methods: Vec<MergeMethod>,
}

/// An entry of the issue list, which holds pull requests too.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub id: u64,
    pub number: Number,
    pub is_pull: bool,
    pub title: String,
    pub body: String,
    pub author: Option<String>,
    pub open: bool,
    pub locked: bool,
    pub labels: Vec<String>,
    pub assignees: Vec<String>,
    pub comment_count: u64,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub url: String,
}

/// What an item began as. An issue's own pull request is part of the issue's item.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Issue,
    Pull,
}

impl Kind {
    pub fn of(is_pull: bool) -> Self {
        if is_pull { Self::Pull } else { Self::Issue }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub id: u64,
    /// The issue or pull request that it is on.
    pub on: Number,
    pub author: Option<String>,
    pub body: String,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub id: u64,
    pub on: Number,
    pub actor: Option<String>,
    pub at: Timestamp,
    pub kind: EventKind,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EventKind {
    Labeled(String),
    Unlabeled(String),
    Closed,
    Reopened,
    Other,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Pull {
    pub number: Number,
    pub title: String,
    pub body: String,
    pub author: Option<String>,
    pub open: bool,
    pub draft: bool,
    pub merged: Option<Merged>,
    pub head: Sha,
    pub head_branch: String,
    /// The head lives in another repository, or in one that was deleted.
    pub from_fork: bool,
    /// Who owns the repository that the head lives in.
    pub head_owner: Option<String>,
    pub base: Sha,
    pub base_branch: String,
    /// `Some(false)` is a conflict. `None` while the forge works it out, and in lists.
    pub mergeable: Option<bool>,
    /// The forge says that a rule of the base branch is unmet, so a merge could only be a bypass.
    #[serde(default)]
    pub held_by_rules: bool,
    pub labels: Vec<String>,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub url: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub commit: Option<Sha>,
    pub by: Option<String>,
    pub at: Timestamp,
}

/// A review that a person submitted on the forge.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PullReview {
    pub id: u64,
    pub author: Option<String>,
    pub state: PullReviewState,
    pub commit: Option<Sha>,
    pub body: String,
    pub at: Timestamp,
    pub url: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PullReviewState {
    Approved,
    ChangesRequested,
    Dismissed,
    Commented,
}

/// A person's comment on a line of a pull request.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct InlineComment {
    pub id: u64,
    pub author: Option<String>,
    pub path: String,
    pub line: Option<u64>,
    pub body: String,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StatusState {
    Pending,
    Success,
    Failure,
}

/// The hourly allowance of API requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Quota {
    pub remaining: u64,
    pub limit: u64,
    pub resets_at: Timestamp,
}
