//! The folders of layers and runs. Whoever uses one holds a shared lock on it, which ends with
//! the process, so a sweep can tell what is in use even beside another daemon.

use super::files;
use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// In a layer's folder: its disk space in bytes.
const SIZE: &str = "size";

/// A file name that stands for `parts`.
pub fn digest(parts: &[&str]) -> String {
    hex::encode(&Sha256::digest(parts.join("\0"))[..12])
}

#[derive(Clone)]
pub struct Cache {
    layers: PathBuf,
    runs: PathBuf,
    pub max_bytes: u64,
}

/// Keeps a folder from being swept.
pub struct Lease {
    pub path: PathBuf,
    folder: File,
}

/// A run's folder, removed when it is dropped.
pub struct Folder(Option<Lease>);

impl Cache {
    pub fn new(cache_dir: &Path, max_bytes: u64) -> Self {
        let root = std::path::absolute(cache_dir).unwrap_or_else(|_| cache_dir.into());
        Self { layers: root.join("layers"), runs: root.join("runs"), max_bytes }
    }

    pub fn new_folder(&self) -> Result<Folder> {
        for path in [&self.layers, &self.runs] {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
            made.with_context(|| path.display().to_string())?;
        }
        loop {
            let path = self.unused_path();
            DirBuilder::new().mode(0o700).create(&path)?;
            // A sweep can take it before it is locked.
            if let Some(lease) = Lease::take(path)? {
                return Ok(Folder(Some(lease)));
            }
        }
    }

    pub fn layer(&self, name: &str) -> Result<Option<Lease>> {
        Lease::take(self.layers.join(name))
    }

    /// The most recently used first.
    pub fn layer_names(&self) -> Vec<String> {
        let entries = fs::read_dir(&self.layers).into_iter().flatten().flatten();
        let mut names: Vec<_> = entries
            .filter_map(|entry| {
                Some((
                    entry.metadata().ok()?.modified().ok()?,
                    entry.file_name().into_string().ok()?,
                ))
            })
            .collect();
        names.sort_unstable_by(|a, b| b.cmp(a));
        names.into_iter().map(|(_, name)| name).collect()
    }

    /// Makes `folder` the layer `name`, and makes room for it.
    pub fn publish(&self, mut folder: Folder, name: &str) -> Result<Lease> {
        fs::write(folder.path().join(SIZE), files::size_of_tree(folder.path()).to_string())?;
        let path = self.layers.join(name);
        let lease = match fs::rename(folder.path(), &path) {
            Ok(()) => folder.0.take().map(|lease| Lease { path, ..lease }),
            // Another process was first.
            Err(_) => Lease::take(path)?,
        };
        let lease = lease.context("the layer could not be moved into the cache")?;
        self.trim()?;
        Ok(lease)
    }

    /// Removes the layer unless it is in use.
    pub fn evict(&self, name: &str) -> Result<bool> {
        let (path, trash) = (self.layers.join(name), self.unused_path());
        let Some(_lock) = lock_if_unused(&path) else { return Ok(false) };
        // Half a layer must never be found under its name.
        fs::create_dir_all(&self.runs)?;
        fs::rename(path, &trash)?;
        files::remove(&trash)?;
        Ok(true)
    }

    /// Evicts the least recently used layers until everything fits.
    pub fn trim(&self) -> Result<()> {
        let size = |name: &String| {
            let text = fs::read_to_string(self.layers.join(name).join(SIZE));
            text.ok().and_then(|text| text.parse::<u64>().ok()).unwrap_or(0)
        };
        let mut names = self.layer_names();
        let mut total = files::size_of_tree(&self.runs) + names.iter().map(size).sum::<u64>();
        while total > self.max_bytes
            && let Some(name) = names.pop()
        {
            let bytes = size(&name);
            if self.evict(&name)? {
                total = total.saturating_sub(bytes);
            }
        }
        Ok(())
    }

    /// Removes each run's folder that no process holds, after showing it to `before`.
    pub fn remove_abandoned(&self, before: impl Fn(&Path)) -> Result<()> {
        let mut outcome = Ok(());
        for entry in fs::read_dir(&self.runs).into_iter().flatten() {
            let path = entry?.path();
            if let Some(_lock) = lock_if_unused(&path) {
                before(&path);
                outcome = outcome.and(files::remove(&path).context(path.display().to_string()));
            }
        }
        outcome
    }

    fn unused_path(&self) -> PathBuf {
        self.runs.join(format!("{:016x}", fastrand::u64(..)))
    }
}

fn lock_if_unused(path: &Path) -> Option<File> {
    File::open(path).ok().filter(|folder| folder.try_lock().is_ok())
}

impl Lease {
    fn take(path: PathBuf) -> Result<Option<Self>> {
        let folder = match File::open(&path) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        folder.lock_shared()?;
        let locked = folder.metadata()?.ino();
        let is_still_there = path.metadata().is_ok_and(|data| data.ino() == locked);
        Ok(is_still_there.then_some(Self { path, folder }))
    }

    fn remove(self) {
        if let Err(error) = files::remove(&self.path) {
            tracing::warn!("could not remove {}: {error}", self.path.display());
        }
    }

    pub fn mark_used(&self) -> Result<()> {
        Ok(self.folder.set_modified(SystemTime::now())?)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if let Some(lease) = self.0.take() {
            // A large tree takes seconds, and this may be an async thread.
            let _ = std::thread::Builder::new().spawn(move || lease.remove());
        }
    }
}

impl Folder {
    pub fn path(&self) -> &Path {
        self.0.as_ref().map_or(Path::new(""), |lease| &lease.path)
    }

    /// Returns once it is gone.
    pub fn remove(mut self) {
        if let Some(lease) = self.0.take() {
            lease.remove();
        }
    }
}
