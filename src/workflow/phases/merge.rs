//! Orders to merge. Each passes the gate on a fresh observation, and names its head.
//!
//! A repository merges one pull request at a time. An order waits for its turn, and only then is
//! tested as merged, so that the merges before it cannot outdate that run.

use super::decision::round_for;
use super::push::{mend_failed_tests, resolve_any_conflict};
use super::testing::begin_tests;
use crate::config::MergeMode;
use crate::domain::{MergeOrder, Stage, TestPurpose};
use crate::workflow::gate::auto_merge::auto_merge_hold;
use crate::workflow::gate::orders::{
    MAX_TEST_RUNS, last_order, merge_progress, open_order, was_outrun,
};
use crate::workflow::gate::tests::{AsMerged, as_merged, running_tests};
use crate::workflow::gate::{Gate, merge_gate};
use crate::workflow::intake::dispatch::Refusal;
use crate::workflow::intake::requests::Incoming;
use crate::workflow::item::Item;
use crate::workflow::keys::merge_key;
use std::time::Duration;

/// How long an order waits for facts that are not to be had. Past it, it is stale intent.
const ORDER_LIFE: Duration = Duration::from_mins(2);

const AUTO_PAUSE: Duration = Duration::from_mins(1);

const BUSY_BASE_PAUSE: Duration = Duration::from_mins(15);

pub fn order_merge(
    item: &mut Item,
    asked: &Incoming,
    head: &Option<String>,
) -> Result<(), Refusal> {
    round_for(item, head)?;
    let Stage::Approved { round } = *item.stage() else {
        return Err("This head is not approved. Approve it first.".into());
    };
    if let Gate::Shut(why) = merge_gate(item, true) {
        return Err(why);
    }
    if open_order(item).is_none() {
        push_order(item, round);
    }
    // A person takes over an automatic order, which less would call off.
    if let Some(order) = item.record.merge_orders.last_mut() {
        order.by.get_or_insert_with(|| asked.request.by.clone());
    }
    Ok(())
}

fn push_order(item: &mut Item, round: usize) {
    let order = MergeOrder { at: item.now, round, by: None, withdrawn: None, unknown_since: None };
    item.record.merge_orders.push(order);
}

pub fn follow_merge(item: &mut Item, round: usize) {
    for step in [resolve_any_conflict, mend_failed_tests, follow_order] {
        step(item);
        if !item.stage().is_approved() {
            return;
        }
    }
    if open_order(item).is_none() && item.policy.merge == MergeMode::Auto {
        merge_unasked(item, round);
    }
}

fn follow_order(item: &mut Item) {
    let forge = item.observed.repo.forge;
    let Some(order) = open_order(item) else { return };
    let (by_person, since) = (order.by.is_some(), order.unknown_since.unwrap_or(item.now));
    let hold = if by_person { None } else { auto_merge_hold(item) };
    let mut unknown_since = None;
    match (merge_gate(item, by_person), hold) {
        (Gate::Shut(why), _) | (_, Some(why)) => item.withdraw_merge(&why),
        _ if !item.observed.local.has_merge_turn || running_tests(item).is_some() => {}
        (Gate::Open(_), None) => test_as_merged(item),
        (Gate::Unknown, None) if item.has_passed(since, ORDER_LIFE) => {
            item.withdraw_merge(&format!("{forge} did not say whether it can be merged."));
        }
        (Gate::Unknown, None) => {
            unknown_since = Some(since);
            item.wake_in(Duration::from_secs(1));
        }
    }
    if let Some(order) = item.record.merge_orders.last_mut() {
        order.unknown_since = unknown_since;
    }
}

fn test_as_merged(item: &mut Item) {
    match (as_merged(item), &item.observed.base) {
        (Some(AsMerged::Due), _) if was_outrun(item) => item.withdraw_merge(&format!(
            "Its base branch moved during each of {MAX_TEST_RUNS} runs of the tests."
        )),
        (Some(AsMerged::Due), Some(base)) => {
            let order = item.record.merge_orders.len() - 1;
            begin_tests(item, TestPurpose::Merge { order, tip: base.tip.clone() });
        }
        (Some(AsMerged::InDoubt(until)), _) => item.wake_at(until),
        _ => {}
    }
}

fn merge_unasked(item: &mut Item, round: usize) {
    let queued = merge_progress(item).is_some();
    if queued
        || auto_merge_hold(item).is_some()
        || !matches!(merge_gate(item, false), Gate::Open(_))
    {
        return;
    }
    let refused_at =
        last_order(item).and(item.observed.receipt(&merge_key(&item.record))).map(|r| r.at);
    let outrun_at = item.record.test_runs.last().filter(|_| was_outrun(item));
    let outrun_at = outrun_at.and_then(|run| run.ended_at);
    if refused_at.is_none_or(|at| item.has_passed(at, AUTO_PAUSE))
        && outrun_at.is_none_or(|at| item.has_passed(at, BUSY_BASE_PAUSE))
    {
        push_order(item, round);
        follow_order(item);
    }
}
