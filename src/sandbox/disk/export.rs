//! Reads how a workspace differs from its commit, while processes may still be changing it.
//!
//! Each name is opened relative to its folder's descriptor and never through a link, so no swap
//! can lead outside. On an overlay only the upper folder is read, which holds just what was touched.
//! In a spare, the stamps tell which files need not be read.

use super::checkout::{Entry, Kind, descend, list};
use super::layer::TREE;
use super::staged::Staged;
use super::stamps::Stamps;
use super::{files, litter, overlay};
use crate::domain::{FileChange, FileContent};
use crate::sandbox::failure;
use anyhow::{Result, bail};
use git2::{ObjectType, Oid, Repository};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use rustix::fs::{AtFlags, Dir, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use std::cell::LazyCell;
use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// GitHub refuses a larger file.
pub const MAX_FILE_BYTES: u64 = 100 << 20;
pub const MAX_EXPORT_BYTES: u64 = 200 << 20;
pub const MAX_EXPORT_FILES: usize = 20_000;
const IGNORE_FILE: &[u8] = b".gitignore";
const IGNORE_FILE_BYTES: u64 = 256 << 10;
const SHRINK: &str = "Have `.gitignore` name what is generated, or make the change smaller.";

pub struct Rules<'a> {
    /// Left out, with all below them, unless the commit tracks them.
    pub produced: HashSet<&'a Path>,
    /// Never left out.
    pub applied: &'a HashSet<PathBuf>,
    /// Kept even where git ignores them. Most exports need not read the index.
    pub staged: &'a LazyCell<Staged, Box<dyn FnOnce() -> Staged>>,
    pub stamps: Stamps,
}

/// `lower` is the tree under the overlay, if `root` is the upper folder of one.
pub fn changes_in(
    root: &Path,
    repository: &Repository,
    commit: Entry,
    lower: Option<Entry>,
    rules: &Rules,
) -> Result<Vec<FileChange>> {
    let mut walk = Walk { repository, rules, ignores: Vec::new(), changes: Vec::new(), bytes: 0 };
    let place = Place { path: PathBuf::new(), tracked: Some(commit), lower, left_out: false };
    walk.folder(&File::open(root)?, &place)?;
    walk.changes.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    Ok(walk.changes)
}

struct Walk<'a> {
    repository: &'a Repository,
    rules: &'a Rules<'a>,
    /// Those of the folders above, the outermost first.
    ignores: Vec<Gitignore>,
    changes: Vec<FileChange>,
    bytes: u64,
}

struct Place {
    path: PathBuf,
    /// What the commit has here.
    tracked: Option<Entry>,
    /// What shows through from the overlay's lower folder.
    lower: Option<Entry>,
    left_out: bool,
}

impl Walk<'_> {
    fn folder(&mut self, folder: &File, place: &Place) -> Result<()> {
        let tracked = list(self.repository, place.tracked)?;
        let lower = list(self.repository, place.lower.filter(|_| !overlay::is_opaque(folder)))?;
        let found = read_folder(folder)?;
        if place.tracked.is_none() && found.contains_key(litter::CACHE_MARK) && !self.is_kept(place)
        {
            return Ok(());
        }
        let patterns = match (found.get(IGNORE_FILE), tracked.get(IGNORE_FILE)) {
            (Some(stat), _) if file_type(stat) == FileType::RegularFile => {
                read(folder, IGNORE_FILE, &place.path, IGNORE_FILE_BYTES)?
            }
            (None, Some(entry))
                if entry.kind != Kind::Folder && lower.contains_key(IGNORE_FILE) =>
            {
                self.repository.find_blob(entry.id).ok().map(|blob| blob.content().to_vec())
            }
            _ => None,
        };
        self.ignores.push(ignore_rules(&place.path, &patterns.unwrap_or_default())?);
        for (name, entry) in &tracked {
            if !found.contains_key(name) && !lower.contains_key(name) {
                self.delete(&descend(&place.path, name)?, Some(*entry))?;
            }
        }
        for (name, stat) in &found {
            let path = descend(&place.path, name)?;
            let (tracked, lower) = (tracked.get(name).copied(), lower.get(name).copied());
            let is_file = |entry: Entry| entry.kind != Kind::Folder;
            if tracked.is_some_and(is_file)
                && self.rules.stamps.is_untouched(&Path::new(TREE).join(&path), stat)
            {
                continue;
            }
            let left_out = place.left_out
                || self.is_left_out(&path, file_type(stat).is_dir(), tracked.is_none());
            self.entry(folder, name, stat, &Place { path, tracked, lower, left_out })?;
        }
        self.ignores.pop();
        Ok(())
    }

    fn entry(&mut self, folder: &File, name: &[u8], stat: &Stat, place: &Place) -> Result<()> {
        let (path, was) = (&place.path, place.tracked.map(|entry| entry.kind));
        if was == Some(Kind::Submodule) {
            return Ok(());
        }
        let is = match file_type(stat) {
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            FileType::RegularFile if stat.st_mode & 0o100 != 0 => Kind::Executable,
            FileType::RegularFile => Kind::File,
            // An overlay's whiteout, or something that git cannot hold, such as a FIFO.
            _ => return self.delete(path, place.tracked),
        };
        let is_tracked = was.is_some_and(|was| (was == Kind::Folder) == (is == Kind::Folder));
        if !is_tracked {
            self.delete(path, place.tracked)?;
            if place.left_out && !self.is_kept(place) {
                return Ok(());
            }
        }
        let bytes = match is {
            Kind::Folder => {
                let inner = open(folder, name, path, OFlags::DIRECTORY)?;
                return inner.map_or(Ok(()), |inner| self.folder(&inner, place));
            }
            Kind::Link => rustix::fs::readlinkat(folder, name, Vec::new())?.into_bytes(),
            _ if stat.st_size as u64 > MAX_FILE_BYTES => {
                let limit = MAX_FILE_BYTES >> 20;
                bail!(failure::limit(format!("{path:?} is over the limit of {limit} MiB."), SHRINK))
            }
            _ => match read(folder, name, path, MAX_FILE_BYTES)? {
                Some(bytes) => bytes,
                None => return Ok(()),
            },
        };
        if let Some(entry) = place.tracked.filter(|entry| entry.kind == is)
            && Oid::hash_object(ObjectType::Blob, &bytes)? == entry.id
        {
            return Ok(());
        }
        if was.is_none()
            && is == Kind::Executable
            && litter::is_built_program(path, &bytes)
            && !self.is_kept(place)
        {
            return Ok(());
        }
        self.bytes += bytes.len() as u64;
        let content = match is {
            Kind::Link => FileContent::Link(bytes),
            _ => FileContent::File { bytes, executable: is == Kind::Executable },
        };
        self.push(path, content)
    }

    /// A plain `git add` passes over what is left out, so to stage that is to insist on it.
    fn is_kept(&self, place: &Place) -> bool {
        self.rules.applied.contains(&place.path)
            || (place.left_out && self.rules.staged.has(&place.path))
    }

    fn is_left_out(&self, path: &Path, is_folder: bool, is_new: bool) -> bool {
        let rooted = Path::new("/").join(path);
        let mut verdicts = self.ignores.iter().rev().map(|rules| rules.matched(&rooted, is_folder));
        self.rules.produced.contains(path)
            || match verdicts.find(|verdict| !verdict.is_none()) {
                Some(verdict) => verdict.is_ignore(),
                None => is_new && litter::is_named(&rooted, is_folder),
            }
    }

    fn delete(&mut self, path: &Path, entry: Option<Entry>) -> Result<()> {
        match entry.map(|entry| entry.kind) {
            None | Some(Kind::Submodule) => Ok(()),
            Some(Kind::Folder) => (list(self.repository, entry)?.into_iter())
                .try_for_each(|(name, entry)| self.delete(&descend(path, &name)?, Some(entry))),
            Some(_) => self.push(path, FileContent::Deleted),
        }
    }

    fn push(&mut self, path: &Path, content: FileContent) -> Result<()> {
        let excess = if self.changes.len() == MAX_EXPORT_FILES {
            format!("{MAX_EXPORT_FILES} files")
        } else if self.bytes > MAX_EXPORT_BYTES {
            format!("{} MiB", MAX_EXPORT_BYTES >> 20)
        } else {
            self.changes.push(FileChange { path: path.as_os_str().as_bytes().to_vec(), content });
            return Ok(());
        };
        bail!(failure::limit(
            format!("The change passes the limit of {excess} at {path:?}."),
            SHRINK
        ))
    }
}

fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

fn read_folder(folder: &File) -> Result<BTreeMap<Vec<u8>, Stat>> {
    let mut found = BTreeMap::new();
    for entry in Dir::read_from(folder)? {
        let name = entry?.file_name().to_bytes().to_vec();
        if files::is_plain_name(&name) {
            match rustix::fs::statat(folder, name.as_slice(), AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => {}
                stat => drop(found.insert(name, stat?)),
            }
        }
    }
    Ok(found)
}

/// `None` if it has just been removed.
fn open(folder: &File, name: &[u8], path: &Path, flags: OFlags) -> Result<Option<File>> {
    let flags = flags | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    match rustix::fs::openat(folder, name, flags, Mode::empty()) {
        Ok(opened) => Ok(Some(opened.into())),
        Err(Errno::NOENT) => Ok(None),
        Err(error) => bail!(failure::sandbox(
            format!("The run left {path:?} unreadable: {error}."),
            "Have `.gitignore` name it, or retry.",
        )),
    }
}

fn read(folder: &File, name: &[u8], path: &Path, max_bytes: u64) -> Result<Option<Vec<u8>>> {
    let Some(file) = open(folder, name, path, OFlags::empty())? else { return Ok(None) };
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(Some(bytes))
}

/// The patterns only ever leave files out, so the run's own are safe to honour.
fn ignore_rules(folder: &Path, patterns: &[u8]) -> Result<Gitignore> {
    if patterns.is_empty() {
        return Ok(Gitignore::empty());
    }
    let mut builder = GitignoreBuilder::new(Path::new("/").join(folder));
    for line in String::from_utf8_lossy(patterns).trim_start_matches('\u{feff}').lines() {
        // Like git, pass over a pattern that makes no sense.
        let _ = builder.add_line(None, line);
    }
    Ok(builder.build()?)
}
