//! Submodules, fetched into the mirror at their pinned commits.

use super::mirror::file_in;
use super::transfer::Fetch;
use super::{Fault, Mirror, Remote, Result, find_commit, if_found, sha_of};
use crate::domain::{Sha, TroubleKind};
use git2::{Config, FileMode, Oid, Repository, Tree};
use std::path::{Path, PathBuf};
use tokio_util::sync::CancellationToken;
use url::Url;

const MAX_NESTING: usize = 4;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Submodules {
    /// Each one's path and commit, nested ones too.
    pub pins: Vec<(PathBuf, Sha)>,
    /// For each that stays empty, a sentence that says why.
    pub left_out: Vec<String>,
}

impl Mirror {
    /// Fetches the submodules of `commit`. Their URLs are read from `trusted`, so that a pull
    /// request cannot have the token fetch another repository, and must be on the same host.
    pub async fn fetch_submodules(
        &self,
        remote: &Remote,
        commit: &Sha,
        trusted: &Sha,
    ) -> Result<Submodules> {
        let (remote, commit, trusted) = (remote.clone(), commit.clone(), trusted.clone());
        let cancel = CancellationToken::new();
        let _ends_with_this_future = cancel.clone().drop_guard();
        self.with(move |repo| {
            let (commit, trusted) = (find_commit(repo, &commit)?, find_commit(repo, &trusted)?);
            let mut search = Search { repo, cancel, found: Submodules::default() };
            search.within(Path::new(""), &remote, &commit.tree()?, &trusted.tree()?, 1)?;
            Ok(search.found)
        })
        .await
    }

    /// The submodules of `commit` whose commits are here already.
    pub async fn present_submodules(&self, commit: &Sha) -> Result<Submodules> {
        let commit = commit.clone();
        self.with(move |repo| {
            let mut found = Submodules::default();
            let mut pending = vec![(PathBuf::new(), find_commit(repo, &commit)?.tree()?, 1)];
            while let Some((folder, tree, depth)) = pending.pop() {
                for (path, _) in declared(repo, &tree)? {
                    let Some(pin) = pin_at(&tree, &path) else { continue };
                    let path = folder.join(path);
                    let Some(inner) = if_found(repo.find_commit(pin))? else {
                        let why = "it is not checked out in this clone";
                        found.left_out.push(format!("The submodule {path:?} stays empty: {why}."));
                        continue;
                    };
                    if depth < MAX_NESTING {
                        pending.push((path.clone(), inner.tree()?, depth + 1));
                    }
                    found.pins.push((path, sha_of(pin)));
                }
            }
            Ok(found)
        })
        .await
    }
}

struct Search<'r> {
    repo: &'r Repository,
    cancel: CancellationToken,
    found: Submodules,
}

impl<'r> Search<'r> {
    fn within(
        &mut self,
        folder: &Path,
        remote: &Remote,
        tree: &Tree,
        trusted: &Tree,
        depth: usize,
    ) -> Result<(), Fault> {
        for (path, url) in declared(self.repo, trusted)? {
            let Some((pin, trusted_pin)) = pin_at(tree, &path).zip(pin_at(trusted, &path)) else {
                continue;
            };
            let path = folder.join(path);
            let stays_empty = |why| format!("The submodule {path:?} stays empty: {why}.");
            let Some(url) = submodule_url(&remote.checked_url()?, &url) else {
                self.found.left_out.push(stays_empty("it is on another host"));
                continue;
            };
            let remote = remote.beside(url);
            let trees = self.tree_of(&remote, pin)?.zip(self.tree_of(&remote, trusted_pin)?);
            let Some((inner, trusted_inner)) = trees else {
                self.found.left_out.push(stays_empty("its commit cannot be fetched"));
                continue;
            };
            if depth < MAX_NESTING {
                self.within(&path, &remote, &inner, &trusted_inner, depth + 1)?;
            }
            self.found.pins.push((path, sha_of(pin)));
        }
        Ok(())
    }

    fn tree_of(&self, remote: &Remote, pin: Oid) -> Result<Option<Tree<'r>>, Fault> {
        // Not every server hands out a commit by its id.
        for source in [pin.to_string(), "HEAD".into()] {
            if self.repo.odb()?.exists(pin) {
                break;
            }
            let fetch = Fetch::begin(self.repo, remote, &self.cancel);
            match fetch.and_then(|mut fetch| fetch.tip_of(&source)) {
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

/// Takes a relative, https or ssh URL to the same place on the parent's forge, which may be served
/// from a folder of its host. The token goes along, so any other place is refused.
pub fn submodule_url(parent: &Url, written: &str) -> Option<Url> {
    let named = if written.starts_with("./") || written.starts_with("../") {
        Url::parse(&format!("{}/", parent.as_str().trim_end_matches('/'))).ok()?.join(written)
    } else if written.contains("://") {
        Url::parse(written)
    } else {
        Url::parse(&format!("ssh://{}", written.replacen(':', "/", 1)))
    };
    let named = named.ok()?;
    let same_host = named.host_str()?.eq_ignore_ascii_case(parent.host_str()?);
    let root = parent.join("..").ok()?;
    let mut url = parent.clone();
    if named.scheme().starts_with("http") {
        url.set_path(Some(named.path()).filter(|_| named.port() == parent.port())?);
    } else {
        url.set_path(&format!("{}{}", root.path(), named.path().trim_start_matches('/')));
    }
    (same_host && url.path().starts_with(root.path())).then_some(url)
}
