//! What a change's tests show: `passed`, `failed` or `untested`, and why.

mod canary;
mod compare;
mod missing;
mod reproduction;
mod results;
mod suites;
mod summary;
mod syntax;
mod trials;

pub use compare::{Comparison, SuiteOutcome, compare};
pub use missing::MissingTests;
pub use results::Results;
pub use suites::Tester;

use crate::domain::{Sha, TestResult, TestStatus, Trouble, TroubleKind};
use crate::git::{EditKind, FileEdit};
use crate::project::is_source;
use summary::Summary;

impl Tester<'_> {
    /// Compares the tests of `head` with those of `base`, a commit that it holds.
    pub async fn test_change(&self, base: &Sha, head: &Sha) -> Result<TestResult, Trouble> {
        if let Some(result) = self.nothing_to_run(base, head).await? {
            return Ok(result);
        }
        let workbench = self.workbench;
        let (before, recipe) = (workbench.recipe(base).await?, workbench.recipe(head).await?);
        let edits = workbench.target.mirror.edits(base, head).await?;
        // A suite that the change takes away is one whose tests no longer run.
        let gone = before.suites.iter().filter(|it| it.command.is_some());
        let gone: Vec<_> =
            gone.map(|it| recipe.counterpart(it)).filter(|it| it.command.is_none()).collect();
        let mut suites = recipe.suites.clone();
        suites.extend(gone.iter().filter(|it| !recipe.suites.contains(it)).cloned());

        let mut summary = Summary::new(base);
        for mut trial in self.trials(&suites, base, head, &edits).await? {
            let own: Vec<_> =
                edits.iter().filter(|it| recipe.covers(&trial.suite, &it.path)).collect();
            self.challenge_change(&mut trial, &own, head).await?;
            summary.add(
                &trial.suite,
                !own.is_empty() || gone.contains(&trial.suite),
                trial.comparison,
            );
        }
        let is_code = |it: &&FileEdit| it.kind != EditKind::Deleted && is_source(&it.path);
        let is_covered = |it: &FileEdit| recipe.suites.iter().any(|s| recipe.covers(s, &it.path));
        if let Some(edit) = edits.iter().filter(is_code).find(|edit| !is_covered(edit)) {
            summary.add_gap(format!("No tests were found for the code in {}.", edit.path));
        }
        Ok(summary.finish())
    }

    /// Fails if the configured test command gets no result on `base`, before an agent is paid for.
    pub async fn check_test_command(&self, base: &Sha) -> Result<(), Trouble> {
        let mut suites = self.workbench.recipe(base).await?.suites;
        suites.retain(|suite| suite.part.is_none());
        let outcomes = self.on_base(base, &suites).await?;
        let mut stuck = outcomes.into_iter().filter_map(|it| Some((it.obstacle()?, it.tests?.run)));
        let Some((obstacle, run)) = stuck.next() else { return Ok(()) };
        let problem =
            format!("On {}, the test command `{}` {obstacle}.", base.short(), run.command);
        let remedy = "Read its output, mend this repository's `setup` or `test`, and retry.";
        let trouble = Trouble::new(TroubleKind::Setup, problem, remedy);
        Err(self.workbench.explain(Trouble { output: Some(run.output), ..trouble }))
    }

    /// Whether the commands run tests on `commit` that would notice broken code.
    pub async fn prove_commands(&self, commit: &Sha) -> Result<TestResult, Trouble> {
        let recipe = self.workbench.recipe(commit).await?;
        let mut summary = Summary::new(commit);
        for mut trial in self.trials(&recipe.suites, commit, commit, &[]).await? {
            self.challenge_all(&mut trial, commit).await?;
            summary.add(&trial.suite, true, trial.comparison);
        }
        Ok(summary.finish())
    }

    /// The result where neither side has a test command, and so nothing has to be set up.
    pub async fn nothing_to_run(
        &self,
        base: &Sha,
        head: &Sha,
    ) -> Result<Option<TestResult>, Trouble> {
        for commit in [head, base] {
            if self.workbench.recipe(commit).await?.test_command().is_some() {
                return Ok(None);
            }
        }
        let reason = match self.workbench.target.policy.test {
            Some(_) => "Tests are turned off for this repository.",
            None => "No test command was found for this repository.",
        };
        let (status, base) = (TestStatus::Untested, base.clone());
        Ok(Some(TestResult { status, reason: reason.into(), base, ..TestResult::default() }))
    }
}
