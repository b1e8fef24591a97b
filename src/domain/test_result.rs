//! What fullsend saw of a change's tests.

use super::{CommandRun, Sha};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestStatus {
    /// Tests ran, and the change breaks none.
    Passed,
    Failed,
    #[default]
    Untested,
}

impl TestStatus {
    pub fn name(self) -> &'static str {
        match self {
            Self::Passed => "passed",
            Self::Failed => "failed",
            Self::Untested => "untested",
        }
    }
}

/// Test names, and so the reason, are the tested code's own words.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestResult {
    #[serde(rename = "tests")]
    pub status: TestStatus,
    /// Whole sentences.
    pub reason: String,
    /// The newest commit of the base branch that the tested files hold.
    pub base: Sha,
    /// How many tests the runners named. Skipped ones do not count.
    pub ran: usize,
    /// They fail with the change and not without it, or passed on the base and no longer run.
    pub broken: Vec<String>,
    /// Those of `broken` that the change itself deletes or skips.
    pub removed: Vec<String>,
    pub flaky: Vec<String>,
    pub failing_before: Vec<String>,
    /// The commands that show why it has not passed.
    pub failures: Vec<CommandRun>,
}

impl TestResult {
    /// The lists of names that are not empty, each with its heading.
    pub fn named_tests(&self) -> Vec<(&'static str, Vec<&String>)> {
        let failing = self.broken.iter().filter(|name| !self.removed.contains(name));
        let lists = [
            ("Broken", Vec::from_iter(failing)),
            ("Removed or skipped", Vec::from_iter(&self.removed)),
            ("Flaky", Vec::from_iter(&self.flaky)),
            ("Failing on the base too", Vec::from_iter(&self.failing_before)),
        ];
        lists.into_iter().filter(|(_, names)| !names.is_empty()).collect()
    }

    /// It failed only because it takes tests away, which may be what a maintainer wants.
    pub fn only_removes_tests(&self) -> bool {
        self.status == TestStatus::Failed && !self.removed.is_empty() && self.failures.is_empty()
    }
}
