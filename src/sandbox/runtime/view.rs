//! A part of the host's file system, at the paths that it has there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Shown whole in every sandbox under bubblewrap. `/etc/static` is NixOS's link into its store.
pub const SYSTEM: &str = "/usr /bin /sbin /lib /lib32 /lib64 /etc/alternatives /var/lib/gems \
    /nix/store /etc/static /gnu/store";

#[derive(Default)]
pub struct View {
    /// No link lies on the way to any of these.
    paths: BTreeSet<PathBuf>,
    /// The links by which they are reached, each with the place that it ends at.
    links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    /// Shows `path`, if it exists.
    pub fn show(&mut self, path: &Path) {
        if let Some(real) = self.follow(path) {
            self.paths.insert(real);
        }
    }

    /// Where `path` leads. The links on the way are kept, so that it leads there inside too.
    pub fn follow(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok().filter(|_| path.is_absolute())?;
        for step in path.ancestors() {
            if let (Ok(target), Some(folder), Some(name)) =
                (fs::read_link(step), step.parent(), step.file_name())
            {
                let folder = folder.canonicalize().ok()?;
                if self.links.insert(folder.join(name), step.canonicalize().ok()?).is_none() {
                    self.follow(&folder.join(target));
                }
            }
        }
        Some(real)
    }

    /// Whether anything can be found in `folder`.
    pub fn has_any_in(&self, folder: &Path) -> bool {
        folder.canonicalize().is_ok_and(|real| {
            let mut known = self.paths.iter().chain(self.links.keys());
            self.covers(&real) || known.any(|path| path.parent() == Some(&real))
        })
    }

    /// What must be mounted besides the system.
    pub fn mounts(&self) -> impl Iterator<Item = &PathBuf> {
        let is_covered = |path: &Path| path.parent().is_some_and(|up| self.covers(up));
        self.paths.iter().filter(move |path| !is_in_system(path) && !is_covered(path))
    }

    /// The links that no mount brings along.
    pub fn links(&self) -> impl Iterator<Item = (&PathBuf, &PathBuf)> {
        self.links.iter().filter(|(link, _)| !self.covers(link))
    }

    fn covers(&self, real: &Path) -> bool {
        is_in_system(real) || real.ancestors().any(|up| self.paths.contains(up))
    }
}

fn is_in_system(path: &Path) -> bool {
    SYSTEM.split(' ').any(|folder| path.starts_with(folder))
}
