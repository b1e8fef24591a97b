//! Which of a checkout's files a set-up read, by their access times.

use super::checkout::{Entry, Kind, descend, list};
use anyhow::Result;
use git2::Repository;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_OMIT};
use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// In the home folder.
const GIT_LOG: &str = ".git-commands";
/// These take files from the repository's history, which leaves no mark on the checkout.
const HISTORY_READERS: [&str; 5] = ["archive", "show", "cat-file", "worktree", "upload-pack"];

/// A script after which git notes each of its commands, however deep in other scripts.
pub fn trace_git() -> String {
    format!("export GIT_TRACE2=~/{GIT_LOG} GIT_TRACE2_BRIEF=1\n")
}

/// Whether git has read files from the history since [`trace_git`]. The notes are removed.
pub fn take_history_reads(home: &Path) -> Result<bool> {
    let log = home.join(GIT_LOG);
    if !log.symlink_metadata().is_ok_and(|data| data.is_file()) {
        return Ok(false);
    }
    let notes = fs::read(&log)?;
    fs::remove_file(log)?;
    let notes = String::from_utf8_lossy(&notes);
    Ok(HISTORY_READERS.iter().any(|name| notes.contains(&format!("cmd_name {name} "))))
}

/// Marks every file below `root` as unread.
pub fn reset(root: &Path) -> Result<()> {
    let mut folders = vec![root.to_path_buf()];
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            if entry.file_type()?.is_dir() {
                folders.push(entry.path());
            } else {
                mark_unread(&entry.path())?;
            }
        }
    }
    Ok(())
}

/// The files of `commit` in `tree` that were read, moved or linked since [`reset`], and all its
/// submodules. `None` on a file system that keeps no access times, which `probe` is made to tell.
pub fn collect(
    tree: &Path,
    repository: &Repository,
    commit: Entry,
    probe: &Path,
) -> Result<Option<BTreeSet<String>>> {
    fs::write(probe, "probe")?;
    mark_unread(probe)?;
    fs::read(probe)?;
    if is_unread(probe) {
        return Ok(None);
    }
    let (mut read, mut folders) = (BTreeSet::new(), vec![(PathBuf::new(), commit)]);
    while let Some((folder, entry)) = folders.pop() {
        for (name, entry) in list(repository, Some(entry))? {
            let path = descend(&folder, &name)?;
            match entry.kind {
                Kind::Folder => folders.push((path, entry)),
                Kind::File | Kind::Executable | Kind::Link if is_unread(&tree.join(&path)) => {}
                _ => drop(read.insert(path.to_string_lossy().into_owned())),
            }
        }
    }
    Ok(Some(read))
}

/// Older than the file's content, so that even `relatime` notes the next read.
fn mark_unread(path: &Path) -> Result<()> {
    let times = Timestamps {
        last_access: Timespec { tv_sec: 0, tv_nsec: 0 },
        last_modification: Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
    };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}

fn is_unread(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|data| data.atime() == 0 && data.nlink() == 1)
}
