//! The few fields that are read of a forge's objects. Gitea took their shape from GitHub. Nearly
//! all may be missing or null, and no set of values is closed.

mod pulls;

pub use pulls::{InlineComment, Pull, Review};

use crate::domain::{self, MergeMethod, Number, RepoName, Rights, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Serialize, Deserialize)]
pub struct User {
    login: Option<String>,
}

pub fn login(user: Option<User>) -> Option<String> {
    user?.login.filter(|login| !login.eq_ignore_ascii_case("ghost"))
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum Label {
    Name(String),
    Object { name: Option<String> },
}

impl Label {
    pub fn name(self) -> Option<String> {
        match self {
            Self::Name(name) => Some(name),
            Self::Object { name } => name,
        }
    }
}

fn names(labels: Option<Vec<Label>>) -> Vec<String> {
    labels.into_iter().flatten().filter_map(Label::name).collect()
}

#[derive(Serialize, Deserialize)]
pub struct Permissions {
    admin: Option<bool>,
    push: Option<bool>,
    triage: Option<bool>,
}

impl Permissions {
    pub fn rights(&self) -> Rights {
        match (self.admin, self.push, self.triage) {
            (Some(true), _, _) | (_, Some(true), _) => Rights::Write,
            (_, _, Some(true)) => Rights::Triage,
            _ => Rights::Read,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Repository {
    pub id: u64,
    full_name: Option<String>,
    html_url: Option<String>,
    clone_url: Option<String>,
    default_branch: Option<String>,
    private: Option<bool>,
    archived: Option<bool>,
    permissions: Option<Permissions>,
    allow_squash_merge: Option<bool>,
    #[serde(alias = "allow_merge_commits")]
    allow_merge_commit: Option<bool>,
    #[serde(alias = "allow_rebase")]
    allow_rebase_merge: Option<bool>,
}

impl Repository {
    pub fn name(&self) -> Option<RepoName> {
        self.full_name.as_ref()?.parse().ok()
    }

    /// What the forge does not say is allowed is left for it to refuse.
    pub fn into_fact(self, asked_as: RepoName, web: &Url) -> domain::Repository {
        let name = self.name().unwrap_or(asked_as);
        let url = self.html_url.unwrap_or_else(|| format!("{web}{name}"));
        let methods = [
            (MergeMethod::Squash, self.allow_squash_merge),
            (MergeMethod::Merge, self.allow_merge_commit),
            (MergeMethod::Rebase, self.allow_rebase_merge),
        ];
        let allowed =
            |(method, allowed): (_, Option<bool>)| allowed.unwrap_or(true).then_some(method);
        domain::Repository {
            forge: domain::ForgeKind::GitHub,
            id: self.id,
            name,
            clone_url: self.clone_url.unwrap_or_else(|| format!("{url}.git")),
            url,
            default_branch: self.default_branch.unwrap_or_else(|| "main".into()),
            private: self.private.unwrap_or_default(),
            archived: self.archived.unwrap_or_default(),
            rights: self.permissions.map_or(Rights::Write, |permissions| permissions.rights()),
            merge_methods: methods.into_iter().filter_map(allowed).collect(),
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Present {}

#[derive(Serialize, Deserialize)]
pub struct Issue {
    id: Option<u64>,
    number: Number,
    pull_request: Option<Present>,
    title: Option<String>,
    body: Option<String>,
    user: Option<User>,
    state: Option<String>,
    #[serde(alias = "is_locked")]
    locked: Option<bool>,
    labels: Option<Vec<Label>>,
    assignees: Option<Vec<Option<User>>>,
    assignee: Option<User>,
    comments: Option<u64>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl From<Issue> for domain::Issue {
    fn from(issue: Issue) -> Self {
        let assignees = issue.assignees.unwrap_or_else(|| vec![issue.assignee]);
        Self {
            id: issue.id.unwrap_or_default(),
            number: issue.number,
            is_pull: issue.pull_request.is_some(),
            title: issue.title.unwrap_or_default(),
            body: issue.body.unwrap_or_default(),
            author: login(issue.user),
            open: issue.state.as_deref() == Some("open"),
            locked: issue.locked.unwrap_or_default(),
            labels: names(issue.labels),
            assignees: assignees.into_iter().filter_map(login).collect(),
            comment_count: issue.comments.unwrap_or_default(),
            created_at: issue.created_at.unwrap_or_default(),
            updated_at: issue.updated_at.or(issue.created_at).unwrap_or_default(),
            url: issue.html_url.unwrap_or_default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Comment {
    id: u64,
    issue_url: Option<String>,
    /// Gitea gives this in place of `issue_url` on a pull request.
    #[serde(skip_serializing)]
    pull_request_url: Option<String>,
    user: Option<User>,
    body: Option<String>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl Comment {
    pub fn issue_number(&self) -> Option<Number> {
        let mut urls = [&self.issue_url, &self.pull_request_url].into_iter().flatten();
        urls.find_map(|url| url.rsplit('/').next()?.parse().ok())
    }

    pub fn has_author(&self) -> bool {
        self.user.is_some()
    }

    pub fn into_fact(self, on: Number) -> domain::Comment {
        domain::Comment {
            id: self.id,
            on,
            author: login(self.user),
            body: self.body.unwrap_or_default(),
            created_at: self.created_at.unwrap_or_default(),
            updated_at: self.updated_at.or(self.created_at).unwrap_or_default(),
            url: self.html_url.unwrap_or_default(),
        }
    }
}

/// Sorts by `key`, and drops the repeats that come of items shifting between pages.
pub fn sorted_unique<T, K: Ord>(items: impl Iterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let mut items: Vec<T> = items.collect();
    items.sort_by_key(&key);
    items.dedup_by_key(|item| key(item));
    items
}
