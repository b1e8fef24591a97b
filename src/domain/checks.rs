//! A head's checks, and where they stand under the rules of its base branch.

use super::{MergeMethod, Sha};
use serde::{Deserialize, Serialize};

/// The commit status that fullsend sets.
pub const REVIEW_STATUS: &str = "fullsend/review";

/// The latest check run or commit status of one name on one commit.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub url: Option<String>,
    pub source: CheckSource,
    pub description: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckState {
    Pending,
    Passed,
    /// Skipped or neutral. A forge lets it through, though it shows nothing.
    Skipped,
    Failed,
    Cancelled,
    AwaitingApproval,
}

impl CheckState {
    pub fn allows_merge(self) -> bool {
        matches!(self, Self::Passed | Self::Skipped)
    }
}

/// Where a check's log and annotations are to be had.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckSource {
    Status,
    CheckRun(u64),
    Job(u64),
}

/// Branch protection and rulesets together.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct BranchRules {
    pub required_checks: Vec<String>,
    pub required_approvals: u32,
    pub merge_queue: bool,
    /// `None` where no rule narrows the repository's own list.
    pub merge_methods: Option<Vec<MergeMethod>>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Checks {
    pub head: Vec<Check>,
    /// The head's workflow runs that have not ended, though none of its checks is running.
    pub workflows: Vec<Check>,
    pub base_tip: Sha,
    pub base: Vec<Check>,
    pub rules: BranchRules,
    pub has_workflows: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Standing {
    /// This many passed, and no more are expected.
    Green(usize),
    /// The repository runs checks, but none has shown up for this head.
    Absent,
    Pending(Vec<String>),
    /// `excused` ones fail on the base too, were cancelled, or await approval.
    Red {
        passed: usize,
        fixable: Vec<Check>,
        excused: Vec<Check>,
    },
}

impl Checks {
    pub fn required(&self) -> impl Iterator<Item = &String> {
        self.rules.required_checks.iter().filter(|name| *name != REVIEW_STATUS)
    }

    pub fn standing(&self) -> Standing {
        let all_count = self.required().next().is_none();
        let counts = |check: &&Check| {
            check.name != REVIEW_STATUS
                && (all_count || self.required().any(|name| *name == check.name))
        };
        let counted: Vec<&Check> = self.head.iter().chain(&self.workflows).filter(counts).collect();
        let in_state = |state| counted.iter().filter(move |check| check.state == state);
        let passed = counted.iter().filter(|check| check.state.allows_merge()).count();
        let running: Vec<String> = in_state(CheckState::Pending).map(|c| c.name.clone()).collect();
        let (fixable, excused): (Vec<Check>, Vec<Check>) = counted
            .iter()
            .filter(|check| !check.state.allows_merge() && check.state != CheckState::Pending)
            .map(|check| (*check).clone())
            .partition(|check| check.state == CheckState::Failed && !self.fails_on_base(check));
        let missing: Vec<String> = self
            .required()
            .filter(|name| !counted.iter().any(|c| c.name == **name))
            .cloned()
            .collect();
        let expects_some =
            self.has_workflows || self.base.iter().any(|check| check.name != REVIEW_STATUS);
        if !running.is_empty() {
            Standing::Pending(running)
        } else if !fixable.is_empty() || !excused.is_empty() {
            Standing::Red { passed, fixable, excused }
        } else if !missing.is_empty() {
            Standing::Pending(missing)
        } else if counted.is_empty() && expects_some {
            Standing::Absent
        } else {
            Standing::Green(passed)
        }
    }

    /// Whether `workflows` make a difference. Required checks are waited for by name.
    pub fn depend_on_workflows(&self) -> bool {
        self.required().next().is_none() && !matches!(self.standing(), Standing::Pending(_))
    }

    /// Whether `base` and `has_workflows` make a difference, and so are worth reading.
    pub fn depend_on_base(&self) -> bool {
        matches!(self.standing(), Standing::Green(0) | Standing::Red { .. })
    }

    fn fails_on_base(&self, check: &Check) -> bool {
        self.base.iter().any(|base| base.name == check.name && base.state == CheckState::Failed)
    }
}
