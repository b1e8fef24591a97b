//! The writes that take a change to its branch, to a pull request, and into the base branch.

use super::Effect;
use super::labels::shows_lost_approval;
use crate::domain::{Attempt, HeadStatus, Notice, Sha, Stage, StatusState, WriteOutcome};
use crate::forge::Write;
use crate::workflow::gate::holds::{hold_label, push_holds};
use crate::workflow::gate::orders::{last_order, open_order};
use crate::workflow::gate::tests::{AsMerged, as_merged};
use crate::workflow::gate::{Gate, head_status, merge_gate};
use crate::workflow::item::Item;
use crate::workflow::keys::{branch_name, leave_queue_key, merge_key, pull_key, push_key};
use crate::workflow::report::wording::code::pull_text;
use crate::workflow::report::wording::signed;

pub fn push_effect(item: &Item) -> Option<Effect> {
    let Stage::Pushing { attempt } = *item.stage() else { return None };
    let attempt = &item.record.attempts[attempt];
    let commit = attempt.change().filter(|_| push_holds(item).is_empty())?.commit.clone();
    let branch = branch_name(item.observed.issue.number);
    if !item.observed.has_landed(&push_key(&item.record)) {
        let replaces = if attempt.start.is_none() { wholly_own_commits(item) } else { Vec::new() };
        return Some(Effect {
            key: push_key(&item.record),
            write: Write::Push { commit, branch, replaces },
        });
    }
    let key = pull_key(&item.record, item.observed.issue.number);
    (item.observed.own_pull().is_none() && !item.observed.has_landed(&key)).then(|| {
        let (title, body) = pull_text(item, attempt);
        let (body, base) = (signed(item, &key, body), attempt.base_branch.clone());
        Effect { key, write: Write::OpenPull { title, body, branch, base } }
    })
}

/// Earlier attempts with nobody else's commit beneath them, which a new start may replace.
fn wholly_own_commits(item: &Item) -> Vec<Sha> {
    let mut own = Vec::new();
    for attempt in &item.record.attempts {
        if attempt.start.as_ref().is_none_or(|start| own.contains(start)) {
            own.extend(Attempt::change(attempt).map(|change| change.commit.clone()));
        }
    }
    own
}

/// The present head's latest status, if it has yet to be written.
pub fn status_effect(item: &Item) -> Option<Effect> {
    let (key, status) = head_status(item).filter(|(key, _)| !item.observed.is_answered(key))?;
    let HeadStatus { head, state, description } = status.clone();
    let round = Notice::Round { round: item.record.rounds.len().saturating_sub(1) };
    let url = item.observed.receipt(&round.into()).and_then(|it| it.outcome.url()).cloned();
    Some(Effect { key, write: Write::Status { head, state, description, url } })
}

pub fn head_has_shown_approval(item: &Item) -> bool {
    let mut of_head =
        item.record.statuses.iter().filter(|status| Some(&status.head) == item.observed.head());
    of_head.any(|status| status.state == StatusState::Success) || shows_lost_approval(item)
}

pub fn merge_effect(item: &Item) -> Option<Effect> {
    let order = open_order(item).filter(|_| item.stage().is_approved())?;
    let Gate::Open(method) = merge_gate(item, order.by.is_some()) else { return None };
    if !item.observed.local.has_merge_turn || as_merged(item) != Some(AsMerged::Tested) {
        return None;
    }
    let (number, head) = (item.observed.open_pull()?.number, item.live_round()?.head.clone());
    Some(Effect { key: merge_key(&item.record), write: Write::Merge { number, head, method } })
}

/// A merge that the forge has queued goes ahead by itself, also once the approval is gone.
pub fn leave_queue_effect(item: &Item) -> Option<Effect> {
    let (order, pull) = (item.record.merge_orders.last()?, item.observed.open_pull()?);
    let sent = &item.observed.receipt(&merge_key(&item.record))?.outcome;
    // The forge itself drops a pull request whose head moves.
    let may_be_queued = !matches!(sent, WriteOutcome::Refused(_))
        && item.record.rounds.get(order.round)?.head == pull.head;
    let stands =
        item.stage().is_approved() && last_order(item).is_some() && hold_label(item).is_none();
    (may_be_queued && !stands).then(|| Effect {
        key: leave_queue_key(&item.record),
        write: Write::LeaveQueue { number: pull.number },
    })
}
