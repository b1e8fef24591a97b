//! Runs suites with and without a change, until each has a result.

use super::{Comparison, MissingTests, SuiteOutcome, Tester, compare};
use crate::domain::{Sha, Trouble};
use crate::git::FileEdit;
use crate::workbench::Suite;

/// How often a head is run while it is unclear whether a flaky test fails by chance.
const MAX_HEAD_RUNS: usize = 4;

/// One suite's runs on both sides, and what they show so far.
pub(super) struct Trial {
    pub suite: Suite,
    base: Vec<SuiteOutcome>,
    pub head: Vec<SuiteOutcome>,
    pub comparison: Comparison,
}

impl Tester<'_> {
    /// Runs each suite on both sides, and again for as long as its result is provisional.
    pub(super) async fn trials(
        &self,
        suites: &[Suite],
        base: &Sha,
        head: &Sha,
        edits: &[FileEdit],
    ) -> Result<Vec<Trial>, Trouble> {
        let on_base = self.on_base(base, suites).await?;
        let on_head = match base == head {
            true => on_base.clone(),
            false => self.on_head(head, suites).await?,
        };
        let hunks = match on_head.iter().zip(&on_base).any(|(head, base)| head.lacks_tests_of(base))
        {
            true => self.workbench.target.mirror.hunks(base, head, |_| true).await?,
            false => Vec::new(),
        };
        let missing = MissingTests::new(edits, &hunks);
        let trials = suites.iter().zip(on_base).zip(on_head).map(|((suite, base), head)| {
            let (suite, comparison) = (suite.clone(), Comparison::default());
            Trial { suite, base: vec![base], head: vec![head], comparison }
        });
        let mut trials: Vec<_> = trials.collect();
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
        Ok(trials)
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
