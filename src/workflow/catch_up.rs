//! Running the coder again because others' commits got in the way.

use super::Planner;
use super::as_merged::AsMerged;
use crate::domain::{Assignment, Cause, Finding, Purpose, Severity, Sha};

const MAX_CATCH_UPS: u32 = 3;

impl Planner<'_> {
    pub(super) fn resolve_any_conflict(&mut self) {
        let conflicts = self.observed.own_pull().is_some_and(|pull| pull.mergeable == Some(false));
        if conflicts && self.record.may_code {
            self.catch_up(Assignment { purpose: Purpose::Conflict, ..Assignment::default() }, None);
        }
    }

    /// An approved head that fails as merged goes to the coder like a conflict.
    pub(super) fn mend_failed_tests(&mut self) {
        let may_code = self.observed.own_pull().is_some() && self.record.may_code;
        let Some(base) = self.observed.base.as_ref().filter(|_| may_code) else { return };
        let assignment = match self.failed_tests() {
            None if self.as_merged() != Some(AsMerged::Conflicts) => return,
            // There is nothing to merge in: a person's own push has broken it.
            Some(result) if base.is_in_head => {
                let text = format!("This head fails the tests. {}", result.reason);
                let finding = Finding { severity: Severity::High, text, ..Finding::default() };
                let findings = vec![finding];
                Assignment { purpose: Purpose::Rework, findings, ..Assignment::default() }
            }
            _ => Assignment { purpose: Purpose::Conflict, ..Assignment::default() },
        };
        self.catch_up(assignment, None);
    }

    pub(super) fn catch_up(&mut self, assignment: Assignment, tip: Option<Sha>) {
        if self.record.loops.catch_ups >= MAX_CATCH_UPS {
            return self.halt(Cause::CatchUpCap(MAX_CATCH_UPS));
        }
        self.record.loops.catch_ups += 1;
        self.begin_attempt(assignment, tip);
    }
}
