//! Runs of the tests on a head: beside its reviewers, and before its merge.

use crate::domain::{Notice, Progress, TestPurpose, TestResult, TestRun, TestStatus};
use crate::workflow::gate::holds::had_its_round;
use crate::workflow::gate::tests::{head_tests, running_tests, test_settings};
use crate::workflow::item::Item;

pub fn cancel_needless_tests(item: &mut Item) {
    if running_tests(item).is_none()
        && let Some(run) = item.record.test_runs.last_mut()
    {
        run.progress.cancel();
    }
}

pub fn begin_tests(item: &mut Item, purpose: TestPurpose) {
    let Some(pull) = item.observed.open_pull() else { return };
    cancel_needless_tests(item);
    item.record.test_runs.push(TestRun {
        at: item.now,
        ended_at: None,
        head: pull.head.clone(),
        base_branch: pull.base_branch.clone(),
        purpose,
        settings: test_settings(item),
        progress: Progress::Pending,
    });
}

/// A head gets one run for a round if it has no result. Another round on the same head also
/// gives another chance to a result that has not passed.
pub fn test_for_round(item: &mut Item, round: usize) {
    let purpose = TestPurpose::Review { round };
    let has_run = item.record.test_runs.last().is_some_and(|run| run.purpose == purpose);
    let is_repeat = item.observed.open_pull().is_some_and(|pull| had_its_round(item, pull));
    let serves = |result: &TestResult| result.status == TestStatus::Passed || !is_repeat;
    if !has_run && !head_tests(item).is_some_and(serves) {
        begin_tests(item, purpose);
    }
}

pub fn conclude_tests(item: &mut Item, result: &TestResult) {
    let earlier = item.record.head_tests().map(|(earlier, _)| earlier.status);
    let index = item.record.test_runs.len().saturating_sub(1);
    let Some(run) = item.record.test_runs.last_mut() else { return };
    (run.progress, run.ended_at) = (Progress::Done(result.clone()), Some(item.now));
    if matches!(run.purpose, TestPurpose::Review { .. }) || earlier == Some(result.status) {
        return;
    }
    // The round's comment no longer tells the truth.
    item.record.outbox.push(Notice::Tests { run: index });
    // Whoever ordered the merge did so on seeing `passed`.
    if earlier == Some(TestStatus::Passed) {
        let status = result.status.name();
        item.withdraw_merge(&format!("As merged, its test result is {status}. {}", result.reason));
    }
}
