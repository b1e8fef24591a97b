//! Branches and commits. A fork's branch is named `owner:branch`, and is kept in the same git
//! repository under a reference that is never advertised.

use super::{BranchMove, Repo};
use crate::github::message::Outcome;
use fullsend::domain::Sha;
use git2::build::TreeUpdateBuilder;
use git2::{Commit, FileMode, Oid, Signature, Time};
use std::path::Path;

fn reference(branch: &str) -> String {
    match branch.split_once(':') {
        Some((owner, branch)) => format!("refs/forks/{owner}/{branch}"),
        None => format!("refs/heads/{branch}"),
    }
}

impl Repo {
    pub fn branch_head(&self, branch: &str) -> Outcome<Oid> {
        Ok(self.git.refname_to_id(&reference(branch))?)
    }

    /// `revision` is a branch, a reference or a commit's id.
    pub fn resolve(&self, revision: &str) -> Outcome<Commit<'_>> {
        match self.branch_head(revision) {
            Ok(head) => Ok(self.git.find_commit(head)?),
            Err(_) => Ok(self.git.revparse_single(revision)?.peel_to_commit()?),
        }
    }

    pub fn file_at(&self, revision: &str, path: &str) -> Outcome<Vec<u8>> {
        let entry = self.resolve(revision)?.tree()?.get_path(Path::new(path))?;
        Ok(self.git.find_blob(entry.id())?.content().into())
    }

    pub fn signature(&self, login: &str) -> Outcome<Signature<'static>> {
        let time = Time::new(self.site.now().as_second(), 0);
        Ok(Signature::new(login, &format!("{login}@example.com"), &time)?)
    }

    /// Commits `files` on top of `parent`. One that starts with `#!` is executable.
    pub fn commit_files(
        &self,
        by: &str,
        parent: Option<Oid>,
        files: &[(&str, &str)],
    ) -> Outcome<Oid> {
        let parent = parent.map(|id| self.git.find_commit(id)).transpose()?;
        let baseline = match &parent {
            Some(parent) => parent.tree_id(),
            None => self.git.treebuilder(None)?.write()?,
        };
        let mut update = TreeUpdateBuilder::new();
        for &(path, text) in files {
            let mode =
                if text.starts_with("#!") { FileMode::BlobExecutable } else { FileMode::Blob };
            update.upsert(path, self.git.blob(text.as_bytes())?, mode)?;
        }
        let tree = update.create_updated(&self.git, &self.git.find_tree(baseline)?)?;
        let message = match (&parent, files.first()) {
            (Some(_), Some((path, _))) => format!("Update {path}\n"),
            (Some(_), None) => "Change nothing\n".into(),
            (None, _) => "Initial commit\n".into(),
        };
        let (author, parents) = (self.signature(by)?, Vec::from_iter(&parent));
        Ok(self.git.commit(
            None,
            &author,
            &author,
            &message,
            &self.git.find_tree(tree)?,
            &parents,
        )?)
    }

    /// Moves a branch, and with it the heads of its open pull requests.
    pub fn move_branch(&mut self, by: &str, branch: &str, to: Oid) -> Outcome<Sha> {
        self.git.reference(&reference(branch), to, true, "")?;
        for number in self.open_pulls_from(branch) {
            self.follow_branch(number)?;
        }
        let head = Sha(to.to_string());
        let moved =
            BranchMove { repo: self.id, by: by.into(), branch: branch.into(), head: head.clone() };
        self.site.note_move(moved);
        Ok(head)
    }

    /// Its open pull requests are closed.
    pub fn delete_branch(&mut self, by: &str, branch: &str) -> Outcome<()> {
        self.git.find_reference(&reference(branch))?.delete()?;
        self.open_pulls_from(branch).into_iter().try_for_each(|number| self.close(by, number, ""))
    }

    pub fn contains(&self, commit: Oid, ancestor: Oid) -> Outcome<bool> {
        Ok(commit == ancestor || self.git.graph_descendant_of(commit, ancestor)?)
    }
}
