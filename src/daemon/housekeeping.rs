//! Keeps caches and transcripts under their caps, and an eye on the store's file.

use super::Daemon;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

const EVERY: Duration = Duration::from_mins(20);
/// A run that has written this lately may still be going.
const IN_USE_FOR: Duration = Duration::from_hours(1);
const LOOK_FOR_STORE_EVERY: Duration = Duration::from_secs(3);

/// Ends once the store's file is another or none. What is written to it then would be lost.
pub async fn store_is_lost(path: &Path) -> anyhow::Error {
    let identity = || fs::metadata(path).map(|file| file.ino()).map_err(|error| error.kind());
    let opened = identity();
    loop {
        tokio::time::sleep(LOOK_FOR_STORE_EVERY).await;
        let found = identity();
        if found != opened && matches!(found, Ok(_) | Err(std::io::ErrorKind::NotFound)) {
            return anyhow::anyhow!(
                "The store {} was deleted or replaced, so fullsend stopped. Start it again.",
                path.display()
            );
        }
    }
}

pub async fn keep_house(daemon: Arc<Daemon>) {
    tokio::task::spawn_blocking(crate::temp::sweep).await.ok();
    loop {
        daemon.sandboxes.sweep().await;
        let (runs, cap) = (daemon.runs_dir.clone(), daemon.config().sandbox.transcripts_mb << 20);
        tokio::task::spawn_blocking(move || trim_runs(&runs, cap)).await.ok();
        tokio::time::sleep(EVERY).await;
    }
}

/// Removes the oldest runs' folders until the rest fit.
fn trim_runs(runs: &Path, cap: u64) {
    let mut folders: Vec<_> =
        children(runs).flat_map(|trace| children(&trace)).map(measure).collect();
    folders.sort();
    let mut total: u64 = folders.iter().map(|(_, bytes, _)| bytes).sum();
    for (written, bytes, folder) in folders {
        if total <= cap || written.elapsed().is_ok_and(|age| age < IN_USE_FOR) {
            break;
        }
        if fs::remove_dir_all(&folder).is_ok() {
            total -= bytes;
            folder.parent().map(fs::remove_dir);
        }
    }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn measure(folder: PathBuf) -> (SystemTime, u64, PathBuf) {
    let entries = ignore::WalkBuilder::new(&folder).standard_filters(false).build().flatten();
    let files: Vec<_> =
        entries.filter_map(|entry| entry.metadata().ok()).filter(fs::Metadata::is_file).collect();
    let written =
        files.iter().filter_map(|file| file.modified().ok()).max().unwrap_or_else(SystemTime::now);
    (written, files.iter().map(fs::Metadata::len).sum(), folder)
}
