//! All that the planner remembers of an item.

use super::{
    Attempt, Authority, Cause, CheckResult, Merged, Number, RequestKey, Round, RunKey, Sha, Stage,
    StatusState, TestResult, TestRun, Timestamp, TriagePass, Trigger, Trouble,
};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub trace_id: String,
    stage: Stage,
    /// The latest pull request, open or not.
    pub pull: Option<Number>,
    pub authority: Authority,
    pub reopened: bool,
    pub loops: Loops,

    pub passes: Vec<TriagePass>,
    pub attempts: Vec<Attempt>,
    pub checks: Vec<CheckResult>,
    #[serde(default)]
    pub test_runs: Vec<TestRun>,
    pub rounds: Vec<Round>,
    pub halts: Vec<Halt>,
    pub merge_orders: Vec<MergeOrder>,
    pub merges: Vec<(Number, Merged)>,
    pub statuses: Vec<HeadStatus>,
    /// Merges and requests that called for the flow trace.
    pub trace_requests: u32,

    pub seen: Seen,
    pub troubles: BTreeMap<RunKey, Trouble>,
    /// What is still to be written to the forge, oldest first.
    pub outbox: Vec<Notice>,
}

impl Record {
    pub fn new(trace_id: String, seen: Seen) -> Self {
        Self { trace_id, seen, ..Self::default() }
    }

    pub fn stage(&self) -> &Stage {
        &self.stage
    }

    /// The only way to another stage. Returns the one that was left, if the trigger concerns it.
    pub fn advance(&mut self, trigger: Trigger) -> Option<Stage> {
        let next = self.stage.after(trigger)?;
        Some(std::mem::replace(&mut self.stage, next))
    }

    /// Whether fullsend has ever worked on it.
    pub fn is_handled(&self) -> bool {
        !(self.passes.is_empty()
            && self.attempts.is_empty()
            && self.rounds.is_empty()
            && self.halts.is_empty())
    }

    /// The latest test result of the head that was last seen, and the settings that gave it.
    pub fn head_tests(&self) -> Option<(&TestResult, &str)> {
        let present = (self.seen.head.as_ref()?, self.seen.base_branch.as_ref()?);
        let of_runs = self.test_runs.iter().rev().filter_map(|run| {
            let result = run.progress.done().filter(|_| (&run.head, &run.base_branch) == present);
            Some((result?, run.settings.as_str()))
        });
        let of_coder = self.attempts.iter().rev().filter_map(|attempt| {
            let change =
                attempt.change().filter(|it| (&it.commit, &attempt.base_branch) == present);
            Some((change?.tests.as_ref()?, attempt.test_settings.as_str()))
        });
        of_runs.chain(of_coder).next()
    }

    /// The result that users see: the head's, or that of a change which has no pull request yet.
    pub fn shown_tests(&self) -> Option<&TestResult> {
        let is_newest = |it: &Attempt| it.pull.is_none() && it.at >= self.seen.head_since;
        match self.attempts.iter().rev().find_map(|it| Some((it, it.change()?))) {
            Some((attempt, change)) if is_newest(attempt) => change.tests.as_ref(),
            _ => self.head_tests().map(|(result, _)| result),
        }
    }
}

/// Turns of each loop since a writer last asked for something.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Loops {
    pub check_fixes: u32,
    pub reworks: u32,
    /// Attempts forced by a moving base branch or by someone else's push.
    pub catch_ups: u32,
}

/// Why an item became `needs-human`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub at: Timestamp,
    pub cause: Cause,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MergeOrder {
    pub at: Timestamp,
    pub round: usize,
    /// `None` for `merge = "auto"`.
    pub by: Option<String>,
    /// Why fullsend's own last look called it off.
    pub withdrawn: Option<String>,
    /// Since when it has waited for the forge to say whether it can be merged.
    #[serde(default)]
    pub unknown_since: Option<Timestamp>,
}

/// A value of the `fullsend/review` status.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct HeadStatus {
    pub head: Sha,
    pub state: StatusState,
    pub description: String,
}

/// What the last observation showed, and which requests have been taken.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen {
    pub text: Option<String>,
    pub text_since: Timestamp,
    pub head: Option<Sha>,
    pub base_branch: Option<String>,
    /// Also since it left draft, which may be what starts its checks.
    pub head_since: Timestamp,
    #[serde(default)]
    pub draft: bool,
    pub taken: BTreeSet<RequestKey>,
    /// The journal's keys of fullsend's own label writes whose events have shown up, or are late.
    pub claimed_labels: BTreeSet<String>,
    pub overdue_labels: BTreeSet<String>,
    /// Requests that wait to settle, or for their author's rights.
    pub waiting: BTreeMap<RequestKey, Viewed>,
    /// The labels that fullsend put on, by the names that they had then. `None` before the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_labels: Option<BTreeSet<(Number, String)>>,
}

/// What a person had before them when they asked, as far as fullsend can tell.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Viewed {
    pub noticed_at: Timestamp,
    pub text: Option<String>,
    pub head: Option<Sha>,
    /// False if either may have changed and changed back while the daemon was not looking.
    pub certain: bool,
}

/// A write that the record calls for. Numbers index the record's lists.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Notice {
    React { comment: u64 },
    Reply { to: RequestKey, on: Number, text: String },
    Reopen { pass: usize },
    Triage { pass: usize },
    CloseDuplicate { pass: usize },
    Pushed { attempt: usize },
    ExcusedChecks { result: usize },
    Tests { run: usize },
    Round { round: usize },
    Disclosure { round: usize },
    Decision { round: usize, decision: usize },
    ClosePull { round: usize, decision: usize },
    Halt { halt: usize },
}
