//! Tells a change's own test failures from those that its base has too.

use crate::domain::CommandRun;
use regex::Regex;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::LazyLock;

const MAX_FAILURES: usize = 4096;

#[derive(Debug, Clone, Default)]
pub(super) struct TestRun {
    pub run: CommandRun,
    pub failures: Failures,
}

/// The hashes of the lines that name a failure, in all of the output, each with its count:
/// the cases of one test may differ only in a number.
#[derive(Debug, Clone, Default)]
pub(super) struct Failures(BTreeMap<u64, u64>);

impl Failures {
    pub fn read(&mut self, line: &str) {
        static NAMES_A_FAILURE: LazyLock<Regex> = LazyLock::new(|| {
            let pattern = r"^(?:--- )?(?:FAIL|ERROR|not ok |error\[|error: could not|[✕✖×●]|[0-9]+\) )|FAILED$";
            Regex::new(pattern).expect("a fixed pattern")
        });
        // Times, counts and line numbers differ from run to run.
        static VARIES: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r" *\([0-9.]+ ?m?s\)$|(?-u:\b)[0-9][0-9.]*(?: ?m?s)?(?-u:\b)")
                .expect("a fixed pattern")
        });
        // A project's own settings can override NO_COLOR.
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a fixed pattern"));
        let line = COLOUR.replace_all(line, "");
        let line = line.trim();
        // Jest heads a passing test's own output so.
        let is_chatter = line == "● Console";
        if self.0.len() < MAX_FAILURES && NAMES_A_FAILURE.is_match(line) && !is_chatter {
            // pytest adds the assertion's message, which may differ too.
            let has_message = line.starts_with("FAILED ") || line.starts_with("ERROR ");
            let name = line.split_once(" - ").filter(|_| has_message).map_or(line, |it| it.0);
            let mut hasher = DefaultHasher::new();
            VARIES.replace_all(name, "").hash(&mut hasher);
            *self.0.entry(hasher.finish()).or_default() += 1;
        }
    }
}

impl TestRun {
    pub fn is_worse_than(&self, base: &Self) -> bool {
        let is_new = |(line, count)| base.failures.0.get(line) < Some(count);
        // Mocha's status is the number of failures.
        let has_fewer =
            !self.failures.0.is_empty() && self.run.exit.is_some() && self.run.exit < base.run.exit;
        let differs =
            (self.run.exit != base.run.exit && !has_fewer) || self.failures.0.iter().any(is_new);
        !self.run.passed() && differs
    }

    /// Why this says nothing about the tests, if the command did not get as far as a result.
    pub fn obstacle(&self) -> Option<&'static str> {
        match self.run.exit {
            None => Some("does not end within `command_timeout`"),
            // The shell's statuses for a program that it cannot find or start.
            Some(126 | 127) => Some("cannot be started"),
            Some(1) if self.run.output.trim_end().ends_with(": No module named pytest") => {
                Some("cannot be started")
            }
            Some(_) => None,
        }
    }
}
