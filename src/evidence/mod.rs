//! What a change's tests show: `passed`, `failed` or `untested`, and why.

mod canary;
mod compare;
mod missing;
mod reproduction;
mod results;
mod suites;
mod summary;

pub use compare::{Comparison, SuiteOutcome, compare};
pub use missing::MissingTests;
pub use results::Results;
pub use suites::Tester;

use crate::domain::{Sha, TestResult, TestStatus, Trouble, TroubleKind};
use crate::git::{EditKind, FileEdit};
use crate::project::is_source;
use crate::workbench::{Recipe, Suite};
use summary::Summary;

/// How often a head is run while it is unclear whether a flaky test fails by chance.
const MAX_HEAD_RUNS: usize = 4;

/// One suite's runs on both sides, and what they show so far.
struct Trial {
    suite: Suite,
    base: Vec<SuiteOutcome>,
    head: Vec<SuiteOutcome>,
    comparison: Comparison,
}

impl Tester<'_> {
    /// Compares the tests of `head` with those of `base`, a commit that it holds.
    pub async fn test_change(&self, base: &Sha, head: &Sha) -> Result<TestResult, Trouble> {
        let (workbench, mirror) = (self.workbench, &self.workbench.target.mirror);
        let (before, recipe) = (workbench.recipe(base).await?, workbench.recipe(head).await?);
        if let Some(result) = nothing_to_run(&workbench.target.policy.test, &recipe, base) {
            return Ok(result);
        }
        let edits = mirror.edits(base, head).await?;
        let mut trials = self.first_runs(&recipe, base, head).await?;
        let is_missing_tests = trials.iter().any(|it| it.head[0].lacks_tests_of(&it.base[0]));
        let hunks = match is_missing_tests {
            true => mirror.hunks(base, head, |_| true).await?,
            false => Vec::new(),
        };
        let missing = MissingTests::new(&edits, &hunks);
        let is_touched = |suite: &Suite| edits.iter().any(|edit| recipe.covers(suite, &edit.path));

        for round in 1.. {
            for trial in &mut trials {
                trial.comparison = compare(&trial.base, &trial.head, &missing);
            }
            let mut open: Vec<_> = trials.iter_mut().filter(|it| it.comparison.run_again).collect();
            if open.is_empty() || round == MAX_HEAD_RUNS {
                break;
            }
            self.run_again(&mut open, base, head, &missing).await?;
        }

        let mut summary = Summary::new(base);
        for mut trial in trials {
            if trial.comparison.is_unproven(trial.suite.part.is_some()) {
                self.challenge(&mut trial, &recipe, &edits, head).await?;
            }
            summary.add(&trial.suite, is_touched(&trial.suite), trial.comparison);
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

    async fn first_runs(
        &self,
        recipe: &Recipe,
        base: &Sha,
        head: &Sha,
    ) -> Result<Vec<Trial>, Trouble> {
        let on_base = self.on_base(base, &recipe.suites).await?;
        let on_head = self.on_head(head, &recipe.suites).await?;
        let trials = recipe.suites.iter().zip(on_base).zip(on_head).map(|((suite, base), head)| {
            let (suite, comparison) = (suite.clone(), Comparison::default());
            Trial { suite, base: vec![base], head: vec![head], comparison }
        });
        Ok(trials.collect())
    }

    /// The base is run again only for what still fails on the head.
    async fn run_again(
        &self,
        trials: &mut Vec<&mut Trial>,
        base: &Sha,
        head: &Sha,
        missing: &MissingTests<'_>,
    ) -> Result<(), Trouble> {
        let suites =
            |trials: &[&mut Trial]| Vec::from_iter(trials.iter().map(|it| it.suite.clone()));
        let outcomes = self.run("the tests again", head, &suites(trials)).await?;
        trials.iter_mut().zip(outcomes).for_each(|(trial, outcome)| trial.head.push(outcome));
        trials.retain(|it| it.base.len() == 1 && compare(&it.base, &it.head, missing).run_again);
        let outcomes = self.run("the tests on the base again", base, &suites(trials)).await?;
        trials.iter_mut().zip(outcomes).for_each(|(trial, outcome)| trial.base.push(outcome));
        Ok(())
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
