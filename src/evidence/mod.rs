//! What a change's tests show: `passed`, `failed` or `untested`, and why.

mod canary;
mod compare;
mod missing;
mod reproduction;
mod results;
mod suites;
mod summary;
mod trials;

pub use compare::{Comparison, SuiteOutcome, compare};
pub use missing::MissingTests;
pub use results::Results;
pub use suites::Tester;

use crate::domain::{Sha, TestResult, TestStatus, Trouble, TroubleKind};
use crate::git::{EditKind, FileEdit};
use crate::project::is_source;
use crate::workbench::{Recipe, Suite};
use summary::Summary;

impl Tester<'_> {
    /// Compares the tests of `head` with those of `base`, a commit that it holds.
    pub async fn test_change(&self, base: &Sha, head: &Sha) -> Result<TestResult, Trouble> {
        let (workbench, mirror) = (self.workbench, &self.workbench.target.mirror);
        let (before, recipe) = (workbench.recipe(base).await?, workbench.recipe(head).await?);
        if let Some(result) = nothing_to_run(&workbench.target.policy.test, &recipe, base) {
            return Ok(result);
        }
        let edits = mirror.edits(base, head).await?;
        let mut summary = Summary::new(base);
        for mut trial in self.trials(&recipe, base, head, &edits).await? {
            let own: Vec<_> =
                edits.iter().filter(|it| recipe.covers(&trial.suite, &it.path)).collect();
            if trial.comparison.is_unproven(trial.suite.part.is_some()) {
                // What ran before depends on a new file only through a changed one.
                let changed = own.iter().filter(|it| it.kind == EditKind::Modified);
                self.challenge(&mut trial, changed.map(|it| &it.path), head).await?;
            }
            summary.add(&trial.suite, !own.is_empty(), trial.comparison);
        }
        for gone in before.suites.iter().filter(|it| it.command.is_some()) {
            let is_left = |it: &Suite| it.command.is_some() && it.part == gone.part;
            let is_replaced =
                recipe.suites.iter().any(|it| !before.suites.contains(it) && it.command.is_some());
            if !recipe.suites.iter().any(is_left) && !is_replaced {
                summary.add_gap(format!("The change takes away {}.", summary::name_of(gone)));
            }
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
        let sources = self.workbench.target.mirror.paths(commit, is_source).await?;
        let mut summary = Summary::new(commit);
        for mut trial in self.trials(&recipe, commit, commit, &[]).await? {
            if trial.comparison.status == TestStatus::Passed {
                self.challenge(&mut trial, sources.iter(), commit).await?;
            }
            summary.add(&trial.suite, true, trial.comparison);
        }
        Ok(summary.finish())
    }
}

/// The result for a commit that has no test command, and so needs no set-up.
pub fn nothing_to_run(
    configured: &Option<String>,
    recipe: &Recipe,
    base: &Sha,
) -> Option<TestResult> {
    let reason = match configured {
        _ if recipe.test_command().is_some() => return None,
        Some(_) => "Tests are turned off for this repository.",
        None => "No test command was found for this repository.",
    };
    let (status, base) = (TestStatus::Untested, base.clone());
    Some(TestResult { status, reason: reason.into(), base, ..TestResult::default() })
}
