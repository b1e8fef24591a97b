//! Judges one suite from its runs with and without a change. No I/O.

use super::missing::MissingTests;
use crate::domain::{CommandRun, TestStatus};
use crate::project::reports::{Outcome, Report, SuiteRun};
use crate::sandbox::FailedStep;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// What came of one suite in one clean sandbox.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SuiteOutcome {
    /// The steps of set-up that it depends on, and that failed.
    pub failed_steps: Vec<FailedStep>,
    /// `None` where there is no test command.
    pub tests: Option<SuiteRun>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Comparison {
    pub status: TestStatus,
    /// Completes a sentence that begins with the command.
    pub why: String,
    /// The result is provisional: a failure blames or excuses nothing until it has been repeated.
    pub run_again: bool,
    pub ran: usize,
    pub broken: Vec<String>,
    pub removed: Vec<String>,
    pub flaky: Vec<String>,
    pub failing_before: Vec<String>,
    /// The run that shows why it has not passed.
    pub failure: Option<CommandRun>,
}

impl SuiteOutcome {
    pub fn is_green(&self) -> bool {
        self.tests.as_ref().is_none_or(|it| it.run.passed()) && self.failures().next().is_none()
    }

    /// Why this says nothing about the tests, if the command did not get as far as a result.
    pub fn obstacle(&self) -> Option<&'static str> {
        let run = &self.tests.as_ref()?.run;
        match run.exit {
            None => Some("does not end within `command_timeout`"),
            Some(_) if self.named(Outcome::Passed).next().is_some() => None,
            // The shell's statuses for a program that it cannot find or start.
            Some(126 | 127) => Some("cannot be started"),
            Some(1) if run.output.trim_end().ends_with(": No module named pytest") => {
                Some("cannot be started")
            }
            Some(_) => None,
        }
    }

    pub fn lacks_tests_of(&self, base: &Self) -> bool {
        base.named(Outcome::Passed).chain(base.named(Outcome::Failed)).any(|it| !self.has_run(it))
    }

    pub(super) fn report(&self) -> Option<&Report> {
        self.tests.as_ref()?.report.as_ref()
    }

    pub(super) fn named(&self, outcome: Outcome) -> impl Iterator<Item = &String> {
        let tests = self.report().into_iter().flat_map(|report| &report.tests);
        tests.filter(move |(_, it)| **it == outcome).map(|(name, _)| name)
    }

    pub(super) fn errors(&self) -> impl Iterator<Item = &String> {
        self.report().into_iter().flat_map(|report| &report.errors)
    }

    /// Failed tests, and errors outside any test.
    pub(super) fn failures(&self) -> impl Iterator<Item = &String> {
        self.named(Outcome::Failed).chain(self.errors())
    }

    pub(super) fn exit(&self) -> Option<i32> {
        self.tests.as_ref().map_or(Some(0), |it| it.run.exit)
    }

    fn is(&self, name: &str, outcome: Outcome) -> bool {
        self.report().is_some_and(|report| report.tests.get(name) == Some(&outcome))
    }

    fn has_run(&self, name: &str) -> bool {
        self.is(name, Outcome::Passed) || self.is(name, Outcome::Failed)
    }

    /// Every test had its turn, and named tests account for any failure.
    fn is_complete(&self) -> bool {
        let is_whole = |it: &Report| it.errors.is_empty() && !it.stopped_early;
        self.is_green()
            || (self.exit().is_some()
                && self.report().is_some_and(is_whole)
                && self.named(Outcome::Failed).next().is_some())
    }

    /// It is red, and may hide tests that would fail too.
    fn hides_tests(&self) -> bool {
        let found_none = |it: &Report| it.tests.is_empty() && it.errors.is_empty();
        !self.is_complete() && !self.report().is_some_and(found_none)
    }
}

impl Comparison {
    pub(super) fn ends(self, status: TestStatus, why: impl Into<String>) -> Self {
        Self { status, why: why.into(), ..self }
    }
}

/// Each side has one run at least.
pub fn compare(base: &[SuiteOutcome], head: &[SuiteOutcome], missing: &MissingTests) -> Comparison {
    use TestStatus::{Failed, Passed, Untested};
    let Some(last) = head.last() else { return Comparison::default() };
    let base = &missing.renamed(base, head);
    let is_repeated = base.len() > 1 && head.len() > 1;
    let is_new_step = |step: &&FailedStep| {
        head.iter().all(|run| step.is_among(&run.failed_steps))
            && !base.iter().all(|run| step.is_among(&run.failed_steps))
    };
    let Names { mut comparison, unclear, lost } = sort_names(base, head);
    let has_green_run = head.iter().any(SuiteOutcome::is_green);
    let (removed, vanished) = missing.sort(lost, head);
    comparison.run_again = !is_repeated && (!has_green_run || !vanished.is_empty());
    comparison.failure = last.tests.as_ref().map(|it| it.run.clone());
    let is_blamed = !comparison.broken.is_empty() || !vanished.is_empty();
    let fails = format!("has {} that the base does not have", failures(comparison.broken.len()));
    let loses = format!("no longer runs {} that passed on the base", count(vanished.len()));
    let why = match (comparison.broken.is_empty(), vanished.is_empty()) {
        (true, _) => loses,
        (_, true) => fails,
        _ => format!("{fails}, and {loses}"),
    };
    comparison.broken.extend(vanished.into_iter().chain(removed.iter().cloned()));
    comparison.removed = removed;

    if let Some(step) = last.failed_steps.iter().find(is_new_step) {
        let (run_again, failure) = (!is_repeated, Some(step.run.clone()));
        let why = "cannot be set up or built with the change";
        return Comparison { run_again, failure, ..comparison }.ends(Failed, why);
    }
    if is_blamed {
        return comparison.ends(Failed, why);
    }
    if !has_green_run && let Some((status, why)) = unexplained_failure(base, head) {
        return comparison.ends(status, why);
    }
    if let Some(name) = unclear.first() {
        let why = format!("fails {name}, and the base gives no steady result for that test");
        let run_again = comparison.run_again || comparison.flaky.contains(name);
        return Comparison { run_again, ..comparison }.ends(Untested, why);
    }
    if !comparison.removed.is_empty() {
        let why = format!("lacks {} that the change removes", count(comparison.removed.len()));
        return Comparison { failure: None, ..comparison }.ends(Failed, why);
    }
    let Some(tests) = &last.tests else { return comparison.ends(Untested, "") };
    if tests.report.is_some() && head.iter().all(|run| run.named(Outcome::Passed).next().is_none())
    {
        let why = if comparison.ran == 0 { "runs no tests" } else { "has no test that passes" };
        return comparison.ends(Untested, why);
    }
    if comparison.flaky.is_empty() && has_green_run && !head.iter().all(SuiteOutcome::is_green) {
        comparison.flaky.push(tests.run.command.clone());
    }
    let why = match (comparison.ran, comparison.failing_before.len()) {
        (0, _) => "passes, and names no tests".into(),
        (ran, 0) => format!("passes, with {}", count(ran)),
        (ran, old) => format!("runs {}, and fails only {old} that the base fails too", count(ran)),
    };
    Comparison { failure: None, ..comparison }.ends(Passed, why)
}

struct Names {
    comparison: Comparison,
    /// They fail on the head, and the base does not say whether the change is the cause.
    unclear: Vec<String>,
    /// They pass on the base, and do not run on the head.
    lost: Vec<String>,
}

fn sort_names(base: &[SuiteOutcome], head: &[SuiteOutcome]) -> Names {
    let any =
        |runs: &[SuiteOutcome], name: &str, outcome| runs.iter().any(|it| it.is(name, outcome));
    let (mut comparison, mut unclear) = (Comparison::default(), Vec::new());
    let base_hides_tests = base.iter().all(SuiteOutcome::hides_tests);
    let failed: BTreeSet<_> =
        head.iter().chain(base).flat_map(|run| run.named(Outcome::Failed)).collect();
    for name in failed {
        let [passes, fails] = [Outcome::Passed, Outcome::Failed].map(|it| any(head, name, it));
        let [passed, failed] = [Outcome::Passed, Outcome::Failed].map(|it| any(base, name, it));
        let is_flaky = (passes && fails) || (passed && failed);
        comparison.flaky.extend(is_flaky.then(|| name.clone()));
        let list = match (passed, failed) {
            _ if passes || !fails => continue,
            (true, true) => &mut unclear,
            (false, true) => &mut comparison.failing_before,
            (false, false) if base_hides_tests => &mut unclear,
            _ => &mut comparison.broken,
        };
        list.push(name.clone());
    }
    let has = |run: &SuiteOutcome, error: &String| run.errors().any(|it| it == error);
    for error in head.iter().flat_map(SuiteOutcome::errors).collect::<BTreeSet<_>>() {
        if !head.iter().all(|run| has(run, error)) {
            comparison.flaky.push(error.clone());
        } else if !base_hides_tests && !base.iter().any(|run| has(run, error)) {
            comparison.broken.push(error.clone());
        }
    }
    let ran =
        |run: &SuiteOutcome| run.named(Outcome::Passed).chain(run.named(Outcome::Failed)).count();
    comparison.ran = head.iter().map(ran).max().unwrap_or_default();
    let is_lost = |name: &&String| {
        base.iter().all(|run| run.is(name, Outcome::Passed) || run.hides_tests())
            && !head.iter().any(|run| run.has_run(name))
    };
    let passed: BTreeSet<_> = base.iter().flat_map(|run| run.named(Outcome::Passed)).collect();
    Names { comparison, unclear, lost: passed.into_iter().filter(is_lost).cloned().collect() }
}

/// For a head that is red in every run, unless named tests account for that.
fn unexplained_failure(
    base: &[SuiteOutcome],
    head: &[SuiteOutcome],
) -> Option<(TestStatus, String)> {
    let failing = |run: &SuiteOutcome| run.named(Outcome::Failed).count();
    // Mocha's status is the number of failures, and a crash on the way out has one of its own.
    let ends_as_usual = |run: &SuiteOutcome| {
        let is_usual = |exit| exit == 1 || exit as usize == failing(run).min(255);
        run.exit().is_some_and(is_usual)
            || base.iter().all(SuiteOutcome::is_green)
            || base.iter().any(|other| other.exit() == run.exit())
    };
    if head.iter().any(|run| run.is_complete() && ends_as_usual(run)) {
        return None;
    }
    let last = head.last()?;
    let how = last.obstacle().unwrap_or("fails");
    Some(if base.iter().all(SuiteOutcome::is_green) {
        (TestStatus::Failed, format!("{how}, and passes on the base"))
    } else if base.iter().any(SuiteOutcome::is_green) {
        (TestStatus::Untested, format!("{how}, and on the base it fails at times"))
    } else if last.obstacle().is_some() {
        (TestStatus::Untested, how.into())
    } else if last.report().is_some_and(|it| it.tests.is_empty()) {
        (TestStatus::Untested, "fails before it runs any test, as on the base".into())
    } else if last.errors().next().is_none() && last.failures().next().is_some() {
        (TestStatus::Untested, "fails on the base too, and may stop before later tests run".into())
    } else {
        (
            TestStatus::Untested,
            "fails on the base too, outside any named test, so the two cannot be compared".into(),
        )
    })
}

fn count(tests: usize) -> String {
    if tests == 1 { "1 test".into() } else { format!("{tests} tests") }
}

fn failures(count: usize) -> String {
    if count == 1 { "1 failure".into() } else { format!("{count} failures") }
}
