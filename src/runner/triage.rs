//! Triage: duplicates first, then reproduction and a failing test.

use super::run::Run;
use super::workbench::{Trial, Workbench};
use crate::agent::{Agent, Context, DuplicateJudgement, Prompt};
use crate::domain::{
    Match, Number, RunError, Sha, TestArtifact, TriageOutcome, TriageReport, TriageResult,
    TriageTask, Trouble, TroubleKind,
};

/// A test is small. More than this is what an experiment left behind.
const MAX_TEST_PATCH_BYTES: usize = 256 << 10;

impl Run<'_> {
    pub(super) async fn triage(&mut self, task: &TriageTask) -> Result<TriageReport, RunError> {
        let mut agent = self.agent()?;
        if agent.can_answer_without_tools() && !self.saved.progress.judged {
            let matched = self.judge_duplicates(&mut agent, task).await?;
            self.settle_match(matched);
            agent = self.agent()?;
        }
        let matched = self.saved.progress.matched.as_ref();
        if let Some(matched) = matched.filter(|matched| self.closes(task, matched)) {
            let (outcome, summary) = (TriageOutcome::Duplicate, matched.reason.clone());
            return Ok(self.report(TriageResult { outcome, summary, ..Default::default() }, None));
        }

        let tip = self.fetch(&self.job.repo.default_branch).await?;
        let base = self.pin_base(&agent, tip.clone()).await;
        let workbench = Workbench::set_up(self, &base, &tip, &base).await?;
        workbench.test_base(self, &base).await?;
        let (mut result, mut draft) = self.investigate(&mut agent, task, &workbench, &base).await?;
        if !self.saved.progress.judged && !self.job.materials.candidates.is_empty() {
            let confidence = result.confidence.unwrap_or_default();
            let matched = self.candidate(result.duplicate_of, confidence, &result.summary);
            let closes = matched.as_ref().is_some_and(|matched| self.closes(task, matched));
            self.saved.progress.matched = matched.clone();
            if result.outcome == TriageOutcome::Duplicate {
                if closes {
                    return Ok(self.report(result, Some(base)));
                }
                self.transcript.note("That match cannot close the issue, so triage goes on.");
                self.settle_match(matched);
                (result, draft) =
                    self.investigate(&mut self.agent()?, task, &workbench, &base).await?;
            }
        }

        let test = match result.outcome {
            TriageOutcome::Ready => self.try_test(&result, &workbench, &base, draft).await?,
            TriageOutcome::Duplicate => {
                let of = match &self.saved.progress.matched {
                    Some(matched) => format!("#{}, a match that does not close it", matched.number),
                    None => "none that it may close for".into(),
                };
                return Err(RunError::Failed(format!(
                    "The agent called the issue a duplicate of {of}."
                )));
            }
            TriageOutcome::Blocked => {
                // A retry must look again, not repeat this answer.
                self.saved.forget_progress();
                return Err(blocked(result.summary).into());
            }
            _ => None,
        };
        Ok(TriageReport { test, ..self.report(result, Some(base)) })
    }

    async fn judge_duplicates(
        &self,
        agent: &mut Agent,
        task: &TriageTask,
    ) -> Result<Option<Match>, Trouble> {
        let candidates = &self.job.materials.candidates;
        if candidates.is_empty() {
            return Ok(None);
        }
        self.transcript.note(format!("Comparing it with {} older issues.", candidates.len()));
        match agent.answer::<DuplicateJudgement>(&Prompt::duplicates(task, candidates)).await {
            Ok(it) => Ok(self.candidate(it.duplicate_of, it.confidence, &it.reason)),
            Err(RunError::Trouble(trouble)) => Err(trouble),
            Err(RunError::Failed(cause)) => {
                self.transcript.note(format!("{cause} Triage goes on without a match."));
                Ok(None)
            }
        }
    }

    /// An agent cannot name an issue that it was not offered.
    fn candidate(&self, number: Option<Number>, confidence: f64, reason: &str) -> Option<Match> {
        let found = self.job.materials.candidates.iter().find(|it| Some(it.number) == number)?;
        Some(Match { number: found.number, open: found.open, confidence, reason: reason.into() })
    }

    fn closes(&self, task: &TriageTask, matched: &Match) -> bool {
        task.may_close && matched.open && matched.confidence >= self.job.policy.duplicate_threshold
    }

    fn settle_match(&mut self, matched: Option<Match>) {
        (self.saved.progress.judged, self.saved.progress.matched) = (true, matched);
        self.saved.keep_progress();
    }

    /// The agent's result, and a draft of the files that it left for a `ready` issue.
    async fn investigate(
        &self,
        agent: &mut Agent,
        task: &TriageTask,
        workbench: &Workbench,
        base: &Sha,
    ) -> Result<(TriageResult, Sha), RunError> {
        let materials = &self.job.materials;
        let context = Context {
            test_command: workbench.test_command.clone(),
            candidates: if self.saved.progress.judged {
                vec![]
            } else {
                materials.candidates.clone()
            },
            attachments: materials.attachments.clone(),
            ..self.context(base, base).await?
        };
        let mut sandbox = workbench.start_for(self, agent, base, base).await?;
        let result: TriageResult =
            agent.work(&mut sandbox, &Prompt::triage(task, &context)).await?;
        let draft = match result.outcome {
            TriageOutcome::Ready => self.collect(&mut sandbox, base).await?,
            _ => base.clone(),
        };
        sandbox.stop().await;
        Ok((result, draft))
    }

    async fn try_test(
        &self,
        result: &TriageResult,
        workbench: &Workbench,
        base: &Sha,
        commit: Sha,
    ) -> Result<Option<TestArtifact>, Trouble> {
        let suite = workbench.test_command.as_ref().filter(|_| commit != *base);
        let Some(command) = result.test_command.as_ref().or(suite) else { return Ok(None) };
        let mirror = &self.job.mirror;
        let patch = match mirror.patch(base, &commit).await {
            Ok(patch) if patch.text.len() <= MAX_TEST_PATCH_BYTES => patch.text,
            Err(trouble) if trouble.kind != TroubleKind::Limit => return Err(trouble),
            _ => {
                let limit = MAX_TEST_PATCH_BYTES >> 10;
                self.transcript.note(format!("The test is left out: it is over {limit} KiB."));
                return Ok(None);
            }
        };
        let trial = Trial { what: "the triage test", commit: &commit, command };
        let run = workbench.run_clean(self, trial).await?.run;
        mirror.keep(&commit).await?;
        let paths = mirror.changed_paths(base, &commit).await?;
        Ok(Some(TestArtifact { commit, paths, patch, run }))
    }

    fn report(&self, result: TriageResult, base: Option<Sha>) -> TriageReport {
        let matched = self.saved.progress.matched.clone();
        let duplicate_of = matched.as_ref().map(|matched| matched.number);
        let confidence = matched.as_ref().map(|matched| matched.confidence);
        let result = TriageResult { duplicate_of, confidence, ..result };
        TriageReport { result, base, matched, test: None }
    }
}

fn blocked(summary: String) -> Trouble {
    let problem = "The agent could not try the issue in this sandbox.";
    let remedy =
        "Read its account, mend this repository's `setup`, `image` or `allow_hosts`, and retry.";
    Trouble { output: Some(summary), ..Trouble::new(TroubleKind::Setup, problem, remedy) }
}
