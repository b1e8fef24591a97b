//! Where there is no overlay, a run's copy of a layer is restored afterwards and used again.
//!
//! A spare lies in its layer's folder, and goes with it. It is locked while it is being restored.

use super::cache::{Cache, Folder};
use super::files;
use super::layer::{HOME, Layer, TREE};
use super::restore::restore;
use super::stamps::{self, Stamps};
use anyhow::Result;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

const SPARES: &str = "spares";
/// In a spare that has been restored.
const READY: &str = "ready";
/// For a spare that is being restored, which never takes longer than a new copy would.
const PATIENCE: Duration = Duration::from_secs(10);

/// Starts a spare's name. After a power cut, files may have lost what their stamps vouch for.
static BOOT: LazyLock<String> = LazyLock::new(|| {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().into()
});

/// A run's folder with a copy of `layer` and its stamps.
pub fn take(cache: &Cache, layer: &Layer) -> Result<Folder> {
    let (source, began) = (&layer.lease.path, Instant::now());
    while began.elapsed() < PATIENCE {
        let spares: Vec<_> = list(source).filter(|spare| is_of_this_boot(spare)).collect();
        match spares.iter().find_map(|spare| cache.adopt(spare)) {
            Some(folder) if fs::remove_file(folder.path().join(READY)).is_ok() => {
                return Ok(folder);
            }
            // Its process ended too soon.
            Some(folder) if renew(source, folder.path()).is_ok() => return Ok(folder),
            None if spares.is_empty() => break,
            _ => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    let folder = cache.new_folder()?;
    renew(source, folder.path())?;
    cache.trim_spares()?;
    Ok(folder)
}

/// Takes back a folder in which nothing runs any more, and restores it in the background.
pub fn give_back(folder: Folder, layer: &Layer) -> Result<()> {
    for entry in fs::read_dir(folder.path())? {
        let entry = entry?;
        if ![TREE, HOME, stamps::FILE].iter().any(|kept| entry.file_name() == *kept) {
            files::remove(&entry.path())?;
        }
    }
    let source = layer.lease.path.clone();
    fs::create_dir_all(source.join(SPARES))?;
    let name = format!("{}-{:016x}", *BOOT, fastrand::u64(..));
    let spare = folder.move_to(source.join(SPARES).join(name))?;
    std::thread::Builder::new().name("restore".into()).spawn(move || {
        let restored = renew(&source, &spare.path);
        if restored.and_then(|()| fs::write(spare.path.join(READY), "")).is_err() {
            spare.remove();
        }
    })?;
    Ok(())
}

pub fn list(layer: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(layer.join(SPARES)).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn is_ready(spare: &Path) -> bool {
    is_of_this_boot(spare) && spare.join(READY).exists()
}

fn is_of_this_boot(spare: &Path) -> bool {
    spare.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(BOOT.as_bytes()))
}

fn renew(layer: &Path, folder: &Path) -> std::io::Result<()> {
    restore(layer, folder, &Stamps::load(folder))?.save(folder)
}
