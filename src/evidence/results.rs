//! Results of suites, kept on disk so that the same files are not tested twice.

use super::compare::SuiteOutcome;
use crate::shared::Shared;
use crate::workbench::Suite;
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Mutex, OnceCell, OwnedMutexGuard};

/// Tests can depend on the date, and unpinned dependencies move.
const LIFE: Duration = Duration::from_hours(12);
const MAX_KEPT: usize = 200;

#[derive(Clone)]
pub struct Results {
    folder: PathBuf,
    turns: Shared<Arc<Mutex<()>>>,
}

/// While it is held, others who want the same result wait for it.
pub(super) struct Turn {
    _guard: OwnedMutexGuard<()>,
    _cell: Arc<OnceCell<Arc<Mutex<()>>>>,
}

impl Results {
    pub fn new(cache_dir: &Path) -> Self {
        Self { folder: cache_dir.join("test-results"), turns: Shared::default() }
    }

    pub(super) async fn turn(&self, key: &str) -> Turn {
        let cell = self.turns.cell(key.into());
        let lock = cell.get_or_init(async || Arc::default()).await.clone();
        Turn { _guard: lock.lock_owned().await, _cell: cell }
    }

    pub(super) async fn get(&self, key: &str, suite: &Suite) -> Option<SuiteOutcome> {
        let path = self.path(key, suite);
        let read = move || {
            age(&path).filter(|age| *age < LIFE)?;
            serde_json::from_slice(&fs::read(path).ok()?).ok()
        };
        tokio::task::spawn_blocking(read).await.ok()?
    }

    /// A result that cannot be kept is only worked out again.
    pub(super) async fn put(&self, key: &str, suite: &Suite, outcome: &SuiteOutcome) {
        let (folder, path, outcome) = (self.folder.clone(), self.path(key, suite), outcome.clone());
        let write = move || -> io::Result<()> {
            DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(&serde_json::to_vec(&outcome)?)?;
            file.persist(path)?;
            trim(&folder)
        };
        if let Ok(Err(error)) = tokio::task::spawn_blocking(write).await {
            tracing::warn!(%error, "a test result could not be kept");
        }
    }

    fn path(&self, key: &str, suite: &Suite) -> PathBuf {
        self.folder.join(hex::encode(Sha256::digest(format!("{key} {suite:?}"))))
    }
}

fn age(path: &Path) -> Option<Duration> {
    path.metadata().ok()?.modified().ok()?.elapsed().ok()
}

fn trim(folder: &Path) -> io::Result<()> {
    let paths = fs::read_dir(folder)?.flatten().map(|entry| entry.path());
    let mut files: Vec<_> = paths.map(|path| (age(&path).unwrap_or_default(), path)).collect();
    files.sort();
    for (at, (age, path)) in files.into_iter().enumerate() {
        if at >= MAX_KEPT || age > LIFE {
            // Another process may have been first.
            fs::remove_file(path).ok();
        }
    }
    Ok(())
}
