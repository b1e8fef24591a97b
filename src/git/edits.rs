//! What a change does to each file, and to each run of lines.

use super::diff::{compare, path_of};
use super::{Mirror, Result, find_commit};
use crate::domain::Sha;
use git2::{DiffOptions, FileMode, Oid};
use std::collections::{BTreeMap, HashSet};

/// Larger files are not compared line by line.
const MAX_TEXT_BYTES: i64 = 4 << 20;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileEdit {
    pub path: String,
    pub kind: EditKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum EditKind {
    Added,
    Modified,
    Deleted,
}

/// Neighbouring changed lines, with no context.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Hunk {
    pub path: String,
    pub removed: Vec<String>,
    pub added: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileSize {
    pub path: String,
    pub bytes_before: usize,
    pub bytes: usize,
    pub is_binary: bool,
}

impl FileSize {
    pub fn growth(&self) -> usize {
        self.bytes.saturating_sub(self.bytes_before)
    }
}

impl Mirror {
    /// In order of path. A rename is a deletion and an addition. Unlike libgit2's comparison, this
    /// one does not look into folders that are the same.
    pub async fn edits(&self, from: &Sha, to: &Sha) -> Result<Vec<FileEdit>> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let roots = [find_commit(repo, &from)?.tree_id(), find_commit(repo, &to)?.tree_id()];
            let (mut folders, mut edits) = (vec![(String::new(), roots.map(Some))], Vec::new());
            while let Some((folder, trees)) = folders.pop() {
                let mut entries: BTreeMap<Vec<u8>, [Option<(Oid, i32)>; 2]> = BTreeMap::new();
                for (side, id) in trees.into_iter().enumerate() {
                    let Some(tree) = id.map(|id| repo.find_tree(id)).transpose()? else { continue };
                    for entry in &tree {
                        let sides = entries.entry(entry.name_bytes().into()).or_default();
                        sides[side] = Some((entry.id(), entry.filemode()));
                    }
                }
                for (name, sides) in entries.into_iter().filter(|(_, [old, new])| old != new) {
                    let path = folder.clone() + &String::from_utf8_lossy(&name);
                    let is_folder = |(_, mode): &(Oid, i32)| *mode == i32::from(FileMode::Tree);
                    let below = sides.map(|it| it.filter(is_folder).map(|(id, _)| id));
                    if below != [None, None] {
                        folders.push((format!("{path}/"), below));
                    }
                    let kind = match sides.map(|it| it.is_some_and(|it| !is_folder(&it))) {
                        [true, true] => EditKind::Modified,
                        [false, true] => EditKind::Added,
                        [true, false] => EditKind::Deleted,
                        [false, false] => continue,
                    };
                    edits.push(FileEdit { path, kind });
                }
            }
            edits.sort_by(|one, other| one.path.cmp(&other.path));
            Ok(edits)
        })
        .await
    }

    /// Those of the text files whose paths are `wanted`.
    pub async fn hunks(&self, from: &Sha, to: &Sha, wanted: fn(&str) -> bool) -> Result<Vec<Hunk>> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let mut options = DiffOptions::new();
            let mut diff =
                compare(repo, &from, &to, options.context_lines(0).max_size(MAX_TEXT_BYTES))?;
            diff.find_similar(Some(git2::DiffFindOptions::new().renames(true)))?;
            let mut hunks = Vec::new();
            for (index, delta) in diff.deltas().enumerate() {
                let path = String::from_utf8_lossy(path_of(&delta)).into_owned();
                if !wanted(&path) {
                    continue;
                }
                let Some(patch) = git2::Patch::from_diff(&diff, index)? else { continue };
                for at in 0..patch.num_hunks() {
                    let mut hunk = Hunk { path: path.clone(), ..Hunk::default() };
                    for number in 0..patch.num_lines_in_hunk(at)? {
                        let line = patch.line_in_hunk(at, number)?;
                        let text = String::from_utf8_lossy(line.content()).trim_end().to_owned();
                        match line.origin() {
                            '-' => hunk.removed.push(text),
                            '+' => hunk.added.push(text),
                            _ => {}
                        }
                    }
                    hunks.push(hunk);
                }
            }
            Ok(hunks)
        })
        .await
    }

    /// Of the files that `to` adds or changes, less those that it only moves.
    pub async fn sizes(&self, from: &Sha, to: &Sha) -> Result<Vec<FileSize>> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let (diff, objects) =
                (compare(repo, &from, &to, &mut DiffOptions::new())?, repo.odb()?);
            let known: HashSet<_> = diff.deltas().map(|delta| delta.old_file().id()).collect();
            let is_blob = |file: &git2::DiffFile| file.exists() && file.mode() != FileMode::Commit;
            let mut sizes = Vec::new();
            for delta in diff.deltas() {
                let (old, new) = (delta.old_file(), delta.new_file());
                if is_blob(&new) && !known.contains(&new.id()) {
                    let blob = repo.find_blob(new.id())?;
                    sizes.push(FileSize {
                        path: String::from_utf8_lossy(path_of(&delta)).into(),
                        bytes_before: if is_blob(&old) {
                            objects.read_header(old.id())?.0
                        } else {
                            0
                        },
                        bytes: blob.size(),
                        is_binary: blob.is_binary(),
                    });
                }
            }
            Ok(sizes)
        })
        .await
    }
}
