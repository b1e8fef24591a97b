//! A short account of a commit's files and history, which saves an agent its first few steps.

use super::{Mirror, Result, find_commit};
use crate::domain::Sha;
use git2::{ObjectType, Repository, Tree};

const MAX_LISTING_BYTES: usize = 900;

impl Mirror {
    /// The root's files and folders on one line, and below it what the first folders hold.
    pub async fn outline(&self, commit: &Sha) -> Result<String> {
        let commit = commit.clone();
        self.with(move |repo| {
            let root = find_commit(repo, &commit)?.tree()?;
            let mut text = names(&root, MAX_LISTING_BYTES / 2);
            for (name, folder) in folders(repo, &root) {
                let room = MAX_LISTING_BYTES.saturating_sub(text.len() + name.len()).min(200);
                if room >= 60 {
                    text += &format!("\n{name}/: {}", names(&folder, room));
                }
            }
            Ok(text)
        })
        .await
    }

    /// The messages of the newest `count` commits up to `tip` and after `since`, newest first.
    pub async fn messages(
        &self,
        since: Option<&Sha>,
        tip: &Sha,
        count: usize,
    ) -> Result<Vec<String>> {
        let (since, tip) = (since.cloned(), tip.clone());
        self.with(move |repo| {
            let mut walk = repo.revwalk()?;
            walk.push(find_commit(repo, &tip)?.id())?;
            walk.simplify_first_parent()?;
            if let Some(since) = since {
                walk.hide(find_commit(repo, &since)?.id())?;
            }
            let message =
                |id| Ok(String::from_utf8_lossy(repo.find_commit(id?)?.message_bytes()).into());
            walk.take(count).map(|id: Result<_, git2::Error>| message(id)).collect()
        })
        .await
    }
}

/// Code and tests come first.
fn folders<'r>(repo: &'r Repository, root: &Tree) -> Vec<(String, Tree<'r>)> {
    let named = |entry: git2::TreeEntry| {
        Some((entry.name().ok()?.to_owned(), repo.find_tree(entry.id()).ok()?))
    };
    let mut folders: Vec<_> =
        root.iter().filter_map(named).filter(|it| !it.0.starts_with('.')).collect();
    folders.sort_by_key(|(name, _)| !matches!(name.as_str(), "src" | "lib" | "test" | "tests"));
    folders
}

fn names(tree: &Tree, room: usize) -> String {
    let mut shown: Vec<_> = tree.iter().collect();
    shown.sort_by_key(|entry| entry.name_bytes().starts_with(b"."));
    let mut text = String::new();
    for (at, entry) in shown.iter().enumerate() {
        let name = String::from_utf8_lossy(entry.name_bytes());
        if text.len() + name.len() > room {
            return format!("{text}and {} more", shown.len() - at);
        }
        let slash = if entry.kind() == Some(ObjectType::Tree) { "/" } else { "" };
        text += &format!("{name}{slash} ");
    }
    text.trim_end().into()
}
