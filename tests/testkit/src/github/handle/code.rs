//! Commits, branches, and the checks on them.

use super::{PracticeGitHub, PracticeRepo};
use crate::github::server::lock;
use crate::github::state::BranchMove;
use crate::github::{CheckReport, CommitStatus};
use fullsend::domain::{CheckState, Sha, StatusState};
use std::sync::Arc;

/// A branch has moved: by git, by a merge or by a script.
#[derive(Clone)]
pub struct Push {
    pub repo: PracticeRepo,
    pub by: String,
    pub branch: String,
    pub head: Sha,
}

impl Push {
    pub(in crate::github) fn new(github: PracticeGitHub, moved: BranchMove) -> Self {
        let BranchMove { repo: id, by, branch, head } = moved;
        Self { repo: PracticeRepo { github, id }, by, branch, head }
    }

    pub fn file(&self, path: &str) -> Option<String> {
        self.repo.file_at(self.head.as_str(), path)
    }

    pub fn set_check(&self, name: &str, state: CheckState) {
        self.repo.set_check(&self.head, name, state);
    }

    pub fn fail_check(&self, name: &str, log: &str) {
        self.repo.fail_check(&self.head, name, log);
    }
}

impl PracticeRepo {
    /// Commits `files` to `branch`, which is `owner:branch` in a fork. A new branch starts from
    /// the default one. A file that starts with `#!` is executable.
    pub fn push(&self, by: &str, branch: &str, files: &[(&str, &str)]) -> Sha {
        self.act(|repo| {
            let parent =
                repo.branch_head(branch).or_else(|_| repo.branch_head(&repo.default_branch));
            repo.move_branch(by, branch, repo.commit_files(by, parent.ok(), files)?)
        })
    }

    /// Replaces `branch` with one commit on the default branch.
    pub fn force_push(&self, by: &str, branch: &str, files: &[(&str, &str)]) -> Sha {
        self.act(|repo| {
            let parent = repo.branch_head(&repo.default_branch)?;
            repo.move_branch(by, branch, repo.commit_files(by, Some(parent), files)?)
        })
    }

    /// Its open pull requests are closed.
    pub fn delete_branch(&self, by: &str, branch: &str) {
        self.act(|repo| repo.delete_branch(by, branch));
    }

    /// The repository's CI. It runs after every move of a branch, before the pusher is answered.
    pub fn on_push(&self, hook: impl Fn(&Push) + Send + Sync + 'static) {
        lock(&self.github.0.push_hooks).insert(self.id, Arc::new(hook));
    }

    pub fn set_check(&self, commit: &Sha, name: &str, state: CheckState) {
        self.report_check(commit, CheckReport::new(name, state));
    }

    pub fn fail_check(&self, commit: &Sha, name: &str, log: &str) {
        self.report_check(
            commit,
            CheckReport { log: log.into(), ..CheckReport::new(name, CheckState::Failed) },
        );
    }

    /// For a check with annotations, or of another workflow.
    pub fn report_check(&self, commit: &Sha, report: CheckReport) {
        self.set(|repo| {
            repo.report_check(commit, report);
        });
    }

    /// Only Actions lists it, until a check of this workflow is reported.
    pub fn queue_workflow(&self, commit: &Sha, workflow: &str) {
        let pending = CheckReport::new(workflow, CheckState::Pending);
        let report = CheckReport { workflow: workflow.into(), ..pending };
        self.set(|repo| repo.report_check(commit, report).has_started = false);
    }

    pub fn set_status(&self, commit: &Sha, context: &str, state: StatusState, description: &str) {
        self.set(|repo| repo.add_status(commit, context, state).description = description.into());
    }

    /// All that were ever set, oldest first.
    pub fn statuses(&self, commit: &Sha) -> Vec<CommitStatus> {
        self.look(|repo| Ok(repo.statuses.get(commit).cloned().unwrap_or_default()))
    }

    pub fn branch_head(&self, branch: &str) -> Option<Sha> {
        self.look(|repo| Ok(repo.branch_head(branch).ok().map(|id| Sha(id.to_string()))))
    }

    /// `revision` is a branch, a reference or a commit's id, here and below.
    pub fn file_at(&self, revision: &str, path: &str) -> Option<String> {
        let bytes = self.look(|repo| Ok(repo.file_at(revision, path).ok()))?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn commit_message(&self, revision: &str) -> String {
        self.look(|repo| {
            Ok(String::from_utf8_lossy(repo.resolve(revision)?.message_bytes()).into_owned())
        })
    }

    pub fn parents(&self, revision: &str) -> Vec<Sha> {
        self.look(|repo| {
            Ok(repo.resolve(revision)?.parent_ids().map(|id| Sha(id.to_string())).collect())
        })
    }
}
