//! One item while it is being planned: its record, what was observed, and the time.

use super::gate::orders::open_order;
use super::observed::Observed;
use crate::config::Policy;
use crate::domain::{
    Cause, Change, Checks, Halt, Kind, Notice, Pull, Record, Round, RunKey, Stage, Standing,
    Timestamp, TriageReport, Trigger,
};
use crate::guard;
use std::cell::Cell;
use std::time::Duration;

/// A time that lies further ahead than this means that the clock was set back.
pub const CLOCK_SLACK: Duration = Duration::from_secs(60);

pub struct Item<'a> {
    pub record: Record,
    pub kind: Kind,
    pub observed: &'a Observed,
    pub policy: &'a Policy,
    pub now: Timestamp,
    /// The hash of its present title and body.
    pub text: String,
    /// As in the plan.
    pub forget: Vec<String>,
    pub extend_budget: Option<RunKey>,
    pub wake: Cell<Option<Timestamp>>,
}

impl<'a> Item<'a> {
    pub fn new(
        mut record: Record,
        observed: &'a Observed,
        policy: &'a Policy,
        now: Timestamp,
    ) -> Self {
        // After the clock was set back, a wait starts over: it neither ends early nor lasts for ever.
        let (seen, issue) = (&mut record.seen, &observed.issue);
        let noticed = seen.waiting.values_mut().map(|viewed| &mut viewed.noticed_at);
        let tested = record.test_runs.last_mut().and_then(|run| run.ended_at.as_mut());
        for since in noticed.chain([&mut seen.text_since, &mut seen.head_since]).chain(tested) {
            *since = now.min(*since);
        }
        let (kind, text) = (Kind::of(issue.is_pull), guard::text_hash(&issue.title, &issue.body));
        let (forget, extend_budget, wake) = Default::default();
        Self { record, kind, observed, policy, now, text, forget, extend_budget, wake }
    }

    pub fn stage(&self) -> &Stage {
        self.record.stage()
    }

    /// For a trigger that the rule knows to concern this stage.
    pub fn enter(&mut self, trigger: Trigger) {
        debug_assert!(
            self.stage().after(trigger.clone()).is_some(),
            "{trigger:?} in {:?}",
            self.stage()
        );
        self.react(trigger);
    }

    /// Makes the transition, if there is one, with all that leaving and entering those stages means.
    pub fn react(&mut self, trigger: Trigger) {
        match self.record.advance(trigger) {
            None => return,
            Some(Stage::Triaging { pass }) => self.record.passes[pass].progress.cancel(),
            Some(Stage::Coding { attempt }) => self.record.attempts[attempt].progress.cancel(),
            Some(Stage::Reviewing { round }) if self.record.rounds[round].tally.is_none() => {
                self.void_round()
            }
            Some(Stage::Approved { .. }) if !self.stage().is_approved() => {
                self.withdraw_merge("The item was no longer ready for merge.");
            }
            Some(_) => {}
        }
        match self.stage().clone() {
            Stage::Settling
            | Stage::Triaging { .. }
            | Stage::Reviewing { .. }
            | Stage::Marked(_)
            | Stage::Closed(_) => self.void_round(),
            Stage::NeedsHuman(cause) => {
                // These have a comment of their own.
                if !matches!(cause, Cause::Rejected { .. } | Cause::NeedsDecision) {
                    self.record.outbox.push(Notice::Halt { halt: self.record.halts.len() });
                }
                self.record_halt(cause);
            }
            _ => {}
        }
    }

    /// Ends every go-ahead and any order to merge.
    pub fn record_halt(&mut self, cause: Cause) {
        self.withdraw_merge("The item was stopped.");
        self.record.halts.push(Halt { at: self.now, cause });
        self.record.authority.stop();
    }

    /// Only the last round is ever live.
    pub fn void_round(&mut self) {
        self.withdraw_merge("The approval no longer holds.");
        let Some(round) = self.record.rounds.last_mut() else { return };
        round.void = true;
        round.seats.iter_mut().for_each(|seat| seat.progress.cancel());
        if let Some(coordinator) = &mut round.coordinator {
            coordinator.progress.cancel();
        }
    }

    pub fn withdraw_merge(&mut self, why: &str) {
        if open_order(self).is_some()
            && self.observed.open_pull().is_some()
            && let Some(order) = self.record.merge_orders.last_mut()
        {
            order.withdrawn = Some(why.into());
        }
    }

    pub fn is_pull(&self) -> bool {
        self.kind == Kind::Pull
    }

    pub fn author_is_writer(&self) -> bool {
        self.observed.is_writer(self.observed.issue.author.as_deref())
    }

    /// Only writers can push to the repository's own branches, and to their own forks.
    pub fn head_is_by_writers(&self, pull: &Pull) -> bool {
        let own_fork = pull.head_owner.is_some() && pull.head_owner == pull.author;
        !self.is_pull() || (self.author_is_writer() && (!pull.from_fork || own_fork))
    }

    pub fn triage_report(&self) -> Option<&TriageReport> {
        self.record.passes.last()?.progress.done()
    }

    pub fn change(&self) -> Option<&Change> {
        self.record.attempts.last()?.change()
    }

    /// The round that speaks for the present head, once it has a tally.
    pub fn live_round(&self) -> Option<&Round> {
        self.record.rounds.last().filter(|round| !round.void && round.tally.is_some())
    }

    pub fn standing(&self) -> Option<Standing> {
        self.observed.checks.as_ref().map(Checks::standing)
    }

    pub fn wake_at(&self, at: Timestamp) {
        self.wake.set(Some(self.wake.get().map_or(at, |wake| wake.min(at))));
    }

    pub fn wake_in(&self, wait: Duration) {
        self.wake_at(later(self.now, wait));
    }

    /// Whether `wait` has passed since `start`. If not, the planner is woken when it has.
    pub fn has_passed(&self, start: Timestamp, wait: Duration) -> bool {
        let passed = later(start, wait) <= self.now || start > later(self.now, CLOCK_SLACK);
        if !passed {
            self.wake_at(later(start, wait));
        }
        passed
    }
}

pub fn later(start: Timestamp, wait: Duration) -> Timestamp {
    start.checked_add(wait).unwrap_or(Timestamp::MAX)
}
