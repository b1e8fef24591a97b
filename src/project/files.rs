//! The files of one commit, seen from any of its folders. A file that is missing or cannot be
//! parsed reads as empty: the project's own tools will say what is wrong with it.

use super::paths;
use crate::domain::Sha;
use configparser::ini::Ini;
use git2::{ObjectType, Oid, Repository};
use sha2::{Digest, Sha256};
use std::collections::BTreeMap;

const MAX_TEXT_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 32;
/// Git shares equal folders, so a small repository can name any number of paths.
const MAX_ENTRIES: usize = 1_000_000;

pub struct Files<'a> {
    repository: &'a Repository,
    blobs: BTreeMap<String, Oid>,
}

impl<'a> Files<'a> {
    pub fn read(repository: &'a Repository, commit: &Sha) -> Result<Self, git2::Error> {
        let root = repository.find_commit(Oid::from_str(commit.as_str())?)?.tree_id();
        let (mut blobs, mut level, mut left) =
            (BTreeMap::new(), vec![(String::new(), root)], MAX_ENTRIES);
        for _ in 0..MAX_DEPTH {
            for (folder, id) in std::mem::take(&mut level) {
                let tree = repository.find_tree(id)?;
                for entry in tree.iter().take(left) {
                    let Ok(name) = entry.name() else { continue };
                    let path = paths::join(&folder, name);
                    match entry.kind() {
                        Some(ObjectType::Tree) => level.push((path, entry.id())),
                        Some(ObjectType::Blob) => _ = blobs.insert(path, entry.id()),
                        _ => {}
                    }
                }
                left = left.saturating_sub(tree.len());
            }
        }
        Ok(Self { repository, blobs })
    }

    /// Changes whenever a file with a `wanted` path does.
    pub fn digest(&self, wanted: fn(&str) -> bool) -> String {
        let files: Vec<_> = self.blobs.iter().filter(|(path, _)| wanted(path)).collect();
        hex::encode(Sha256::digest(format!("{files:?}")))
    }

    pub fn root(&self) -> Folder<'_> {
        Folder { files: self, path: String::new() }
    }
}

#[derive(Clone)]
pub struct Folder<'a> {
    files: &'a Files<'a>,
    /// From the root, for which it is empty.
    pub path: String,
}

impl<'a> Folder<'a> {
    pub fn child(&self, path: &str) -> Self {
        Self { files: self.files, path: paths::join(&self.path, path) }
    }

    /// Each folder above, nearest first, with the way from there to this one.
    pub fn ancestors(&self) -> impl Iterator<Item = (Self, &str)> {
        let cuts = self.path.rmatch_indices('/');
        let above = cuts.map(|(at, _)| (&self.path[..at], &self.path[at + 1..]));
        let root = (!self.is_root()).then_some(("", self.path.as_str()));
        above.chain(root).map(|(path, way)| (Self { files: self.files, path: path.into() }, way))
    }

    pub fn is_root(&self) -> bool {
        self.path.is_empty()
    }

    /// Every file below, as a path from here.
    pub fn paths(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = if self.is_root() { String::new() } else { format!("{}/", self.path) };
        let from_here = self.files.blobs.range(prefix.clone()..);
        from_here.map_while(move |(path, _)| path.strip_prefix(&prefix))
    }

    /// The files in this folder itself.
    pub fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.paths().filter(|path| !path.contains('/'))
    }

    pub fn has(&self, file: &str) -> bool {
        self.files.blobs.contains_key(&paths::join(&self.path, file))
    }

    pub fn has_folder(&self, folder: &str) -> bool {
        self.child(folder).paths().next().is_some()
    }

    /// The first of these files that is here.
    pub fn first<'n>(&self, files: &[&'n str]) -> Option<&'n str> {
        files.iter().copied().find(|file| self.has(file))
    }

    pub fn text(&self, file: &str) -> String {
        let id = self.files.blobs.get(&paths::join(&self.path, file));
        let Some(blob) = id.and_then(|id| self.files.repository.find_blob(*id).ok()) else {
            return String::new();
        };
        let text = String::from_utf8_lossy(&blob.content()[..blob.size().min(MAX_TEXT_BYTES)]);
        text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
    }

    pub fn json(&self, file: &str) -> serde_json::Value {
        serde_json::from_str(&self.text(file)).unwrap_or_default()
    }

    /// As a JSON value, in which a missing key is null.
    pub fn toml(&self, file: &str) -> serde_json::Value {
        toml::from_str(&self.text(file)).unwrap_or_default()
    }

    pub fn ini(&self, file: &str) -> serde_json::Value {
        parse_ini(&self.text(file))
    }
}

/// Python's dialect, in which indented lines continue a value and `;` may be part of one.
pub fn parse_ini(text: &str) -> serde_json::Value {
    let mut ini = Ini::new_cs();
    ini.set_multiline(true);
    ini.set_inline_comment_symbols(Some(&[]));
    let sections = ini.read(text.into()).unwrap_or_default();
    serde_json::to_value(sections).unwrap_or_default()
}

/// A list's strings, or the lines of one string.
pub fn strings(value: &serde_json::Value) -> impl Iterator<Item = &str> {
    let listed = value.as_array().into_iter().flatten().filter_map(|item| item.as_str());
    let lines = value.as_str().into_iter().flat_map(str::lines);
    listed.chain(lines).map(str::trim).filter(|text| !text.is_empty())
}

pub fn entries(value: &serde_json::Value) -> impl Iterator<Item = (&str, &serde_json::Value)> {
    value.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}
