//! The bare repository, and questions about what it holds.

use super::{Fault, Result, as_path, find_commit, if_found, sha_of, trouble};
use crate::domain::{Sha, Trouble, TroubleKind};
use git2::{Config, ObjectType, Oid, Repository, RepositoryInitOptions, Tree};
use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;

/// GitHub's own limit for a file.
const MAX_FILE_BYTES: usize = 100 << 20;

/// Written in this order, so the last one shows that the repository is complete.
const SETTINGS: [&str; 4] = [
    "core.protectHFS",
    "core.protectNTFS",
    "core.fsyncObjectFiles",
    "uploadpack.allowAnySHA1InWant",
];

const REMEDY: &str = "Check that the disk has room. If the folder is damaged, delete it: \
                      fullsend then fetches the repository again.";

/// fullsend's copy of one repository. It holds nothing open between calls.
#[derive(Debug, Clone)]
pub struct Mirror {
    dir: Arc<Path>,
}

impl Mirror {
    /// Opens the repository in `dir`, making or completing it if need be.
    pub fn open(dir: &Path) -> Result<Self> {
        open_or_create(dir).map_err(|fault| fault.explain(dir, REMEDY))?;
        Ok(Self { dir: dir.into() })
    }

    pub fn path(&self) -> &Path {
        &self.dir
    }

    pub async fn contains(&self, commit: &Sha) -> bool {
        let commit = commit.clone();
        self.with(move |repo| find_commit(repo, &commit).map(drop)).await.is_ok()
    }

    /// Whether `ancestor` is `commit` or in its history.
    pub async fn is_ancestor(&self, ancestor: &Sha, commit: &Sha) -> Result<bool> {
        Ok(self.merge_base(ancestor, commit).await?.as_ref() == Some(ancestor))
    }

    /// `None` if the two share no history.
    pub async fn merge_base(&self, one: &Sha, other: &Sha) -> Result<Option<Sha>> {
        let (one, other) = (one.clone(), other.clone());
        self.with(move |repo| {
            let (one, other) = (find_commit(repo, &one)?.id(), find_commit(repo, &other)?.id());
            Ok(if_found(repo.merge_base(one, other))?.map(sha_of))
        })
        .await
    }

    /// A file's content, or a link's target. `None` for a folder, or where there is nothing.
    pub async fn read_file(&self, commit: &Sha, path: impl AsRef<[u8]>) -> Result<Option<Vec<u8>>> {
        let (commit, path) = (commit.clone(), path.as_ref().to_vec());
        self.with(move |repo| file_in(repo, &find_commit(repo, &commit)?.tree()?, &path)).await
    }

    /// The names in a folder, where `""` is the root. Empty if there is no such folder.
    pub async fn list(&self, commit: &Sha, folder: &str) -> Result<Vec<String>> {
        let (commit, folder) = (commit.clone(), folder.to_owned());
        self.with(move |repo| {
            let mut tree = find_commit(repo, &commit)?.tree()?;
            if !folder.is_empty() {
                match if_found(tree.get_path(Path::new(&folder)))? {
                    Some(entry) if entry.kind() == Some(ObjectType::Tree) => {
                        tree = repo.find_tree(entry.id())?;
                    }
                    _ => return Ok(Vec::new()),
                }
            }
            Ok(tree
                .iter()
                .map(|entry| String::from_utf8_lossy(entry.name_bytes()).into())
                .collect())
        })
        .await
    }

    /// Equal for two commits that hold the same files.
    pub async fn tree_id(&self, commit: &Sha) -> Result<String> {
        let commit = commit.clone();
        self.with(move |repo| Ok(find_commit(repo, &commit)?.tree_id().to_string())).await
    }

    pub async fn paths(&self, commit: &Sha, wanted: fn(&str) -> bool) -> Result<Vec<String>> {
        let commit = commit.clone();
        self.with(move |repo| {
            let mut folders = vec![(String::new(), find_commit(repo, &commit)?.tree_id())];
            let mut files = Vec::new();
            while let Some((folder, id)) = folders.pop() {
                for entry in &repo.find_tree(id)? {
                    let path = folder.clone() + &String::from_utf8_lossy(entry.name_bytes());
                    if entry.kind() == Some(ObjectType::Tree) {
                        folders.push((path + "/", entry.id()));
                    } else if wanted(&path) {
                        files.push(path);
                    }
                }
            }
            Ok(files)
        })
        .await
    }

    pub(super) async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Repository) -> Result<T, Fault> + Send + 'static,
    ) -> Result<T> {
        let dir = self.dir.clone();
        let task = tokio::task::spawn_blocking(move || {
            let done = open_or_create(&dir).and_then(|repo| {
                // Keeps a prune from removing an object that this work has found or written.
                let objects = File::create(dir.join("fullsend-objects"))?;
                objects.lock_shared()?;
                work(&repo)
            });
            done.map_err(|fault| fault.explain(&dir, REMEDY))
        });
        task.await.map_err(|error| trouble(format!("Git stopped: {error}."), "Try again."))?
    }
}

fn open_or_create(dir: &Path) -> Result<Repository, Fault> {
    if let Some(repo) = open_complete(dir) {
        return Ok(repo);
    }
    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let _creating = lock(dir, "create")?;
    if let Some(repo) = open_complete(dir) {
        return Ok(repo);
    }
    for leftover in ["config", "config.lock", "HEAD", "HEAD.lock"] {
        remove_stale(&dir.join(leftover))?;
    }
    Repository::init_opts(dir, RepositoryInitOptions::new().bare(true).external_template(false))?;
    let mut config = Config::open(&dir.join("config"))?;
    for setting in SETTINGS {
        config.set_bool(setting, true)?;
    }
    Ok(open_isolated(dir)?)
}

fn open_complete(dir: &Path) -> Option<Repository> {
    let repo = open_isolated(dir).ok()?;
    let config = repo.config().ok()?;
    SETTINGS.iter().all(|setting| config.get_bool(setting).is_ok()).then_some(repo)
}

/// Leaves out the user's configuration, whose `insteadOf` could send the token elsewhere.
pub(super) fn open_isolated(dir: &Path) -> Result<Repository, git2::Error> {
    // The quick way of opening does not learn where a shallow history ends.
    let repo = match dir.join("shallow").exists() {
        true => Repository::open_ext(dir, git2::RepositoryOpenFlags::NO_SEARCH, [""; 0])?,
        false => Repository::open_bare(dir)?,
    };
    repo.set_config(&Config::open(&dir.join("config"))?)?;
    Ok(repo)
}

/// Unlike git's lock files, this lock ends with its process. Whoever holds it therefore knows that
/// git's own are stale.
pub(super) fn lock(dir: &Path, purpose: &str) -> std::io::Result<File> {
    let file = File::create(dir.join(format!("fullsend-{purpose}")))?;
    file.lock()?;
    Ok(file)
}

pub(super) fn remove_stale(path: &Path) -> std::io::Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(()),
        other => other,
    }
}

pub(super) fn set_ref(repo: &Repository, name: &str, target: Oid) -> Result<(), Fault> {
    if repo.refname_to_id(name).ok() != Some(target) {
        let _writing = lock(repo.path(), "refs")?;
        remove_stale(&repo.path().join(format!("{name}.lock")))?;
        repo.reference(name, target, true, "")?;
    }
    Ok(())
}

pub(super) fn file_in(
    repo: &Repository,
    tree: &Tree,
    path: &[u8],
) -> Result<Option<Vec<u8>>, Fault> {
    match if_found(tree.get_path(as_path(path)))? {
        Some(entry) if entry.kind() == Some(ObjectType::Blob) => {
            read_blob(repo, entry.id(), path).map(Some)
        }
        _ => Ok(None),
    }
}

pub(super) fn read_blob(repo: &Repository, id: Oid, path: &[u8]) -> Result<Vec<u8>, Fault> {
    if repo.odb()?.read_header(id)?.0 > MAX_FILE_BYTES {
        let problem = format!("{:?} is larger than {} MiB.", as_path(path), MAX_FILE_BYTES >> 20);
        return Err(Trouble::new(TroubleKind::Limit, problem, "Handle this one by hand.").into());
    }
    Ok(repo.find_blob(id)?.content().to_vec())
}
