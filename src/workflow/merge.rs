//! Orders to merge. Each passes the gate on a fresh observation, and names its head.
//!
//! A repository merges one pull request at a time. An order waits for its turn, and only then is
//! tested as merged, so that the merges before it cannot outdate that run.

use super::as_merged::AsMerged;
use super::gate::Gate;
use super::intake::Call;
use super::requests::Refusal;
use super::{Effect, Merging, Planner, Write};
use crate::config::MergeMode;
use crate::domain::{MergeOrder, Stage, TestPurpose};
use std::time::Duration;

/// How long an order waits for facts that are not to be had. Past it, it is stale intent.
const ORDER_LIFE: Duration = Duration::from_mins(2);
const AUTO_PAUSE: Duration = Duration::from_mins(1);
/// An order gives up its turn if the base branch moves during this many runs of the tests.
const MAX_TEST_RUNS: usize = 3;
const BUSY_BASE_PAUSE: Duration = Duration::from_mins(15);

/// Whether this journal key is of a merge, or of taking one back.
pub fn is_merge_key(key: &str) -> bool {
    key.starts_with("merge-") || key.starts_with("leave-queue-")
}

impl Planner<'_> {
    pub(super) fn order_merge(
        &mut self,
        call: &Call,
        head: &Option<String>,
    ) -> Result<(), Refusal> {
        self.round_for(head)?;
        if self.record.stage != Stage::Approved {
            return Err("This head is not approved. Approve it first.".into());
        }
        if let Gate::Shut(why) = self.gate(true) {
            return Err(why);
        }
        if self.open_order().is_none() {
            self.push_order();
        }
        // A person takes over an automatic order, which less would call off.
        if let Some(order) = self.record.merge_orders.last_mut() {
            order.by.get_or_insert_with(|| call.request.by.clone());
        }
        Ok(())
    }

    fn push_order(&mut self) {
        let round = self.record.rounds.len().saturating_sub(1);
        self.record.merge_orders.push(MergeOrder {
            at: self.now,
            round,
            by: None,
            withdrawn: None,
            unknown_since: None,
        });
    }

    pub(super) fn merge_key(&self) -> String {
        format!("merge-{}", self.record.merge_orders.len())
    }

    /// The last order for the live round, unless it was taken out of the queue.
    pub(super) fn last_order(&self) -> Option<&MergeOrder> {
        let order = self.record.merge_orders.last()?;
        let has_left = self.observed.journal.contains_key(&self.leave_queue_key());
        (order.round + 1 == self.record.rounds.len() && !has_left).then_some(order)
    }

    pub(super) fn open_order(&self) -> Option<&MergeOrder> {
        let answered = self.observed.is_answered(&self.merge_key());
        self.last_order().filter(|order| order.withdrawn.is_none() && !answered)
    }

    pub(super) fn merging(&self) -> Option<Merging> {
        self.last_order().filter(|_| self.record.stage == Stage::Approved)?;
        let handed_over =
            self.observed.has_landed(&self.merge_key()).then_some(Merging::WithGitHub);
        let is_testing = !self.observed.has_merge_turn
            || self.as_merged().is_some_and(|state| state != AsMerged::Tested);
        let waiting = if is_testing { Merging::Testing } else { Merging::Ordered };
        self.open_order().map(|_| waiting).or(handed_over)
    }

    pub(super) fn withdraw_merge(&mut self, why: &str) {
        if self.open_order().is_some()
            && self.observed.open_pull().is_some()
            && let Some(order) = self.record.merge_orders.last_mut()
        {
            order.withdrawn = Some(why.into());
        }
    }

    pub(super) fn follow_merge(&mut self) {
        for step in [Self::resolve_any_conflict, Self::mend_failed_tests, Self::follow_order] {
            step(self);
            if self.record.stage != Stage::Approved {
                return;
            }
        }
        if self.open_order().is_none() && self.policy.merge == MergeMode::Auto {
            self.merge_unasked();
        }
    }

    fn follow_order(&mut self) {
        let Some(order) = self.open_order() else { return };
        let (by_person, since) = (order.by.is_some(), order.unknown_since.unwrap_or(self.now));
        let hold = if by_person { None } else { self.auto_merge_hold() };
        let mut unknown_since = None;
        match (self.gate(by_person), hold) {
            (Gate::Shut(why), _) | (_, Some(why)) => self.withdraw_merge(&why),
            _ if !self.observed.has_merge_turn || self.running_tests().is_some() => {}
            (Gate::Open(_), None) => self.test_as_merged(),
            (Gate::Unknown, None) if self.has_passed(since, ORDER_LIFE) => {
                self.withdraw_merge("GitHub did not say whether it can be merged.");
            }
            (Gate::Unknown, None) => {
                unknown_since = Some(since);
                self.wake_in(Duration::from_secs(1));
            }
        }
        if let Some(order) = self.record.merge_orders.last_mut() {
            order.unknown_since = unknown_since;
        }
    }

    fn test_as_merged(&mut self) {
        match (self.as_merged(), &self.observed.base) {
            (Some(AsMerged::Due), _) if self.was_outrun() => self.withdraw_merge(&format!(
                "Its base branch moved during each of {MAX_TEST_RUNS} runs of the tests."
            )),
            (Some(AsMerged::Due), Some(base)) => {
                let order = self.record.merge_orders.len() - 1;
                self.begin_tests(TestPurpose::Merge { order, tip: base.tip.clone() });
            }
            (Some(AsMerged::InDoubt(until)), _) => self.wake_at(until),
            _ => {}
        }
    }

    pub(super) fn was_outrun(&self) -> bool {
        self.last_order().is_some() && self.runs_of_order() >= MAX_TEST_RUNS
    }

    fn merge_unasked(&mut self) {
        let queued = self.merging().is_some();
        if queued || self.auto_merge_hold().is_some() || !matches!(self.gate(false), Gate::Open(_))
        {
            return;
        }
        let refused_at =
            self.last_order().and(self.observed.journal.get(&self.merge_key())).map(|r| r.at);
        let outrun_at = self.record.test_runs.last().filter(|_| self.was_outrun());
        let outrun_at = outrun_at.and_then(|run| run.ended_at);
        if refused_at.is_none_or(|at| self.has_passed(at, AUTO_PAUSE))
            && outrun_at.is_none_or(|at| self.has_passed(at, BUSY_BASE_PAUSE))
        {
            self.push_order();
            self.follow_order();
        }
    }

    pub(super) fn merge_effect(&self) -> Option<Effect> {
        let order = self.open_order().filter(|_| self.record.stage == Stage::Approved)?;
        let Gate::Open(method) = self.gate(order.by.is_some()) else { return None };
        if !self.observed.has_merge_turn || self.as_merged() != Some(AsMerged::Tested) {
            return None;
        }
        let (number, head) = (self.observed.open_pull()?.number, self.live_round()?.head.clone());
        Some(Effect { key: self.merge_key(), write: Write::Merge { number, head, method } })
    }
}
