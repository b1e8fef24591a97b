//! What the record keeps so that its writes can be derived from it.

use crate::domain::{Choice, HeadStatus, Label, Notice, Stage, StatusState, Tally};
use crate::forge::Write;
use crate::workflow::item::Item;
use crate::workflow::keys::WriteKey;
use crate::workflow::writes::labels::{label_additions, label_places, shows_lost_approval};
use std::collections::BTreeSet;

/// Drops what has been written, and what events have overtaken.
pub fn prune_outbox(item: &mut Item) {
    let mut outbox = std::mem::take(&mut item.record.outbox);
    let has_ended = matches!(item.stage(), Stage::Merged | Stage::Closed(_));
    outbox.retain(|notice| {
        let key = WriteKey::from(notice.clone());
        let over = if notice.is_vital() && !has_ended {
            item.observed.has_landed(&key)
        } else {
            item.observed.is_answered(&key)
        };
        !over && is_still_wanted(item, notice)
    });
    item.record.outbox = outbox;
}

fn is_still_wanted(item: &Item, notice: &Notice) -> bool {
    let (record, observed) = (&item.record, item.observed);
    let stage = record.stage();
    match *notice {
        Notice::Reopen { pass } => {
            !observed.issue.open
                && pass + 1 == record.passes.len()
                && !matches!(stage, Stage::Closed(_))
        }
        Notice::Triage { pass } => {
            let superseded = matches!(stage, Stage::Settling | Stage::Marked(_) | Stage::Closed(_));
            pass + 1 == record.passes.len() && !superseded
        }
        Notice::CloseDuplicate { pass } => {
            matches!(stage, Stage::Duplicate { .. })
                && observed.issue.open
                && pass + 1 == record.passes.len()
        }
        Notice::Round { round } => !record.rounds[round].void,
        Notice::ExcusedChecks { result } => observed.head() == Some(&record.checks[result].head),
        Notice::Tests { run } => observed.head() == Some(&record.test_runs[run].head),
        Notice::ClosePull { round, decision } => {
            let round = &record.rounds[round];
            stage.needs_human()
                && observed.head() == Some(&round.head)
                && !observed.was_reopened(round.pull.number, round.decisions[decision].at)
        }
        Notice::Halt { halt } => stage.needs_human() && halt + 1 == record.halts.len(),
        _ => true,
    }
}

/// Keeps `fullsend/review` on the present head true.
pub fn note_status(item: &mut Item) {
    let Some(head) = item.observed.head() else { return };
    let last = item.record.statuses.iter().rfind(|status| status.head == *head);
    let verdict =
        item.live_round().map(|round| (round.tally, round.decisions.last().map(|d| d.choice)));
    let (state, description) = match verdict {
        Some((_, Some(_))) if item.stage().is_approved() => {
            (StatusState::Success, "Approved by a maintainer")
        }
        Some(_) if item.stage().is_approved() => {
            (StatusState::Success, "Approved by every reviewer")
        }
        Some((_, Some(Choice::Reject))) => (StatusState::Failure, "Rejected by a maintainer"),
        Some((_, Some(Choice::Rework)) | (Some(Tally::Rework), None)) => {
            (StatusState::Failure, "Changes requested")
        }
        Some(_) if matches!(item.stage(), Stage::Split { .. }) => {
            (StatusState::Pending, "A maintainer has to decide")
        }
        _ if last.map_or_else(
            || shows_lost_approval(item),
            |last| last.state == StatusState::Success,
        ) =>
        {
            (StatusState::Pending, "The approval no longer holds")
        }
        _ => return,
    };
    let status = HeadStatus { head: head.clone(), state, description: description.into() };
    if last != Some(&status) {
        item.record.statuses.push(status);
    }
}

/// Remembers each label by its name, so that it still comes off after a renaming.
pub fn note_own_labels(item: &mut Item) {
    let was_added = |on, label| item.observed.label_writes(on, label).next().is_some();
    let noted = item.record.seen.own_labels.as_ref();
    let mut own = BTreeSet::new();
    for (on, names, _) in label_places(item) {
        let is_own = |name: &&String| match (item.policy.label_named(name), noted) {
            (Some(label), _) => was_added(on, label),
            (None, Some(noted)) => noted.contains(&(on, name.to_lowercase())),
            // The first release noted no names, so the default ones are all that is known.
            (None, None) => Label::ALL.into_iter().any(|label| {
                let shown = |name: &String| item.policy.label_named(name) == Some(label);
                label.default_name() == *name && was_added(on, label) && !names.iter().any(shown)
            }),
        };
        own.extend(names.iter().filter(is_own).map(|name| (on, name.to_lowercase())));
    }
    // Before the write, since the daemon may stop right after it.
    for effect in label_additions(item) {
        if let Write::AddLabel { on, name, .. } = effect.write {
            own.insert((on, name.to_lowercase()));
        }
    }
    if noted.is_some() || !own.is_empty() {
        item.record.seen.own_labels = Some(own);
    }
}
