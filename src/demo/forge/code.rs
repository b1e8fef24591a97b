//! The demo repository's commits.

use super::{MAINTAINER, refusal};
use crate::domain::{Number, Sha};
use crate::forge::Result;
use git2::build::TreeUpdateBuilder;
use git2::{Commit, FileMode, Oid, Repository, RepositoryInitOptions, Signature};
use std::path::Path;

type Git<T> = std::result::Result<T, git2::Error>;

pub struct Code(Repository);

impl Code {
    /// A file that starts with `#!` is executable.
    pub fn create(folder: &Path, files: &[(&str, &str)]) -> Result<Self> {
        let create = || {
            let mut options = RepositoryInitOptions::new();
            options.bare(true).external_template(false).initial_head("main")?;
            let code = Self(Repository::init_opts(folder, &options)?);
            let mut update = TreeUpdateBuilder::new();
            for &(path, text) in files {
                let mode =
                    if text.starts_with("#!") { FileMode::BlobExecutable } else { FileMode::Blob };
                update.upsert(path, code.0.blob(text.as_bytes())?, mode)?;
            }
            let empty = code.0.treebuilder(None)?.write()?;
            let tree = update.create_updated(&code.0, &code.0.find_tree(empty)?)?;
            code.commit_to_main("Initial commit", tree, &[])?;
            Git::Ok(code)
        };
        create().map_err(refusal)
    }

    pub fn tip(&self, branch: &str) -> Result<Sha> {
        let tip = self.0.refname_to_id(&format!("refs/heads/{branch}"));
        Ok(Sha(tip.map_err(refusal)?.to_string()))
    }

    pub fn file(&self, commit: &Sha, path: &str) -> Option<String> {
        let blob = self.0.revparse_single(&format!("{commit}:{path}")).ok()?.into_blob().ok()?;
        Some(String::from_utf8_lossy(blob.content()).into_owned())
    }

    pub fn set_pull_head(&self, number: Number, head: &Sha) -> Result<()> {
        let name = format!("refs/pull/{number}/head");
        self.find(head)
            .and_then(|it| self.0.reference(&name, it.id(), true, ""))
            .map_err(refusal)?;
        Ok(())
    }

    /// Fails on a conflict.
    pub fn squash(&self, head: &Sha, message: &str) -> Result<Sha> {
        let squash = || {
            let main = self.0.head()?.peel_to_commit()?;
            let tree =
                self.0.merge_commits(&main, &self.find(head)?, None)?.write_tree_to(&self.0)?;
            self.commit_to_main(message, tree, &[&main])
        };
        squash().map_err(refusal)
    }

    fn find(&self, commit: &Sha) -> Git<Commit<'_>> {
        self.0.find_commit(Oid::from_str(commit.as_str())?)
    }

    fn commit_to_main(&self, message: &str, tree: Oid, parents: &[&Commit]) -> Git<Sha> {
        let (by, tree) = (Signature::now(MAINTAINER, "demo@example.com")?, self.0.find_tree(tree)?);
        Ok(Sha(self.0.commit(Some("HEAD"), &by, &by, message, &tree, parents)?.to_string()))
    }
}
