//! File operations that follow no link, for trees in which nothing is running.

use std::ffi::OsStr;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

pub fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// Whether a checkout may hold a file of this name.
pub fn is_plain_name(name: &[u8]) -> bool {
    !matches!(name, b"" | b"." | b"..")
        && !name.eq_ignore_ascii_case(b".git")
        && !name.iter().any(|byte| matches!(byte, b'/' | 0))
}

/// Refuses a path that leads out of a checkout, or into its `.git`.
pub fn in_checkout(path: &Path) -> io::Result<&Path> {
    if path.as_os_str().as_bytes().split(|byte| *byte == b'/').all(is_plain_name) {
        Ok(path)
    } else {
        Err(io::Error::other(format!("{path:?} is not a path in a checkout")))
    }
}

/// `root` joined with `path`, after making each folder between them a real one.
pub fn make_way(root: &Path, path: &Path) -> io::Result<PathBuf> {
    let mut place = root.to_path_buf();
    for name in in_checkout(path)? {
        make_folder(&place)?;
        place.push(name);
    }
    Ok(place)
}

/// Replaces whatever else is there.
pub fn make_folder(path: &Path) -> io::Result<()> {
    if fs::symlink_metadata(path).is_ok_and(|data| data.is_dir()) {
        return Ok(());
    }
    replacing(path, || fs::create_dir(path))
}

pub fn make_file(path: &Path, bytes: &[u8], executable: bool) -> io::Result<File> {
    let mode = if executable { 0o755 } else { 0o644 };
    let create = || File::options().write(true).create_new(true).mode(mode).open(path);
    let mut file = replacing(path, create)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub fn make_link(path: &Path, target: &[u8]) -> io::Result<()> {
    replacing(path, || symlink(as_path(target), path))
}

fn replacing<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    match create() {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            remove(path).and_then(|()| create())
        }
        done => done,
    }
}

/// Removes whatever is there, even folders that were made read-only, as Go does with its cache.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        Ok(data) if data.is_dir() => fs::remove_dir_all(path).or_else(|_| {
            open_up(path)?;
            fs::remove_dir_all(path)
        }),
        _ => fs::remove_file(path),
    }
}

/// Lets the owner into every folder and file below `root`.
pub fn open_up(root: &Path) -> io::Result<()> {
    let mut pending = vec![root.to_path_buf()];
    while let Some(path) = pending.pop() {
        let data = fs::symlink_metadata(&path)?;
        let needed = if data.is_dir() { 0o700 } else { 0o400 };
        if (data.is_dir() || data.is_file()) && data.mode() & needed != needed {
            fs::set_permissions(&path, Permissions::from_mode(data.mode() | needed))?;
        }
        if data.is_dir() {
            for entry in fs::read_dir(&path)? {
                pending.push(entry?.path());
            }
        }
    }
    Ok(())
}

/// The disk space of what can be seen below `root`.
pub fn size_of_tree(root: &Path) -> u64 {
    let (mut pending, mut bytes) = (vec![root.to_path_buf()], 0);
    while let Some(folder) = pending.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let Ok(data) = entry.metadata() else { continue };
            bytes += data.blocks() * 512 / if data.is_dir() { 1 } else { data.nlink().max(1) };
            if data.is_dir() {
                pending.push(entry.path());
            }
        }
    }
    bytes
}
