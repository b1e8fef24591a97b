//! What a run keeps in its folder, so that nothing is paid for twice.

use super::Job;
use crate::domain::{Match, Report, Sha};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::io::Write;
use std::path::{Path, PathBuf};

/// Stays, since the daemon may be killed before it has recorded the report.
const REPORT: &str = "report.json";
/// A folder with the progress and the agent's conversations and files.
const RESUME: &str = "resume";
const PROGRESS: &str = "progress.json";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(super) struct Progress {
    /// The tip of the base branch on which the agent began.
    pub base: Option<Sha>,
    /// Triage has settled `matched`.
    pub judged: bool,
    pub matched: Option<Match>,
    /// How often the coder was handed failures.
    pub hand_backs: usize,
}

pub(super) struct Saved {
    dir: PathBuf,
    /// Files that were saved for another order are as good as none.
    order: String,
    pub progress: Progress,
}

impl Saved {
    pub fn open(job: &Job) -> Self {
        let order = serde_json::json!([job.trace_id, job.order]).to_string();
        let order = hex::encode(Sha256::digest(order));
        let mut saved = Self { dir: job.dir.clone(), order, progress: Progress::default() };
        match saved.read(&saved.dir.join(RESUME).join(PROGRESS)) {
            Some(progress) => saved.progress = progress,
            None => saved.forget_progress(),
        }
        saved
    }

    pub fn report(&self) -> Option<Report> {
        self.read(&self.dir.join(REPORT))
    }

    pub fn keep_report(&self, report: &Report) {
        self.write(&self.dir.join(REPORT), report);
    }

    pub fn keep_progress(&self) {
        self.write(&self.dir.join(RESUME).join(PROGRESS), &self.progress);
    }

    pub fn forget_progress(&self) {
        std::fs::remove_dir_all(self.dir.join(RESUME)).ok();
    }

    /// Triage with the candidates and triage without them are two conversations.
    pub fn agent_file(&self) -> PathBuf {
        self.dir.join(RESUME).join(if self.progress.judged { "judged.json" } else { "agent.json" })
    }

    fn read<T: DeserializeOwned>(&self, path: &Path) -> Option<T> {
        let (order, value): (String, T) =
            serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        (order == self.order).then_some(value)
    }

    /// A run that cannot be saved still goes on.
    fn write(&self, path: &Path, value: &impl Serialize) {
        let write = || -> std::io::Result<()> {
            let folder = path.parent().unwrap_or(&self.dir);
            std::fs::create_dir_all(folder)?;
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(&serde_json::to_vec(&(&self.order, value))?)?;
            file.persist(path)?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!(%error, path = %path.display(), "a run could not be saved");
        }
    }
}
