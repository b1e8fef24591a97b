//! One run, from checkout to report. An agent advises; what a report states, the runner saw.

mod change;
mod code;
mod review;
mod run;
mod saved;
mod setup;
mod test;
mod test_loop;
mod triage;

pub use setup::Proposal;

use crate::config::{AgentSettings, Secrets};
use crate::domain::{CommandRun, Materials, Meter, RunOrder, RunOutcome, Sha, Trouble};
use crate::evidence::Results;
use crate::sandbox::Sandboxes;
use crate::shared::Shared;
use crate::workbench::{Host, Target};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// In a run's folder.
pub const TRANSCRIPT_FILE: &str = "transcript.jsonl";

#[derive(Clone)]
pub struct Job {
    pub target: Target,
    /// `None` for a task that needs no agent.
    pub agent: Option<(AgentSettings, Arc<dyn Meter>)>,
    pub order: RunOrder,
    pub materials: Materials,
    pub trace_id: String,
    /// The name and email for commits, where git has none.
    pub fallback_identity: (String, String),
    /// This run's own folder. The same order in the same folder goes on where it was interrupted,
    /// and once it has succeeded gives the same report at no cost.
    pub dir: PathBuf,
}

#[derive(Clone)]
pub struct Runner {
    host: Host,
    results: Results,
    /// The tips of the base and default branches, which a panel fetches once.
    panel_fetches: Shared<Result<(Sha, Sha), Trouble>>,
    lints: Shared<Result<CommandRun, Trouble>>,
}

impl Runner {
    pub fn new(sandboxes: Sandboxes, secrets: Secrets, cache_dir: &Path) -> Self {
        Self {
            host: Host { sandboxes, secrets, projects: Default::default() },
            results: Results::new(cache_dir),
            panel_fetches: Shared::default(),
            lints: Shared::default(),
        }
    }

    /// Dropping the future cancels the run, and ends its sandboxes.
    pub async fn run(&self, job: Job) -> RunOutcome {
        run::Run::open(self, &job)?.finish().await
    }
}
