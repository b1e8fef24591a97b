//! Pull requests, reviews and inline comments.

use super::{View, each, links, node_id, with};
use crate::github::state::{Item, PullState};
use fullsend::domain::{InlineComment, Number, Pull, PullReview, PullReviewState};
use serde_json::{Value, json};

impl View<'_> {
    /// As a list shows it.
    pub fn pull(&self, item: &Item, pull: &PullState) -> Value {
        let (issue, home) = (&item.issue, self.repo.owner());
        let url = format!("{}/pulls/{}", self.url, issue.number);
        let side = |owner: &str, branch: &str, commit: git2::Oid, repo: Value| {
            let (label, user) = (format!("{owner}:{branch}"), self.user(Some(owner)));
            json!({"label": label, "ref": branch, "sha": commit.to_string(), "user": user, "repo": repo})
        };
        let head = match pull.source.split_once(':') {
            Some((owner, branch)) if pull.fork_deleted => {
                side(owner, branch, pull.head, Value::Null)
            }
            Some((owner, branch)) => side(owner, branch, pull.head, self.fork(owner)),
            None => side(home, &pull.source, pull.head, self.repository()),
        };
        let related = "comments commits html issue review_comment review_comments self statuses";
        let fields = json!({
            "url": url,
            "_links": each(related, json!({"href": url})),
            "user": self.user_or_ghost(issue.author.as_deref()),
            "head": head,
            "base": side(home, &pull.base_branch, pull.base, self.repository()),
            "draft": pull.draft,
            "auto_merge": null,
            "merged_at": pull.merged.as_ref().map(|merged| merged.at),
            "merge_commit_sha": pull.merged.as_ref().map(|merged| &merged.commit),
            "updated_at": issue.updated_at.max(pull.reviewed_at),
        });
        let urls = links(
            &url,
            "comments commits diff issue patch review_comment review_comments statuses",
        );
        with(with(self.item(item), urls), fields)
    }

    pub fn pull_in_full(&self, item: &Item, pull: &PullState, fact: &Pull) -> Value {
        let state = match fact.mergeable {
            None => "unknown",
            Some(false) => "dirty",
            Some(true) if fact.held_by_rules => "blocked",
            Some(true) => "clean",
        };
        let fields = json!({
            "mergeable": fact.mergeable,
            "mergeable_state": state,
            "merged": pull.merged.is_some(),
            "merged_by": self.user(pull.merged.as_ref().and_then(|merged| merged.by.as_deref())),
            "maintainer_can_modify": false,
            "comments": item.issue.comment_count,
            "review_comments": pull.inline_comments.len(),
        });
        with(
            with(self.pull(item, pull), each("additions changed_files commits deletions", 0)),
            fields,
        )
    }

    /// What a review and an inline comment have in common.
    fn remark(
        &self,
        number: Number,
        id: u64,
        anchor: &str,
        author: Option<&str>,
        body: &str,
    ) -> Value {
        let page = format!("{}/pull/{number}#{anchor}{id}", self.repo.web_url());
        json!({
            "id": id,
            "node_id": node_id(id),
            "user": self.user(author),
            "author_association": self.association(author),
            "body": body,
            "html_url": page,
            "pull_request_url": format!("{}/pulls/{number}", self.url),
            "_links": each("html pull_request self", json!({"href": page})),
        })
    }

    pub fn review(&self, number: Number, review: &PullReview) -> Value {
        let state = match review.state {
            PullReviewState::Approved => "APPROVED",
            PullReviewState::ChangesRequested => "CHANGES_REQUESTED",
            PullReviewState::Dismissed => "DISMISSED",
            PullReviewState::Commented => "COMMENTED",
        };
        let remark = self.remark(
            number,
            review.id,
            "pullrequestreview-",
            review.author.as_deref(),
            &review.body,
        );
        with(remark, json!({"state": state, "commit_id": review.commit, "submitted_at": review.at}))
    }

    pub fn inline_comment(
        &self,
        number: Number,
        pull: &PullState,
        comment: &InlineComment,
    ) -> Value {
        let remark = self.remark(
            number,
            comment.id,
            "discussion_r",
            comment.author.as_deref(),
            &comment.body,
        );
        let fields = json!({
            "url": format!("{}/pulls/comments/{}", self.url, comment.id),
            "pull_request_review_id": null,
            "path": comment.path,
            "line": comment.line,
            "diff_hunk": "",
            "created_at": comment.at,
            "updated_at": comment.at,
        });
        with(with(remark, each("commit_id original_commit_id", pull.head.to_string())), fields)
    }
}
