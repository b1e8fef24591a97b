//! The planner: every rule of the workflow, as a pure function.
//!
//! [`plan`] sees state, never events, so a missed or repeated poll is harmless. It returns all the
//! writes and runs that are wanted *now*; whatever an earlier plan wanted is forgotten.
//!
//! `intake` and `phases` change the record, and its stage only through the table in
//! [`Stage::after`]. `gate`, `writes` and `report` only read it.

mod gate;
mod intake;
mod item;
mod keys;
mod observed;
mod phases;
mod report;
mod writes;

pub use gate::holds::new_pull_hold;
pub use gate::orders::Merging;
pub use intake::requests::people_to_look_up;
pub use keys::{WriteKey, branch_name, issue_of_pull, merge_keys, pull_key};
pub use observed::{Base, Details, Installation, Local, Observed, Ownership, Unreadable};
pub use phases::lifecycle::orphan_record;
pub use phases::review::tally;
pub use report::question::opening_ask;
pub use report::status::{backlog_status, failure_status};
pub use report::timeline::timeline;
pub use writes::Effect;

use crate::config::{MergeMode, Policy};
use crate::domain::{
    Ask, Audit, Record, Request, RunKey, RunOrder, RunOutcome, Stage, Status, Timestamp, Trouble,
};
use gate::auto_merge::auto_merge_hold;
use gate::holds::waits_for_rights;
use gate::orders::{merge_progress, wants_merge_turn};
use intake::dispatch::answer_request;
use intake::requests::{Incoming, RIGHTS_RETRY, drop_waiting_if_stopped, take_requests};
use item::{Item, later};
use phases::bookkeeping::{note_own_labels, note_status, prune_outbox};
use phases::checks::follow_checks;
use phases::code::code_once_free;
use phases::lifecycle::{follow_forge, on_arrival};
use phases::merge::follow_merge;
use phases::push::{follow_push, resolve_any_conflict};
use phases::review::{follow_round, review_once_shown};
use phases::runs::{retry_local_trouble, take_run, wanted_runs};
use phases::triage::triage_once_settled;
use report::question::{ask_for, open_question};
use report::status::{blocking_trouble, status};
use writes::due_effects;

#[derive(Debug, Clone, PartialEq)]
pub enum Input {
    /// From the dashboard or the command line. Requests on the forge are read from the observation.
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
    /// The forge's requests first, then one entry for each [`Input::Request`].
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
    pub extra_poll: Option<ExtraPoll>,
}

impl Plan {
    /// Whether a daemon that starts has to take the item up.
    pub fn is_busy(&self) -> bool {
        let is_due = self.wake.is_some() || self.extra_poll.is_some() || self.trouble.is_some();
        is_due || !self.runs.is_empty() || !self.effects.is_empty()
    }
}

/// How to poll for what a pull request waits on, since the issue list does not show it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExtraPoll {
    /// The item moves on as soon as its checks do.
    Quick,
    /// Reviews, late checks and conflicts matter, in good time.
    Slow,
}

pub fn plan(
    record: &Record,
    observed: &Observed,
    inputs: &[Input],
    policy: &Policy,
    now: Timestamp,
) -> Plan {
    let item = &mut Item::new(record.clone(), observed, policy, now);
    let mut requests = take_requests(item, inputs.iter().any(|it| matches!(it, Input::Request(_))));
    follow_forge(item);
    for input in inputs {
        match input {
            Input::Request(request) => {
                drop_waiting_if_stopped(item, request);
                requests.push(Incoming::local(request, &record.seen, now));
            }
            Input::Finished(key, outcome) => take_run(item, key, outcome),
            Input::Retry => retry_local_trouble(item),
        }
    }
    let audit = requests.into_iter().map(|asked| answer_request(item, asked)).collect();
    advance(item);

    let mut plan = Plan { audit, merging: merge_progress(item), ..Plan::default() };
    if !observed.is_ignored() {
        note_status(item);
        note_own_labels(item);
        plan.runs = wanted_runs(item);
        (plan.effects, plan.has_post_in_doubt) = due_effects(item);
        plan.ask = open_question(item).map(|question| ask_for(item, &question));
        plan.trouble = blocking_trouble(item);
        plan.wants_merge_turn = wants_merge_turn(item);
        if waits_for_rights(item) {
            item.wake_in(RIGHTS_RETRY);
        }
    }
    (plan.status, plan.extra_poll) = (status(item, &plan), extra_poll(item));
    let (record, forget) = (std::mem::take(&mut item.record), std::mem::take(&mut item.forget));
    Plan { record, forget, extend_budget: item.extend_budget.take(), wake: item.wake.get(), ..plan }
}

/// Applies the rule of each stage that moves on by itself, until the item has to wait.
fn advance(item: &mut Item) {
    loop {
        prune_outbox(item);
        let before = item.stage().clone();
        match before {
            _ if item.observed.is_ignored() => {}
            Stage::New => on_arrival(item),
            Stage::Settling => triage_once_settled(item),
            Stage::ReadyForCoding { ref assignment, .. } => code_once_free(item, assignment),
            Stage::Pushing { attempt } => follow_push(item, attempt),
            Stage::Checking => follow_checks(item),
            Stage::ReadyForReview => review_once_shown(item),
            Stage::Reviewing { round } => follow_round(item, round),
            Stage::Split { .. } => resolve_any_conflict(item),
            Stage::Approved { round } => follow_merge(item, round),
            _ => {}
        }
        if *item.stage() == before {
            return;
        }
    }
}

fn extra_poll(item: &Item) -> Option<ExtraPoll> {
    item.observed.open_pull().filter(|_| !item.observed.is_ignored())?;
    let in_time = item.now < later(item.record.seen.head_since, item.policy.check_deadline);
    let merges_itself = item.policy.merge == MergeMode::Auto && auto_merge_hold(item).is_none();
    match *item.stage() {
        Stage::Checking if in_time => Some(ExtraPoll::Quick),
        Stage::Approved { .. } if merges_itself && in_time => Some(ExtraPoll::Quick),
        Stage::Backlog | Stage::Asking(_) | Stage::Marked(_) | Stage::Closed(_) => None,
        _ => Some(ExtraPoll::Slow),
    }
}
