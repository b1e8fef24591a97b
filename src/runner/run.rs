//! What every role does: begin, fetch, gather the conventions, end.

use super::saved::Saved;
use super::{Job, Runner, TRANSCRIPT_FILE};
use crate::agent::{Agent, Context, Transcript};
use crate::domain::{Report, RunError, RunOutcome, Sha, Task, Trouble, TroubleKind};
use crate::git::Drafted;
use crate::sandbox::Sandbox;

const CONVENTION_FILES: [&str; 5] = [
    "AGENTS.md",
    "CLAUDE.md",
    ".github/copilot-instructions.md",
    "CONTRIBUTING.md",
    ".github/CONTRIBUTING.md",
];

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
            (_, Task::Test(_)) => Ok(Report::Test(Default::default())),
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
                !self.job.mirror.contains(&change.commit).await
            }
            _ => false,
        };
        (!lost).then_some(report)
    }

    pub fn agent(&self) -> Result<Agent, Trouble> {
        let (job, transcript) = (self.job, self.transcript.clone());
        let (secrets, file) = (&self.runner.secrets, self.saved.agent_file());
        let agent = Agent::new(&job.agent, secrets, job.meter.clone(), transcript, file)?;
        Ok(agent.with_command_timeout(self.runner.sandboxes.command_timeout()))
    }

    /// The tips of `base_branch` and of the default branch.
    pub async fn fetch_tips(&self, base_branch: &str) -> Result<(Sha, Sha), Trouble> {
        let (base, default_branch) =
            (self.fetch(base_branch).await?, &self.job.repo.default_branch);
        if base_branch == default_branch {
            return Ok((base.clone(), base));
        }
        Ok((base, self.fetch(default_branch).await?))
    }

    pub async fn fetch(&self, branch: &str) -> Result<Sha, Trouble> {
        let Job { repo, remote, mirror, .. } = self.job;
        self.transcript.note(format!("Fetching {branch}."));
        mirror.fetch_branch(remote, branch).await?.ok_or_else(|| {
            let problem = format!("{} has no branch {branch}.", repo.name);
            Trouble::new(TroubleKind::Git, problem, "Push a commit to it, then retry.")
        })
    }

    /// The commit that an interrupted agent began on, or else `tip`.
    pub async fn pin_base(&mut self, agent: &Agent, tip: Sha) -> Sha {
        if let Some(base) = self.saved.progress.base.as_ref().filter(|_| agent.is_resuming())
            && self.job.mirror.contains(base).await
        {
            return base.clone();
        }
        self.saved.progress.base = Some(tip.clone());
        self.saved.keep_progress();
        tip
    }

    /// Where `commit` left the branch whose tip is `base`.
    pub async fn fork_point(&self, base: &Sha, commit: &Sha) -> Result<Sha, Trouble> {
        self.job.mirror.merge_base(base, commit).await?.ok_or_else(|| {
            let problem = format!("Commit {} shares no history with its base.", commit.short());
            Trouble::new(TroubleKind::Git, problem, "Rebase the branch, or close its pull request.")
        })
    }

    /// Instructions come from `base`, never from the change under review.
    pub async fn context(&self, base: &Sha, start: &Sha) -> Result<Context, Trouble> {
        let mut conventions: Vec<(String, String)> = Vec::new();
        for name in CONVENTION_FILES {
            let Some(bytes) = self.job.mirror.read_file(base, name).await? else { continue };
            let text = String::from_utf8_lossy(&bytes);
            let text = text.trim_start_matches('\u{feff}').trim();
            let points_at_another = CONVENTION_FILES.contains(&text.trim_start_matches('@'));
            if !text.is_empty() && !points_at_another && conventions.iter().all(|it| it.1 != text) {
                conventions.push((name.into(), text.into()));
            }
        }
        let (repo, start) = (self.job.repo.name.to_string(), Some(start.clone()));
        Ok(Context { repo, start, conventions, ..Context::default() })
    }

    /// What the agent has made of `checkout`, as a draft.
    pub async fn collect(&self, sandbox: &mut Sandbox, checkout: &Sha) -> Result<Sha, RunError> {
        match self.job.mirror.draft(checkout, sandbox.export().await?).await? {
            Drafted::Commit(draft) => Ok(draft),
            Drafted::Refused(reason) => {
                Err(RunError::Failed(format!("The agent's change cannot be committed: {reason}.")))
            }
        }
    }
}
