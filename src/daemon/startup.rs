//! Everything that has to be right before the daemon starts, each with one clear message.

use super::repo::Repo;
use super::{Change, Daemon, Options, lock, pacer, random_id, slots};
use crate::budget::Ledger;
use crate::config::{Config, Paths};
use crate::forge::github::{self, Credentials, GitHub, credentials};
use crate::runner::Runner;
use crate::sandbox::Sandboxes;
use crate::store::Store;
use anyhow::{Context, anyhow, bail};
use futures::{StreamExt, TryStreamExt};
use std::collections::BTreeSet;
use std::fs::{File, TryLockError};
use std::sync::{Arc, Mutex};
use tempfile::TempDir;
use tokio::sync::{broadcast, watch};

/// In the cache: the copy of the store that a dry run works on, and its runs.
const DRY_RUN: &str = "dry-run";

/// What the daemon holds for as long as it runs.
pub struct Held {
    _lock: File,
    _scratch: Option<TempDir>,
}

pub async fn start(options: Options) -> anyhow::Result<(Arc<Daemon>, Held)> {
    let Options { config, named, unless_configured, paths, secrets, dry_run, stop, .. } = options;
    if config.repos.is_empty() {
        bail!("There is no repository to watch. Name one, as in `fullsend daemon OWNER/REPO`.");
    }
    paths.create()?;
    let only_daemon = take_lock(&paths)?;
    let github = GitHub::new(&config.github, credentials(&config.github, &secrets).await?)?;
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
    let (account, ()) =
        tokio::try_join!(account(&github, &store), check_sandboxes(&config, &sandboxes))?;

    let max_parallel = config.sandbox.max_parallel;
    let (config, changes) = (watch::Sender::new(Arc::new(config)), broadcast::Sender::new(1024));
    let (in_force, clock, dashboards) = (config.subscribe(), github.clone(), changes.clone());
    let ledger = Ledger::new(
        store.clone(),
        move || in_force.borrow().budget.clone(),
        move || clock.now(),
        move |item| drop(dashboards.send(Change::Item(item))),
    );
    let daemon = Arc::new(Daemon {
        installation: installation(&store)?,
        account: Mutex::new(account),
        runs_dir: scratch.as_ref().map_or(&*paths.state_dir, TempDir::path).join("runs"),
        runner: Runner::new(sandboxes.clone(), secrets.clone(), &paths.cache_dir),
        ledger: Arc::new(ledger),
        slots: slots::Slots::new(max_parallel, store.setting("paused")?.as_deref() == Some("true")),
        polls: pacer::Pacer::default(),
        listings: pacer::Pacer::default(),
        repos: Mutex::default(),
        problems: Mutex::default(),
        changes,
        dashboards: watch::Sender::new(0),
        stop: stop.child_token(),
        tasks: tokio_util::task::TaskTracker::new(),
        config,
        named,
        unless_configured,
        paths,
        secrets,
        dry_run,
        store,
        github,
        sandboxes,
    });
    let settings = daemon.config().repos.clone();
    let opening =
        futures::stream::iter(settings).map(|settings| Repo::open(daemon.clone(), settings));
    let repos: Vec<Arc<Repo>> = opening.buffered(4).try_collect().await?;
    check_distinct(&repos)?;
    for repo in &repos {
        daemon.store.note_label_names(repo.id, &repo.policy().labels)?;
    }
    *lock(&daemon.repos) = repos;
    Ok((daemon, Held { _lock: only_daemon, _scratch: scratch }))
}

pub(super) fn check_distinct(repos: &[Arc<Repo>]) -> anyhow::Result<()> {
    for (at, repo) in repos.iter().enumerate() {
        if let Some(twin) = repos[..at].iter().find(|known| known.id == repo.id) {
            bail!(
                "{} and {} are one repository, which was renamed. Name it once.",
                twin.name,
                repo.name
            );
        }
    }
    Ok(())
}

impl Daemon {
    /// After GitHub has turned the token down: `gh` may have a new one.
    pub(super) async fn renew_token(&self) -> anyhow::Result<()> {
        if let Credentials::Token(token) = credentials(&self.config().github, &self.secrets).await?
        {
            self.github.replace_token(token);
        }
        Ok(())
    }

    pub(super) async fn refresh_account(&self) -> anyhow::Result<()> {
        let login = self.github.account().await?.login;
        if std::mem::replace(&mut *lock(&self.account), login.clone()) != login {
            self.store.set("account", &login)?;
        }
        Ok(())
    }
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

/// A daemon that has run before starts without a network too, and waits for one.
async fn account(github: &GitHub, store: &Store) -> anyhow::Result<String> {
    let known = store.setting("account")?;
    match (github.account().await, known) {
        (Ok(account), known) => {
            if known.as_ref() != Some(&account.login) {
                store.set("account", &account.login)?;
            }
            Ok(account.login)
        }
        (Err(github::Error::Unavailable(_) | github::Error::RateLimited { .. }), Some(known)) => {
            Ok(known)
        }
        (Err(github::Error::Unauthorized), _) => Err(anyhow!(
            "GitHub does not accept the token: it is wrong or has expired. Set a new one in GH_TOKEN, \
             or run `gh auth login`."
        )),
        (Err(error), _) => Err(anyhow!(
            "Cannot sign in: {error}. Check the network and `api_url`, then start again."
        )),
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
