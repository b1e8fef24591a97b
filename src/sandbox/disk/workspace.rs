//! One run's private files.

use super::cache::{Cache, Folder};
use super::checkout::{Checkout, Entry};
use super::export::{Rules, changes_in};
use super::files::{self, as_path};
use super::layer::{self, Contents, HOME, INDEX, Layer, TREE};
use super::reads;
use super::restore::restore;
use super::staged::Staged;
use super::stamps::Stamps;
use super::watch::Watch;
use super::{dot_git, spares};
use crate::domain::{FileChange, FileContent, Trouble};
use crate::sandbox::FailedStep;
use crate::sandbox::runtime::{Access, Mount};
use crate::sandbox::spec::{self, Spec};
use anyhow::{Context, Result};
use git2::Repository;
use parking_lot::Mutex;
use std::cell::LazyCell;
use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

const GIT: &str = "git";
const INBOX: &str = "inbox";
/// Each folder's name on the host, and its place inside. All are on disk, so that they outlast a
/// restart of the sandbox and take no memory.
const WRITABLE: [(&str, &str); 4] =
    [("scratch", spec::SCRATCH), ("tmp", "/tmp"), ("var-tmp", "/var/tmp"), ("shm", "/dev/shm")];

pub enum Source {
    Overlay(Arc<Layer>),
    /// A copy that an earlier run may have had, and that a later one may get.
    Spare(Arc<Layer>),
    Copy(Arc<Layer>),
    /// A whole checkout of its own, which can become a layer.
    Fresh,
}

impl Source {
    fn produced(&self) -> &[Vec<u8>] {
        match self {
            Self::Overlay(layer) | Self::Spare(layer) | Self::Copy(layer) => {
                &layer.contents.produced
            }
            Self::Fresh => &[],
        }
    }
}

pub struct Workspace {
    folder: Folder,
    source: Source,
    git_dir: PathBuf,
    contents: Contents,
    /// The paths that were handed in as changes, and their folders.
    applied: Mutex<HashSet<PathBuf>>,
    watch: Mutex<Watch>,
    excess: OnceLock<Trouble>,
}

/// Something that lies in the inbox until this is dropped.
pub struct Parcel {
    host: PathBuf,
    pub inside: String,
}

impl Drop for Parcel {
    fn drop(&mut self) {
        // At worst it goes with the workspace.
        let _ = files::remove(&self.host);
    }
}

impl Workspace {
    pub fn create(cache: &Cache, spec: &Spec, source: Source) -> Result<Self> {
        let folder = match &source {
            Source::Spare(layer) => spares::take(cache, layer)?,
            _ => cache.new_folder()?,
        };
        let root = folder.path();
        for name in WRITABLE.map(|(name, _)| name).into_iter().chain([TREE, HOME, INBOX]) {
            files::make_folder(&root.join(name))?;
        }
        let index = match &source {
            Source::Overlay(layer) => move_on(layer, spec, root, true, cache.max_bytes)?,
            Source::Spare(layer) => move_on(layer, spec, root, false, cache.max_bytes)?,
            Source::Copy(layer) => {
                restore(&layer.lease.path, root, &Stamps::new())?;
                move_on(layer, spec, root, false, cache.max_bytes)?
            }
            Source::Fresh => {
                layer::check_out(root, spec, cache.max_bytes)?;
                reads::reset(&root.join(TREE))?;
                fs::read(root.join(INDEX))?
            }
        };
        files::make_folder(&root.join(TREE).join(".git"))?;
        dot_git::create(&root.join(GIT), spec, &index, source.produced())?;
        let git_dir = std::path::absolute(&spec.git_dir)?;
        Ok(Self {
            folder,
            source,
            git_dir,
            contents: Contents::of(spec),
            applied: Mutex::default(),
            watch: Mutex::new(Watch::new(cache.max_bytes)),
            excess: OnceLock::new(),
        })
    }

    /// No sandbox sees this folder itself, only those in it.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    pub fn inbox(&self) -> PathBuf {
        self.path().join(INBOX)
    }

    /// Looks whether its processes must be ended for the disk's sake.
    pub fn is_too_much(&self) -> bool {
        let found = self.watch.lock().look(self.path());
        found.map(|trouble| self.excess.get_or_init(|| trouble)).is_some()
    }

    /// Fails for good once [`Self::is_too_much`] has held.
    pub fn check_room(&self) -> Result<(), Trouble> {
        self.excess.get().cloned().map_or(Ok(()), Err)
    }

    /// For one start of the runtime.
    pub fn mounts(&self) -> Result<Vec<Mount>> {
        let writable = |name: &str, inside: &str| Mount {
            host: self.path().join(name),
            inside: inside.into(),
            access: Access::Writable,
        };
        let mut mounts = vec![writable(TREE, spec::WORKSPACE), writable(HOME, spec::HOME)];
        if let Source::Overlay(layer) = &self.source {
            for (mount, name) in mounts.iter_mut().zip([TREE, HOME]) {
                let work = self.path().join(format!("work-{:016x}", fastrand::u64(..)));
                fs::create_dir(&work)?;
                let upper = std::mem::replace(&mut mount.host, layer.path(name));
                mount.access = Access::Overlay { upper, work };
            }
        }
        mounts.push(writable(GIT, &format!("{}/.git", spec::WORKSPACE)));
        mounts.extend(WRITABLE.map(|(name, inside)| writable(name, inside)));
        mounts.push(Mount::read_only(self.inbox(), spec::INBOX));
        mounts.push(Mount::read_only(self.git_dir.join("objects"), spec::OBJECTS));
        Ok(mounts)
    }

    pub fn parcel_of_bytes(&self, bytes: &[u8]) -> Result<Parcel> {
        let parcel = self.new_parcel();
        fs::write(&parcel.host, bytes)?;
        Ok(parcel)
    }

    /// A folder with `tree`, the new files, and `paths`, all that they replace or delete.
    pub fn parcel_of_changes(&self, changes: &[FileChange]) -> Result<Parcel> {
        let parcel = self.new_parcel();
        let tree = parcel.host.join("tree");
        fs::create_dir_all(&tree)?;
        let mut applied = self.applied.lock();
        let mut paths = BTreeSet::new();
        for FileChange { path, content } in changes {
            let relative = files::in_checkout(as_path(path))?;
            match content {
                FileContent::File { bytes, executable } => {
                    files::make_file(&files::make_way(&tree, relative)?, bytes, *executable)?;
                }
                FileContent::Link(to) => files::make_link(&files::make_way(&tree, relative)?, to)?,
                FileContent::Deleted => {}
            }
            paths.insert([path.as_slice(), b"\0"].concat());
            applied.extend(relative.ancestors().map(PathBuf::from));
        }
        fs::write(parcel.host.join("paths"), paths.into_iter().flatten().collect::<Vec<_>>())?;
        Ok(parcel)
    }

    pub fn export(&self) -> Result<Vec<FileChange>> {
        let repository = Repository::open_bare(&self.git_dir)?;
        let lower = match &self.source {
            Source::Overlay(layer) => Some(Entry::root(&repository, layer.commit())?),
            Source::Spare(_) | Source::Copy(_) | Source::Fresh => None,
        };
        let index = self.path().join(GIT).join(INDEX);
        let rules = Rules {
            produced: self.source.produced().iter().map(|path| as_path(path)).collect(),
            applied: &self.applied.lock(),
            staged: &LazyCell::new(Box::new(move || Staged::in_index(&index))),
            stamps: Stamps::load(self.path()),
        };
        let commit = Entry::root(&repository, &self.contents.commit)?;
        changes_in(&self.path().join(TREE), &repository, commit, lower, &rules)
    }

    /// Turns a fresh workspace, in which nothing runs any more, into a layer. Tracked files are
    /// put back first, so that every run sees exactly its commit.
    pub fn keep_as(
        self: Arc<Self>,
        cache: &Cache,
        name: &str,
        failed_steps: Vec<FailedStep>,
    ) -> Result<Layer> {
        let Self { folder, git_dir, mut contents, .. } =
            Arc::into_inner(self).context("the workspace is still in use")?;
        for entry in fs::read_dir(folder.path())? {
            let entry = entry?;
            if [TREE, HOME, INDEX].iter().any(|kept| entry.file_name() == *kept) {
                files::open_up(&entry.path())?;
            } else {
                files::remove(&entry.path())?;
            }
        }
        let (repository, tree) = (Repository::open_bare(git_dir)?, folder.path().join(TREE));
        let root = Entry::root(&repository, &contents.commit)?;
        if !reads::take_history_reads(&folder.path().join(HOME))? {
            let probe = folder.path().join("probe");
            contents.inputs = reads::collect(&tree, &repository, root, &probe)?;
        }
        contents.failed_steps = failed_steps;
        let mut checkout = Checkout::new(&repository, &tree, false, cache.max_bytes);
        checkout.restore(Path::new(""), root, &mut contents.produced)?;
        // That is only where the sandbox's own `.git` is mounted.
        contents.produced.retain(|path| path != b".git");
        Layer::publish(cache, folder, name, &contents)
    }

    /// For one in which nothing runs any more. Returns once it is gone, or among the spares.
    pub fn release(self: Arc<Self>) -> Result<()> {
        match Arc::into_inner(self) {
            Some(Self { folder, source: Source::Spare(layer), .. }) => {
                spares::give_back(folder, &layer)?;
            }
            Some(Self { folder, .. }) => folder.remove(),
            None => {}
        }
        Ok(())
    }

    fn new_parcel(&self) -> Parcel {
        let name = format!("{:016x}", fastrand::u64(..));
        Parcel { host: self.inbox().join(&name), inside: format!("{}/{name}", spec::INBOX) }
    }
}

/// Writes into the run's tree how its commit differs from the layer's, and gives the index.
fn move_on(layer: &Layer, spec: &Spec, root: &Path, upper: bool, room: u64) -> Result<Vec<u8>> {
    layer.lease.mark_used()?;
    let (repository, tree) = (Repository::open_bare(&spec.git_dir)?, root.join(TREE));
    let old = Entry::root(&repository, layer.commit())?;
    let new = Entry::root(&repository, &spec.commit)?;
    let mut checkout = Checkout::new(&repository, &tree, upper, room);
    checkout.update(Path::new(""), Some(old), Some(new))?;
    layer::lay_submodules(&tree, spec, &layer.contents, upper, room)?;
    dot_git::updated_index(&fs::read(layer.path(INDEX))?, &checkout.index)
}
