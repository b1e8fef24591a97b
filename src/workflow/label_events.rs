//! Reading label events: which are fullsend's own, and which still stand.

use super::intake::event_id;
use super::labels::addition_prefix;
use super::{Planner, later};
use crate::domain::{Cause, Event, EventKind, Label, Landing, Number};
use std::time::Duration;

/// How long after one of fullsend's label writes its event may be dated.
const EVENT_LAG: Duration = Duration::from_secs(60);

impl Planner<'_> {
    /// The token may be the maintainer's own, so only the journal tells their labels from fullsend's.
    /// Newest first: of two events for one label the older is undone, and so asks for nothing.
    pub(super) fn claim_own_label_events(&mut self) {
        let observed = self.observed;
        let seen = &mut self.record.seen;
        let orphaned = self.record.halts.first().filter(|halt| halt.cause == Cause::IssueGone);
        let additions = || {
            observed.journal.iter().filter(|(key, receipt)| {
                key.starts_with("label-") && !matches!(receipt.landing, Landing::Refused(_))
            })
        };
        for event in observed.events.iter().rev() {
            let EventKind::Labeled(name) = &event.kind else { continue };
            let id = event_id(event);
            let Some(label) = self.policy.label_named(name) else {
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
            let prefix = addition_prefix(event.on, label);
            let unclaimed = additions().find(|(key, receipt)| {
                key.starts_with(&prefix)
                    && !seen.taken.contains(*key)
                    && (!seen.taken.contains(&overdue(key))
                        || event.at <= later(receipt.at, EVENT_LAG))
            });
            if let Some((key, _)) = unclaimed {
                seen.taken.extend([id, key.clone()]);
            }
        }
        // A write that made no event must not swallow a label that a person applies later.
        for (key, receipt) in additions() {
            if later(receipt.at, EVENT_LAG) < observed.at && !seen.taken.contains(key) {
                seen.taken.insert(overdue(key));
            }
        }
    }

    pub(super) fn label_event_is_undone(&self, id: u64, on: Number, label: Label) -> bool {
        self.events_of(on, label).any(|event| event.id > id)
    }

    pub(super) fn label_was_taken_off(&self, label: Label) -> bool {
        let issue = self.observed.issue.number;
        let last = self.events_of(issue, label).max_by_key(|event| event.id);
        last.is_some_and(|event| matches!(event.kind, EventKind::Unlabeled(_)))
    }

    fn events_of(&self, on: Number, label: Label) -> impl Iterator<Item = &Event> {
        self.observed.events.iter().filter(move |event| match &event.kind {
            EventKind::Labeled(name) | EventKind::Unlabeled(name) => {
                event.on == on && self.policy.label_named(name) == Some(label)
            }
            _ => false,
        })
    }

    /// The labels that people applied and that have not been taken as requests yet.
    pub(super) fn waiting_labels(&self) -> Vec<Label> {
        let events = self.observed.events.iter();
        events
            .filter(|event| self.record.seen.waiting.contains_key(&event_id(event)))
            .filter_map(|event| match &event.kind {
                EventKind::Labeled(name) => self.policy.label_named(name),
                _ => None,
            })
            .collect()
    }
}

fn overdue(key: &str) -> String {
    format!("overdue-{key}")
}
