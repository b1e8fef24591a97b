//! Keeps caches, transcripts and mirrors small, and an eye on the store's file.

use super::repo::Repo;
use super::services::Change;
use super::watches::Watches;
use crate::domain::Sha;
use crate::git::Needed;
use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::sync::broadcast::{Receiver, error::RecvError};

const EVERY: Duration = Duration::from_mins(20);
/// Items are often closed several at a time, and their runs take a moment to end.
const AFTER_CLOSING: Duration = Duration::from_secs(4);
/// A forge's clock, and the time of an object that is written again, go by whole seconds.
const CLOCK_SLACK: Duration = Duration::from_secs(3);
/// In a run's folder: its saved work, and the files that name commits.
const RESUME: &str = "resume";
const SAVED: [&str; 2] = ["report.json", "resume/progress.json"];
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

pub async fn keep_house(watches: Arc<Watches>) {
    tokio::task::spawn_blocking(crate::temp::sweep).await.ok();
    loop {
        let mut changes = watches.services.changes.subscribe();
        watches.services.sandboxes.sweep().await;
        let trimming = watches.clone();
        let trimmed = tokio::task::spawn_blocking(move || trim_runs(&trimming)).await;
        if let Ok(Err(error)) = trimmed {
            tracing::warn!("could not trim the transcripts: {error}");
        }
        for repo in watches
            .repos()
            .iter()
            .filter(|repo| repo.mirror_dir.exists() && !watches.services.dry_run)
        {
            if let Err(error) = prune_mirror(&watches, repo).await {
                tracing::warn!(repo = %repo.name, "could not prune the mirror: {error}");
            }
        }
        if tokio::time::timeout(EVERY, closing(&watches, &mut changes)).await.is_ok() {
            tokio::time::sleep(AFTER_CLOSING).await;
        }
    }
}

/// Ends when a closed item changes, or may have.
async fn closing(watches: &Watches, changes: &mut Receiver<Change>) {
    loop {
        match changes.recv().await {
            Ok(Change::Item(item)) => {
                let issue = watches.services.store.issue(item.repo, item.number).ok().flatten();
                if issue.is_none_or(|issue| !issue.open) {
                    return;
                }
            }
            Ok(_) => {}
            Err(RecvError::Lagged(_) | RecvError::Closed) => return,
        }
    }
}

async fn prune_mirror(watches: &Arc<Watches>, repo: &Arc<Repo>) -> anyhow::Result<()> {
    let mirror = repo.mirror().await?;
    let (watches, repo, asked) = (watches.clone(), repo.clone(), mirror.clone());
    let find = move || asked.may_hold_garbage().then(|| needed(&watches, &repo)).transpose();
    if let Some(needed) = tokio::task::spawn_blocking(find).await?? {
        mirror.prune(needed).await?;
    }
    Ok(())
}

/// What open items name, and whatever a run that is going may have made.
fn needed(watches: &Watches, repo: &Repo) -> anyhow::Result<Needed> {
    // Asked first, so that a run which ends meanwhile is covered by its time or by its outcome.
    let now = SystemTime::now();
    let running = watches
        .services
        .store
        .running_since(repo.id)?
        .map(|start| watches.services.now().duration_since(start).unsigned_abs());
    let since = now - running.unwrap_or_default() - CLOCK_SLACK;
    // Any word that looks like an id counts, so no new field of a record can be overlooked.
    let mut commits = Vec::new();
    let mut read = |text: &str| {
        let words = text.split(|c: char| !c.is_ascii_hexdigit());
        commits.extend(words.filter(|word| word.len() == 40).map(|word| Sha(word.into())));
    };
    watches.services.store.read_live_records(repo.id, &mut read)?;
    for (_, trace) in watches.services.store.live_traces()?.iter().filter(|(of, _)| *of == repo.id)
    {
        let files = children(&watches.services.runs_dir.join(trace))
            .flat_map(|run| SAVED.map(|it| run.join(it)));
        files.filter_map(|file| fs::read_to_string(file).ok()).for_each(|text| read(&text));
    }
    Ok(Needed { commits, branch: repo.facts().default_branch, since })
}

/// Removes runs' folders until the rest fit: those of closed items first, and the oldest first.
fn trim_runs(watches: &Watches) -> crate::store::Result<()> {
    let runs = children(&watches.services.runs_dir).flat_map(|trace| children(&trace));
    let mut folders: Vec<_> = runs.map(measure).collect();
    let traces = watches.services.store.live_traces()?.into_iter();
    let live: HashSet<_> = traces.map(|(_, trace)| watches.services.runs_dir.join(trace)).collect();
    let is_live = |folder: &Path| folder.parent().is_some_and(|trace| live.contains(trace));
    folders.sort_by_key(|(written, _, folder)| (is_live(folder), *written));
    let mut total: u64 = folders.iter().map(|(_, bytes, _)| bytes).sum();
    for (written, bytes, folder) in folders {
        if total <= watches.services.config().sandbox.transcripts_mb << 20 {
            break;
        }
        let is_recent = !written.elapsed().is_ok_and(|age| age >= IN_USE_FOR);
        let is_needed = is_live(&folder) && (is_recent || folder.join(RESUME).exists());
        if !is_needed && fs::remove_dir_all(&folder).is_ok() {
            total -= bytes;
            folder.parent().map(fs::remove_dir);
        }
    }
    Ok(())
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
