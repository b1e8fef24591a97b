//! Coding: the checkout, the agent, and the test loop.

use super::change::{Checkout, Tested};
use super::failures::TestRun;
use super::run::Run;
use super::workbench::{Workbench, execute};
use crate::agent::{Agent, Context, Prompt};
use crate::domain::{
    CodeReport, CodeResult, CodeTask, CommandRun, Purpose, RunError, Sha, Trouble, TroubleKind,
};
use crate::git::{BRANCH_PREFIX, MergeDraft};
use crate::sandbox::Sandbox;

/// After this many, the change is reported with the failures that it still has.
const MAX_HAND_BACKS: usize = 3;

/// All that stays the same while the agent works.
struct Workshop<'a> {
    task: &'a CodeTask,
    checkout: Checkout,
    workbench: Workbench,
    base_tests: Option<TestRun>,
}

impl Run<'_> {
    pub(super) async fn code(&mut self, task: &CodeTask) -> Result<CodeReport, RunError> {
        let mut agent = self.agent()?;
        let (tip, default_tip) = self.fetch_tips(&task.base_branch).await?;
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
        let workbench =
            Workbench::set_up(self, &checkout.base, &default_tip, &checkout.fork).await?;
        let base_tests = workbench.test_base(self, &checkout.fork).await?;
        let shop = Workshop { task, checkout, workbench, base_tests };

        let (result, tested) = match self.merge_unaided(&shop).await? {
            Some(done) => done,
            None => self.work_on(&mut agent, &shop).await?,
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
            && !self.job.mirror.contains(&test.commit).await
        {
            self.transcript.note("The triage test is no longer in the cache, and is left out.");
            task.test = None;
        }
        task
    }

    async fn check_out(&self, task: &CodeTask, base: Sha) -> Result<Checkout, Trouble> {
        let mirror = &self.job.mirror;
        let as_it_is = |commit: &Sha| MergeDraft { commit: commit.clone(), ..Default::default() };
        let Some(parent) = task.start.clone() else {
            let draft =
                self.with_triage_test(task, &base).await?.unwrap_or_else(|| as_it_is(&base));
            let (parent, fork) = (base.clone(), base.clone());
            return Ok(Checkout { base, parent, fork, draft, merges_base: false });
        };
        self.fetch_own_commit(task, &parent).await?;
        let fork = self.fork_point(&base, &parent).await?;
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
        let (job, branch) = (self.job, format!("{BRANCH_PREFIX}issue-{}", task.issue.number));
        if !job.mirror.contains(commit).await {
            job.mirror.fetch_branch(&job.remote, &branch).await?;
            if !job.mirror.contains(commit).await {
                let problem = format!("Commit {} is no longer on {branch}.", commit.short());
                return Err(Trouble::new(TroubleKind::Git, problem, "Start coding again."));
            }
        }
        Ok(())
    }

    /// A merge that has no conflict and breaks no test needs no agent.
    async fn merge_unaided(
        &self,
        shop: &Workshop<'_>,
    ) -> Result<Option<(CodeResult, Option<Tested>)>, Trouble> {
        let Checkout { draft, merges_base, .. } = &shop.checkout;
        if !merges_base || !draft.conflicts.is_empty() {
            return Ok(None);
        }
        let (tested, failures) = self.test(shop, draft.commit.clone()).await?;
        let summary = format!("Merged {} without a conflict.", shop.task.base_branch);
        let result = CodeResult { summary, ..Default::default() };
        Ok(failures.is_empty().then_some((result, Some(tested))))
    }

    async fn work_on(
        &mut self,
        agent: &mut Agent,
        shop: &Workshop<'_>,
    ) -> Result<(CodeResult, Option<Tested>), RunError> {
        let Checkout { base, fork, draft, .. } = &shop.checkout;
        let context = Context {
            test_command: shop.workbench.test_command.clone(),
            conflicts: draft.conflicts.clone(),
            unmarked_conflicts: draft.unmarked.clone(),
            check_logs: self.job.materials.check_logs.clone(),
            attachments: self.job.materials.attachments.clone(),
            ..self.context(base, &draft.commit).await?
        };
        let mut sandbox = shop.workbench.start_for(self, agent, &draft.commit, fork).await?;
        let result = agent.work(&mut sandbox, &Prompt::code(shop.task, &context)).await?;
        let done = self.test_loop(agent, &mut sandbox, shop, result).await;
        sandbox.stop().await;
        done
    }

    async fn test_loop(
        &mut self,
        agent: &mut Agent,
        sandbox: &mut Sandbox,
        shop: &Workshop<'_>,
        mut result: CodeResult,
    ) -> Result<(CodeResult, Option<Tested>), RunError> {
        let mut last: Option<Tested> = None;
        while result.gave_up.is_none() {
            let draft = self.collect(sandbox, &shop.checkout.draft.commit).await?;
            if self.is_no_change(&shop.checkout, &draft).await? {
                self.transcript.note("The agent changed nothing.");
                break;
            }
            // Told of the failures, it left the files as they were.
            if let Some(same) = last.take().filter(|last| last.draft == draft) {
                return Ok((result, Some(same)));
            }
            let is_last_turn = self.saved.progress.hand_backs >= MAX_HAND_BACKS;
            let marked = self.files_with_markers(&shop.checkout, &draft).await?.join(", ");
            let failures = if marked.is_empty() {
                let (tested, failures) = self.test(shop, draft).await?;
                if failures.is_empty() || is_last_turn {
                    return Ok((result, Some(tested)));
                }
                last = Some(tested);
                failures
            } else if is_last_turn {
                return Err(RunError::Failed(format!(
                    "The agent left conflict markers in {marked}."
                )));
            } else {
                let (command, output) = ("# look for conflict markers".into(), marked);
                vec![CommandRun { command, exit: Some(1), output }]
            };
            self.saved.progress.hand_backs += 1;
            self.saved.keep_progress();
            result = agent.follow_up(sandbox, &failures).await?;
        }
        Ok((result, None))
    }

    /// Also gives the failures that are the change's own.
    async fn test(
        &self,
        shop: &Workshop<'_>,
        draft: Sha,
    ) -> Result<(Tested, Vec<CommandRun>), Trouble> {
        let mut tested =
            Tested { draft, triage_test: None, suite: None, suite_fails_on_base: false };
        let mut failures = Vec::new();
        if shop.task.test.is_none() && shop.base_tests.is_none() {
            return Ok((tested, failures));
        }
        let mut sandbox = shop.workbench.start(self, &tested.draft).await?;
        if let Some(base) = &shop.base_tests {
            let suite = execute(self, &mut sandbox, "the tests", &base.run.command).await?;
            let is_worse = suite.is_worse_than(base);
            failures.extend(is_worse.then(|| suite.run.clone()));
            tested.suite_fails_on_base = !base.run.passed() && !is_worse;
            tested.suite = Some(suite.run);
        }
        if let Some(test) = &shop.task.test {
            let run = match tested.suite.clone().filter(|it| it.command == test.run.command) {
                Some(same) => same,
                None => {
                    execute(self, &mut sandbox, "the triage test", &test.run.command).await?.run
                }
            };
            failures.extend((!run.passed() && !failures.contains(&run)).then(|| run.clone()));
            tested.triage_test = Some(run);
        }
        sandbox.stop().await;
        Ok((tested, failures))
    }
}
