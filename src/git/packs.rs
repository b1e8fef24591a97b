//! Upkeep of the pack files. libgit2 has no `gc`, and every fetch adds one.

use super::Fault;
use super::mirror::remove_stale;
use git2::{Odb, Repository};
use std::fs;
use std::path::{Path, PathBuf};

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
    if small.len() > MAX_SMALL_PACKS { combine(repo, &folder, &small) } else { Ok(()) }
}

/// The old packs go only once the new one is whole, so a reader always finds its object.
fn combine(repo: &Repository, folder: &Path, packs: &[PathBuf]) -> Result<(), Fault> {
    let files = || packs.iter().flat_map(|pack| [pack.with_extension("idx"), pack.clone()]);
    // libgit2 lists objects by folder, not by pack.
    let view = crate::temp::folder()?;
    fs::create_dir(view.path().join("pack"))?;
    for file in files() {
        let link = view.path().join("pack").join(file.file_name().unwrap_or_default());
        std::os::unix::fs::symlink(&file, link)?;
    }
    let (objects, mut ids) = (Odb::new()?, Vec::new());
    objects.add_disk_alternate(&view.path().to_string_lossy())?;
    objects.foreach(|id| {
        ids.push(*id);
        true
    })?;
    let mut combined = repo.packbuilder()?;
    for id in ids {
        combined.insert_object(id, None)?;
    }
    combined.write(folder, 0)?;
    let name = format!("pack-{}", combined.name()?.unwrap_or_default());
    for file in files().filter(|file| file.file_stem() != Some(name.as_ref())) {
        remove_stale(&file)?;
    }
    Ok(())
}
