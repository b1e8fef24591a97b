//! What differs between two commits.

use super::mirror::read_blob;
use super::{Fault, Mirror, Result, find_commit};
use crate::domain::{FileChange, FileContent, Patch, Sha, Trouble, TroubleKind};
use git2::{
    Diff, DiffDelta, DiffFindOptions, DiffFormat, DiffLine, DiffOptions, FileMode, Repository,
};
use sha2::{Digest, Sha256};

pub const MAX_PATCH_BYTES: usize = 8 << 20;
pub const MAX_PATCH_FILES: usize = 10_000;
/// Both sides of every changed file, which a comparison has to read.
const MAX_COMPARED_BYTES: usize = 512 << 20;

impl Mirror {
    /// Sorted, with both sides of a rename.
    pub async fn changed_paths(&self, from: &Sha, to: &Sha) -> Result<Vec<String>> {
        Ok(self.edits(from, to).await?.into_iter().map(|edit| edit.path).collect())
    }

    /// What turns the files of `from` into those of `to`, submodules aside.
    pub async fn changes(&self, from: &Sha, to: &Sha) -> Result<Vec<FileChange>> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let diff = compare(repo, &from, &to, DiffOptions::new().include_typechange(true))?;
            check_size(repo, &diff)?;
            let mut changes = Vec::new();
            for delta in diff.deltas() {
                let (path, file) = (path_of(&delta), delta.new_file());
                let bytes = || read_blob(repo, file.id(), path);
                let content = match file.mode() {
                    FileMode::Commit => continue,
                    _ if !file.exists() => FileContent::Deleted,
                    FileMode::Link => FileContent::Link(bytes()?),
                    mode => FileContent::File {
                        bytes: bytes()?,
                        executable: mode == FileMode::BlobExecutable,
                    },
                };
                changes.push(FileChange { path: path.to_vec(), content });
            }
            Ok(changes)
        })
        .await
    }

    /// The whole difference, or [`TroubleKind::Limit`]: never a part of it. Renames are found,
    /// and a binary file is only named.
    pub async fn patch(&self, from: &Sha, to: &Sha) -> Result<Patch> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let mut diff = compare(repo, &from, &to, DiffOptions::new().indent_heuristic(true))?;
            check_size(repo, &diff)?;
            diff.find_similar(Some(DiffFindOptions::new().renames(true)))?;
            let mut text = Vec::new();
            let printed = diff.print(DiffFormat::Patch, |_, _, line| {
                if matches!(line.origin(), '+' | '-' | ' ') {
                    text.push(line.origin() as u8);
                }
                text.extend(line.content());
                text.len() <= MAX_PATCH_BYTES
            });
            if text.len() > MAX_PATCH_BYTES {
                return Err(too_large(format!("{} MiB of diff", MAX_PATCH_BYTES >> 20)));
            }
            printed?;
            Ok(Patch { from, to, text: String::from_utf8_lossy(&text).into() })
        })
        .await
    }

    /// Equal for the same change, wherever in its files it sits. Unlike for `git patch-id`, white
    /// space counts.
    pub async fn diff_id(&self, from: &Sha, to: &Sha) -> Result<String> {
        let (from, to) = (from.clone(), to.clone());
        self.with(move |repo| {
            let diff = compare(repo, &from, &to, &mut DiffOptions::new())?;
            check_size(repo, &diff)?;
            let mut id = Sha256::new();
            diff.print(DiffFormat::Patch, |delta, _, line| {
                identify(&mut id, &delta, &line);
                true
            })?;
            Ok(hex::encode(id.finalize()))
        })
        .await
    }
}

pub(super) fn compare<'r>(
    repo: &'r Repository,
    from: &Sha,
    to: &Sha,
    options: &mut DiffOptions,
) -> Result<Diff<'r>, Fault> {
    let (from, to) = (find_commit(repo, from)?.tree()?, find_commit(repo, to)?.tree()?);
    Ok(repo.diff_tree_to_tree(Some(&from), Some(&to), Some(options))?)
}

pub(super) fn path_of<'d>(delta: &DiffDelta<'d>) -> &'d [u8] {
    delta.new_file().path_bytes().unwrap_or_default()
}

/// Refuses by the sizes in the objects' headers, before any lines are compared.
fn check_size(repo: &Repository, diff: &Diff) -> Result<(), Fault> {
    if diff.deltas().len() > MAX_PATCH_FILES {
        return Err(too_large(format!("{MAX_PATCH_FILES} files")));
    }
    let (objects, mut total) = (repo.odb()?, 0);
    for file in diff.deltas().flat_map(|delta| [delta.old_file(), delta.new_file()]) {
        if !file.exists() || file.mode() == FileMode::Commit {
            continue;
        }
        let size = objects.read_header(file.id())?.0;
        total += size;
        if total > MAX_COMPARED_BYTES {
            return Err(too_large(format!("{} MiB of files", MAX_COMPARED_BYTES >> 20)));
        }
        if size > 4 * MAX_PATCH_BYTES && !repo.find_blob(file.id())?.is_binary() {
            return Err(too_large(format!("{} MiB in one text file", (4 * MAX_PATCH_BYTES) >> 20)));
        }
    }
    Ok(())
}

/// Leaves out line numbers and the ids of text files, which move with the base.
fn identify(id: &mut Sha256, delta: &DiffDelta, line: &DiffLine) {
    id.update([line.origin() as u8]);
    match line.origin() {
        'H' => {}
        'B' => id.update(delta.new_file().id()),
        'F' => {
            for file in [delta.old_file(), delta.new_file()] {
                id.update(file.path_bytes().unwrap_or_default());
                id.update(u32::from(file.mode()).to_be_bytes());
            }
        }
        _ => id.update(line.content()),
    }
}

fn too_large(limit: String) -> Fault {
    let problem = format!("The change is too large: the limit is {limit}.");
    Trouble::new(TroubleKind::Limit, problem, "Split it up, or handle it by hand.").into()
}
