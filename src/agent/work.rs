//! One task in one sandbox: its opening, its files, and its progress on disk.

use super::checkpoint::{Checkpoint, SavedFile, write_whole};
use super::render::{self, Rendered, Room};
use super::{Prompt, Transcript};
use crate::domain::{Role, Step, Trouble};
use crate::sandbox::{Exporter, Sandbox};
use std::convert::Infallible;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// A save that takes longer is not repeated at every step.
const SLOW_SAVE: Duration = Duration::from_millis(500);
/// Between the saves of a program, whose steps cannot be told apart.
const SAVE_INTERVAL: Duration = Duration::from_secs(2);

pub struct Work {
    pub prompt: Prompt,
    pub opening: Rendered,
    pub progress: Checkpoint,
    pub transcript: Transcript,
    resume_file: PathBuf,
    next_save: Instant,
}

impl Work {
    /// Lays the task's files out in the sandbox.
    pub async fn begin(
        sandbox: &mut Sandbox,
        prompt: &Prompt,
        room: Room,
        transcript: Transcript,
        resume_file: PathBuf,
    ) -> Result<Self, Trouble> {
        let work = Self {
            prompt: prompt.clone(),
            opening: render::opening(prompt, room)?,
            progress: Checkpoint::default(),
            transcript,
            resume_file,
            next_save: Instant::now(),
        };
        for (path, bytes) in work.files().collect::<Vec<_>>() {
            sandbox.write_file(path, bytes).await?;
        }
        Ok(work)
    }

    /// Those that the opening points to.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        let quoted = self.opening.files.iter().map(|(path, text)| (&**path, text.as_bytes()));
        quoted.chain(self.prompt.attachments.iter().map(|(path, it)| (&**path, &it.bytes[..])))
    }

    pub fn opening_file(&self) -> PathBuf {
        self.resume_file.with_added_extension("opening")
    }

    /// Leaves nothing to resume.
    pub fn forget(&self) {
        _ = std::fs::remove_file(&self.resume_file);
        _ = std::fs::remove_file(self.opening_file());
    }

    /// Takes up what an interrupted run of the same task left, and returns what to tell the agent.
    pub async fn resume(
        &mut self,
        sandbox: &mut Sandbox,
        model: &str,
    ) -> Result<Option<&'static str>, Trouble> {
        self.progress.id = format!("{} {model}", self.prompt.id);
        let Some(saved) = Checkpoint::load(&self.resume_file, &self.progress.id) else {
            self.transcript.push(Step::Prompt { text: self.opening.whole() });
            return Ok(None);
        };
        self.progress = saved;
        self.transcript.note("Resuming the interrupted run.");
        let files = self.progress.files.as_deref();
        let changes: Option<Vec<_>> =
            files.and_then(|it| it.iter().map(SavedFile::change).collect());
        let Some(changes) = changes else {
            self.progress.result.take_if(|_| self.prompt.role != Role::Review);
            return Ok(Some(
                "This run was interrupted and goes on in a fresh checkout. \
                 Any files that you had changed or made are gone.",
            ));
        };
        sandbox.apply(&changes).await?;
        Ok(Some(
            "This run was interrupted and goes on in a new sandbox. The checkout has the changes \
             made so far. Ignored files, scratch files and running processes are gone.",
        ))
    }

    /// Saves after a step, but keeps a huge change from taking more than a tenth of the time.
    pub async fn save_step(&mut self, sandbox: &mut Sandbox) {
        let began = Instant::now();
        if began >= self.next_save {
            self.save(sandbox).await;
            if began.elapsed() > SLOW_SAVE {
                self.next_save = began + began.elapsed() * 10;
            }
        }
    }

    /// Saves the files of a program that is at work, until this is dropped.
    pub async fn keep_saving(&self, exporter: Exporter) -> Infallible {
        let mut saved = Checkpoint { id: self.progress.id.clone(), ..Checkpoint::default() };
        let mut took = Duration::ZERO;
        while self.keeps_files() {
            tokio::time::sleep(SAVE_INTERVAL.max(took * 10)).await;
            let began = Instant::now();
            let files = files_of(&exporter).await;
            if files.is_some() && files != saved.files {
                saved.files = files;
                self.store(&saved);
            }
            took = began.elapsed();
        }
        std::future::pending().await
    }

    pub async fn save(&mut self, sandbox: &mut Sandbox) {
        if self.keeps_files() {
            self.progress.files = files_of(&sandbox.exporter()).await;
        }
        self.store(&self.progress);
    }

    fn keeps_files(&self) -> bool {
        matches!(self.prompt.role, Role::Triage | Role::Code)
    }

    /// A run that cannot be saved still goes on.
    fn store(&self, checkpoint: &Checkpoint) {
        if let Err(error) = write_whole(&self.resume_file, checkpoint) {
            tracing::warn!(%error, "a run's progress could not be saved");
        }
    }
}

async fn files_of(exporter: &Exporter) -> Option<Vec<SavedFile>> {
    Some(exporter.export().await.ok()?.iter().map(SavedFile::of).collect())
}
