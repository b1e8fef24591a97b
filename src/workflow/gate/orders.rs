//! How far an order to merge has come.

use super::tests::{AsMerged, as_merged, queue_tests_merges};
use crate::domain::{MergeOrder, TestPurpose, TestRun};
use crate::workflow::item::Item;
use crate::workflow::keys::{leave_queue_key, merge_key};
use crate::workflow::report::status::first_trouble;
use std::time::Duration;

/// An order gives up its turn if the base branch moves during this many runs of the tests.
pub const MAX_TEST_RUNS: usize = 3;

/// The forge does not tell when its queue drops a pull request, so the wait for one has an end.
const QUEUE_WAIT: Duration = Duration::from_mins(30);

/// How far an ordered merge has come, short of merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    Ordered,
    /// It is being tested as merged, or waits for its turn to be.
    Testing,
    WithForge,
}

/// The last order for the live round, unless it was taken out of the queue.
pub fn last_order<'a>(item: &'a Item) -> Option<&'a MergeOrder> {
    let order = item.record.merge_orders.last()?;
    let has_left = item.observed.receipt(&leave_queue_key(&item.record)).is_some();
    (order.round + 1 == item.record.rounds.len() && !has_left).then_some(order)
}

pub fn open_order<'a>(item: &'a Item) -> Option<&'a MergeOrder> {
    let answered = item.observed.is_answered(&merge_key(&item.record));
    last_order(item).filter(|order| order.withdrawn.is_none() && !answered)
}

pub fn merge_progress(item: &Item) -> Option<Merging> {
    last_order(item).filter(|_| item.stage().is_approved())?;
    let handed_over =
        item.observed.has_landed(&merge_key(&item.record)).then_some(Merging::WithForge);
    let is_testing = !item.observed.local.has_merge_turn
        || as_merged(item).is_some_and(|state| state != AsMerged::Tested);
    let waiting = if is_testing { Merging::Testing } else { Merging::Ordered };
    open_order(item).map(|_| waiting).or(handed_over)
}

/// How often the tests were run for the last order to merge.
pub fn runs_of_order(item: &Item) -> usize {
    let orders = item.record.merge_orders.len();
    let is_for_it = |run: &&TestRun| matches!(run.purpose, TestPurpose::Merge { order, .. } if order + 1 == orders);
    item.record.test_runs.iter().filter(is_for_it).count()
}

pub fn was_outrun(item: &Item) -> bool {
    last_order(item).is_some() && runs_of_order(item) >= MAX_TEST_RUNS
}

/// A queue that runs no tests would put two pull requests together untested, so each keeps the
/// turn until it is merged.
pub fn wants_merge_turn(item: &Item) -> bool {
    let sent_at = item.observed.receipt(&merge_key(&item.record)).map(|receipt| receipt.at);
    match merge_progress(item) {
        Some(Merging::WithForge) if queue_tests_merges(item) => false,
        Some(Merging::WithForge) => sent_at.is_some_and(|at| !item.has_passed(at, QUEUE_WAIT)),
        Some(Merging::Ordered | Merging::Testing) => first_trouble(item).is_none(),
        None => false,
    }
}
