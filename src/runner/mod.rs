//! One run, from checkout to report. An agent advises; what a report states, the runner saw.

mod change;
mod code;
mod failures;
mod network;
mod review;
mod run;
mod saved;
mod shared;
mod triage;
mod workbench;

use crate::config::{AgentSettings, Policy, Secrets};
use crate::domain::{Materials, Meter, Repository, RunOrder, RunOutcome, Sha, Trouble};
use crate::gateway::OnRefused;
use crate::git::{Mirror, Remote};
use crate::sandbox::Sandboxes;
use failures::TestRun;
use shared::Shared;
use std::path::PathBuf;
use std::sync::Arc;

/// In a run's folder.
pub const TRANSCRIPT_FILE: &str = "transcript.jsonl";

/// Each holds at most 32 KiB of output.
const REMEMBERED_COMMANDS: usize = 64;

#[derive(Clone)]
pub struct Job {
    pub repo: Repository,
    pub remote: Remote,
    pub mirror: Mirror,
    pub policy: Arc<Policy>,
    pub agent: AgentSettings,
    pub order: RunOrder,
    pub materials: Materials,
    pub trace_id: String,
    /// The name and email for commits, where git has none.
    pub fallback_identity: (String, String),
    /// This run's own folder. The same order in the same folder goes on where it was interrupted,
    /// and once it has succeeded gives the same report at no cost.
    pub dir: PathBuf,
    pub meter: Arc<dyn Meter>,
    pub on_refused_host: OnRefused,
}

#[derive(Clone)]
pub struct Runner {
    sandboxes: Sandboxes,
    secrets: Secrets,
    /// The tips of the base and default branches, which a panel fetches once.
    panel_fetches: Shared<Result<(Sha, Sha), Trouble>>,
    /// The tests on a base, and the lint of a head.
    commands: Shared<Result<TestRun, Trouble>>,
}

impl Runner {
    pub fn new(sandboxes: Sandboxes, secrets: Secrets) -> Self {
        let (panel_fetches, commands) = (Shared::new(0), Shared::new(REMEMBERED_COMMANDS));
        Self { sandboxes, secrets, panel_fetches, commands }
    }

    /// Dropping the future cancels the run, and ends its sandboxes.
    pub async fn run(&self, job: Job) -> RunOutcome {
        run::Run::open(self, &job)?.finish().await
    }
}
