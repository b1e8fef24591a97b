//! What all of the daemon's tasks share, whichever repository they are for.

use super::slots::Slots;
use crate::budget::Ledger;
use crate::config::{Config, Paths, Secrets};
use crate::domain::Timestamp;
use crate::forge::Forge;
use crate::runner::Runner;
use crate::sandbox::Sandboxes;
use crate::store::{ItemId, Store};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::{broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub struct Services {
    pub config: watch::Sender<Arc<Config>>,
    pub paths: Paths,
    pub secrets: Secrets,
    pub dry_run: bool,
    pub installation: String,
    /// Holds a folder for each trace, and in that one for each run.
    pub runs_dir: PathBuf,
    /// The first forge, whose clock dates runs and spend.
    pub clock: Arc<dyn Forge>,

    pub store: Store,
    pub sandboxes: Sandboxes,
    pub runner: Runner,
    pub ledger: Arc<Ledger>,
    pub slots: Slots,

    pub problems: Mutex<BTreeMap<String, String>>,
    pub changes: broadcast::Sender<Change>,
    /// How many dashboards are open.
    pub dashboards: watch::Sender<usize>,
    pub stop: CancellationToken,
    pub tasks: TaskTracker,
}

/// What a dashboard has to hear about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    Health,
    Item(ItemId),
    Everything,
}

impl Services {
    pub fn config(&self) -> Arc<Config> {
        self.config.borrow().clone()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn announce(&self, change: Change) {
        self.changes.send(change).ok();
    }

    /// Shows a problem in every dashboard, or takes it away.
    pub fn report(&self, topic: &str, problem: Option<String>) {
        let before = match &problem {
            Some(problem) => self.problems.lock().insert(topic.into(), problem.clone()),
            None => self.problems.lock().remove(topic),
        };
        if before != problem {
            problem.inspect(|problem| tracing::warn!("{problem}"));
            self.announce(Change::Health);
        }
    }

    /// The task is dropped when `stop` is cancelled, and the daemon waits for that.
    pub fn spawn(&self, stop: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(stop.clone().run_until_cancelled_owned(Box::pin(task)));
    }
}

pub fn random_id() -> String {
    format!("{:012x}", fastrand::u64(..1 << 48))
}
