//! What the runners said about each test.

use regex::Regex;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::LazyLock;

pub(super) const MAX_TESTS: usize = 500_000;
const MAX_NAME_BYTES: usize = 500;
const MAX_ERRORS: usize = 200;
/// Between the parts of a name: file, suite, test.
pub(super) const SEPARATOR: &str = " > ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// By a name that stays the same from run to run. Namesakes end in ` (2)`, ` (3)` and so on.
    pub tests: BTreeMap<String, Outcome>,
    /// Failures that are not a test's and may hide tests, such as a file that does not load.
    pub errors: BTreeSet<String>,
    /// A failure may have kept other tests from running.
    pub stopped_early: bool,
}

/// Who reported.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Runner {
    Automake,
    Cargo,
    Ctest,
    Go,
    Jvm,
    Node,
    Pytest,
    Ruby,
    Tap,
    Unittest,
}

/// A report in the making, in bounded memory.
#[derive(Default)]
pub(super) struct Tally {
    report: Report,
    namesakes: HashMap<String, usize>,
    runs: HashMap<Runner, usize>,
}

impl Tally {
    /// Notes that `runner` was started once more.
    pub fn ran(&mut self, runner: Runner) {
        *self.runs.entry(runner).or_default() += 1;
    }

    pub fn runs(&self, runner: Runner) -> usize {
        self.runs.get(&runner).copied().unwrap_or_default()
    }

    pub fn has_runs(&self) -> bool {
        !self.runs.is_empty()
    }

    pub fn test(&mut self, name: &str, outcome: Outcome) {
        if self.report.tests.len() >= MAX_TESTS {
            return self.error(&format!("There are more than {MAX_TESTS} tests."));
        }
        let name = steady(name);
        let mut unique = name.clone();
        while self.report.tests.contains_key(&unique) {
            let count = self.namesakes.entry(name.clone()).or_insert(1);
            *count += 1;
            unique = format!("{name} ({count})");
        }
        self.report.tests.insert(unique, outcome);
    }

    pub fn error(&mut self, text: &str) {
        if self.report.errors.len() < MAX_ERRORS {
            self.report.errors.insert(steady(text));
        }
    }

    pub fn stopped_early(&mut self) {
        self.report.stopped_early = true;
    }

    pub fn into_report(self) -> Option<Report> {
        (self.has_runs() || !self.report.errors.is_empty()).then_some(self.report)
    }
}

/// Tests that wait for the end of their run, in bounded memory.
#[derive(Default)]
pub(super) struct Batch(pub Vec<(String, Outcome)>);

impl Batch {
    /// One more than a report takes is kept, so that the report tells of the excess.
    pub fn push(&mut self, name: &str, outcome: Outcome) {
        if self.0.len() <= MAX_TESTS {
            self.0.push((cut(name).into(), outcome));
        }
    }

    pub fn add_to(self, tally: &mut Tally) {
        self.0.iter().for_each(|(name, outcome)| tally.test(name, *outcome));
    }
}

/// The parts that are not empty, as one name.
pub(super) fn join(parts: &[&str]) -> String {
    let parts: Vec<_> = parts.iter().copied().filter(|part| !part.is_empty()).collect();
    parts.join(SEPARATOR)
}

pub(super) fn cut(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_NAME_BYTES)]
}

pub(super) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a fixed pattern")
}

/// One short line, without the addresses and temporary folders that get into generated names.
fn steady(name: &str) -> String {
    static VARIES: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"( at 0x)[0-9a-f]{6,}|(/tmp/)[A-Za-z0-9_.-]+|([A-Za-z0-9;]@)[0-9a-f]{5,8}(?-u:\b)|(Lambda)[$/][0-9a-fx/]+",
        )
    });
    let name = VARIES.replace_all(name.trim(), "$1$2$3$4…");
    cut(&name).replace(char::is_control, " ")
}

/// The part of a test's name that is written in its source: the function or the title.
pub fn short_name(test: &str) -> &str {
    static COPY: LazyLock<Regex> = LazyLock::new(|| pattern(r" \([0-9]+\)$"));
    // A path of identifiers, then any parameters or subtests.
    static FUNCTION: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:(?:[^\s\[]+::)?(\w+)(?:\[.*|\(.*| \(\w+=.*)?|((?:Test|Example|Fuzz)\w*)/.*)$")
    });
    let name = COPY.find(test).map_or(test, |copy| &test[..copy.start()]);
    let function = |text| {
        let found = FUNCTION.captures(text)?;
        Some(found.get(1).or(found.get(2))?.as_str())
    };
    // Parameters may hold the separator.
    let before_parameters = name.split_once('[').map(|it| it.0).filter(|it| it.contains(".py::"));
    let name = before_parameters.unwrap_or(name);
    let title = name.rsplit(SEPARATOR).next().unwrap_or(name);
    // A Rust doc test is called by its file and its item.
    let title = title.split_once(".rs - ").map_or(title, |(_, item)| item);
    function(title).unwrap_or(title)
}
