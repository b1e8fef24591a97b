//! Coding: the checkout, and what the agent is handed.

use super::change::{Checkout, Tested};
use super::run::Run;
use crate::agent::{Agent, Context, HandBack, Prompt};
use crate::domain::{
    CodeReport, CodeResult, CodeTask, Purpose, RunError, Sha, Trouble, TroubleKind,
};
use crate::git::{BRANCH_PREFIX, MergeDraft};
use crate::workbench::Workbench;

const EARLIER_COMMITS: usize = 5;

/// All that stays the same while the agent works.
pub(super) struct Workshop<'a> {
    pub task: &'a CodeTask,
    pub checkout: Checkout,
    pub workbench: Workbench,
    pub test_command: Option<String>,
}

impl Run<'_> {
    pub(super) async fn code(&mut self, task: &CodeTask) -> Result<CodeReport, RunError> {
        let mut agent = self.agent()?;
        let (tip, default_tip) =
            self.job.target.fetch_tips(&self.transcript, &task.base_branch).await?;
        let base = self.pin_base(&agent, tip).await;
        let task = &self.without_lost_test(task).await;
        let checkout = self.check_out(task, base).await?;
        let is_merge = task.assignment.purpose == Purpose::Conflict;
        if is_merge && !checkout.merges_base {
            let summary = format!("The branch already holds all of {}.", task.base_branch);
            return Ok(CodeReport {
                result: CodeResult { summary, ..Default::default() },
                change: None,
            });
        }
        let workbench = self.workbench(&checkout.base, &default_tip, &checkout.fork).await?;
        let test_command = workbench.recipe(&checkout.fork).await?.test_command();
        let shop = Workshop { task, checkout, workbench, test_command };

        // A merge that has no conflict and breaks no test needs no agent.
        let Checkout { draft, merges_base, .. } = &shop.checkout;
        let merged = match *merges_base && draft.conflicts.is_empty() {
            true => Some(self.test(&shop, &draft.commit).await?),
            false => None,
        };
        // Tests that the branch itself removes have had their go-ahead.
        let needs_agent = |it: &&Tested| {
            !it.tests.only_removes_tests()
                || it.triage_test.as_ref().is_some_and(|run| !run.passed())
        };
        let (result, tested) = match merged.as_ref().filter(needs_agent).and_then(Tested::hand_back)
        {
            None if merged.is_some() => {
                let summary = format!("Merged {} without a conflict.", task.base_branch);
                (CodeResult { summary, ..Default::default() }, merged)
            }
            failing => self.work_on(&mut agent, &shop, failing).await?,
        };
        let change = match tested {
            Some(tested) => Some(self.commit(task, &shop.checkout, &result, tested).await?),
            None => None,
        };
        Ok(CodeReport { result, change })
    }

    async fn without_lost_test(&self, task: &CodeTask) -> CodeTask {
        let mut task = task.clone();
        if let Some(test) = task.test.as_ref().filter(|_| task.assignment.purpose == Purpose::Fix)
            && !self.job.target.mirror.contains(&test.commit).await
        {
            self.transcript.note("The triage test is no longer in the cache, and is left out.");
            task.test = None;
        }
        task
    }

    async fn check_out(&self, task: &CodeTask, base: Sha) -> Result<Checkout, Trouble> {
        let mirror = &self.job.target.mirror;
        let as_it_is = |commit: &Sha| MergeDraft { commit: commit.clone(), ..Default::default() };
        let Some(parent) = task.start.clone() else {
            let draft =
                self.with_triage_test(task, &base).await?.unwrap_or_else(|| as_it_is(&base));
            let (parent, fork) = (base.clone(), base.clone());
            return Ok(Checkout { base, parent, fork, draft, merges_base: false });
        };
        self.fetch_own_commit(task, &parent).await?;
        let fork = self.job.target.fork_point(&base, &parent).await?;
        if task.assignment.purpose != Purpose::Conflict || fork == base {
            let with_test = match task.assignment.purpose {
                Purpose::Fix => self.with_triage_test(task, &parent).await?,
                _ => None,
            };
            return Ok(Checkout {
                draft: with_test.unwrap_or_else(|| as_it_is(&parent)),
                base,
                parent,
                fork,
                merges_base: false,
            });
        }
        let draft = mirror.merge(&parent, &base).await?;
        let clashes = draft.conflicts.len();
        self.transcript.note(format!("Merged {}. Files in conflict: {clashes}.", task.base_branch));
        Ok(Checkout { fork: base.clone(), base, parent, draft, merges_base: true })
    }

    async fn fetch_own_commit(&self, task: &CodeTask, commit: &Sha) -> Result<(), Trouble> {
        let (target, branch) =
            (&self.job.target, format!("{BRANCH_PREFIX}issue-{}", task.issue.number));
        if !target.mirror.contains(commit).await {
            target.source.branch(&target.mirror, &branch).await?;
            if !target.mirror.contains(commit).await {
                let problem = format!("Commit {} is no longer on {branch}.", commit.short());
                return Err(Trouble::new(TroubleKind::Git, problem, "Start coding again."));
            }
        }
        Ok(())
    }

    async fn work_on(
        &mut self,
        agent: &mut Agent,
        shop: &Workshop<'_>,
        failing_merge: Option<HandBack>,
    ) -> Result<(CodeResult, Option<Tested>), RunError> {
        let Checkout { base, fork, parent, draft, .. } = &shop.checkout;
        let mirror = &self.job.target.mirror;
        // In a merge the fork point is the base's tip, which the branch has yet to take in.
        let left_at = self.job.target.fork_point(base, parent).await?;
        let diff = match mirror.patch(&left_at, parent).await {
            Err(trouble) if trouble.kind == TroubleKind::Limit => None,
            patch => Some(patch?.text).filter(|text| !text.is_empty()),
        };
        let context = Context {
            overview: Some(self.overview(base).await?),
            earlier_commits: mirror.messages(Some(&left_at), parent, EARLIER_COMMITS).await?,
            diff,
            test_command: shop.test_command.clone(),
            build_command: shop.workbench.build_command(fork).await?,
            conflicts: draft.conflicts.clone(),
            unmarked_conflicts: draft.unmarked.clone(),
            failing_merge,
            check_logs: self.job.materials.check_logs.clone(),
            attachments: self.job.materials.attachments.clone(),
            ..self.context(base, &draft.commit).await?
        };
        self.test_loop(agent, shop, &Prompt::code(shop.task, &context)).await
    }
}
