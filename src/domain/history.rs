//! What happened to an item: triage passes, coding attempts, checks, rounds and decisions.

use super::{
    Assignment, Brief, Check, CodeReport, FindingId, Lens, ReviewReport, Sha, Timestamp,
    TriageReport, Via,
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
    /// A maintainer let a suspected vulnerability be posted.
    pub released: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    pub issue: Brief,
    pub start: Option<Sha>,
    pub assignment: Assignment,
    pub progress: Progress<CodeReport>,
    /// A maintainer let this change be pushed.
    pub released: bool,
    pub pushed: bool,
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
    /// `None` until every seat and the coordinator have finished.
    pub tally: Option<Tally>,
    pub decisions: Vec<Decision>,
    /// The head or the base branch changed, or the work was restarted: it counts for nothing.
    pub void: bool,
    /// A maintainer let its security details be posted.
    pub released: bool,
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
