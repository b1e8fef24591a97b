//! Whether the head has been tested as merged with the tip of its base branch, and what the result
//! allows. Nothing here changes the record.

use super::wording::some_of;
use super::{Planner, later};
use crate::domain::Checks;
use crate::domain::{TestPurpose, TestResult, TestRun, TestStatus, Timestamp};
use std::time::Duration;

/// GitHub's API may show a branch's new tip this much later than git does.
const TIP_LAG: Duration = Duration::from_secs(5);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AsMerged {
    Tested,
    Due,
    Running,
    /// The last run did not use the tip that was seen. A look after this time will tell why.
    InDoubt(Timestamp),
    /// The run had to leave the base branch out.
    Conflicts,
}

impl Planner<'_> {
    /// `None` while the base branch is unknown.
    pub(super) fn as_merged(&self) -> Option<AsMerged> {
        if self.running_tests().is_some() {
            return Some(AsMerged::Running);
        }
        let tip = &self.observed.base.as_ref()?.tip;
        let Some(result) = self.head_tests() else { return Some(AsMerged::Due) };
        if result.base == *tip || self.policy.tests_are_off() {
            return Some(AsMerged::Tested);
        }
        let was_for_tip = |run: &&TestRun| {
            matches!(&run.purpose, TestPurpose::Merge { tip: wanted, .. } if wanted == tip)
                && Some(&run.head) == self.observed.head()
                && run.progress.done() == Some(result)
        };
        let missed_at = self.record.test_runs.last().filter(was_for_tip).and_then(|it| it.ended_at);
        Some(match missed_at.map(|at| later(at, TIP_LAG)) {
            Some(certain) if self.observed.at < certain => AsMerged::InDoubt(certain),
            Some(_) => AsMerged::Conflicts,
            // The queue tests it on every later tip.
            None if self.queue_tests_merges() && self.runs_of_order() > 0 => AsMerged::Tested,
            None => AsMerged::Due,
        })
    }

    pub(super) fn queue_tests_merges(&self) -> bool {
        self.observed.checks.as_ref().is_some_and(Checks::queue_tests_merges)
    }

    /// How often the tests were run for the last order to merge.
    pub(super) fn runs_of_order(&self) -> usize {
        let orders = self.record.merge_orders.len();
        let is_for_it = |run: &&TestRun| matches!(run.purpose, TestPurpose::Merge { order, .. } if order + 1 == orders);
        self.record.test_runs.iter().filter(is_for_it).count()
    }

    /// The head's result, if it has failed in a way that no maintainer can accept.
    pub(super) fn failed_tests(&self) -> Option<&TestResult> {
        self.head_tests().filter(|it| it.status == TestStatus::Failed && !it.only_removes_tests())
    }

    /// Why the tests stand in the way of any merge.
    pub(super) fn test_obstacle(&self) -> Option<String> {
        let branch = &self.observed.open_pull()?.base_branch;
        match self.as_merged()? {
            AsMerged::Conflicts => Some(format!("It conflicts with {branch}.")),
            AsMerged::Tested => self.failed_tests().map(|result| {
                format!("It fails the tests as merged with {branch}. {}", result.reason)
            }),
            _ => None,
        }
    }

    /// Why the head's result is too little for an automatic merge. Without a result, the merge is
    /// ordered, and its run of the tests decides.
    pub(super) fn auto_test_hold(&self) -> Option<String> {
        let (observed, result) = (self.observed, self.head_tests()?);
        let ci_has_tested = observed.checks.as_ref()?.have_tested();
        let ci_saw_tip = observed.base.as_ref()?.is_in_head || self.queue_tests_merges();
        match result.status {
            TestStatus::Passed => None,
            TestStatus::Failed if result.only_removes_tests() => {
                Some(format!("It removes tests: {}.", some_of(&result.removed)))
            }
            TestStatus::Failed => Some("It failed its last run of the tests.".into()),
            TestStatus::Untested if self.policy.tests_are_off() => None,
            TestStatus::Untested if !ci_has_tested => {
                Some("Neither fullsend nor CI has tested it.".into())
            }
            TestStatus::Untested if ci_saw_tip => None,
            TestStatus::Untested => Some(format!(
                "Only CI has tested it, and it lacks the latest commits of {}.",
                observed.open_pull()?.base_branch
            )),
        }
    }
}
