//! What `.gitattributes` asks of a file that is about to be committed. No filter program runs.

use super::{Fault, as_path, is_file};
use crate::domain::{FileChange, FileContent};
use git2::{AttrCheckFlags, AttrValue, Index, IndexEntry, IndexTime, Repository, Tree};
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;

const LFS_POINTER: &[u8] = b"version https://git-lfs.";

pub(super) struct Attributes<'r> {
    repo: &'r Repository,
    tree: &'r Tree<'r>,
}

impl<'r> Attributes<'r> {
    /// Those of `tree` after `changes`. libgit2 reads a bare repository's from its index.
    pub fn of(
        repo: &'r Repository,
        tree: &'r Tree<'r>,
        changes: &[FileChange],
    ) -> Result<Self, Fault> {
        let changed: BTreeMap<_, _> =
            changes.iter().map(|it| (as_path(&it.path), &it.content)).collect();
        let folders: BTreeSet<_> =
            changed.keys().flat_map(|path| path.ancestors().skip(1)).collect();
        let mut index = Index::new()?;
        for path in folders.into_iter().map(|folder| folder.join(".gitattributes")) {
            let blob = match changed.get(&*path) {
                Some(FileContent::File { bytes, .. }) => Some(repo.blob(bytes)?),
                Some(_) => None,
                None => tree
                    .get_path(&path)
                    .ok()
                    .filter(|entry| is_file(entry.filemode().cast_unsigned()))
                    .map(|entry| entry.id()),
            };
            if let Some(blob) = blob {
                index.add(&index_entry(path.as_os_str().as_bytes(), blob))?;
            }
        }
        repo.set_index(&mut index)?;
        Ok(Self { repo, tree })
    }

    /// Whether `bytes` would stand where a Git LFS pointer belongs.
    pub fn wants_pointer(&self, path: &[u8], bytes: &[u8]) -> Result<bool, Fault> {
        let is_content = |bytes: &[u8]| !bytes.is_empty() && !bytes.starts_with(LFS_POINTER);
        Ok(self.value(path, "filter")? == AttrValue::String("lfs")
            && is_content(bytes)
            && !self.was(path, is_content))
    }

    /// Text is stored with LF, unless the file already had CRLF in spite of its attributes.
    pub fn normalized<'b>(&self, path: &[u8], bytes: &'b [u8]) -> Result<Cow<'b, [u8]>, Fault> {
        let has_crlf = |bytes: &[u8]| bytes.windows(2).any(|pair| pair == b"\r\n");
        let is_text = match self.value(path, "text")? {
            AttrValue::True => true,
            AttrValue::String("auto") => !seems_binary(bytes),
            AttrValue::Unspecified => matches!(self.value(path, "eol")?, AttrValue::String(_)),
            _ => false,
        };
        if !is_text || !has_crlf(bytes) || self.was(path, has_crlf) {
            return Ok(bytes.into());
        }
        let kept = |(at, _): &(usize, &u8)| !bytes[*at..].starts_with(b"\r\n");
        Ok(bytes.iter().enumerate().filter(kept).map(|(_, byte)| *byte).collect())
    }

    fn value(&self, path: &[u8], name: &str) -> Result<AttrValue<'r>, Fault> {
        let flags = AttrCheckFlags::INDEX_ONLY | AttrCheckFlags::NO_SYSTEM;
        Ok(AttrValue::from_bytes(self.repo.get_attr_bytes(as_path(path), name, flags)?))
    }

    fn was(&self, path: &[u8], test: impl Fn(&[u8]) -> bool) -> bool {
        let blob = self.tree.get_path(as_path(path)).and_then(|it| self.repo.find_blob(it.id()));
        blob.is_ok_and(|blob| test(blob.content()))
    }
}

/// By git's test for `text=auto`.
fn seems_binary(bytes: &[u8]) -> bool {
    let is_control = |byte: &&u8| byte.is_ascii_control() && !b"\x08\t\n\x0c\r\x1b".contains(byte);
    let controls = bytes.iter().filter(is_control).count();
    let has_lone_cr =
        bytes.split(|byte| *byte == b'\r').skip(1).any(|rest| !rest.starts_with(b"\n"));
    bytes.contains(&0) || has_lone_cr || controls > (bytes.len() - controls) / 128
}

fn index_entry(path: &[u8], id: git2::Oid) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: git2::FileMode::Blob.into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id,
        flags: 0,
        flags_extended: 0,
        path: path.into(),
    }
}
