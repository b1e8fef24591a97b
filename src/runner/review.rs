//! One seat of a review, and the coordinator's word on all of them.

use super::Job;
use super::run::Run;
use super::workbench::{Trial, Workbench, configured_or};
use crate::agent::{Context, Prompt};
use crate::domain::{
    CoordinateResult, CoordinateTask, Proof, ReviewReport, ReviewResult, ReviewTask, RunError, Sha,
    Trouble, TroubleKind,
};
use std::cmp::Reverse;

/// For each reviewer. The gravest findings go first.
const MAX_PROOFS: usize = 5;

impl Run<'_> {
    pub(super) async fn review(&self, task: &ReviewTask) -> Result<ReviewReport, RunError> {
        let (Job { mirror, policy, .. }, head) = (self.job, &task.head);
        let mut agent = self.agent()?;
        // Held to the end, so that a seat which starts later sees the same base.
        let fetch = format!("{:?}", (mirror.path(), head, &task.base_branch));
        let fetch = self.runner.panel_fetches.cell(fetch);
        let (base, default_tip) = fetch.get_or_init(|| self.fetch_for(task)).await.clone()?;
        let fork = self.fork_point(&base, head).await?;

        let mut task = task.clone();
        let diff = match self.since_last_round(&task, &base).await? {
            Some(diff) => diff,
            None => {
                task.earlier = None;
                mirror.patch(&fork, head).await?.text
            }
        };
        let workbench = Workbench::set_up(self, &base, &default_tip, &fork).await?;
        workbench.test_base(self, &fork).await?;
        let lint = match configured_or(&policy.lint, None) {
            Some(command) => {
                let trial = Trial { what: "the lint", commit: head, command: &command };
                Some(workbench.run_once(self, trial).await?.run)
            }
            None => None,
        };
        let context = Context {
            test_command: workbench.test_command.clone(),
            review_instructions: policy.review_instructions.clone(),
            lint,
            diff: Some(diff),
            changed_paths: mirror.changed_paths(&fork, head).await?,
            ..self.context(&base, head).await?
        };

        self.saved.keep_progress();
        let mut sandbox = workbench.start_for(self, &mut agent, head, &fork).await?;
        let result = agent.work(&mut sandbox, &Prompt::review(&task, &context)).await;
        sandbox.stop().await;
        let result = result?;
        let proofs = self.prove(&result, &workbench, head, &fork).await?;
        Ok(ReviewReport { result, model: agent.model_name(), proofs })
    }

    async fn fetch_for(&self, task: &ReviewTask) -> Result<(Sha, Sha), Trouble> {
        let (Job { mirror, remote, .. }, number) = (self.job, task.pull.number);
        let tips = self.fetch_tips(&task.base_branch).await?;
        if !mirror.contains(&task.head).await {
            self.transcript.note(format!("Fetching pull request {number}."));
            let served = mirror.fetch_pull(remote, number).await?;
            // GitHub's ref can lag behind its API. A head that has moved on ends this round.
            if !mirror.contains(&task.head).await {
                let (served, wanted) = (served.short(), task.head.short());
                let problem = format!("Pull request {number} is at {served}, not at {wanted}.");
                return Err(Trouble::new(
                    TroubleKind::Outage,
                    problem,
                    "It is tried again shortly.",
                ));
            }
        }
        Ok(tips)
    }

    /// `None` where the whole change has to be read.
    async fn since_last_round(
        &self,
        task: &ReviewTask,
        base: &Sha,
    ) -> Result<Option<String>, Trouble> {
        let Some(earlier) = task.earlier.as_ref().filter(|it| it.head != task.head) else {
            return Ok(None);
        };
        match self.job.mirror.patch_since(base, &earlier.head, &task.head).await {
            Err(trouble) if trouble.kind == TroubleKind::Limit => Ok(None),
            patch => Ok(patch?.map(|patch| patch.text)),
        }
    }

    async fn prove(
        &self,
        result: &ReviewResult,
        workbench: &Workbench,
        head: &Sha,
        fork: &Sha,
    ) -> Result<Vec<Proof>, Trouble> {
        let findings = result.findings.iter().enumerate();
        let mut offered: Vec<_> = findings
            .filter_map(|(at, it)| Some((Reverse(it.severity), at, it.proof.as_ref()?)))
            .collect();
        offered.sort();
        if offered.len() > MAX_PROOFS {
            self.transcript.note(format!("Only {MAX_PROOFS} of {} proofs are run.", offered.len()));
        }
        let mut proofs = Vec::new();
        for (_, finding, command) in offered.into_iter().take(MAX_PROOFS) {
            let on = |what, commit| workbench.run_clean(self, Trial { what, commit, command });
            let head = on("a proof on the head", head).await?.run;
            let base = on("the proof on the base", fork).await?.run;
            proofs.push(Proof { finding, head, base });
        }
        proofs.sort_by_key(|proof| proof.finding);
        Ok(proofs)
    }

    pub(super) async fn coordinate(
        &self,
        task: &CoordinateTask,
    ) -> Result<CoordinateResult, RunError> {
        let (mut agent, prompt) = (self.agent()?, Prompt::coordinate(task));
        if agent.can_answer_without_tools() {
            return agent.answer(&prompt).await;
        }
        let commit = match self.job.mirror.contains(&task.head).await {
            true => task.head.clone(),
            false => self.fetch(&task.base_branch).await?,
        };
        self.saved.keep_progress();
        let workbench = Workbench::bare(self, None).await?;
        let mut sandbox = workbench.start_for(self, &mut agent, &commit, &commit).await?;
        let result = agent.work(&mut sandbox, &prompt).await;
        sandbox.stop().await;
        result
    }
}
