//! Submodules, as ordinary folders at their pinned commits.

use super::mirror::file_in;
use super::transfer::fetch;
use super::tree::write_draft;
use super::{Fault, Mirror, Remote, Result, find_commit, if_found};
use crate::domain::{Sha, TroubleKind};
use git2::build::TreeUpdateBuilder;
use git2::{Config, FileMode, Oid, Repository, Tree};
use std::path::Path;
use tokio_util::sync::CancellationToken;
use url::Url;

const MAX_NESTING: usize = 4;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expanded {
    /// A draft with the submodules' files, or the commit itself where there are none.
    pub commit: Sha,
    /// For each submodule that stays empty, a sentence that says why.
    pub left_out: Vec<String>,
}

impl Mirror {
    /// Fills in the submodules of `commit`. Their URLs are read from `trusted`, so that a pull
    /// request cannot have the token fetch another repository, and must be on the same host.
    pub async fn with_submodules(
        &self,
        remote: &Remote,
        commit: &Sha,
        trusted: &Sha,
    ) -> Result<Expanded> {
        let (remote, sha, trusted) = (remote.clone(), commit.clone(), trusted.clone());
        let cancel = CancellationToken::new();
        let _ends_with_this_future = cancel.clone().drop_guard();
        self.with(move |repo| {
            let (commit, trusted) = (find_commit(repo, &sha)?, find_commit(repo, &trusted)?);
            let mut filler = Filler { repo, cancel, left_out: Vec::new() };
            let tree = filler.fill(&remote, commit.tree()?, &trusted.tree()?, 0)?;
            let unchanged = tree == commit.tree_id();
            let commit = if unchanged { sha } else { write_draft(repo, tree, &[&commit])? };
            Ok(Expanded { commit, left_out: filler.left_out })
        })
        .await
    }
}

struct Filler<'r> {
    repo: &'r Repository,
    cancel: CancellationToken,
    left_out: Vec<String>,
}

impl<'r> Filler<'r> {
    fn fill(
        &mut self,
        remote: &Remote,
        mut tree: Tree<'r>,
        trusted: &Tree,
        depth: usize,
    ) -> Result<Oid, Fault> {
        if depth == MAX_NESTING {
            return Ok(tree.id());
        }
        for (path, url) in declared(self.repo, trusted)? {
            let Some((pin, trusted_pin)) = pin_at(&tree, &path).zip(pin_at(trusted, &path)) else {
                continue;
            };
            let Some(url) = on_same_host(&remote.checked_url()?, &url) else {
                self.left_out
                    .push(format!("Submodule {path} is on another host, and stays empty."));
                continue;
            };
            let remote = Remote { url: url.into(), token: remote.token.clone() };
            let trees = self.tree_of(&remote, pin)?.zip(self.tree_of(&remote, trusted_pin)?);
            let Some((inner, trusted_inner)) = trees else {
                self.left_out.push(format!("Submodule {path} cannot be fetched, and stays empty."));
                continue;
            };
            let inner = self.fill(&remote, inner, &trusted_inner, depth + 1)?;
            // libgit2 does not change an entry's kind in one step.
            let without =
                TreeUpdateBuilder::new().remove(&path)?.create_updated(self.repo, &tree)?;
            let filled = TreeUpdateBuilder::new()
                .upsert(&path, inner, FileMode::Tree)?
                .create_updated(self.repo, &self.repo.find_tree(without)?)?;
            tree = self.repo.find_tree(filled)?;
        }
        Ok(tree.id())
    }

    fn tree_of(&self, remote: &Remote, pin: Oid) -> Result<Option<Tree<'r>>, Fault> {
        // Not every server hands out a commit by its id.
        for source in [pin.to_string(), "HEAD".into()] {
            if self.repo.odb()?.exists(pin) {
                break;
            }
            match fetch(self.repo, remote, &source, &self.cancel) {
                Err(Fault::Explained(trouble))
                    if trouble.kind == TroubleKind::Outage && source == "HEAD" =>
                {
                    return Err(trouble.into());
                }
                Ok(_) | Err(Fault::Explained(_)) => {}
                Err(fault) => return Err(fault),
            }
        }
        Ok(if_found(self.repo.find_commit(pin))?.map(|commit| commit.tree()).transpose()?)
    }
}

/// Each submodule's path and URL.
fn declared(repo: &Repository, tree: &Tree) -> Result<Vec<(String, String)>, Fault> {
    let Some(file) = file_in(repo, tree, b".gitmodules")? else { return Ok(Vec::new()) };
    let Ok(config) = Config::create_from_str(&String::from_utf8_lossy(&file)) else {
        return Ok(Vec::new());
    };
    let mut modules = Vec::new();
    config.entries(Some(r"^submodule\..*\.path$"))?.for_each(|entry| {
        let name = String::from_utf8_lossy(entry.name_bytes());
        let value =
            |key| config.get_string(&format!("{}{key}", name.trim_end_matches("path"))).ok();
        modules.extend(value("path").zip(value("url")));
    })?;
    Ok(modules)
}

fn pin_at(tree: &Tree, path: &str) -> Option<Oid> {
    let entry = tree.get_path(Path::new(path)).ok()?;
    (entry.filemode() == i32::from(FileMode::Commit)).then(|| entry.id())
}

/// Takes a relative, https or ssh URL to the same place under the parent's scheme and port.
fn on_same_host(parent: &Url, written: &str) -> Option<Url> {
    let named = if written.starts_with("./") || written.starts_with("../") {
        Url::parse(&format!("{}/", parent.as_str().trim_end_matches('/'))).ok()?.join(written)
    } else if written.contains("://") {
        Url::parse(written)
    } else {
        Url::parse(&format!("ssh://{}", written.replacen(':', "/", 1)))
    };
    let named = named.ok()?;
    let same_host = named.host_str()?.eq_ignore_ascii_case(parent.host_str()?);
    let same_port = !named.scheme().starts_with("http") || named.port() == parent.port();
    let mut url = parent.clone();
    url.set_path(named.path());
    (same_host && same_port).then_some(url)
}
