//! Removes the drafts and commits that fullsend made and no longer needs.
//!
//! They are the mirror's loose objects, since all that is fetched arrives in packs. libgit2 takes
//! an object's presence to mean that all it refers to is present, so that must stay true.

use super::mirror::{lock, open_isolated, remove_stale};
use super::transfer::{INCOMING, fetched_ref};
use super::{Fault, Mirror, Result, packs, trouble};
use crate::domain::Sha;
use git2::{ObjectType, Oid, Repository};
use std::collections::HashMap;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

/// Less than this stays, so an item that is reopened usually finds its commits.
const LEAST_BYTES: u64 = 16 << 20;
/// Refs that only name a commit for a while, and are no reason to keep it.
const PASSING_REFS: [&str; 3] = ["refs/fullsend/kept/", "refs/fullsend/fetched/", INCOMING];

/// What must stay, with all of its history.
pub struct Needed {
    /// Ids that the mirror lacks do no harm.
    pub commits: Vec<Sha>,
    pub branch: String,
    /// All that was written or fetched from then on.
    pub since: SystemTime,
}

type Loose = HashMap<Oid, (PathBuf, Metadata)>;

impl Mirror {
    /// Whether there may be enough to prune. It is cheap to ask.
    pub fn may_hold_garbage(&self) -> bool {
        is_worth_pruning(&loose_objects(self.path()))
    }

    /// All other work in the mirror waits meanwhile.
    pub async fn prune(&self, needed: Needed) -> Result<()> {
        let dir = self.path().to_owned();
        let task = tokio::task::spawn_blocking(move || {
            prune(&dir, &needed).map_err(|fault| fault.explain(&dir, "It is tried again later."))
        });
        task.await.map_err(|error| trouble(format!("Git stopped: {error}."), "Try again."))?
    }
}

fn prune(dir: &Path, needed: &Needed) -> Result<(), Fault> {
    let _alone = lock(dir, "objects")?;
    let (repo, mut garbage) = (open_isolated(dir)?, loose_objects(dir));
    let is_new = |data: &Metadata| data.modified().map_or(true, |time| time >= needed.since);
    let mut roots: Vec<Oid> =
        needed.commits.iter().filter_map(|sha| Oid::from_str(sha.as_str()).ok()).collect();
    roots.extend(garbage.iter().filter(|(_, (_, data))| is_new(data)).map(|(id, _)| id));
    let (branch, mut passing) = (fetched_ref(&format!("refs/heads/{}", needed.branch)), Vec::new());
    for reference in repo.references()? {
        let reference = reference?;
        let Some(target) = reference.target() else { continue };
        let name = String::from_utf8_lossy(reference.name_bytes()).into_owned();
        let is_old = dir.join(&name).metadata().is_ok_and(|data| !is_new(&data));
        let is_passing = PASSING_REFS.iter().any(|start| name.starts_with(start))
            || super::allowed::go_ahead_of(&name).is_some_and(|it| !needed.commits.contains(&it));
        if is_old && name != branch && is_passing {
            passing.push((name, target));
        } else {
            roots.push(target);
        }
    }
    spare(&repo, &mut garbage, roots)?;
    if !is_worth_pruning(&garbage) {
        return Ok(());
    }
    let packed = pack_what_packs_need(&repo, &mut garbage)?;
    for (name, _) in passing.iter().filter(|(_, target)| garbage.contains_key(target)) {
        repo.find_reference(name)?.delete()?;
    }
    // An object is written after those that it refers to, so a crash here leaves none dangling.
    let mut files: Vec<_> = garbage.into_values().chain(packed.into_values()).collect();
    files.sort_by_key(|(_, data)| std::cmp::Reverse(data.modified().ok()));
    Ok(files.iter().try_for_each(|(path, _)| remove_stale(path))?)
}

/// A server leaves out of a pack what it knows to be here, such as the files of a merged change.
/// Those move to a pack of their own, so that the search for them is not repeated.
fn pack_what_packs_need(repo: &Repository, garbage: &mut Loose) -> Result<Loose, Fault> {
    let born = garbage.values().map(|(_, data)| data.created().unwrap_or(UNIX_EPOCH)).min();
    let mut referred = Vec::new();
    for id in packs::objects_since(repo, born.unwrap_or(UNIX_EPOCH))? {
        referred.extend(children(repo, id)?.into_iter().filter(|id| garbage.contains_key(id)));
    }
    let needed = spare(repo, garbage, referred)?;
    if !needed.is_empty() {
        packs::write(repo, needed.keys().copied())?;
    }
    Ok(needed)
}

/// Takes out of `garbage` what `pending` reaches through it, and gives that.
fn spare(repo: &Repository, garbage: &mut Loose, mut pending: Vec<Oid>) -> Result<Loose, Fault> {
    let mut spared = Loose::new();
    while let Some(id) = pending.pop() {
        if let Some(file) = garbage.remove(&id) {
            spared.insert(id, file);
            pending.extend(children(repo, id)?);
        }
    }
    Ok(spared)
}

fn children(repo: &Repository, id: Oid) -> Result<Vec<Oid>, Fault> {
    Ok(match repo.odb()?.read_header(id)?.1 {
        ObjectType::Commit => {
            let commit = repo.find_commit(id)?;
            commit.parent_ids().chain([commit.tree_id()]).collect()
        }
        ObjectType::Tree => repo.find_tree(id)?.iter().map(|entry| entry.id()).collect(),
        ObjectType::Tag => vec![repo.find_tag(id)?.target_id()],
        _ => Vec::new(),
    })
}

fn loose_objects(dir: &Path) -> Loose {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let folders = entries(dir.join("objects")).filter(|folder| folder.file_name().len() == 2);
    let objects = folders.flat_map(|folder| {
        entries(folder.path()).filter_map(move |file| {
            let name = format!("{}{}", folder.file_name().display(), file.file_name().display());
            Some((Oid::from_str(&name).ok()?, (file.path(), file.metadata().ok()?)))
        })
    });
    objects.collect()
}

fn is_worth_pruning(objects: &Loose) -> bool {
    objects.values().map(|(_, data)| data.len()).sum::<u64>() >= LEAST_BYTES
}
