//! Pull requests and their reviews.

use super::{Label, User, login, names};
use crate::domain::{self, Number, PullReviewState, RepoName, Sha, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct Side {
    #[serde(skip_serializing)]
    pub label: Option<String>,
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
    pub head: Side,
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
    /// `None` for a draft, which only its author sees, and for a mere request to review.
    pub fn into_fact(self) -> Option<domain::PullReview> {
        let state = match self.state.unwrap_or_default().to_ascii_uppercase().as_str() {
            "PENDING" | "REQUEST_REVIEW" => return None,
            "APPROVED" => PullReviewState::Approved,
            "CHANGES_REQUESTED" | "REQUEST_CHANGES" => PullReviewState::ChangesRequested,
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
