//! Following a push, and running the coder again when others' commits get in the way.

use super::code::begin_attempt;
use crate::domain::{
    Assignment, Cause, Finding, Notice, Purpose, Severity, Sha, Trigger, WriteOutcome,
};
use crate::workflow::gate::tests::{AsMerged, as_merged, failed_tests};
use crate::workflow::item::Item;
use crate::workflow::keys::push_key;
use std::time::Duration;

/// The forge moves a pull request's head a moment after the push.
const HEAD_LAG: Duration = Duration::from_secs(60);

const MAX_CATCH_UPS: u32 = 3;

pub fn follow_push(item: &mut Item, index: usize) {
    let observed = item.observed;
    let attempt = &item.record.attempts[index];
    let Some(receipt) = observed.receipt(&push_key(&item.record)) else {
        // Even a push that fast-forwards could bring back commits that someone took off.
        if attempt.pull.is_some() && observed.head() != attempt.start.as_ref() {
            catch_up(item, attempt.assignment.clone(), None);
        }
        return;
    };
    let arrived =
        observed.head().is_some() && observed.head() == attempt.change().map(|c| &c.commit);
    match &receipt.outcome {
        WriteOutcome::Overtaken(tip) => {
            return catch_up(item, attempt.assignment.clone(), Some(tip.clone()));
        }
        WriteOutcome::Done { .. } => {}
        _ if arrived => {}
        _ => return,
    }
    let Some(pull) = observed.own_pull() else { return };
    let follows_earlier_push = attempt.pull.is_some();
    if Some(&pull.head) == attempt.start.as_ref() && !item.has_passed(receipt.at, HEAD_LAG) {
        return item.wake_in(Duration::from_secs(1));
    }
    let attempt = &mut item.record.attempts[index];
    (attempt.pushed, attempt.pull) = (true, Some(pull.number));
    item.record.outbox.extend(follows_earlier_push.then_some(Notice::Pushed { attempt: index }));
    item.enter(Trigger::Pushed);
}

pub fn resolve_any_conflict(item: &mut Item) {
    let conflicts = item.observed.own_pull().is_some_and(|pull| pull.mergeable == Some(false));
    if conflicts && item.record.authority.may_code() {
        catch_up(item, Assignment { purpose: Purpose::Conflict, ..Assignment::default() }, None);
    }
}

/// An approved head that fails as merged goes to the coder like a conflict.
pub fn mend_failed_tests(item: &mut Item) {
    let may_code = item.observed.own_pull().is_some() && item.record.authority.may_code();
    let Some(base) = item.observed.base.as_ref().filter(|_| may_code) else { return };
    let assignment = match failed_tests(item) {
        None if as_merged(item) != Some(AsMerged::Conflicts) => return,
        // There is nothing to merge in: a person's own push has broken it.
        Some(result) if base.is_in_head => {
            let text = format!("This head fails the tests. {}", result.reason);
            let finding = Finding { severity: Severity::High, text, ..Finding::default() };
            let findings = vec![finding];
            Assignment { purpose: Purpose::Rework, findings, ..Assignment::default() }
        }
        _ => Assignment { purpose: Purpose::Conflict, ..Assignment::default() },
    };
    catch_up(item, assignment, None);
}

fn catch_up(item: &mut Item, assignment: Assignment, tip: Option<Sha>) {
    if item.record.loops.catch_ups >= MAX_CATCH_UPS {
        return item.enter(Trigger::Halted(Cause::CatchUpCap(MAX_CATCH_UPS)));
    }
    item.record.loops.catch_ups += 1;
    begin_attempt(item, assignment, tip);
}
