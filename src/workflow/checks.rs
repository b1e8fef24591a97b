//! Waiting for a head's checks, and handing their failures to the coder.

use super::Planner;
use crate::domain::{
    Assignment, Cause, Check, CheckResult, Checks, Notice, Pull, Purpose, Stage, Standing, Start,
};

impl Planner<'_> {
    pub(super) fn standing(&self) -> Option<Standing> {
        self.observed.checks.as_ref().map(Checks::standing)
    }

    /// Those of the present head. A slow one may have failed after the wait for checks ended.
    pub(super) fn failed_checks(&self) -> Vec<Check> {
        let noted = self.record.checks.last().filter(|it| Some(&it.head) == self.observed.head());
        match self.standing() {
            Some(Standing::Red { fixable, excused, .. }) => [fixable, excused].concat(),
            _ => noted.map(|result| result.failed.clone()).unwrap_or_default(),
        }
    }

    pub(super) fn follow_checks(&mut self) {
        let observed = self.observed;
        let Some(pull) = observed.open_pull() else { return };
        let since = self.record.seen.head_since;
        let pushed_by_us = self.change().is_some_and(|change| change.commit == pull.head);
        if !pushed_by_us && !self.has_passed(since, self.policy.settle) {
            return;
        }
        if self.waits_for_rights() {
            return;
        }
        if !self.head_is_granted(pull) || self.had_its_round(pull) {
            self.record.stage = Stage::Asking(Start::Review);
            return;
        }
        self.resolve_any_conflict();
        let (Stage::Checking, Some(checks)) = (&self.record.stage, &observed.checks) else {
            return;
        };
        match checks.standing() {
            Standing::Green(passed) => {
                // With no list of required checks, a slower one may not have shown up yet.
                let complete = passed == 0 || checks.required().next().is_some();
                if !pull.draft && (complete || self.has_passed(since, self.policy.settle)) {
                    self.note_checks(pull, passed, Vec::new());
                    self.record.stage = Stage::ReadyForReview;
                }
                return;
            }
            _ if observed.issue.is_pull => return,
            Standing::Red { passed, fixable, excused }
                if !fixable.is_empty() && self.record.may_code =>
            {
                self.note_checks(pull, passed, [fixable.clone(), excused].concat());
                return self.fix_checks(fixable);
            }
            Standing::Red { passed, fixable, excused } => {
                let is_first =
                    !self.record.checks.iter().any(|r| r.head == pull.head && !r.failed.is_empty());
                if is_first {
                    let notice = Notice::ExcusedChecks { result: self.record.checks.len() };
                    self.record.outbox.extend(fixable.is_empty().then_some(notice));
                    self.note_checks(pull, passed, [fixable, excused].concat());
                }
            }
            // Some checks start only when it is marked ready.
            Standing::Absent | Standing::Pending(_) if pull.draft => return,
            Standing::Absent | Standing::Pending(_) => {}
        }
        if self.has_passed(since, self.policy.check_deadline) {
            self.halt(Cause::CheckDeadline);
        }
    }

    fn note_checks(&mut self, pull: &Pull, passed: usize, failed: Vec<Check>) {
        self.record.checks.push(CheckResult {
            at: self.now,
            head: pull.head.clone(),
            passed,
            failed,
        });
    }

    fn fix_checks(&mut self, failed_checks: Vec<Check>) {
        if self.record.loops.check_fixes >= self.policy.max_check_fixes {
            return self.halt(Cause::CheckFixCap(self.policy.max_check_fixes));
        }
        self.record.loops.check_fixes += 1;
        let assignment =
            Assignment { purpose: Purpose::CheckFix, failed_checks, ..Assignment::default() };
        self.begin_attempt(assignment, None);
    }
}
