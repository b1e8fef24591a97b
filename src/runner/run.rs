//! What every role does: begin, fetch, gather the conventions, end.

use super::saved::Saved;
use super::{Job, Runner, TRANSCRIPT_FILE};
use crate::agent::{Agent, Context, Transcript};
use crate::domain::{Report, RunError, RunOutcome, Sha, Task, Trouble, TroubleKind};
use crate::git::Drafted;
use crate::sandbox::{Sandbox, Spec};
use crate::workbench::{Opened, Workbench};

const CONVENTION_FILES: [&str; 5] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".github/copilot-instructions.md",
    "CONTRIBUTING.md",
    ".github/CONTRIBUTING.md",
];

const RECENT_COMMITS: usize = 5;
const SUBJECT_CHARS: usize = 72;

pub(super) struct Run<'a> {
    pub runner: &'a Runner,
    pub job: &'a Job,
    pub transcript: Transcript,
    pub saved: Saved,
}

impl<'a> Run<'a> {
    pub fn open(runner: &'a Runner, job: &'a Job) -> Result<Self, Trouble> {
        let transcript = Transcript::open(job.dir.join(TRANSCRIPT_FILE)).map_err(|error| {
            let problem = format!("Could not write in {}: {error}.", job.dir.display());
            Trouble::new(TroubleKind::Sandbox, problem, "Check that the disk has room, then retry.")
        })?;
        Ok(Self { runner, job, transcript, saved: Saved::open(job) })
    }

    pub async fn finish(mut self) -> RunOutcome {
        let outcome = match (self.earlier_report().await, &self.job.order.task) {
            (Some(report), _) => Ok(report),
            (_, Task::Triage(task)) => Box::pin(self.triage(task)).await.map(Report::Triage),
            (_, Task::Code(task)) => Box::pin(self.code(task)).await.map(Report::Code),
            (_, Task::Review(task)) => Box::pin(self.review(task)).await.map(Report::Review),
            (_, Task::Coordinate(task)) => {
                Box::pin(self.coordinate(task)).await.map(Report::Coordinate)
            }
            (_, Task::Test(task)) => {
                let test = self.runner.test(&self.job.target, &self.transcript, task);
                Box::pin(test).await.map(Report::Test).map_err(RunError::from)
            }
        };
        match &outcome {
            Ok(report) => self.saved.keep_report(report),
            Err(error) => self.transcript.note(error.to_string()),
        }
        // Resumed, work that is past a limit would only meet it again.
        if !matches!(&outcome, Err(RunError::Trouble(it)) if it.kind != TroubleKind::Limit) {
            self.saved.forget_progress();
        }
        outcome
    }

    async fn earlier_report(&self) -> Option<Report> {
        let report = self.saved.report()?;
        let lost = match &report {
            Report::Code(code) if let Some(change) = &code.change => {
                !self.job.target.mirror.contains(&change.commit).await
            }
            _ => false,
        };
        (!lost).then_some(report)
    }

    pub fn agent(&self) -> Result<Agent, Trouble> {
        let (settings, meter) = self.job.agent.as_ref().ok_or_else(|| {
            let problem = format!("The configuration has no agent {:?}.", self.job.order.agent);
            Trouble::new(
                TroubleKind::Setup,
                problem,
                "Put it back, or stop the item and start it anew.",
            )
        })?;
        let (host, file) = (&self.runner.host, self.saved.agent_file());
        let agent =
            Agent::new(settings, &host.secrets, meter.clone(), self.transcript.clone(), file)?;
        Ok(agent.with_command_timeout(host.sandboxes.command_timeout()))
    }

    /// Set up for work that left the base branch at `fork`, with a test command that can start.
    pub async fn workbench(
        &self,
        base: &Sha,
        default_tip: &Sha,
        fork: &Sha,
    ) -> Result<Workbench, Trouble> {
        let bare =
            Workbench::bare(&self.runner.host, &self.job.target, &self.transcript, Some(base));
        let workbench = bare.await?.set_up(default_tip, fork).await?;
        self.runner.tester(&workbench).check_test_command(fork).await?;
        Ok(workbench)
    }

    /// The branch `base` in that sandbox is `fork`.
    pub async fn agent_spec(
        &self,
        workbench: &Workbench,
        agent: &mut Agent,
        commit: &Sha,
        fork: &Sha,
    ) -> Result<Spec, Trouble> {
        let mut spec = Spec { base: Some(fork.clone()), ..workbench.spec(commit).await? };
        agent.equip(&mut spec).await?;
        self.transcript.note(format!("Starting the agent's sandbox at {}.", commit.short()));
        Ok(spec)
    }

    /// Undoes what a repeated set-up did to the checkout, which would pass for the agent's work.
    pub async fn as_checked_out(&self, opened: Opened, commit: &Sha) -> Result<Sandbox, RunError> {
        let mut sandbox = opened.sandbox;
        if opened.is_rebuilt {
            let built = self.collect(&mut sandbox, commit).await?;
            self.carry_over(&mut sandbox, &built, commit).await?;
        }
        Ok(sandbox)
    }

    /// Makes a checkout that holds the files of `from` hold those of `to`.
    pub async fn carry_over(
        &self,
        sandbox: &mut Sandbox,
        from: &Sha,
        to: &Sha,
    ) -> Result<(), Trouble> {
        match from == to {
            true => Ok(()),
            false => sandbox.apply(&self.job.target.mirror.changes(from, to).await?).await,
        }
    }

    /// The commit that an interrupted agent began on, or else `tip`.
    pub async fn pin_base(&mut self, agent: &Agent, tip: Sha) -> Sha {
        if let Some(base) = self.saved.progress.base.as_ref().filter(|_| agent.is_resuming())
            && self.job.target.mirror.contains(base).await
        {
            return base.clone();
        }
        self.saved.progress.base = Some(tip.clone());
        self.saved.keep_progress();
        tip
    }

    /// Instructions come from `base`, never from the change under review.
    pub async fn context(&self, base: &Sha, start: &Sha) -> Result<Context, Trouble> {
        let mut conventions: Vec<(String, String)> = Vec::new();
        for name in CONVENTION_FILES {
            let Some(bytes) = self.job.target.mirror.read_file(base, name).await? else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            let points_at_another = CONVENTION_FILES.contains(&text.trim_start_matches('@'));
            if !text.is_empty() && !points_at_another && conventions.iter().all(|it| it.1 != text) {
                conventions.push((name.into(), text.into()));
            }
        }
        let (repo, start) = (self.job.target.name.to_string(), Some(start.clone()));
        Ok(Context { repo, start, conventions, ..Context::default() })
    }

    pub async fn overview(&self, base: &Sha) -> Result<String, Trouble> {
        let mirror = &self.job.target.mirror;
        let mut text = mirror.outline(base).await? + "\n\nNewest commits:";
        for message in mirror.messages(None, base, RECENT_COMMITS).await? {
            let subject = message.lines().next().unwrap_or_default();
            text += &format!("\n{}", subject.chars().take(SUBJECT_CHARS).collect::<String>());
        }
        Ok(text)
    }

    /// What the agent has made of `checkout`, as a draft.
    pub async fn collect(&self, sandbox: &mut Sandbox, checkout: &Sha) -> Result<Sha, RunError> {
        match self.job.target.mirror.draft(checkout, sandbox.export().await?).await? {
            Drafted::Commit(draft) => Ok(draft),
            Drafted::Refused(reason) => {
                Err(RunError::Failed(format!("The agent's change cannot be committed: {reason}.")))
            }
        }
    }
}
