//! The planner: every rule of the workflow, as a pure function.
//!
//! [`plan`] sees state, never events, so a missed or repeated poll is harmless. It returns all the
//! writes and runs that are wanted *now*; whatever an earlier plan wanted is forgotten.

mod as_merged;
mod catch_up;
mod checks;
mod ci;
mod code;
mod commit_status;
mod decision;
mod effect;
mod findings;
mod gate;
mod go_ahead;
mod holds;
mod intake;
mod label_events;
mod labels;
mod lifecycle;
mod merge;
mod observed;
mod outbox;
mod push;
mod queue;
mod reasons;
mod requests;
mod review;
mod runs;
mod status;
mod tally;
mod testing;
mod timeline;
mod triage;
mod wording;
mod writes;

pub use crate::forge::{Applied, Write};
pub use effect::Effect;
pub use go_ahead::opening_ask;
pub use intake::people_to_look_up;
pub use lifecycle::orphan_record;
pub use merge::is_merge_key;
pub use observed::{Base, Needs, Observed, Ownership};
pub use push::{branch_name, issue_of_pull, pull_key};
pub use status::backlog_status;
pub use tally::tally;
pub use timeline::timeline;

use crate::config::Policy;
use crate::domain::{
    Ask, Audit, Record, Request, RunKey, RunOrder, RunOutcome, Stage, Status, Timestamp, Trouble,
};
use crate::guard;
use std::time::Duration;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    /// From the dashboard or the command line. Requests on GitHub are read from the observation.
    Request(Request),
    Finished(RunKey, Box<RunOutcome>),
    /// The daemon or its configuration is new, so local trouble may be gone.
    Retry,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Plan {
    pub record: Record,
    /// In order. Only the first is certain: plan again after each.
    pub effects: Vec<Effect>,
    /// The runs that should be going. Any other of this item is to be cancelled.
    pub runs: Vec<RunOrder>,
    pub status: Status,
    pub ask: Option<Ask>,
    pub trouble: Option<Trouble>,
    /// GitHub's requests first, then one entry for each [`Input::Request`].
    pub audit: Vec<Audit>,
    /// It wakes to learn whether a post landed, with more to write either way.
    pub has_post_in_doubt: bool,
    /// Receipts to drop, so that their refused writes are tried again.
    pub forget: Vec<String>,
    /// The run whose cap a go-ahead raises.
    pub extend_budget: Option<RunKey>,
    pub merging: Option<Merging>,
    /// It needs the repository's turn to merge, or must keep it.
    pub wants_merge_turn: bool,
    pub wake: Option<Timestamp>,
    pub glance: Option<Glance>,
}

/// How far an ordered merge has come, short of merged.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Merging {
    Ordered,
    /// It is being tested as merged, or waits for its turn to be.
    Testing,
    WithGitHub,
}

/// What to keep an eye on, because the issue list does not show its changes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Glance {
    /// The item moves on as soon as its checks do.
    Checks,
    /// Reviews, late checks and conflicts matter, in good time.
    Pull,
}

pub fn plan(
    record: &Record,
    observed: &Observed,
    inputs: &[Input],
    policy: &Policy,
    now: Timestamp,
) -> Plan {
    let mut planner = Planner {
        record: record.clone(),
        observed,
        policy,
        now,
        text: guard::text_hash(&observed.issue.title, &observed.issue.body),
        out: Plan::default(),
    };
    planner.follow_clock();
    let mut calls = planner.intake(inputs.iter().any(|input| matches!(input, Input::Request(_))));
    planner.follow_github();
    for input in inputs {
        match input {
            Input::Request(request) => {
                planner.drop_waiting_if_stopped(request);
                calls.push(intake::Call::local(request, &record.seen, now));
            }
            Input::Finished(key, outcome) => planner.take_run(key, outcome),
            Input::Retry => planner.retry_local_trouble(),
        }
    }
    for call in calls {
        planner.answer(call);
    }
    planner.advance();
    planner.finish()
}

struct Planner<'a> {
    record: Record,
    observed: &'a Observed,
    policy: &'a Policy,
    now: Timestamp,
    /// The hash of the item's present title and body.
    text: String,
    out: Plan,
}

impl Planner<'_> {
    /// Hands each phase over to the next until the item has to wait.
    fn advance(&mut self) {
        loop {
            self.tidy_outbox();
            if self.observed.is_ignored() {
                return;
            }
            let before = self.record.stage.clone();
            match before {
                Stage::New => self.open(),
                Stage::Settling => self.triage_once_settled(),
                Stage::ReadyForCoding { .. } => self.code_once_free(),
                Stage::Pushing => self.follow_push(),
                Stage::Checking => self.follow_checks(),
                Stage::ReadyForReview => self.review_once_shown(),
                Stage::Reviewing => self.follow_round(),
                Stage::Split => self.resolve_any_conflict(),
                Stage::Approved => self.follow_merge(),
                _ => {}
            }
            if self.record.stage == before {
                return;
            }
        }
    }

    fn finish(mut self) -> Plan {
        if !self.observed.is_ignored() {
            self.note_status();
            self.note_own_labels();
            self.cancel_needless_tests();
            self.out.runs = self.wanted_runs();
            self.out.effects = self.effects();
            self.out.ask = self.question().map(|question| self.ask(&question));
            self.out.trouble = self.blocking_trouble();
            self.out.wants_merge_turn = self.wants_merge_turn();
            if self.waits_for_rights() {
                self.wake_in(intake::RIGHTS_RETRY);
            }
        }
        self.out.status = self.status();
        self.out.merging = self.merging();
        self.out.glance = self.glance();
        Plan { record: self.record, ..self.out }
    }

    /// Whether the next step depends on rights that could not be looked up.
    fn waits_for_rights(&self) -> bool {
        let observed = self.observed;
        let unknown = |login: &Option<String>| observed.rights_of(login.as_deref()).is_none();
        match self.record.stage {
            Stage::New | Stage::Settling | Stage::Pushing | Stage::Checking => {
                unknown(&observed.issue.author)
            }
            Stage::Approved => {
                unknown(&observed.issue.author)
                    || observed.standing_reviews().iter().any(|review| unknown(&review.author))
            }
            _ => false,
        }
    }

    /// After the clock was set back, a wait starts over: it neither ends early nor lasts for ever.
    fn follow_clock(&mut self) {
        let seen = &mut self.record.seen;
        let noticed = seen.waiting.values_mut().map(|sight| &mut sight.noticed_at);
        let tested = self.record.test_runs.last_mut().and_then(|run| run.ended_at.as_mut());
        for since in noticed.chain([&mut seen.text_since, &mut seen.head_since]).chain(tested) {
            *since = self.now.min(*since);
        }
    }

    fn wake_at(&mut self, at: Timestamp) {
        self.out.wake = Some(self.out.wake.map_or(at, |wake| wake.min(at)));
    }

    fn wake_in(&mut self, wait: Duration) {
        self.wake_at(later(self.now, wait));
    }

    /// Whether `wait` has passed since `start`. If not, the planner is woken when it has.
    fn has_passed(&mut self, start: Timestamp, wait: Duration) -> bool {
        // A receipt from far in the future means that the clock was set back.
        let passed = later(start, wait) <= self.now || start > later(self.now, CLOCK_SLACK);
        if !passed {
            self.wake_at(later(start, wait));
        }
        passed
    }
}

const CLOCK_SLACK: Duration = Duration::from_secs(60);

fn later(start: Timestamp, wait: Duration) -> Timestamp {
    start.checked_add(wait).unwrap_or(Timestamp::MAX)
}
