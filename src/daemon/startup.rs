//! Everything that has to be right before the daemon starts, each with one clear message.

use super::connection::Connection;
use super::services::{Change, Services, random_id};
use super::slots::Slots;
use super::watches::Watches;
use crate::budget::Ledger;
use crate::config::{Config, Paths, Secrets};
use crate::domain::RepoName;
use crate::forge::{self, Forge};
use crate::runner::Runner;
use crate::sandbox::Sandboxes;
use crate::store::Store;
use anyhow::{Context, bail};
use parking_lot::Mutex;
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::sync::Arc;
use tempfile::TempDir;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;

/// In the cache: the copy of the store that a dry run works on, and its runs.
const DRY_RUN: &str = "dry-run";

pub struct Options {
    pub config: Config,
    /// The repositories that the command line named, which a new configuration does not change.
    pub named: Vec<RepoName>,
    /// `named` count only while the configuration lists no repository.
    pub unless_configured: bool,
    pub paths: Paths,
    pub secrets: Secrets,
    /// Stands in for the forge of the first repository.
    pub forge: Option<Arc<dyn Forge>>,
    pub once: bool,
    pub dry_run: bool,
    pub stop: CancellationToken,
}

/// What the daemon holds for as long as it runs.
pub struct Held {
    _lock: File,
    _scratch: Option<TempDir>,
}

pub async fn start(options: Options) -> anyhow::Result<(Arc<Watches>, Held)> {
    let Options { config, paths, secrets, forge, once, dry_run, stop, .. } = options;
    let Some(first) = config.repos.first() else {
        bail!("There is no repository to watch. Name one, as in `fullsend daemon OWNER/REPO`.");
    };
    paths.create()?;
    let only_daemon = take_lock(&paths)?;
    let settings = config.forge(first.forge.as_deref());
    let forge = match forge {
        Some(forge) => forge,
        None => forge::connect(settings, &secrets).await?,
    };
    config.check_keys(&secrets)?;

    let mut store = Store::open(&paths.store)?;
    // A dry run that was killed has left its folder.
    std::fs::remove_dir_all(paths.cache_dir.join(DRY_RUN)).ok();
    let make_scratch =
        || tempfile::Builder::new().prefix(DRY_RUN).rand_bytes(0).tempdir_in(&paths.cache_dir);
    let scratch = dry_run.then(make_scratch).transpose()?;
    if let Some(scratch) = &scratch {
        store = store.copy_to(&scratch.path().join("store.db"))?;
    }
    store.interrupt_runs()?;
    let sandboxes = Sandboxes::new(&config.sandbox, &paths.cache_dir);
    let (connection, ()) = tokio::try_join!(
        Connection::sign_in(forge.clone(), settings, &store),
        check_sandboxes(&config, &sandboxes)
    )?;

    let max_parallel = config.sandbox.max_parallel;
    let (config, changes) = (watch::Sender::new(Arc::new(config)), broadcast::Sender::new(1024));
    let (in_force, clock, dashboards) = (config.subscribe(), forge.clone(), changes.clone());
    let ledger = Ledger::new(
        store.clone(),
        move || in_force.borrow().budget.clone(),
        move || clock.now(),
        move |item| drop(dashboards.send(Change::Item(item))),
    );
    let services = Services {
        installation: installation(&store)?,
        runs_dir: scratch.as_ref().map_or(&*paths.state_dir, TempDir::path).join("runs"),
        clock: forge,
        runner: Runner::new(sandboxes.clone(), secrets.clone(), &paths.cache_dir),
        ledger: Arc::new(ledger),
        slots: Slots::new(max_parallel, store.setting("paused")?.as_deref() == Some("true")),
        problems: Mutex::default(),
        dashboards: watch::Sender::new(0),
        stop: stop.child_token(),
        tasks: tokio_util::task::TaskTracker::new(),
        changes,
        config,
        paths,
        secrets,
        dry_run,
        store,
        sandboxes,
    };
    let watches = Watches::new(Arc::new(services), connection, !once);
    Ok((Arc::new(watches), Held { _lock: only_daemon, _scratch: scratch }))
}

fn take_lock(paths: &Paths) -> anyhow::Result<File> {
    let cannot_lock = || format!("Cannot lock {}", paths.lock.display());
    let file =
        File::options().create(true).append(true).open(&paths.lock).with_context(cannot_lock)?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => bail!(
            "A daemon is running already. Use `fullsend tui` to see it, or `fullsend shutdown` to stop it."
        ),
        Err(TryLockError::Error(error)) => Err(error).with_context(cannot_lock),
    }
}

pub(super) async fn check_sandboxes(config: &Config, sandboxes: &Sandboxes) -> anyhow::Result<()> {
    let images: BTreeSet<_> = config.repos.iter().map(|repo| repo.policy.image.clone()).collect();
    for image in images {
        sandboxes.probe(image.as_deref()).await?;
    }
    Ok(())
}

/// Tells this store's posts from those of any other fullsend.
fn installation(store: &Store) -> anyhow::Result<String> {
    if let Some(id) = store.setting("installation")? {
        return Ok(id);
    }
    let id = random_id();
    store.set("installation", &id)?;
    Ok(id)
}
