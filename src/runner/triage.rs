//! Triage: duplicates first, then reproduction and a failing test.

use super::run::Run;
use crate::agent::{Agent, Context, DuplicateJudgement, HandBack, Prompt};
use crate::domain::{
    Match, Number, RunError, Sha, TestArtifact, TriageOutcome, TriageReport, TriageResult,
    TriageTask, Trouble, TroubleKind,
};
use crate::sandbox::Sandbox;
use crate::workbench::Workbench;

/// A test is small. More than this is what an experiment left behind.
const MAX_TEST_PATCH_BYTES: usize = 256 << 10;
/// After this many, the issue goes on without a test.
const MAX_HAND_BACKS: usize = 2;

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

        let target = &self.job.target;
        let tip = target.fetch(&self.transcript, &target.default_branch).await?;
        let base = self.pin_base(&agent, tip.clone()).await;
        let workbench = self.workbench(&base, &tip, &base).await?;
        let (mut result, mut test) = self.investigate(&mut agent, task, &workbench, &base).await?;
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
                (result, test) =
                    self.investigate(&mut self.agent()?, task, &workbench, &base).await?;
            }
        }

        match result.outcome {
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
            _ => {}
        }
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
            // What was declined may be a stranger's older issue, which must not block this one.
            Err(RunError::Trouble(trouble)) if trouble.kind != TroubleKind::Refusal => Err(trouble),
            Err(RunError::Trouble(Trouble { problem: cause, .. }) | RunError::Failed(cause)) => {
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
        task.may_close
            && matched.open
            && matched.confidence >= self.job.target.policy.duplicate_threshold
    }

    fn settle_match(&mut self, matched: Option<Match>) {
        (self.saved.progress.judged, self.saved.progress.matched) = (true, matched);
        self.saved.keep_progress();
    }

    /// The agent's result, and the test that it left for a `ready` issue.
    async fn investigate(
        &mut self,
        agent: &mut Agent,
        task: &TriageTask,
        workbench: &Workbench,
        base: &Sha,
    ) -> Result<(TriageResult, Option<TestArtifact>), RunError> {
        let materials = &self.job.materials;
        let context = Context {
            test_command: workbench.recipe(base).await?.test_command(),
            overview: Some(self.overview(base).await?),
            build_command: workbench.build_command(base).await?,
            candidates: if self.saved.progress.judged {
                vec![]
            } else {
                materials.candidates.clone()
            },
            attachments: materials.attachments.clone(),
            ..self.context(base, base).await?
        };
        let spec = self.agent_spec(workbench, agent, base, base).await?;
        let mut sandbox = self.as_checked_out(workbench.open(spec).await?, base).await?;
        let mut result: TriageResult =
            agent.work(&mut sandbox, &Prompt::triage(task, &context)).await?;
        let test = loop {
            if result.outcome != TriageOutcome::Ready {
                break None;
            }
            let commit = self.collect(&mut sandbox, base).await?;
            let suite = context.test_command.as_ref().filter(|_| commit != *base);
            let Some(command) = result.test_command.as_ref().or(suite) else { break None };
            match self.try_test(workbench, &mut sandbox, (base, commit), command).await? {
                Ok(test) => break test,
                Err(_) if self.saved.progress.hand_backs >= MAX_HAND_BACKS => {
                    self.transcript.note("The test is left out: it shows nothing.");
                    break None;
                }
                Err(hand_back) => {
                    self.saved.progress.hand_backs += 1;
                    self.saved.keep_progress();
                    result = agent.follow_up(&mut sandbox, &hand_back).await?;
                }
            }
        };
        sandbox.stop().await;
        Ok((result, test))
    }

    /// The test, unless it is too large, or else what the agent has to mend in it.
    async fn try_test(
        &self,
        workbench: &Workbench,
        sandbox: &mut Sandbox,
        (base, commit): (&Sha, Sha),
        command: &str,
    ) -> Result<Result<Option<TestArtifact>, HandBack>, Trouble> {
        let mirror = &self.job.target.mirror;
        let patch = match mirror.patch(base, &commit).await {
            Ok(patch) if patch.text.len() <= MAX_TEST_PATCH_BYTES => patch.text,
            Err(trouble) if trouble.kind != TroubleKind::Limit => return Err(trouble),
            _ => {
                let limit = MAX_TEST_PATCH_BYTES >> 10;
                self.transcript.note(format!("The test is left out: it is over {limit} KiB."));
                return Ok(Ok(None));
            }
        };
        let (run, flaw) =
            self.runner.tester(workbench).reproduce(&commit, command, sandbox).await?;
        if let Some(why) = flaw {
            return Ok(Err(HandBack { why: why.into(), runs: vec![run] }));
        }
        mirror.keep(&commit).await?;
        let paths = mirror.changed_paths(base, &commit).await?;
        Ok(Ok(Some(TestArtifact { commit, paths, patch, run })))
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
