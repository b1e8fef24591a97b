//! Upkeep of the pack files. libgit2 has no `gc`, and every fetch adds one.

use super::Fault;
use super::mirror::remove_stale;
use git2::{Odb, Oid, Repository};
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

const MAX_SMALL_PACKS: usize = 32;
const SMALL_PACK_BYTES: u64 = 4 << 20;

/// Clears what an interrupted fetch left, and keeps packs few. Needs the fetch lock.
pub(super) fn tidy(repo: &Repository) -> Result<(), Fault> {
    let folder = repo.path().join("objects/pack");
    let mut small = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("pack_git2_") || name.ends_with(".lock") {
            remove_stale(&path)?;
        } else if name.ends_with(".pack")
            && path.with_extension("idx").exists()
            && path.metadata()?.len() < SMALL_PACK_BYTES
        {
            small.push(path);
        }
    }
    if small.len() > MAX_SMALL_PACKS { combine(repo, &small) } else { Ok(()) }
}

/// The old packs go only once the new one is whole, so a reader always finds its object.
fn combine(repo: &Repository, packs: &[PathBuf]) -> Result<(), Fault> {
    let name = write(repo, objects_in(packs)?)?;
    for file in files_of(packs).filter(|file| file.file_stem() != Some(name.as_ref())) {
        remove_stale(&file)?;
    }
    Ok(())
}

/// Gives the new pack's name.
pub(super) fn write(
    repo: &Repository,
    ids: impl IntoIterator<Item = Oid>,
) -> Result<String, Fault> {
    let mut pack = repo.packbuilder()?;
    ids.into_iter().try_for_each(|id| pack.insert_object(id, None))?;
    pack.write(&repo.path().join("objects/pack"), 0)?;
    Ok(format!("pack-{}", pack.name()?.unwrap_or_default()))
}

/// Those of the packs that arrived at `time` or later.
pub(super) fn objects_since(repo: &Repository, time: SystemTime) -> Result<Vec<Oid>, Fault> {
    let mut packs = Vec::new();
    for entry in fs::read_dir(repo.path().join("objects/pack"))? {
        // A pack's own time is renewed whenever one of its objects is written again.
        let index = entry?.path();
        if index.extension() == Some("idx".as_ref()) && index.metadata()?.modified()? >= time {
            packs.push(index.with_extension("pack"));
        }
    }
    objects_in(&packs)
}

fn objects_in(packs: &[PathBuf]) -> Result<Vec<Oid>, Fault> {
    // libgit2 lists objects by folder, not by pack.
    let view = crate::temp::folder()?;
    fs::create_dir(view.path().join("pack"))?;
    for file in files_of(packs) {
        let link = view.path().join("pack").join(file.file_name().unwrap_or_default());
        std::os::unix::fs::symlink(&file, link)?;
    }
    let (objects, mut ids) = (Odb::new()?, Vec::new());
    objects.add_disk_alternate(&view.path().to_string_lossy())?;
    objects.foreach(|id| {
        ids.push(*id);
        true
    })?;
    Ok(ids)
}

fn files_of(packs: &[PathBuf]) -> impl Iterator<Item = PathBuf> {
    packs.iter().flat_map(|pack| [pack.with_extension("idx"), pack.clone()])
}
