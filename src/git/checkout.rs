//! The user's own clone. No hook runs in it, since an agent's commit can hold hooks.

use super::mirror::open_isolated;
use super::{Fault, Result, find_commit, if_found, trouble};
use crate::domain::Sha;
use git2::build::CheckoutBuilder;
use git2::{ErrorCode, Oid, Repository, RepositoryState, StatusOptions};
use std::collections::HashSet;
use std::io::Write;
use std::path::Path;

/// The URL of `origin` in the clone that holds `dir`.
pub fn origin_of_current_checkout(dir: &Path) -> Option<String> {
    Repository::discover(dir).ok()?.config().ok()?.get_string("remote.origin.url").ok()
}

/// Switches the clone that holds `dir` to `branch` at `commit`, unless that would lose work.
pub fn checkout_into(dir: &Path, mirror: &Path, commit: &Sha, branch: &str) -> Result<()> {
    let clone =
        Repository::discover(dir).ok().filter(|clone| !clone.is_bare()).ok_or_else(|| {
            let problem = format!("{} is not in a git checkout.", dir.display());
            trouble(problem, "Run this inside your clone of the repository.")
        })?;
    switch(&clone, mirror, commit, branch)
        .map_err(|fault| fault.explain(dir, "See what `git status` says there."))
}

fn switch(clone: &Repository, mirror: &Path, sha: &Sha, branch: &str) -> Result<(), Fault> {
    let name = format!("refs/heads/{branch}");
    let existing = if_found(clone.refname_to_id(&name))?;
    check_nothing_is_open(clone, &name)?;
    let mirror = open_isolated(mirror)?;
    copy_history(&mirror, clone, find_commit(&mirror, sha)?.id())?;
    let commit = find_commit(clone, sha)?;
    if let Some(tip) = existing
        && !reaches(clone, commit.id(), tip)
    {
        let problem = format!("Your branch {branch} has commits that {} lacks.", sha.short());
        return Err(trouble(problem, "Push them, or rename the branch.").into());
    }
    let mut safely = CheckoutBuilder::new();
    safely.safe().overwrite_ignored(false);
    match clone.checkout_tree(commit.as_object(), Some(&mut safely)) {
        Err(error) if error.code() == ErrorCode::Conflict => {
            let problem = "The checkout would overwrite files that git does not track.";
            return Err(trouble(problem, "Move them away, or run `git stash --all`.").into());
        }
        other => other?,
    }
    clone.reference(&name, commit.id(), true, "fullsend checkout")?;
    Ok(clone.set_head(&name)?)
}

fn check_nothing_is_open(clone: &Repository, branch_ref: &str) -> Result<(), Fault> {
    let mut tracked = StatusOptions::new();
    tracked.include_untracked(false).exclude_submodules(true);
    let config = clone.config()?;
    let is_set = |key| config.get_bool(key).unwrap_or(false);
    let (problem, remedy) = if is_set("core.sparseCheckout") || is_set("remote.origin.promisor") {
        (
            "This clone is sparse or partial.",
            "Fetch the branch with git itself, or use a full clone.",
        )
    } else if clone.state() != RepositoryState::Clean {
        ("A merge, rebase or the like is under way.", "Finish or abort it first.")
    } else if !clone.statuses(Some(&mut tracked))?.is_empty() {
        ("The checkout has uncommitted changes.", "Commit or stash them first.")
    } else if head_is_on_no_ref(clone)? {
        ("The current commit is on no branch.", "Keep it with `git branch NAME` first.")
    } else if is_checked_out_elsewhere(clone, branch_ref)? {
        ("The branch is checked out in another worktree.", "Run this there.")
    } else {
        return Ok(());
    };
    Err(trouble(problem, remedy).into())
}

fn head_is_on_no_ref(clone: &Repository) -> Result<bool, Fault> {
    if !clone.head_detached()? {
        return Ok(false);
    }
    let mut only_here = clone.revwalk()?;
    only_here.push_head()?;
    only_here.hide_glob("refs/*")?;
    Ok(only_here.next().is_some())
}

fn is_checked_out_elsewhere(clone: &Repository, branch_ref: &str) -> Result<bool, Fault> {
    let names = clone.worktrees()?;
    let linked = names.iter().flatten().map(|name| clone.commondir().join("worktrees").join(name));
    let mut others = linked
        .chain([clone.commondir().to_owned()])
        .filter_map(|dir| Repository::open(dir).ok())
        .filter(|other| other.path() != clone.path() && !other.is_bare());
    Ok(others
        .any(|other| other.head().is_ok_and(|head| head.name_bytes() == branch_ref.as_bytes())))
}

fn reaches(repo: &Repository, commit: Oid, ancestor: Oid) -> bool {
    commit == ancestor || repo.graph_descendant_of(commit, ancestor).unwrap_or(false)
}

/// Copies only the commits that the clone lacks, and none into a clone of another project.
fn copy_history(mirror: &Repository, clone: &Repository, tip: Oid) -> Result<(), Fault> {
    let objects = clone.odb()?;
    if objects.exists(tip) {
        return Ok(());
    }
    let mut missing = mirror.revwalk()?;
    missing.push(tip)?;
    let (mut open, mut seen) = (vec![tip], HashSet::new());
    // An empty or a shallow clone of the right project may have none of these commits.
    let mut is_related = clone.head().is_err() || clone.is_shallow();
    while let Some(id) = open.pop() {
        if objects.exists(id) {
            is_related = true;
            missing.hide(id)?;
        } else {
            open.extend(mirror.find_commit(id)?.parent_ids().filter(|id| seen.insert(*id)));
        }
    }
    if !is_related {
        let problem = "This checkout shares no history with the item's repository.";
        return Err(trouble(problem, "Run this inside your clone of that one.").into());
    }
    let mut pack = mirror.packbuilder()?;
    pack.insert_walk(&mut missing)?;
    let mut writer = objects.packwriter()?;
    pack.foreach(|bytes| writer.write_all(bytes).is_ok())?;
    writer.commit()?;
    Ok(())
}
