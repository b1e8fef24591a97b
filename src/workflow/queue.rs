//! Keeping a place: in the repository's line of merges, and in GitHub's merge queue.

use super::{Effect, Merging, Planner, Write};
use crate::domain::{Landing, Stage};
use std::time::Duration;

/// GitHub does not tell when its queue drops a pull request, so the wait for one has an end.
const QUEUE_WAIT: Duration = Duration::from_mins(30);

impl Planner<'_> {
    pub(super) fn leave_queue_key(&self) -> String {
        format!("leave-queue-{}", self.record.merge_orders.len())
    }

    pub(super) fn is_stuck_in_queue(&self) -> bool {
        self.leave_queue_effect().is_some_and(|effect| self.observed.refusal(&effect.key).is_some())
    }

    /// A queue that runs no tests would put two pull requests together untested, so each keeps the
    /// turn until it is merged.
    pub(super) fn wants_merge_turn(&mut self) -> bool {
        let sent_at = self.observed.journal.get(&self.merge_key()).map(|receipt| receipt.at);
        match self.merging() {
            Some(Merging::WithGitHub) if self.queue_tests_merges() => false,
            Some(Merging::WithGitHub) => sent_at.is_some_and(|at| !self.has_passed(at, QUEUE_WAIT)),
            Some(Merging::Ordered | Merging::Testing) => self.trouble().is_none(),
            None => false,
        }
    }

    /// A merge that GitHub has queued goes ahead by itself, also once the approval is gone.
    pub(super) fn leave_queue_effect(&self) -> Option<Effect> {
        let (order, pull) = (self.record.merge_orders.last()?, self.observed.open_pull()?);
        let sent = &self.observed.journal.get(&self.merge_key())?.landing;
        // GitHub itself drops a pull request whose head moves.
        let may_be_queued = !matches!(sent, Landing::Refused(_))
            && self.record.rounds.get(order.round)?.head == pull.head;
        let stands = self.record.stage == Stage::Approved
            && self.last_order().is_some()
            && self.hold_label().is_none();
        (may_be_queued && !stands).then(|| Effect {
            key: self.leave_queue_key(),
            write: Write::LeaveQueue { number: pull.number },
        })
    }
}
