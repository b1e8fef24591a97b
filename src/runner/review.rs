//! One seat of a review, and the coordinator's word on all of them.

use super::run::Run;
use crate::agent::{Context, Prompt};
use crate::domain::{
    CoordinateResult, CoordinateTask, Proof, ReviewReport, ReviewResult, ReviewTask, RunError, Sha,
    Trouble, TroubleKind,
};
use crate::workbench::{Target, Workbench};
use std::cmp::Reverse;

/// For each reviewer. The gravest findings go first.
const MAX_PROOFS: usize = 5;

impl Run<'_> {
    pub(super) async fn review(&self, task: &ReviewTask) -> Result<ReviewReport, RunError> {
        let (Target { mirror, policy, .. }, head) = (&self.job.target, &task.head);
        let mut agent = self.agent()?;
        // Held to the end, so that a seat which starts later sees the same base.
        let fetch = format!("{:?}", (mirror.path(), head, &task.base_branch));
        let fetch = self.runner.panel_fetches.cell(fetch);
        let (base, default_tip) = fetch.get_or_init(|| self.fetch_for(task)).await.clone()?;
        let fork = self.job.target.fork_point(&base, head).await?;

        let mut task = task.clone();
        let diff = match self.since_last_round(&task, &base).await? {
            Some(diff) => diff,
            None => {
                task.earlier = None;
                mirror.patch(&fork, head).await?.text
            }
        };
        let workbench = self.workbench(&base, &default_tip, &fork).await?;
        let command = policy.lint.as_deref().filter(|command| !command.trim().is_empty());
        let shared_lint = self.runner.lints.cell(format!("{:?}", (mirror.path(), head, command)));
        let lint = match command {
            Some(command) => {
                let run = || workbench.run_clean("the lint", head, command);
                Some(shared_lint.get_or_init(run).await.clone()?)
            }
            None => None,
        };
        let context = Context {
            test_command: workbench.recipe(&fork).await?.test_command(),
            review_instructions: policy.review_instructions.clone(),
            lint,
            diff: Some(diff),
            changed_paths: mirror.changed_paths(&fork, head).await?,
            ..self.context(&base, head).await?
        };

        self.saved.keep_progress();
        // A head can be read while its new dependencies wait for a go-ahead.
        let spec = self.agent_spec(&workbench, &mut agent, head, &fork).await?;
        let mut sandbox = workbench.open(spec).await?.sandbox;
        let result = agent.work(&mut sandbox, &Prompt::review(&task, &context)).await;
        sandbox.stop().await;
        let result = result?;
        let proofs = self.prove(&result, &workbench, head, &fork).await?;
        Ok(ReviewReport { result, model: agent.model_name(), proofs })
    }

    async fn fetch_for(&self, task: &ReviewTask) -> Result<(Sha, Sha), Trouble> {
        let tips = self.job.target.fetch_tips(&self.transcript, &task.base_branch).await?;
        self.job.target.fetch_head(&self.transcript, task.pull.number, &task.head).await?;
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
        match self.job.target.mirror.patch_since(base, &earlier.head, &task.head).await {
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
            let head = workbench.run_clean("a proof on the head", head, command).await?;
            let base = workbench.run_clean("the proof on the base", fork, command).await?;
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
        let commit = match self.job.target.mirror.contains(&task.head).await {
            true => task.head.clone(),
            false => self.job.target.fetch(&self.transcript, &task.base_branch).await?,
        };
        self.saved.keep_progress();
        let workbench =
            Workbench::bare(&self.runner.host, &self.job.target, &self.transcript, None).await?;
        let spec = self.agent_spec(&workbench, &mut agent, &commit, &commit).await?;
        let mut sandbox = workbench.open(spec).await?.sandbox;
        let result = agent.work(&mut sandbox, &prompt).await;
        sandbox.stop().await;
        result
    }
}
