//! What happened to an item: triage passes, coding attempts, checks, rounds and decisions.

use super::{
    Assignment, Brief, Change, Check, CodeReport, Finding, FindingId, Lens, Number, ReviewReport,
    Severity, Sha, TestResult, Timestamp, TriageReport, Via,
};
use serde::{Deserialize, Serialize};

/// How far a run has come.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress<T> {
    #[default]
    Pending,
    Done(T),
    Failed(String),
    Cancelled,
}

impl<T: Clone> From<Result<&T, &str>> for Progress<T> {
    fn from(outcome: Result<&T, &str>) -> Self {
        outcome.map_or_else(|why| Self::Failed(why.into()), |done| Self::Done(done.clone()))
    }
}

impl<T> Progress<T> {
    pub fn done(&self) -> Option<&T> {
        match self {
            Self::Done(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_pending(&self) -> bool {
        matches!(self, Self::Pending)
    }

    pub fn cancel(&mut self) {
        if self.is_pending() {
            *self = Self::Cancelled;
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TriagePass {
    pub at: Timestamp,
    pub issue: Brief,
    pub progress: Progress<TriageReport>,
    /// It suspects a vulnerability in a public repository, and no maintainer has released it.
    pub withheld: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    pub issue: Brief,
    /// The pull request that it is for, once there is one.
    pub pull: Option<Number>,
    pub base_branch: String,
    pub start: Option<Sha>,
    /// It answers withheld security details, so the agent's words are not published.
    pub discreet: bool,
    pub assignment: Assignment,
    pub progress: Progress<CodeReport>,
    pub pushed: bool,
    /// A hash of the settings that its change was tested under.
    #[serde(default)]
    pub test_settings: String,
}

impl Attempt {
    pub fn change(&self) -> Option<&Change> {
        self.progress.done()?.change.as_ref()
    }
}

/// A run of the tests on a pull request's head, as merged with its base branch.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TestRun {
    pub at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub head: Sha,
    pub base_branch: String,
    pub purpose: TestPurpose,
    /// A hash of the settings that it ran under.
    pub settings: String,
    pub progress: Progress<TestResult>,
}

/// Numbers index the record's lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestPurpose {
    Review {
        round: usize,
    },
    /// `tip` is where the base branch stood when the run was ordered.
    Merge {
        order: usize,
        tip: Sha,
    },
}

/// How the checks of one head ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CheckResult {
    pub at: Timestamp,
    pub head: Sha,
    pub passed: usize,
    pub failed: Vec<Check>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Round {
    pub at: Timestamp,
    pub head: Sha,
    pub base_branch: String,
    pub pull: Brief,
    pub seats: Vec<Seat>,
    pub coordinator: Option<Coordinator>,
    /// The head's test result at the time of the tally, in which it has no vote.
    #[serde(default)]
    pub tests: Option<TestResult>,
    /// `None` until every seat, the coordinator and the tests have finished.
    pub tally: Option<Tally>,
    pub decisions: Vec<Decision>,
    /// The head or the base branch changed, or the work was restarted: it counts for nothing.
    pub void: bool,
    /// Its security details are kept from a public repository until a maintainer releases them.
    pub withheld: bool,
}

impl Round {
    pub fn finding(&self, id: FindingId) -> Option<&Finding> {
        self.seats.get(id.seat)?.progress.done()?.result.findings.get(id.finding)
    }

    /// Whether a reviewer rated it `high` or worse for security.
    pub fn raises_security_concern(&self) -> bool {
        let mut reports = self.seats.iter().filter_map(|seat| seat.progress.done());
        reports.any(|report| report.result.security >= Severity::High)
    }

    /// The maintainers whose approval stands.
    pub fn approvers(&self) -> impl Iterator<Item = &str> {
        let decisions = self.decisions.iter().rev();
        decisions.take_while(|made| made.choice == Choice::Approve).map(|made| made.by.as_str())
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seat {
    pub agent: String,
    pub lens: Lens,
    pub retried: bool,
    pub progress: Progress<ReviewReport>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Coordinator {
    pub seat: usize,
    pub seed: u64,
    pub progress: Progress<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tally {
    Approved,
    Rework,
    Manual,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    pub at: Timestamp,
    pub by: String,
    pub via: Via,
    pub choice: Choice,
    pub note: Option<String>,
    pub findings: Vec<FindingId>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    Approve,
    Rework,
    Reject,
    /// An approval was taken back.
    Hold,
}
