//! Merges without a working tree.

use super::tree::write_draft;
use super::{Fault, Mirror, Result, as_path, find_commit, is_file};
use crate::domain::{Patch, Sha};
use git2::{Commit, Index, IndexConflict, IndexEntry, MergeFileInput, Repository};

/// A draft of a merge, with whatever clashes left in it for someone to resolve.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct MergeDraft {
    pub commit: Sha,
    /// A text file holds markers. Of any other, our side is kept, or the one that still exists.
    pub conflicts: Vec<String>,
    /// What happened to each of those that have no markers to tell it.
    pub unmarked: Vec<String>,
}

impl Mirror {
    pub async fn merge(&self, ours: &Sha, theirs: &Sha) -> Result<MergeDraft> {
        let (ours, theirs) = (ours.clone(), theirs.clone());
        self.with(move |repo| {
            let (ours, theirs) = (find_commit(repo, &ours)?, find_commit(repo, &theirs)?);
            draft(repo, repo.merge_commits(&ours, &theirs, None)?, &[&ours, &theirs])
        })
        .await
    }

    /// Repeats on `onto` what changed between `from` and `to`.
    pub async fn replay(&self, from: &Sha, to: &Sha, onto: &Sha) -> Result<MergeDraft> {
        let (from, to, onto) = (from.clone(), to.clone(), onto.clone());
        self.with(move |repo| {
            let (from, to) = (find_commit(repo, &from)?.tree()?, find_commit(repo, &to)?.tree()?);
            let onto = find_commit(repo, &onto)?;
            draft(repo, repo.merge_trees(&from, &onto.tree()?, &to, None)?, &[&onto])
        })
        .await
    }

    /// What a branch's author changed between two of its heads, across force-pushes, and without
    /// what came from the branch whose tip is `base`. `None` if `earlier` is gone or unrelated.
    pub async fn patch_since(
        &self,
        base: &Sha,
        earlier: &Sha,
        head: &Sha,
    ) -> Result<Option<Patch>> {
        if !self.contains(earlier).await {
            return Ok(None);
        }
        let forks = self.merge_base(base, earlier).await?.zip(self.merge_base(base, head).await?);
        let seen = match forks {
            None => return Ok(None),
            Some((then, now)) if then == now => earlier.clone(),
            Some((then, now)) => self.replay(&then, earlier, &now).await?.commit,
        };
        Ok(Some(Patch { from: earlier.clone(), ..self.patch(&seen, head).await? }))
    }

    /// `None` for a commit without parents.
    pub async fn first_parent(&self, commit: &Sha) -> Result<Option<Sha>> {
        let commit = commit.clone();
        self.with(move |repo| {
            Ok(find_commit(repo, &commit)?.parent_ids().next().map(super::sha_of))
        })
        .await
    }
}

fn draft(repo: &Repository, mut index: Index, parents: &[&Commit]) -> Result<MergeDraft, Fault> {
    let clashes: Vec<IndexConflict> = index.conflicts()?.collect::<Result<_, _>>()?;
    let (mut conflicts, mut unmarked) = (Vec::new(), Vec::new());
    for IndexConflict { ancestor, our, their } in clashes {
        let Some(path) = [&our, &their, &ancestor].into_iter().flatten().next() else { continue };
        let path = path.path.clone();
        conflicts.push(String::from_utf8_lossy(&path).into_owned());
        index.conflict_remove(as_path(&path))?;
        let marked = match (&our, &their) {
            (Some(our), Some(their)) => with_markers(repo, ancestor.as_ref(), our, their)?,
            _ => None,
        };
        if marked.is_none() {
            let what = account([&ancestor, &our, &their].map(Option::is_some));
            unmarked.push(format!("{}: {what}", String::from_utf8_lossy(&path)));
        }
        let Some(mut kept) = our.or(their) else { continue };
        // A file cannot share its name with a folder that the other side made.
        if index.find_prefix([path.as_slice(), b"/"].concat()).is_ok() {
            kept.path.extend(b"~conflict");
            conflicts.push(String::from_utf8_lossy(&kept.path).into_owned());
        }
        kept.id = marked.unwrap_or(kept.id);
        kept.flags = 0;
        index.add(&kept)?;
    }
    let commit = write_draft(repo, index.write_tree_to(repo)?, parents)?;
    Ok(MergeDraft { commit, conflicts, unmarked })
}

/// From whether the ancestor, our side and their side have a file of this name.
fn account(sides: [bool; 3]) -> &'static str {
    match sides {
        [_, true, true] => "both sides changed it, and it is not text. This is ours",
        [true, true, false] => "they deleted or renamed it. This is ours, under the old name",
        [true, false, true] => "we deleted or renamed it. This is theirs, under the old name",
        [false, true, false] => "we added or renamed it. It lacks any change of theirs",
        [false, false, true] => "they added or renamed it. It lacks any change of ours",
        [_, false, false] => "both sides deleted or renamed it",
    }
}

/// `None` unless both sides are text files.
fn with_markers(
    repo: &Repository,
    ancestor: Option<&IndexEntry>,
    ours: &IndexEntry,
    theirs: &IndexEntry,
) -> Result<Option<git2::Oid>, Fault> {
    let text = |entry: &IndexEntry| {
        repo.find_blob(entry.id).ok().filter(|blob| is_file(entry.mode) && !blob.is_binary())
    };
    let (Some(ours), Some(theirs)) = (text(ours), text(theirs)) else { return Ok(None) };
    let ancestor = ancestor.and_then(text);
    let [ancestor, ours, theirs] = [ancestor.as_ref(), Some(&ours), Some(&theirs)].map(|blob| {
        let mut input = MergeFileInput::new();
        input.content(blob.map_or(&[], |blob| blob.content()));
        input
    });
    let mut options = git2::MergeFileOptions::new();
    options.our_label("ours")?.their_label("theirs")?.ancestor_label("before")?.style_zdiff3(true);
    let merged = git2::merge_file(&ancestor, &ours, &theirs, Some(&mut options))?;
    Ok(Some(repo.blob(merged.content())?))
}
