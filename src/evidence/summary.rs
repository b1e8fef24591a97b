//! One result from those of all a project's suites.

use super::compare::Comparison;
use crate::domain::{Sha, TestResult, TestStatus};
use crate::workbench::Suite;

/// In each list of names. The reason has the true counts.
const MAX_NAMES: usize = 500;
const MAX_NAME_CHARS: usize = 300;
/// A longer command is called by its part's name.
const MAX_COMMAND_CHARS: usize = 70;

pub(super) struct Summary {
    result: TestResult,
    failed: Vec<String>,
    /// Why changed code went untested.
    gaps: Vec<String>,
    passed: Vec<String>,
    /// Why parts that the change leaves alone went untested.
    asides: Vec<String>,
}

impl Summary {
    pub fn new(base: &Sha) -> Self {
        let result = TestResult { base: base.clone(), ..TestResult::default() };
        Self { result, failed: vec![], gaps: vec![], passed: vec![], asides: vec![] }
    }

    pub fn add(&mut self, suite: &Suite, is_touched: bool, comparison: Comparison) {
        let sentence = match (&suite.command, &suite.part) {
            (None, Some(part)) if comparison.status == TestStatus::Untested => {
                format!("No test command was found for {part}.")
            }
            _ => format!("{} {}.", capitalised(&name_of(suite)), comparison.why),
        };
        let sentences = match comparison.status {
            TestStatus::Failed => &mut self.failed,
            TestStatus::Passed => &mut self.passed,
            TestStatus::Untested if is_touched => &mut self.gaps,
            TestStatus::Untested if suite.command.is_some() => &mut self.asides,
            TestStatus::Untested => return,
        };
        sentences.push(sentence);
        let result = &mut self.result;
        result.ran += comparison.ran;
        for (all, names) in [
            (&mut result.broken, comparison.broken),
            (&mut result.removed, comparison.removed),
            (&mut result.flaky, comparison.flaky),
            (&mut result.failing_before, comparison.failing_before),
        ] {
            let names = names.iter().take(MAX_NAMES - all.len());
            all.extend(names.map(|name| name.chars().take(MAX_NAME_CHARS).collect::<String>()));
        }
        // Only the failures of a suite that decides the result are shown.
        let decides = comparison.status == TestStatus::Failed;
        if decides && self.failed.len() == 1 {
            result.failures.clear();
        }
        if decides || (self.failed.is_empty() && (is_touched || self.passed.is_empty())) {
            result.failures.extend(comparison.failure);
        }
    }

    pub fn add_gap(&mut self, sentence: String) {
        self.gaps.push(sentence);
    }

    pub fn finish(mut self) -> TestResult {
        let (status, sentences) = if !self.failed.is_empty() {
            (TestStatus::Failed, self.failed)
        } else if !self.gaps.is_empty() || self.passed.is_empty() {
            (TestStatus::Untested, [self.gaps, self.asides, self.passed].concat())
        } else {
            self.result.failures.clear();
            (TestStatus::Passed, [self.passed, self.asides].concat())
        };
        TestResult { status, reason: sentences.join(" "), ..self.result }
    }
}

fn name_of(suite: &Suite) -> String {
    let is_short =
        |it: &&String| it.chars().count() <= MAX_COMMAND_CHARS && !it.contains(['\n', '`']);
    match (suite.command.as_ref().filter(is_short), &suite.part) {
        (Some(command), _) => format!("`{command}`"),
        (None, Some(part)) => format!("the suite of {part}"),
        (None, None) => "the test command".into(),
    }
}

fn capitalised(text: &str) -> String {
    text.strip_prefix("the ").map_or(text.into(), |rest| format!("The {rest}"))
}
