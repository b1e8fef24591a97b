//! The reasons that depend on more than the stage.

use super::code::Hold;
use super::gate::Gate;
use super::wording::some_of;
use super::{Merging, Planner};
use crate::config::MergeMode;
use crate::domain::Standing;
use crate::domain::{Cause, State, TestStatus};

impl Planner<'_> {
    pub(super) fn halt_reason(&self) -> String {
        let Some(halt) = self.record.halts.last() else { return String::new() };
        let detail = match halt.cause {
            Cause::Secret => {
                self.change().map(|change| format!("See {}.", some_of(&change.secrets)))
            }
            Cause::TestsStillFail => {
                let tests = self.change().and_then(|change| change.tests.as_ref());
                tests.filter(|it| it.status == TestStatus::Failed).map(|it| it.reason.clone())
            }
            _ => self.halt_detail(&halt.cause).map(|detail| crate::guard::plain_line(detail, 300)),
        };
        let sentences =
            [Some(halt.cause.sentence()), detail, Some(self.ways_on().replace('`', ""))];
        sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    pub(super) fn coding_status(&self) -> (State, String) {
        let (state, why) = match self.coding_hold() {
            None => return (State::ReadyForCoding, "The coder is about to start.".into()),
            Some(Hold::NoGrant) => (State::NeedsGoAhead, "No writer has asked for a fix.".into()),
            Some(Hold::Feature) => (State::NeedsGoAhead, "It asks for a feature.".into()),
            Some(Hold::AutoCodeOff) => (State::ReadyForCoding, "auto_code is off.".into()),
            Some(Hold::Assigned(login)) => {
                (State::ReadyForCoding, format!("It is assigned to {login}."))
            }
            Some(Hold::RivalPull(number)) => {
                (State::ReadyForCoding, format!("#{number} would close it."))
            }
            Some(Hold::TooManyPulls) => (
                State::ReadyForCoding,
                format!("max_open_pulls ({}) is reached.", self.policy.max_open_pulls),
            ),
        };
        (state, format!("{why} A go-ahead or /code starts the coder."))
    }

    pub(super) fn checking_reason(&self) -> String {
        let waits_for = match self.standing() {
            _ if self.waits_for_rights() => "GitHub to say who may start it".into(),
            None => "GitHub to report the checks".into(),
            Some(Standing::Absent | Standing::Pending(_) | Standing::Green(_))
                if self.observed.open_pull().is_some_and(|pull| pull.draft) =>
            {
                "the draft to be marked ready".into()
            }
            Some(Standing::Absent) => "checks to show up".into(),
            Some(Standing::Pending(names)) => format!("checks: {}", some_of(&names)),
            Some(Standing::Red { fixable, excused, .. }) => {
                let which = match (self.observed.issue.is_pull, fixable.is_empty()) {
                    (false, true) => "checks that are not the coder's to fix",
                    (false, false) if !self.record.may_code => "a writer's /code to fix checks",
                    _ => "checks that have not passed",
                };
                let names: Vec<_> =
                    fixable.into_iter().chain(excused).map(|check| check.name).collect();
                format!("{which}: {}", some_of(&names))
            }
            Some(Standing::Green(_)) => "the pushes to settle".into(),
        };
        format!("Waiting for {waits_for}. /review starts the reviewers now.")
    }

    pub(super) fn merge_reason(&self) -> String {
        let (key, gate) = (self.merge_key(), self.gate(true));
        let is_auto = self.policy.merge == MergeMode::Auto;
        let auto_hold = self.auto_merge_hold();
        let branch = self.observed.open_pull().map_or("", |pull| &pull.base_branch);
        let order = self.last_order();
        let withdrawn = order.and_then(|order| order.withdrawn.as_ref());
        let by_person = order.is_some_and(|order| order.by.is_some());
        match (self.merging(), gate) {
            (Some(Merging::Ordered), _) => "Merging.".into(),
            (Some(Merging::Testing), _) if self.observed.has_merge_turn => format!(
                "It is being tested as merged with {branch}, and will be merged if it passes."
            ),
            (Some(Merging::Testing), _) => format!(
                "Another merge goes first. Then it is tested as merged with {branch}, and will be merged if it passes."
            ),
            (Some(Merging::WithGitHub), _) => {
                "Handed to GitHub, which merges it from its queue. If it drops out, merge again."
                    .into()
            }
            _ if let Some(why) = order.and(self.observed.refusal(&key)) => format!(
                "GitHub refused the merge: {}. Mend that, then merge again.",
                why.trim_end_matches('.')
            ),
            (_, Gate::Shut(why)) => format!("Approved, but it cannot be merged yet. {why}"),
            // Its run of the tests may have ended long after the person was answered.
            _ if let Some(why) = withdrawn.filter(|_| by_person && self.runs_of_order() > 0) => {
                format!("Not merged. {why} Merge it again when you are ready.")
            }
            (_, Gate::Unknown) if let Some(why) = withdrawn.filter(|_| by_person) => {
                format!("Not merged. {why}")
            }
            _ if let Some(why) = auto_hold.filter(|_| is_auto) => {
                format!("{why} Merge it when you are ready.")
            }
            _ if let Some(why) = withdrawn.filter(|_| is_auto && self.was_outrun()) => {
                format!("Not merged yet. {why} fullsend tries again after a pause.")
            }
            _ => "Approved. Merge it when you are ready.".into(),
        }
    }
}
