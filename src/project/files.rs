//! The files of one commit.

use crate::domain::Sha;
use git2::{Repository, Tree};

const MANIFEST_BYTES: usize = 4 << 20;

pub struct Files<'a> {
    repository: &'a Repository,
    tree: Tree<'a>,
}

impl<'a> Files<'a> {
    pub fn read(repository: &'a Repository, commit: &Sha) -> Result<Self, git2::Error> {
        let tree = repository.revparse_single(&commit.to_string())?.peel_to_tree()?;
        Ok(Self { repository, tree })
    }

    pub fn has(&self, name: &str) -> bool {
        self.tree.get_name(name).is_some()
    }

    pub fn text(&self, name: &str) -> Option<String> {
        let blob = self.repository.find_blob(self.tree.get_name(name)?.id()).ok()?;
        let text = String::from_utf8_lossy(&blob.content()[..blob.size().min(MANIFEST_BYTES)]);
        Some(text.trim_start_matches('\u{feff}').into())
    }
}
