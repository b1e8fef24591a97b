//! The few fields that are read of GitHub's objects. Nearly all may be missing or null, and no
//! set of values is closed.

use crate::domain::{
    self, EventKind, MergeMethod, Number, PullReviewState, RepoName, Rights, Sha, Timestamp,
};
use serde::{Deserialize, Serialize};
use url::Url;

#[derive(Serialize, Deserialize)]
pub struct User {
    login: Option<String>,
}

fn login(user: Option<User>) -> Option<String> {
    user?.login.filter(|login| login != "ghost")
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Label {
    Name(String),
    Object { name: Option<String> },
}

impl Label {
    fn name(self) -> Option<String> {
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
    allow_merge_commit: Option<bool>,
    allow_rebase_merge: Option<bool>,
}

impl Repository {
    pub fn name(&self) -> Option<RepoName> {
        self.full_name.as_ref()?.parse().ok()
    }

    /// What GitHub does not say is allowed is left for it to refuse.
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
    user: Option<User>,
    body: Option<String>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl Comment {
    pub fn issue_number(&self) -> Option<Number> {
        self.issue_url.as_ref()?.rsplit('/').next()?.parse().ok()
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

#[derive(Serialize, Deserialize)]
pub struct Event {
    id: Option<u64>,
    event: Option<String>,
    actor: Option<User>,
    label: Option<Label>,
    created_at: Option<Timestamp>,
}

impl Event {
    pub fn into_fact(self, on: Number) -> Option<domain::Event> {
        let kind = match (self.event.as_deref(), self.label.and_then(Label::name)) {
            (Some("labeled"), Some(name)) => EventKind::Labeled(name),
            (Some("unlabeled"), Some(name)) => EventKind::Unlabeled(name),
            (Some("closed"), _) => EventKind::Closed,
            (Some("reopened"), _) => EventKind::Reopened,
            _ => EventKind::Other,
        };
        let at = self.created_at.unwrap_or_default();
        Some(domain::Event { id: self.id?, on, actor: login(self.actor), at, kind })
    }
}

#[derive(Serialize, Deserialize)]
struct Side {
    sha: Option<Sha>,
    #[serde(rename = "ref")]
    branch: Option<String>,
    repo: Option<RepoId>,
}

#[derive(Serialize, Deserialize)]
struct RepoId {
    id: Option<u64>,
    full_name: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Pull {
    pub node_id: Option<String>,
    number: Number,
    title: Option<String>,
    body: Option<String>,
    user: Option<User>,
    state: Option<String>,
    draft: Option<bool>,
    merged: Option<bool>,
    merged_at: Option<Timestamp>,
    merged_by: Option<User>,
    merge_commit_sha: Option<Sha>,
    head: Side,
    base: Side,
    mergeable: Option<bool>,
    mergeable_state: Option<String>,
    labels: Option<Vec<Label>>,
    created_at: Option<Timestamp>,
    updated_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl Pull {
    pub fn into_fact(self, home: &RepoName) -> domain::Pull {
        let head_name = self.head.repo.as_ref().and_then(|head| head.full_name.as_deref());
        let head_owner = head_name.and_then(|name| Some(name.split_once('/')?.0.to_owned()));
        let from_home = self.head.repo.is_some_and(|head| {
            match (head.id, self.base.repo.and_then(|base| base.id)) {
                (Some(head), Some(base)) => head == base,
                _ => head.full_name.is_some_and(|name| name.eq_ignore_ascii_case(home.as_str())),
            }
        });
        let updated_at = self.updated_at.or(self.created_at).unwrap_or_default();
        // An open pull request has a `merge_commit_sha` too: that of a trial merge.
        let merged_at = self.merged_at.or((self.merged == Some(true)).then_some(updated_at));
        let (commit, by) = (self.merge_commit_sha, login(self.merged_by));
        domain::Pull {
            number: self.number,
            title: self.title.unwrap_or_default(),
            body: self.body.unwrap_or_default(),
            author: login(self.user),
            open: self.state.as_deref() == Some("open"),
            draft: self.draft.unwrap_or_default(),
            merged: merged_at.map(|at| domain::Merged { commit, by, at }),
            head: self.head.sha.unwrap_or_default(),
            head_branch: self.head.branch.unwrap_or_default(),
            from_fork: !from_home,
            head_owner,
            base: self.base.sha.unwrap_or_default(),
            base_branch: self.base.branch.unwrap_or_default(),
            mergeable: self.mergeable,
            held_by_rules: matches!(self.mergeable_state.as_deref(), Some("blocked" | "behind")),
            labels: names(self.labels),
            created_at: self.created_at.unwrap_or_default(),
            updated_at,
            url: self.html_url.unwrap_or_default(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Review {
    id: u64,
    user: Option<User>,
    state: Option<String>,
    commit_id: Option<Sha>,
    body: Option<String>,
    submitted_at: Option<Timestamp>,
    html_url: Option<String>,
}

impl Review {
    /// `None` for a draft, which only its author sees.
    pub fn into_fact(self) -> Option<domain::PullReview> {
        let state = match self.state.unwrap_or_default().to_ascii_uppercase().as_str() {
            "PENDING" => return None,
            "APPROVED" => PullReviewState::Approved,
            "CHANGES_REQUESTED" => PullReviewState::ChangesRequested,
            "DISMISSED" => PullReviewState::Dismissed,
            _ => PullReviewState::Commented,
        };
        Some(domain::PullReview {
            id: self.id,
            author: login(self.user),
            state,
            commit: self.commit_id,
            body: self.body.unwrap_or_default(),
            at: self.submitted_at.unwrap_or_default(),
            url: self.html_url.unwrap_or_default(),
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct InlineComment {
    id: u64,
    user: Option<User>,
    path: Option<String>,
    line: Option<u64>,
    body: Option<String>,
    created_at: Option<Timestamp>,
}

impl From<InlineComment> for domain::InlineComment {
    fn from(comment: InlineComment) -> Self {
        Self {
            id: comment.id,
            author: login(comment.user),
            path: comment.path.unwrap_or_default(),
            line: comment.line,
            body: comment.body.unwrap_or_default(),
            at: comment.created_at.unwrap_or_default(),
        }
    }
}
