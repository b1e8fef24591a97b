//! What an item waits for, and what the maintainer can do about it.

use super::question::{Question, open_question};
use super::reasons::stage_status;
use super::wording::with_typed_commands;
use crate::domain::{
    CheckState, Kind, Progress, Standing, State, Status, Trouble, TroubleKind, Vote,
};
use crate::workflow::Plan;
use crate::workflow::gate::orders::{Merging, merge_progress};
use crate::workflow::item::Item;
use crate::workflow::observed::Unreadable;
use crate::workflow::writes::pull::leave_queue_effect;
use crate::workflow::writes::refused_writes;

/// The status of an item that the planner has never had to look at.
pub fn backlog_status(open: bool, kind: Kind) -> Status {
    if !open {
        return Status { state: State::Closed, reason: "Closed.".into(), ..Status::default() };
    }
    let step = if kind == Kind::Pull { "review" } else { "triage" };
    let reason = format!("Not started. A go-ahead or /{step} starts its {step}.");
    Status { state: State::Backlog, reason, can_allow: true, ..Status::default() }
}

/// The status of an item for which no plan can be made.
pub fn failure_status(known: Status, problem: &str, needs_person: bool) -> Status {
    let reason = format!("Waiting to try again: {}.", problem.trim_end_matches('.'));
    Status { state: State::Blocked, reason, needs_person, can_allow: false, ..known }
}

pub fn status(item: &Item, plan: &Plan) -> Status {
    let forge = item.observed.repo.forge;
    let (state, phase, mut reason) = stage_status(item, plan);
    let live = item.record.rounds.last().filter(|round| !round.void);
    let votes = live.into_iter().flat_map(|round| &round.seats).map(|seat| match &seat.progress {
        Progress::Done(report) => Vote::Cast(report.result.verdict),
        Progress::Pending => Vote::Pending,
        Progress::Failed(_) | Progress::Cancelled => Vote::Failed,
    });
    let aside = match open_question(item) {
        _ if leave_queue_effect(item)
            .is_some_and(|it| item.observed.refusal(&it.key).is_some()) =>
        {
            &format!(" {forge} would not take it out of the merge queue: remove it there.")
        }
        Some(Question::Edit) => {
            " The issue was edited: a go-ahead accepts that, /triage starts over."
        }
        Some(Question::SecurityReview(_)) => " A review's security details wait for your release.",
        _ if state != State::Queued && !item.record.seen.waiting.is_empty() => {
            &format!(" A request on {forge} waits to settle, or for its author's rights.")
        }
        _ => "",
    };
    reason.push_str(aside);
    let standing = item.standing();
    let stuck_on_checks = state == State::Checking
        && item.observed.own_pull().is_some()
        && matches!(standing, Some(Standing::Red { .. }));
    let status = Status {
        needs_person: stuck_on_checks
            || (plan.ask.is_some()
                && !matches!(state, State::Backlog | State::Merged | State::Closed))
            || (state == State::ReadyForMerge && merge_progress(item) != Some(Merging::Testing))
            || matches!(state, State::RequiresManualReview | State::NeedsHuman),
        can_allow: plan.ask.is_some(),
        head: item.observed.pull.as_ref().map(|pull| pull.head.clone()).unwrap_or_default(),
        votes: votes.collect(),
        checks: standing.and_then(|standing| match standing {
            Standing::Green(0) => None,
            Standing::Green(_) => Some(CheckState::Passed),
            Standing::Absent | Standing::Pending(_) => Some(CheckState::Pending),
            Standing::Red { .. } => Some(CheckState::Failed),
        }),
        tests: item.record.shown_tests().map(|result| result.status),
        state,
        phase,
        reason: with_typed_commands(item, &reason),
    };
    match &plan.trouble {
        _ if item.observed.is_ignored() && item.observed.issue.open => Status {
            state: State::NoAction,
            reason: "Left alone while it has the label fullsend-ignore.".into(),
            needs_person: false,
            ..status
        },
        Some(trouble) => Status {
            state: State::Blocked,
            reason: trouble.to_string(),
            needs_person: trouble.kind != TroubleKind::Outage,
            can_allow: true,
            ..status
        },
        None => match first_trouble(item).filter(|_| plan.ask.is_some()) {
            Some(asking) => {
                Status { state: State::NeedsGoAhead, reason: asking.to_string(), ..status }
            }
            None => with_local_waits(item, plan, status),
        },
    }
}

/// The waits that are this daemon's doing, and not the workflow's.
fn with_local_waits(item: &Item, plan: &Plan, status: Status) -> Status {
    if let Some(Unreadable { problem, is_denied }) = &item.observed.unreadable {
        let mut failing = failure_status(status.clone(), problem, *is_denied);
        failing.reason.extend(is_denied.then_some(" Check the token's permissions."));
        match status.state {
            State::Checking => return failing,
            State::ReadyForMerge => {
                return Status { reason: failing.reason, needs_person: true, ..status };
            }
            _ => {}
        }
    }
    let local = &item.observed.local;
    let has_started =
        plan.runs.is_empty() || plan.runs.iter().any(|it| local.started_runs.contains(&it.key));
    let reason = match status.state {
        state if has_started || !state.is_working() => return status,
        _ if local.is_paused => "fullsend is paused. `fullsend resume` lets it go on.",
        State::Triaging if local.is_indexing => {
            "Waiting for the repository's issues to be indexed."
        }
        _ if local.lacks_slots => "Waiting for a free slot (max_parallel).",
        _ => return status,
    };
    Status { state: State::Queued, reason: reason.into(), ..status }
}

/// Trouble that has a remedy, and is not only a question.
pub fn blocking_trouble(item: &Item) -> Option<Trouble> {
    first_trouble(item).filter(|trouble| trouble.ask.is_none())
}

/// What keeps the item from going on: first whatever needs a person.
pub fn first_trouble(item: &Item) -> Option<Trouble> {
    let refused = refused_writes(item).into_iter().next().map(|(_, problem)| {
        Trouble::new(
            TroubleKind::Git,
            problem,
            "Mend the cause, then give the go-ahead to try again.",
        )
    });
    let of_runs = item.record.troubles.values().min_by_key(|it| (it.retry_at, it.ask.is_some()));
    refused.or_else(|| of_runs.cloned())
}
