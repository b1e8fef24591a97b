//! Turns untrusted file changes into a tree.

use super::attributes::Attributes;
use super::{Fault, Mirror, Result, as_path, find_commit, sha_of};
use crate::domain::{FileChange, FileContent, Sha};
use git2::{Commit, FileMode, Oid, Repository, Signature, Time, Tree};
use std::collections::BTreeMap;

const MAX_PATH_BYTES: usize = 4096;
const MAX_PATH_DEPTH: usize = 128;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Drafted {
    /// The parent itself, if nothing changed.
    Commit(Sha),
    /// Names the path that git must not hold, and why.
    Refused(String),
}

/// What to do with one name in a folder.
#[derive(Default)]
struct Edit<'c> {
    /// `Some(None)` deletes the file or link of this name.
    leaf: Option<Option<(Oid, FileMode)>>,
    below: BTreeMap<&'c [u8], Edit<'c>>,
}

impl Mirror {
    /// Records `changes` on top of `parent` as a draft: an unsigned commit that is never pushed,
    /// and whose id depends on its content alone. Changes to a submodule are left out.
    pub async fn draft(&self, parent: &Sha, changes: Vec<FileChange>) -> Result<Drafted> {
        let parent = parent.clone();
        self.with(move |repo| {
            let parent = find_commit(repo, &parent)?;
            let refuse = |change: &FileChange, reason| {
                Ok(Drafted::Refused(format!("{:?} {reason}", as_path(&change.path))))
            };
            for change in &changes {
                if let Some(reason) = objection(repo, &parent, change)? {
                    return refuse(change, reason);
                }
            }
            let old = parent.tree()?;
            let attributes = Attributes::of(repo, &old, &changes)?;
            let mut root = Edit::default();
            for change in &changes {
                if let FileContent::File { bytes, .. } = &change.content
                    && attributes.wants_pointer(&change.path, bytes)?
                {
                    return refuse(change, "belongs in Git LFS, to which fullsend does not upload");
                }
                let names = change.path.split(|byte| *byte == b'/');
                let edit = names.fold(&mut root, |edit, name| edit.below.entry(name).or_default());
                edit.leaf = Some(store(repo, &attributes, change)?);
            }
            let tree = match write_folder(repo, Some(&old), &root)? {
                Some(tree) => tree,
                None => repo.treebuilder(None)?.write()?,
            };
            if tree == parent.tree_id() {
                return Ok(Drafted::Commit(sha_of(parent.id())));
            }
            Ok(Drafted::Commit(write_draft(repo, tree, &[&parent])?))
        })
        .await
    }
}

pub(super) fn write_draft(repo: &Repository, tree: Oid, parents: &[&Commit]) -> Result<Sha, Fault> {
    // Git's walks expect a commit to be no older than its parents.
    let time = parents.iter().map(|parent| parent.time().seconds()).max().unwrap_or_default();
    let author = Signature::new("fullsend", "fullsend@localhost", &Time::new(time, 0))?;
    let tree = repo.find_tree(tree)?;
    Ok(sha_of(repo.commit(None, &author, &author, "Work in progress\n", &tree, parents)?))
}

fn objection(
    repo: &Repository,
    parent: &Commit,
    change: &FileChange,
) -> Result<Option<&'static str>, Fault> {
    let names: Vec<_> = change.path.split(|byte| *byte == b'/').collect();
    if change.path.len() > MAX_PATH_BYTES || names.len() > MAX_PATH_DEPTH {
        return Ok(Some("is too long a path"));
    }
    // libgit2 knows every spelling of `.git` that some file system accepts.
    let mut trial = repo.treebuilder(None)?;
    if names
        .iter()
        .any(|name| trial.insert(*name, parent.tree_id(), FileMode::Tree.into()).is_err())
    {
        return Ok(Some("is not a path that git allows in a repository"));
    }
    let is_modules = names.last().is_some_and(|name| name.eq_ignore_ascii_case(b".gitmodules"));
    let is_link = matches!(change.content, FileContent::Link(_));
    Ok((is_modules && is_link).then_some("must not be a link"))
}

fn store(
    repo: &Repository,
    attributes: &Attributes,
    change: &FileChange,
) -> Result<Option<(Oid, FileMode)>, Fault> {
    let (bytes, mode) = match &change.content {
        FileContent::File { bytes, executable } => (
            attributes.normalized(&change.path, bytes)?,
            if *executable { FileMode::BlobExecutable } else { FileMode::Blob },
        ),
        FileContent::Link(target) => (target.into(), FileMode::Link),
        FileContent::Deleted => return Ok(None),
    };
    Ok(Some((repo.blob(&bytes)?, mode)))
}

/// Rewrites only the folders that change. `None` if this one ends up empty.
fn write_folder(repo: &Repository, old: Option<&Tree>, edit: &Edit) -> Result<Option<Oid>, Fault> {
    let mut folder = repo.treebuilder(old)?;
    for (name, edit) in &edit.below {
        let old = old.and_then(|tree| tree.get_name_bytes(name));
        let old = old.map(|entry| (entry.id(), entry.filemode()));
        let old_as = |mode: FileMode| old.filter(|old| old.1 == i32::from(mode)).map(|old| old.0);
        if old_as(FileMode::Commit).is_some() {
            continue;
        }
        let old_folder = old_as(FileMode::Tree).map(|id| repo.find_tree(id)).transpose()?;
        let new = match edit.leaf {
            Some(Some((id, mode))) => Some((id, mode.into())),
            _ => match write_folder(repo, old_folder.as_ref(), edit)? {
                Some(id) => Some((id, FileMode::Tree.into())),
                None if old_folder.is_some() || edit.leaf.is_some() => None,
                None => old,
            },
        };
        if old.is_some() {
            folder.remove(*name)?;
        }
        if let Some((id, mode)) = new {
            folder.insert(*name, id, mode)?;
        }
    }
    Ok(if folder.is_empty() { None } else { Some(folder.write()?) })
}
