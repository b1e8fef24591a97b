//! What `.gitattributes` asks of a file that is about to be committed. No filter program runs.

use super::{Fault, as_path};
use git2::{AttrCheckFlags, AttrValue, Index, IndexEntry, IndexTime, Repository, Tree};
use std::borrow::Cow;
use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

const LFS_POINTER: &[u8] = b"version https://git-lfs.";

pub(super) struct Attributes<'r> {
    repo: &'r Repository,
    tree: &'r Tree<'r>,
}

impl<'r> Attributes<'r> {
    /// Those of `tree`, for these paths. libgit2 reads a bare repository's from its index.
    pub fn of<'p>(
        repo: &'r Repository,
        tree: &'r Tree<'r>,
        paths: impl Iterator<Item = &'p [u8]>,
    ) -> Result<Self, Fault> {
        let folders: BTreeSet<_> =
            paths.flat_map(|path| as_path(path).ancestors().skip(1)).collect();
        let mut index = Index::new()?;
        for path in folders.into_iter().map(|folder| folder.join(".gitattributes")) {
            if let Some(entry) = tree.get_path(&path).ok().filter(is_file) {
                index.add(&index_entry(path.as_os_str().as_bytes(), &entry))?;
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
            AttrValue::String("auto") => !bytes.contains(&0),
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

fn is_file(entry: &git2::TreeEntry) -> bool {
    [git2::FileMode::Blob, git2::FileMode::BlobExecutable]
        .map(i32::from)
        .contains(&entry.filemode())
}

fn index_entry(path: &[u8], entry: &git2::TreeEntry) -> IndexEntry {
    IndexEntry {
        ctime: IndexTime::new(0, 0),
        mtime: IndexTime::new(0, 0),
        dev: 0,
        ino: 0,
        mode: git2::FileMode::Blob.into(),
        uid: 0,
        gid: 0,
        file_size: 0,
        id: entry.id(),
        flags: 0,
        flags_extended: 0,
        path: path.into(),
    }
}
