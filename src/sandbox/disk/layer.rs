//! A checkout that no longer changes.

use super::cache::{Cache, Folder, Lease, digest};
use super::checkout::{Checkout, Entry, differ_less};
use super::{dot_git, files, overlay};
use crate::domain::Sha;
use crate::sandbox::{FailedStep, Spec};
use anyhow::Result;
use git2::Repository;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

/// Past this many changed entries, a new checkout is cheaper than writing them at every start.
const FAR: usize = 1000;
/// The names in a layer's folder, and in a run's.
pub const TREE: &str = "tree";
pub const HOME: &str = "home";
pub const INDEX: &str = "index";
const CONTENTS: &str = "contents.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Contents {
    pub commit: Sha,
    /// The path and commit of each that is laid out.
    pub submodules: Vec<(Vec<u8>, Sha)>,
    /// The topmost files and folders that set-up added.
    pub produced: Vec<Vec<u8>>,
    /// The tracked files that set-up read, if that is known.
    pub inputs: Option<BTreeSet<String>>,
    #[serde(default)]
    pub failed_steps: Vec<FailedStep>,
}

pub struct Layer {
    pub(super) lease: Lease,
    pub(super) contents: Contents,
}

impl Layer {
    pub fn commit(&self) -> &Sha {
        &self.contents.commit
    }

    pub fn contents(&self) -> &Contents {
        &self.contents
    }

    /// Whether its checkout has anything at `path`.
    pub fn holds(&self, path: &str) -> bool {
        self.path(TREE).join(path).symlink_metadata().is_ok()
    }

    pub fn age(&self) -> Option<Duration> {
        self.path(CONTENTS).metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// A layer that is damaged, or whose commit the repository has lost, is removed.
    pub fn find(cache: &Cache, name: &str, git_dir: &Path) -> Result<Option<Self>> {
        let Some(lease) = cache.layer(name)? else { return Ok(None) };
        let repository = Repository::open_bare(git_dir)?;
        let layer = Self::open(lease).ok();
        let layer = layer.filter(|layer| Entry::root(&repository, layer.commit()).is_ok());
        if layer.is_none() {
            cache.evict(name)?;
        }
        Ok(layer)
    }

    /// A cached checkout close to the spec's commit, or else a new one at it.
    pub fn near(cache: &Cache, spec: &Spec) -> Result<Self> {
        let repository = Repository::open_bare(&spec.git_dir)?;
        let wanted = Entry::root(&repository, &spec.commit)?;
        let prefix = format!("checkout-{}-", digest(&[&spec.repo.as_str().to_ascii_lowercase()]));
        for name in cache.layer_names().iter().filter(|name| name.starts_with(&prefix)) {
            let Some(layer) = Self::find(cache, name, &spec.git_dir)? else { continue };
            let trees = (Some(Entry::root(&repository, layer.commit())?), Some(wanted));
            if differ_less(&repository, trees, FAR)? {
                return Ok(layer);
            }
        }
        let folder = cache.new_folder()?;
        fs::create_dir(folder.path().join(HOME))?;
        check_out(folder.path(), spec, cache.max_bytes)?;
        Self::publish(cache, folder, &format!("{prefix}{}", spec.commit), &Contents::of(spec))
    }

    pub(super) fn publish(
        cache: &Cache,
        folder: Folder,
        name: &str,
        contents: &Contents,
    ) -> Result<Self> {
        fs::write(folder.path().join(CONTENTS), serde_json::to_vec(contents)?)?;
        Self::open(cache.publish(folder, name)?)
    }

    pub(super) fn path(&self, name: &str) -> PathBuf {
        self.lease.path.join(name)
    }

    fn open(lease: Lease) -> Result<Self> {
        let contents = serde_json::from_slice(&fs::read(lease.path.join(CONTENTS))?)?;
        Ok(Self { lease, contents })
    }
}

impl Contents {
    pub fn of(spec: &Spec) -> Self {
        let submodules =
            spec.submodules.iter().map(|(path, _, commit)| pin(path, commit)).collect();
        Self { commit: spec.commit.clone(), submodules, ..Self::default() }
    }
}

fn pin(path: &Path, commit: &Sha) -> (Vec<u8>, Sha) {
    (path.as_os_str().as_encoded_bytes().to_vec(), commit.clone())
}

/// Writes the whole commit and its index into `folder`.
pub fn check_out(folder: &Path, spec: &Spec, room: u64) -> Result<()> {
    let (repository, tree) = (Repository::open_bare(&spec.git_dir)?, folder.join(TREE));
    let mut checkout = Checkout::new(&repository, &tree, false, room).backdated();
    checkout.update(Path::new(""), None, Some(Entry::root(&repository, &spec.commit)?))?;
    fs::write(folder.join(INDEX), dot_git::updated_index(&[], &checkout.index)?)?;
    lay_submodules(&tree, spec, &Contents::default(), false, room)
}

/// Writes the spec's submodules that `present` lacks.
pub fn lay_submodules(
    tree: &Path,
    spec: &Spec,
    present: &Contents,
    upper: bool,
    room: u64,
) -> Result<()> {
    let mut submodules: Vec<_> = spec.submodules.iter().collect();
    submodules.sort();
    let mut laid: Vec<&Path> = Vec::new();
    for (path, git_dir, commit) in submodules {
        let lost_with_parent = laid.iter().any(|parent| path.starts_with(parent));
        if present.submodules.contains(&pin(path, commit)) && !lost_with_parent {
            continue;
        }
        let (repository, place) = (Repository::open_bare(git_dir)?, files::make_way(tree, path)?);
        files::remove(&place)?;
        let root = Entry::root(&repository, commit)?;
        Checkout::new(&repository, &place, false, room).update(Path::new(""), None, Some(root))?;
        if upper {
            overlay::make_opaque(&place)?;
        }
        laid.push(path);
    }
    Ok(())
}
