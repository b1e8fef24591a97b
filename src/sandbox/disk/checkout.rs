//! Writes git's trees as files, byte for byte: no filter, hook or attribute takes part.

use super::dot_git::IndexChanges;
use super::files::{self, as_path};
use super::overlay;
use crate::domain::Sha;
use crate::sandbox::failure;
use anyhow::{Result, bail};
use git2::{Oid, Repository, Tree};
use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

pub const MAX_DEPTH: usize = 128;
/// What a file or folder takes at the least.
const BLOCK_BYTES: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Folder = 0o040_000,
    File = 0o100_644,
    Executable = 0o100_755,
    Link = 0o120_000,
    Submodule = 0o160_000,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub id: Oid,
}

pub type Listing = BTreeMap<Vec<u8>, Entry>;

impl Entry {
    pub fn root(repository: &Repository, commit: &Sha) -> Result<Self> {
        Ok(Self { kind: Kind::Folder, id: tree_of(repository, commit)?.id() })
    }
}

pub fn tree_of<'a>(repository: &'a Repository, commit: &Sha) -> Result<Tree<'a>> {
    Ok(repository.find_commit(Oid::from_str(commit.as_str())?)?.tree()?)
}

/// What a folder holds, less the names that git itself refuses to check out.
pub fn list(repository: &Repository, entry: Option<Entry>) -> Result<Listing> {
    let Some(Entry { kind: Kind::Folder, id }) = entry else { return Ok(Listing::new()) };
    let tree = repository.find_tree(id)?;
    let entries =
        tree.iter().filter(|entry| files::is_plain_name(entry.name_bytes())).map(|entry| {
            let kinds = [Kind::Folder, Kind::Executable, Kind::Link, Kind::Submodule];
            let kind = kinds.into_iter().find(|kind| *kind as i32 == entry.filemode());
            (
                entry.name_bytes().to_vec(),
                Entry { kind: kind.unwrap_or(Kind::File), id: entry.id() },
            )
        });
    Ok(entries.collect())
}

/// `folder/name`, within the limit on depth.
pub fn descend(folder: &Path, name: &[u8]) -> Result<PathBuf> {
    if folder.as_os_str().len() > MAX_DEPTH && folder.iter().count() >= MAX_DEPTH {
        let top = folder.iter().next().unwrap_or_default().display();
        bail!(failure::limit(
            format!("The folders in {top} are nested more than {MAX_DEPTH} deep."),
            "Remove them, or have git ignore them.",
        ));
    }
    Ok(folder.join(as_path(name)))
}

/// Whether fewer than `budget` entries differ. It costs no more than that to find out.
pub fn differ_less(
    repository: &Repository,
    trees: (Option<Entry>, Option<Entry>),
    mut budget: usize,
) -> Result<bool> {
    let mut pending = vec![trees];
    while let Some((old, new)) = pending.pop() {
        let (old, new) = (list(repository, old)?, list(repository, new)?);
        for (_, old, new) in differences(&old, &new) {
            let Some(left) = budget.checked_sub(1) else { return Ok(false) };
            budget = left;
            pending.push((old, new));
        }
    }
    Ok(true)
}

fn differences<'a>(
    old: &'a Listing,
    new: &'a Listing,
) -> impl Iterator<Item = (&'a [u8], Option<Entry>, Option<Entry>)> {
    let names = old.keys().filter(|name| !new.contains_key(*name)).chain(new.keys());
    let pairs = names.map(|name| (name.as_slice(), old.get(name).copied(), new.get(name).copied()));
    pairs.filter(|(_, old, new)| old != new)
}

pub struct Checkout<'a> {
    repository: &'a Repository,
    root: &'a Path,
    /// `root` is an overlay's upper folder, and the old tree lies in the lower one.
    upper: bool,
    /// The time given to files. Without it they are newer than every build, as changes must be.
    stamp: Option<SystemTime>,
    room: u64,
    pub index: IndexChanges,
}

impl<'a> Checkout<'a> {
    pub fn new(repository: &'a Repository, root: &'a Path, upper: bool, room: u64) -> Self {
        Self { repository, root, upper, stamp: None, room, index: IndexChanges::new() }
    }

    /// Dates the files a little back, since git distrusts a file as new as its index.
    pub fn backdated(self) -> Self {
        Self { stamp: Some(SystemTime::now() - Duration::from_secs(2)), ..self }
    }

    /// Turns `old` at `path` into `new`, at the cost of their difference.
    pub fn update(&mut self, path: &Path, old: Option<Entry>, new: Option<Entry>) -> Result<()> {
        let place = self.root.join(path);
        let stays_folder = [old, new].iter().all(|e| e.is_some_and(|e| e.kind == Kind::Folder));
        if old.is_some() && !stays_folder {
            self.forget(path, old)?;
            files::remove(&place)?;
        }
        let Some(entry) = new else {
            return Ok(if self.upper { overlay::make_whiteout(&place) } else { Ok(()) }?);
        };
        let size = self.write(&place, entry)?;
        let is_folder = matches!(entry.kind, Kind::Folder | Kind::Submodule);
        if is_folder && self.upper && old.is_some() && !stays_folder {
            overlay::make_opaque(&place)?;
        }
        if entry.kind != Kind::Folder {
            let stat = self.stamp.filter(|_| entry.kind != Kind::Link).map(|stamp| (stamp, size));
            self.index.insert(path.as_os_str().as_bytes().to_vec(), Some((entry, stat)));
            return Ok(());
        }
        let (old, new) = (list(self.repository, old)?, list(self.repository, new)?);
        differences(&old, &new)
            .try_for_each(|(name, old, new)| self.update(&descend(path, name)?, old, new))
    }

    /// Puts back the tracked files of `folder` that were changed, and lists the untracked ones.
    pub fn restore(&mut self, path: &Path, folder: Entry, extra: &mut Vec<Vec<u8>>) -> Result<()> {
        let tracked = list(self.repository, Some(folder))?;
        for found in fs::read_dir(self.root.join(path))? {
            let name = found?.file_name();
            if !tracked.contains_key(name.as_bytes()) {
                extra.push(path.join(name).into_os_string().into_vec());
            }
        }
        for (name, entry) in tracked {
            let path = descend(path, &name)?;
            let place = self.root.join(&path);
            if !self.is_intact(&place, entry).unwrap_or(false) {
                self.write(&place, entry)?;
            }
            if entry.kind == Kind::Folder {
                self.restore(&path, entry, extra)?;
            }
        }
        Ok(())
    }

    fn is_intact(&self, place: &Path, entry: Entry) -> Result<bool> {
        let data = fs::symlink_metadata(place)?;
        if matches!(entry.kind, Kind::Folder | Kind::Submodule) {
            return Ok(data.is_dir());
        }
        let blob = self.repository.find_blob(entry.id)?;
        Ok(match entry.kind {
            Kind::Link => fs::read_link(place)?.as_os_str().as_bytes() == blob.content(),
            kind => {
                data.is_file()
                    && (data.mode() & 0o100 != 0) == (kind == Kind::Executable)
                    && data.len() == blob.size() as u64
                    && fs::read(place)? == blob.content()
            }
        })
    }

    /// Gives the file's size.
    fn write(&mut self, place: &Path, entry: Entry) -> Result<u64> {
        self.spend(BLOCK_BYTES)?;
        if matches!(entry.kind, Kind::Folder | Kind::Submodule) {
            files::make_folder(place)?;
            return Ok(0);
        }
        let blob = self.repository.find_blob(entry.id)?;
        self.spend((blob.size() as u64).saturating_sub(BLOCK_BYTES))?;
        if entry.kind == Kind::Link {
            files::make_link(place, blob.content())?;
        } else {
            let file = files::make_file(place, blob.content(), entry.kind == Kind::Executable)?;
            self.stamp.map(|stamp| file.set_modified(stamp)).transpose()?;
        }
        Ok(blob.size() as u64)
    }

    fn forget(&mut self, path: &Path, entry: Option<Entry>) -> Result<()> {
        self.index.insert(path.as_os_str().as_bytes().to_vec(), None);
        (list(self.repository, entry)?.into_iter())
            .try_for_each(|(name, entry)| self.forget(&descend(path, &name)?, Some(entry)))
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| {
            failure::limit(
                "The commit's files are larger than the whole cache.",
                "Raise `cache_mb` under `[sandbox]`.",
            )
        })?;
        Ok(())
    }
}
