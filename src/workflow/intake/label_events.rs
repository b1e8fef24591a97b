//! Reading label events: which are fullsend's own, and which still stand.

use crate::domain::{Cause, Event, EventKind, Label, Number, Receipt, RequestKey};
use crate::workflow::item::{Item, later};
use std::time::Duration;

/// How long after one of fullsend's label writes its event may be dated.
const EVENT_LAG: Duration = Duration::from_secs(60);

/// The token may be the maintainer's own, so only the journal tells their labels from fullsend's.
/// Newest first: of two events for one label the older is undone, and so asks for nothing.
pub fn claim_own_label_events(item: &mut Item) {
    let observed = item.observed;
    let seen = &mut item.record.seen;
    let orphaned = item.record.halts.first().filter(|halt| halt.cause == Cause::IssueGone);
    let was_sent = |(_, it): &(String, &Receipt)| it.outcome.refusal().is_none();
    for event in observed.events.iter().rev() {
        let EventKind::Labeled(name) = &event.kind else { continue };
        let id = RequestKey::Event(event.id);
        let Some(label) = item.policy.label_named(name) else {
            // Renaming a state label must not turn this name's past into requests.
            seen.taken.insert(id);
            continue;
        };
        let known = seen.taken.contains(&id) || seen.waiting.contains_key(&id);
        if known || !observed.is_account(event.actor.as_deref()) {
            continue;
        }
        // The receipts for these are in the journal of the issue that is gone.
        if orphaned.is_some_and(|halt| event.at <= halt.at) {
            seen.taken.insert(id);
            continue;
        }
        let unclaimed =
            observed.label_writes(event.on, label).filter(was_sent).find(|(key, receipt)| {
                !seen.claimed_labels.contains(key)
                    && (!seen.overdue_labels.contains(key)
                        || event.at <= later(receipt.at, EVENT_LAG))
            });
        if let Some((key, _)) = unclaimed {
            seen.taken.insert(id);
            seen.claimed_labels.insert(key);
        }
    }
    // A write that made no event must not swallow a label that a person applies later.
    let places =
        [observed.issue.number].into_iter().chain(observed.pull.as_ref().map(|it| it.number));
    let writes = places
        .flat_map(|on| Label::ALL.into_iter().flat_map(move |it| observed.label_writes(on, it)));
    for (key, receipt) in writes.filter(was_sent) {
        if later(receipt.at, EVENT_LAG) < observed.at && !seen.claimed_labels.contains(&key) {
            seen.overdue_labels.insert(key);
        }
    }
}

pub fn label_event_is_undone(item: &Item, id: u64, on: Number, label: Label) -> bool {
    events_of(item, on, label).any(|event| event.id > id)
}

pub fn label_was_taken_off(item: &Item, label: Label) -> bool {
    let issue = item.observed.issue.number;
    let last = events_of(item, issue, label).max_by_key(|event| event.id);
    last.is_some_and(|event| matches!(event.kind, EventKind::Unlabeled(_)))
}

fn events_of<'a>(item: &'a Item, on: Number, label: Label) -> impl Iterator<Item = &'a Event> {
    item.observed.events.iter().filter(move |event| match &event.kind {
        EventKind::Labeled(name) | EventKind::Unlabeled(name) => {
            event.on == on && item.policy.label_named(name) == Some(label)
        }
        _ => false,
    })
}
