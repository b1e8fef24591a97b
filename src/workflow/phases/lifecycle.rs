//! Following what happened on the forge: openings, edits, pushes, closings and merges.

use super::bookkeeping::prune_outbox;
use super::triage::triage_unasked;
use crate::domain::{
    Cause, Halt, Kind, Label, Notice, Record, RequestKey, Rights, Round, Stage, Start, Timestamp,
    Trigger,
};
use crate::workflow::intake::label_events::label_was_taken_off;
use crate::workflow::item::Item;
use crate::workflow::keys::{pull_key, push_key};

/// The record of a pull request that has lost its issue. Commands stay taken, rounds keep the
/// numbers that their posts are known by, and approvals remain to be withdrawn.
pub fn orphan_record(of_issue: &Record, mut first: Record, at: Timestamp) -> Record {
    let void = |round: &Round| Round { void: true, ..round.clone() };
    let spoken = of_issue.seen.taken.iter().filter(|key| !matches!(key, RequestKey::Event(_)));
    first.seen.taken = spoken.cloned().collect();
    first.advance(Trigger::Halted(Cause::IssueGone));
    first.authority.stop();
    (first.halts, first.outbox) =
        (vec![Halt { at, cause: Cause::IssueGone }], vec![Notice::Halt { halt: 0 }]);
    first.rounds = of_issue.rounds.iter().map(void).collect();
    (first.statuses, first.merge_orders) =
        (of_issue.statuses.clone(), of_issue.merge_orders.clone());
    first
}

pub fn follow_forge(item: &mut Item) {
    item.record.pull = item.observed.pull.as_ref().map(|pull| pull.number).or(item.record.pull);
    let is_backlog = match *item.stage() {
        Stage::New => !item.observed.installation.watch.is_new(&item.observed.issue),
        Stage::Marked(label) => label_was_taken_off(item, label),
        _ => false,
    };
    if is_backlog {
        item.enter(Trigger::Shelved);
    }
    prune_outbox(item);
    follow_head(item);
    follow_text(item);
    follow_ending(item);
}

/// Decides what an item's arrival starts.
pub fn on_arrival(item: &mut Item) {
    let observed = item.observed;
    if !item.record.seen.waiting.is_empty() {
        return;
    }
    let Some(rights) = observed.rights_of(observed.issue.author.as_deref()) else { return };
    match (item.kind, rights) {
        (Kind::Issue, _) if item.policy.auto_triage => triage_unasked(item, rights),
        (Kind::Pull, Rights::Write) if item.policy.review_all_pulls => {
            item.enter(Trigger::PullOpened)
        }
        (Kind::Pull, Rights::Read | Rights::Triage) => {
            item.enter(Trigger::GoAheadNeeded(Start::Review))
        }
        _ => item.enter(Trigger::Shelved),
    }
}

fn follow_head(item: &mut Item) {
    let Some(pull) = &item.observed.pull else { return };
    let seen = &mut item.record.seen;
    if std::mem::replace(&mut seen.draft, pull.draft) && !pull.draft {
        seen.head_since = item.now;
    }
    if seen.head.as_ref() == Some(&pull.head)
        && seen.base_branch.as_ref() == Some(&pull.base_branch)
    {
        return;
    }
    seen.head = Some(pull.head.clone());
    seen.base_branch = Some(pull.base_branch.clone());
    seen.head_since = item.now;
    item.record.authority.forget_head();
    item.void_round();
    // A pull request that has yet to get its first go-ahead goes on waiting for that.
    if !item.record.rounds.is_empty() || *item.stage() != Stage::Asking(Start::Review) {
        item.react(Trigger::HeadMoved);
    }
}

fn follow_text(item: &mut Item) {
    if item.record.seen.text.as_ref() == Some(&item.text) {
        return;
    }
    let edited = item.record.seen.text.replace(item.text.clone()).is_some();
    item.record.seen.text_since = item.now;
    let branch_is_up = matches!(item.stage(), Stage::Pushing { .. })
        && item.observed.receipt(&push_key(&item.record)).is_some();
    let observed = item.observed;
    let restarts = observed.issue.open && observed.open_pull().is_none() && !branch_is_up;
    if edited && restarts && item.record.is_handled() {
        item.react(Trigger::TextEdited);
    }
}

fn follow_ending(item: &mut Item) {
    let observed = item.observed;
    let merged = observed.pull.as_ref().and_then(|pull| Some((pull.number, pull.merged.clone()?)));
    if let Some(merge) = merged
        && !item.record.merges.iter().any(|(number, _)| *number == merge.0)
    {
        // A merge from before the watch has its trace already, or never asked for one.
        let ours = item.record.is_handled()
            || (!item.is_pull() && merge.1.at > observed.installation.watch.after);
        item.record.merges.push(merge);
        item.record.trace_requests += u32::from(ours);
        item.enter(Trigger::PullMerged);
    }
    let reopening = item.record.outbox.iter().any(|notice| matches!(notice, Notice::Reopen { .. }));
    let reopened_since =
        |at| observed.issue.open && observed.was_reopened(observed.issue.number, at);
    let merged_at = item.record.merges.last().map(|(_, merge)| merge.at);
    match *item.stage() {
        Stage::Merged if merged_at.is_some_and(reopened_since) => item.enter(Trigger::Reopened),
        Stage::Duplicate { .. } if reopened_since(Timestamp::UNIX_EPOCH) => {
            item.enter(Trigger::Reopened)
        }
        Stage::Closed(_) if observed.issue.open => item.enter(Trigger::Reopened),
        Stage::Duplicate { .. } | Stage::Merged | Stage::Closed(_) => {}
        _ if !observed.issue.open && !reopening => {
            let explains = |label: &Label| !label.goes_on_pull() && *label != Label::ReadyForCoding;
            item.enter(Trigger::ItemClosed(item.stage().label().filter(explains)));
        }
        _ if depends_on_pull(item) && observed.pull.as_ref().is_some_and(|pull| !pull.open) => {
            item.void_round();
            item.enter(Trigger::Halted(Cause::PullClosed));
        }
        _ => {}
    }
}

fn depends_on_pull(item: &Item) -> bool {
    match item.stage() {
        Stage::Coding { .. } | Stage::Pushing { .. } => {
            item.record.attempts.last().is_some_and(|attempt| attempt.pull.is_some())
                || item.observed.has_landed(&pull_key(&item.record, item.observed.issue.number))
        }
        Stage::ReadyForCoding { assignment, .. } => assignment.is_rework(),
        Stage::Asking(Start::Review)
        | Stage::Checking
        | Stage::ReadyForReview
        | Stage::Reviewing { .. }
        | Stage::Split { .. }
        | Stage::Approved { .. } => !item.is_pull(),
        _ => false,
    }
}
