//! The folders of layers and runs. Whoever uses one holds a shared lock on it, which ends with
//! the process, so a sweep can tell what is in use even beside another daemon.

use super::{files, spares};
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
    pub fn publish(&self, folder: Folder, name: &str) -> Result<Lease> {
        fs::write(folder.path().join(SIZE), files::size_of_tree(folder.path()).to_string())?;
        let path = self.layers.join(name);
        let lease = match folder.move_to(path.clone()) {
            Ok(lease) => lease,
            // Another process was first.
            Err(_) => Lease::take(path)?.context("the layer could not be moved into the cache")?,
        };
        self.trim()?;
        Ok(lease)
    }

    /// Moves a folder among the runs' own, unless it is in use.
    pub fn adopt(&self, from: &Path) -> Option<Folder> {
        let (folder, path) = (lock_if_unused(from)?, self.unused_path());
        fs::rename(from, &path).ok()?;
        Some(Folder(Some(Lease { path, folder })))
    }

    /// Removes the layer unless it is in use.
    pub fn evict(&self, name: &str) -> Result<bool> {
        self.discard(&self.layers.join(name))
    }

    /// Evicts the least recently used layers until everything fits.
    pub fn trim(&self) -> Result<()> {
        let mut names = self.layer_names();
        let mut total = self.size_without_spares(&names);
        while total > self.max_bytes
            && let Some(name) = names.pop()
        {
            let bytes = self.size_of_layer(&name);
            if self.evict(&name)? {
                total = total.saturating_sub(bytes);
            }
        }
        self.fit_spares(total)
    }

    /// Spares are cheap to make again, so they get only the room that is left.
    pub fn trim_spares(&self) -> Result<()> {
        let names = self.layer_names();
        if names.iter().all(|name| spares::list(&self.layers.join(name)).next().is_none()) {
            return Ok(());
        }
        self.fit_spares(self.size_without_spares(&names))
    }

    fn fit_spares(&self, mut total: u64) -> Result<()> {
        for name in self.layer_names() {
            let bytes = self.size_of_layer(&name);
            for spare in spares::list(&self.layers.join(name)) {
                let stays = spares::is_ready(&spare) && total + bytes <= self.max_bytes;
                if stays || !self.discard(&spare)? {
                    total += bytes;
                }
            }
        }
        Ok(())
    }

    fn size_without_spares(&self, layers: &[String]) -> u64 {
        let of_layers: u64 = layers.iter().map(|name| self.size_of_layer(name)).sum();
        files::size_of_tree(&self.runs) + of_layers
    }

    fn size_of_layer(&self, name: &str) -> u64 {
        let text = fs::read_to_string(self.layers.join(name).join(SIZE));
        text.ok().and_then(|text| text.parse().ok()).unwrap_or(0)
    }

    /// Removes a folder unless it is in use. Half of it must never be found under its name.
    fn discard(&self, path: &Path) -> Result<bool> {
        fs::create_dir_all(&self.runs)?;
        let Some(trash) = self.adopt(path) else { return Ok(false) };
        trash.remove();
        Ok(true)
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

    pub fn remove(self) {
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

    /// From then on it stays when it is dropped.
    pub fn move_to(mut self, path: PathBuf) -> Result<Lease> {
        fs::rename(self.path(), &path)?;
        self.0.take().map(|lease| Lease { path, ..lease }).context("the folder is gone")
    }

    /// Returns once it is gone.
    pub fn remove(mut self) {
        if let Some(lease) = self.0.take() {
            lease.remove();
        }
    }
}
