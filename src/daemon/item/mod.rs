//! One item's driver: the only task that plans for it, writes for it and starts its runs.

mod answers;
mod departure;
mod drive;
mod drivers;
mod execute;
mod facts;
mod glance;
mod merge_line;
mod observe;
mod owners;
mod planning;
mod runs;

pub use drivers::Drivers;
pub use merge_line::MergeLine;

use super::Daemon;
use super::repo::Repo;
use crate::domain::{Action, Record, RunKey, Status, Timestamp};
use crate::store::{ItemId, View};
use crate::workflow::{Applied, Observed, Write};
use std::collections::BTreeMap;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

/// A sentence for the person who asked: what was done, or why not.
pub type Responder = oneshot::Sender<Result<String, String>>;

pub enum Poke {
    /// Something changed on GitHub.
    Look,
    /// Something changed here.
    Plan,
    RunEnded,
    /// Local trouble may be gone.
    Retry,
    Request(Action, Responder),
}

/// How much has to be read again before the next plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Refresh {
    Nothing,
    /// The issue and the pull request, and the rest only if those changed.
    Peek,
    Look,
}

struct Driver {
    daemon: Arc<Daemon>,
    repo: Arc<Repo>,
    id: ItemId,
    inbox: mpsc::UnboundedReceiver<Poke>,

    /// As last stored.
    record: Record,
    stored: Option<(Status, View, bool)>,

    observed: Option<Observed>,
    refresh: Refresh,
    last_look: observe::LastLook,

    retry: bool,
    requests: Vec<(Action, Responder)>,
    /// Requests that were accepted, and whose writes are still going out.
    accepted: Vec<(Action, Responder, Timestamp)>,
    runs: BTreeMap<RunKey, runs::Run>,
    /// The write that the last refresh was made for.
    cleared: Option<String>,
    /// A dry run's writes, which are laid over every observation.
    pretended: Vec<(Write, Applied)>,
    failures: u32,
    /// How often in a row the checks or the owners could not be read.
    failed_facts: u32,
    /// Why, once that is more than a hiccup, and whether it takes a person to mend.
    facts_problem: Option<(String, bool)>,
}
