//! Waiting for a head's checks, and handing their failures to the coder.

use super::code::begin_attempt;
use super::push::resolve_any_conflict;
use super::review::head_is_granted;
use crate::domain::{
    Assignment, Cause, Check, CheckResult, Notice, Pull, Purpose, Stage, Standing, Start, Trigger,
};
use crate::workflow::gate::holds::{had_its_round, waits_for_rights};
use crate::workflow::item::Item;

pub fn follow_checks(item: &mut Item) {
    let observed = item.observed;
    let Some(pull) = observed.open_pull() else { return };
    let since = item.record.seen.head_since;
    let pushed_by_us = item.change().is_some_and(|change| change.commit == pull.head);
    if !pushed_by_us && !item.has_passed(since, item.policy.settle) {
        return;
    }
    if waits_for_rights(item) {
        return;
    }
    if !head_is_granted(item, pull) || had_its_round(item, pull) {
        return item.enter(Trigger::GoAheadNeeded(Start::Review));
    }
    resolve_any_conflict(item);
    let (Stage::Checking, Some(checks)) = (item.stage(), &observed.checks) else {
        return;
    };
    match checks.standing() {
        Standing::Green(passed) => {
            // With no list of required checks, a slower one may not have shown up yet.
            let complete = passed == 0 || checks.required().next().is_some();
            if !pull.draft && (complete || item.has_passed(since, item.policy.settle)) {
                note_checks(item, pull, passed, Vec::new());
                item.enter(Trigger::ChecksPassed);
            }
            return;
        }
        _ if item.is_pull() => return,
        Standing::Red { passed, fixable, excused }
            if !fixable.is_empty() && item.record.authority.may_code() =>
        {
            note_checks(item, pull, passed, [fixable.clone(), excused].concat());
            return fix_checks(item, fixable);
        }
        Standing::Red { passed, fixable, excused } => {
            let is_first =
                !item.record.checks.iter().any(|r| r.head == pull.head && !r.failed.is_empty());
            if is_first {
                let notice = Notice::ExcusedChecks { result: item.record.checks.len() };
                item.record.outbox.extend(fixable.is_empty().then_some(notice));
                note_checks(item, pull, passed, [fixable, excused].concat());
            }
        }
        // Some checks start only when it is marked ready.
        Standing::Absent | Standing::Pending(_) if pull.draft => return,
        Standing::Absent | Standing::Pending(_) => {}
    }
    if item.has_passed(since, item.policy.check_deadline) {
        item.enter(Trigger::Halted(Cause::CheckDeadline));
    }
}

/// Those of the present head. A slow one may have failed after the wait for checks ended.
pub fn failed_checks(item: &Item) -> Vec<Check> {
    let noted = item.record.checks.last().filter(|it| Some(&it.head) == item.observed.head());
    match item.standing() {
        Some(Standing::Red { fixable, excused, .. }) => [fixable, excused].concat(),
        _ => noted.map(|result| result.failed.clone()).unwrap_or_default(),
    }
}

fn note_checks(item: &mut Item, pull: &Pull, passed: usize, failed: Vec<Check>) {
    item.record.checks.push(CheckResult { at: item.now, head: pull.head.clone(), passed, failed });
}

fn fix_checks(item: &mut Item, failed_checks: Vec<Check>) {
    if item.record.loops.check_fixes >= item.policy.max_check_fixes {
        return item.enter(Trigger::Halted(Cause::CheckFixCap(item.policy.max_check_fixes)));
    }
    item.record.loops.check_fixes += 1;
    let assignment =
        Assignment { purpose: Purpose::CheckFix, failed_checks, ..Assignment::default() };
    begin_attempt(item, assignment, None);
}
