//! Observe, plan, apply.
//!
//! Each repository has a poller, which stores the issue list and pokes the items that changed. Each
//! item with something to do has a driver, which observes it, asks the planner, and applies the plan.

mod housekeeping;
mod indexer;
mod item;
mod listing;
mod logging;
mod memory;
mod notify;
mod once;
mod pacer;
mod poller;
mod reload;
mod repo;
mod slots;
mod socket;
mod startup;

pub use logging::init_logging;

use crate::budget::Ledger;
use crate::config::{Config, Paths, Secrets};
use crate::domain::{RepoName, Timestamp};
use crate::forge::github::GitHub;
use crate::runner::Runner;
use crate::sandbox::Sandboxes;
use crate::store::{ItemId, Store};
use repo::Repo;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct Options {
    pub config: Config,
    /// The repositories that the command line named, which a new configuration does not change.
    pub named: Vec<RepoName>,
    /// `named` count only while the configuration lists no repository.
    pub unless_configured: bool,
    pub paths: Paths,
    pub secrets: Secrets,
    pub once: bool,
    pub dry_run: bool,
    pub stop: CancellationToken,
}

/// Works until `stop` is cancelled, a client asks for a shutdown, or `once` is done.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let once = options.once;
    let (daemon, held) = startup::start(options).await?;
    let listener = socket::bind(&daemon.paths.socket)?;
    daemon.spawn(&daemon.stop, socket::serve(daemon.clone(), listener));
    daemon.spawn(&daemon.stop, reload::follow_configuration(daemon.clone()));
    daemon.spawn(&daemon.stop, housekeeping::keep_house(daemon.clone()));
    daemon.spawn(&daemon.stop, memory::keep_small(daemon.clone()));
    for repo in daemon.repos() {
        repo.start(&daemon, !once);
    }
    tracing::info!(account = %daemon.account(), repositories = daemon.repos().len(), "watching");

    let result = tokio::select! {
        () = daemon.stop.cancelled() => Ok(()),
        result = once::work_until_idle(&daemon), if once => result,
        error = housekeeping::store_is_lost(&daemon.paths.store) => Err(error),
    };
    daemon.stop.cancel();
    daemon.tasks.close();
    daemon.tasks.wait().await;
    std::fs::remove_file(&daemon.paths.socket).ok();
    drop(held);
    tracing::info!("stopped");
    result
}

/// What all of the daemon's tasks share.
struct Daemon {
    config: watch::Sender<Arc<Config>>,
    named: Vec<RepoName>,
    unless_configured: bool,
    paths: Paths,
    secrets: Secrets,
    dry_run: bool,
    installation: String,
    account: Mutex<String>,
    /// Holds a folder for each trace, and in that one for each run.
    runs_dir: PathBuf,

    store: Store,
    github: GitHub,
    sandboxes: Sandboxes,
    runner: Runner,
    ledger: Arc<Ledger>,
    slots: slots::Slots,
    polls: pacer::Pacer,
    listings: pacer::Pacer,

    repos: Mutex<Vec<Arc<Repo>>>,
    problems: Mutex<BTreeMap<String, String>>,
    changes: broadcast::Sender<Change>,
    /// How many dashboards are open.
    dashboards: watch::Sender<usize>,
    stop: CancellationToken,
    tasks: TaskTracker,
}

/// What a dashboard has to hear about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Change {
    Health,
    Item(ItemId),
    Everything,
}

impl Daemon {
    fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    fn account(&self) -> String {
        lock(&self.account).clone()
    }

    fn repos(&self) -> Vec<Arc<Repo>> {
        lock(&self.repos).clone()
    }

    fn now(&self) -> Timestamp {
        self.github.now()
    }

    /// How far `at` is from now, either way, since the clock may have been set back.
    fn age_of(&self, at: Timestamp) -> Duration {
        self.now().duration_since(at).unsigned_abs()
    }

    fn announce(&self, change: Change) {
        self.changes.send(change).ok();
    }

    /// Shows a problem in every dashboard, or takes it away.
    fn report(&self, topic: &str, problem: Option<String>) {
        let before = match &problem {
            Some(problem) => lock(&self.problems).insert(topic.into(), problem.clone()),
            None => lock(&self.problems).remove(topic),
        };
        if before != problem {
            problem.inspect(|problem| tracing::warn!("{problem}"));
            self.announce(Change::Health);
        }
    }

    /// The task is dropped when `stop` is cancelled, and the daemon waits for that.
    fn spawn(&self, stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(stop.clone().run_until_cancelled_owned(Box::pin(task)));
    }

    /// By the wall clock, which unlike a timer goes on while the computer sleeps.
    async fn sleep_until(&self, at: Timestamp) {
        let wait = || Duration::try_from(at.duration_since(self.now())).unwrap_or_default();
        let mut left = wait();
        // Once the waits no longer shrink, the clock was set back, and the caller should look again.
        while !left.is_zero() {
            tokio::time::sleep(left.min(Duration::from_secs(30))).await;
            left = Some(wait()).filter(|now_left| *now_left < left).unwrap_or_default();
        }
    }
}

/// What these locks guard is whole after every statement, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The pause before the next try, after this many failures in a row.
fn backoff(first: Duration, failures: u32, longest: Duration) -> Duration {
    first.saturating_mul(1 << failures.saturating_sub(1).min(16)).min(longest)
}

/// When to try again after an error: at the end of a rate limit, or else after a growing pause.
fn retry_time(error: &anyhow::Error, failures: u32, now: Timestamp) -> Timestamp {
    match error.downcast_ref() {
        Some(crate::forge::github::Error::RateLimited { until }) => {
            *until.max(&(now + Duration::from_millis(500)))
        }
        _ => now + backoff(Duration::from_millis(500), failures, Duration::from_secs(60)),
    }
}

fn random_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
