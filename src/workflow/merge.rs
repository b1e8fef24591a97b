//! Orders to merge. Each passes the gate on a fresh observation, and names its head.

use super::gate::Gate;
use super::intake::Call;
use super::requests::Refusal;
use super::{Effect, Merging, Planner, Write};
use crate::config::MergeMode;
use crate::domain::{Landing, MergeOrder, Stage};
use std::time::Duration;

/// How long an order waits for facts that are not to be had. Past it, it is stale intent.
const ORDER_LIFE: Duration = Duration::from_mins(2);
const AUTO_PAUSE: Duration = Duration::from_mins(1);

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
            self.push_order(Some(call.request.by.clone()));
        }
        Ok(())
    }

    fn push_order(&mut self, by: Option<String>) {
        let round = self.record.rounds.len().saturating_sub(1);
        self.record.merge_orders.push(MergeOrder { at: self.now, round, by, withdrawn: None });
    }

    pub(super) fn merge_key(&self) -> String {
        format!("merge-{}", self.record.merge_orders.len())
    }

    fn leave_queue_key(&self) -> String {
        format!("leave-queue-{}", self.record.merge_orders.len())
    }

    pub(super) fn is_stuck_in_queue(&self) -> bool {
        self.leave_queue_effect().is_some_and(|effect| self.observed.refusal(&effect.key).is_some())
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
        self.open_order().map(|_| Merging::Ordered).or(handed_over)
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
        self.resolve_any_conflict();
        if self.record.stage != Stage::Approved {
            return;
        }
        if let Some(order) = self.open_order() {
            let (at, by_person) = (order.at, order.by.is_some());
            let hold = if by_person { None } else { self.auto_merge_hold() };
            match (self.gate(by_person), hold) {
                (Gate::Shut(why), _) | (_, Some(why)) => self.withdraw_merge(&why),
                (Gate::Open(_), None) => {}
                (Gate::Unknown, None) if self.has_passed(at, ORDER_LIFE) => {
                    self.withdraw_merge("GitHub did not say whether it can be merged.");
                }
                (Gate::Unknown, None) => self.wake_in(Duration::from_secs(1)),
            }
        }
        if self.open_order().is_none() && self.policy.merge == MergeMode::Auto {
            self.merge_unasked();
        }
    }

    fn merge_unasked(&mut self) {
        let queued = self.merging().is_some();
        if queued || self.auto_merge_hold().is_some() || !matches!(self.gate(false), Gate::Open(_))
        {
            return;
        }
        let refused_at =
            self.last_order().and(self.observed.journal.get(&self.merge_key())).map(|r| r.at);
        if refused_at.is_none_or(|at| self.has_passed(at, AUTO_PAUSE)) {
            self.push_order(None);
        }
    }

    /// A merge that GitHub has queued goes ahead by itself, also once the approval is gone.
    pub(super) fn leave_queue_effect(&self) -> Option<Effect> {
        let (order, pull) = (self.record.merge_orders.last()?, self.observed.open_pull()?);
        let sent = &self.observed.journal.get(&self.merge_key())?.landing;
        // GitHub itself drops a pull request whose head moves.
        let may_be_queued = !matches!(sent, Landing::Refused(_))
            && self.record.rounds.get(order.round)?.head == pull.head;
        let stands = self.record.stage == Stage::Approved && self.last_order().is_some();
        (may_be_queued && !stands).then(|| Effect {
            key: self.leave_queue_key(),
            write: Write::LeaveQueue { number: pull.number },
        })
    }

    pub(super) fn merge_effect(&self) -> Option<Effect> {
        let order = self.open_order().filter(|_| self.record.stage == Stage::Approved)?;
        let Gate::Open(method) = self.gate(order.by.is_some()) else { return None };
        let (number, head) = (self.observed.open_pull()?.number, self.live_round()?.head.clone());
        Some(Effect { key: self.merge_key(), write: Write::Merge { number, head, method } })
    }
}
