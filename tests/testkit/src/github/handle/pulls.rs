//! Pull requests, reviews and merges.

use super::PracticeRepo;
use crate::github::MAINTAINER;
use crate::github::message::{Outcome, Refusal};
use crate::github::state::{Repo, Role};
use fullsend::domain::{Number, Pull, PullReviewState, Sha};

impl PracticeRepo {
    /// Into the default branch. `branch` is `owner:branch` for a fork.
    pub fn open_pull(&self, by: &str, branch: &str, title: &str, body: &str) -> Number {
        self.act(|repo| repo.open_pull(by, branch, &repo.default_branch.clone(), title, body))
    }

    pub fn open_draft_pull(&self, by: &str, branch: &str, title: &str, body: &str) -> Number {
        self.act(|repo| {
            let number = repo.open_pull(by, branch, &repo.default_branch.clone(), title, body)?;
            repo.pull_mut(number)?.draft = true;
            Ok(number)
        })
    }

    pub fn set_draft(&self, number: Number, draft: bool) {
        self.act(|repo| repo.set_draft(MAINTAINER, number, draft));
    }

    pub fn retarget(&self, number: Number, base_branch: &str) {
        self.act(|repo| {
            repo.pull_mut(number)?.base_branch = base_branch.into();
            repo.follow_branch(number)
        });
    }

    /// Its pull requests stay, with no repository on their head.
    pub fn delete_fork(&self, owner: &str) {
        let prefix = format!("{owner}:");
        self.set(|repo| {
            for pull in repo.items.values_mut().filter_map(|item| item.pull.as_mut()) {
                pull.fork_deleted |= pull.source.starts_with(&prefix);
            }
        });
    }

    /// Reviews the present head, and gives the review's id.
    pub fn review(&self, by: &str, number: Number, state: PullReviewState, body: &str) -> u64 {
        self.act(|repo| repo.review(by, number, state, body))
    }

    pub fn dismiss_review(&self, number: Number, id: u64) {
        self.act(|repo| repo.dismiss(MAINTAINER, number, id));
    }

    pub fn inline_comment(
        &self,
        by: &str,
        number: Number,
        path: &str,
        line: u64,
        body: &str,
    ) -> u64 {
        self.act(|repo| repo.inline_comment(by, number, path, line, body))
    }

    /// Presses GitHub's own button, with the first method that is allowed.
    pub fn merge(&self, by: &str, number: Number) -> Sha {
        self.act(|repo| merge_as_allowed(repo, by, number, repo.role(by) == Some(Role::Admin)))
    }

    /// The open pull requests that wait in the merge queue.
    pub fn merge_queue(&self) -> Vec<Number> {
        self.look(|repo| {
            let queued =
                repo.pulls().filter(|(item, pull)| item.issue.open && pull.queued_by.is_some());
            Ok(queued.map(|(item, _)| item.issue.number).collect())
        })
    }

    /// Merges what is queued, and drops from the queue what cannot merge. Gives the merged ones.
    pub fn run_merge_queue(&self) -> Vec<Number> {
        let mut queue = self.merge_queue();
        queue.retain(|&number| {
            self.act(|repo| {
                let by = repo.pull_mut(number)?.queued_by.take();
                Ok(by.is_some_and(|by| merge_as_allowed(repo, &by, number, false).is_ok()))
            })
        });
        queue
    }

    pub fn pull(&self, number: Number) -> Pull {
        self.look(|repo| repo.pull_in_full(number))
    }

    /// In every state, oldest first, and without `mergeable`.
    pub fn pulls(&self) -> Vec<Pull> {
        self.look(|repo| {
            Ok(repo.pulls().filter_map(|(item, _)| item.as_pull(repo.owner())).collect())
        })
    }

    /// Whether it was merged only because an administrator may pass branch protection.
    pub fn bypassed_protection(&self, number: Number) -> bool {
        self.look(|repo| Ok(repo.pull(number)?.bypassed))
    }
}

fn merge_as_allowed(repo: &mut Repo, by: &str, number: Number, as_admin: bool) -> Outcome<Sha> {
    let method = repo.methods_for(number)?.first().copied();
    repo.merge(
        by,
        number,
        method.ok_or_else(|| Refusal::new(405, "No merge method is allowed"))?,
        as_admin,
    )
}
