//! Whether the head has been tested as merged with the tip of its base branch, and what the result
//! allows.

use super::orders::{open_order, runs_of_order};
use crate::domain::{Checks, Stage, TestPurpose, TestResult, TestRun, TestStatus, Timestamp};
use crate::guard;
use crate::workflow::item::{Item, later};
use std::time::Duration;

/// The forge's API may show a branch's new tip this much later than git does.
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

/// A result says nothing of another `setup`, `test` or `image`.
pub fn test_settings(item: &Item) -> String {
    let settings = [&item.policy.setup, &item.policy.test, &item.policy.image];
    guard::text_hash("", &serde_json::json!(settings).to_string())
}

/// The head's latest result, unless the settings have changed since.
pub fn head_tests<'a>(item: &'a Item) -> Option<&'a TestResult> {
    let (result, settings) = item.record.head_tests()?;
    (settings == test_settings(item)).then_some(result)
}

/// The unfinished run, while its round or its merge still waits for it.
pub fn running_tests<'a>(item: &'a Item) -> Option<&'a TestRun> {
    let record = &item.record;
    record.test_runs.last().filter(|run| run.progress.is_pending()).filter(|run| {
        match run.purpose {
            TestPurpose::Review { round } => {
                matches!(record.stage(), Stage::Reviewing { .. })
                    && round + 1 == record.rounds.len()
            }
            TestPurpose::Merge { order, .. } => {
                open_order(item).is_some() && order + 1 == record.merge_orders.len()
            }
        }
    })
}

/// `None` while the base branch is unknown.
pub fn as_merged(item: &Item) -> Option<AsMerged> {
    if running_tests(item).is_some() {
        return Some(AsMerged::Running);
    }
    let tip = &item.observed.base.as_ref()?.tip;
    let Some(result) = head_tests(item) else { return Some(AsMerged::Due) };
    if result.base == *tip || item.policy.tests_are_off() {
        return Some(AsMerged::Tested);
    }
    let was_for_tip = |run: &&TestRun| {
        matches!(&run.purpose, TestPurpose::Merge { tip: wanted, .. } if wanted == tip)
            && Some(&run.head) == item.observed.head()
            && run.progress.done() == Some(result)
    };
    let missed_at = item.record.test_runs.last().filter(was_for_tip).and_then(|it| it.ended_at);
    Some(match missed_at.map(|at| later(at, TIP_LAG)) {
        Some(certain) if item.observed.at < certain => AsMerged::InDoubt(certain),
        Some(_) => AsMerged::Conflicts,
        // The queue tests it on every later tip.
        None if queue_tests_merges(item) && runs_of_order(item) > 0 => AsMerged::Tested,
        None => AsMerged::Due,
    })
}

pub fn queue_tests_merges(item: &Item) -> bool {
    item.observed.checks.as_ref().is_some_and(Checks::queue_tests_merges)
}

/// The head's result, if it has failed in a way that no maintainer can accept.
pub fn failed_tests<'a>(item: &'a Item) -> Option<&'a TestResult> {
    head_tests(item).filter(|it| it.status == TestStatus::Failed && !it.only_removes_tests())
}

/// Why the tests stand in the way of any merge.
pub fn test_obstacle(item: &Item) -> Option<String> {
    let branch = &item.observed.open_pull()?.base_branch;
    match as_merged(item)? {
        AsMerged::Conflicts => Some(format!("It conflicts with {branch}.")),
        AsMerged::Tested => failed_tests(item)
            .map(|result| format!("It fails the tests as merged with {branch}. {}", result.reason)),
        _ => None,
    }
}
