//! The label guard: GitHub shows the stored state, and one state at a time.

use super::{Effect, Planner, Write};
use crate::domain::{EventKind, Label, Number, Stage};
use std::collections::BTreeSet;

pub fn addition_prefix(on: Number, label: Label) -> String {
    format!("label-{on}-{}-", label.default_name())
}

impl Planner<'_> {
    pub(super) fn wanted_label(&self) -> Option<Label> {
        Some(match self.record.stage {
            Stage::Duplicate => Label::Duplicate,
            Stage::NotReady => Label::NotReady,
            Stage::NotReproducible => Label::NotReproducible,
            Stage::Marked(label) | Stage::Closed(Some(label)) => label,
            Stage::ReadyForCoding { .. } => Label::ReadyForCoding,
            Stage::ReadyForReview => Label::ReadyForReview,
            Stage::Split => Label::RequiresManualReview,
            Stage::Approved => Label::ReadyForMerge,
            Stage::NeedsHuman => Label::NeedsHuman,
            _ => return None,
        })
    }

    /// On an item that fullsend never took up, the labels are the people's own.
    pub(super) fn manages_labels(&self) -> bool {
        self.record.is_handled()
            || !self.record.checks.is_empty()
            || matches!(self.record.stage, Stage::Asking(_) | Stage::Checking)
    }

    /// The issue and its pull request, each with its labels and the one that it should have.
    fn label_places(&self) -> Vec<(Number, &[String], Option<Label>)> {
        let observed = self.observed;
        let wanted = self.wanted_label();
        let mut places = vec![(observed.issue.number, observed.issue.labels.as_slice(), wanted)];
        if let Some(pull) = observed.pull.as_ref().filter(|_| !observed.issue.is_pull) {
            let wanted = wanted.filter(|label| label.goes_on_pull() && pull.merged.is_none());
            places.push((pull.number, &pull.labels, wanted));
        }
        places
    }

    /// Remembers each label by its name, so that it still comes off after a renaming.
    pub(super) fn note_own_labels(&mut self) {
        let was_added = |on, label| {
            let prefix = addition_prefix(on, label);
            self.observed.journal.keys().any(|key| key.starts_with(&prefix))
        };
        let noted = self.record.seen.own_labels.as_ref();
        let mut own = BTreeSet::new();
        for (on, names, _) in self.label_places() {
            let is_own = |name: &&String| match (self.policy.label_named(name), noted) {
                (Some(label), _) => was_added(on, label),
                (None, Some(noted)) => noted.contains(&(on, name.to_lowercase())),
                // The first release noted no names, so the default ones are all that is known.
                (None, None) => Label::ALL.into_iter().any(|label| {
                    let shown = |name: &String| self.policy.label_named(name) == Some(label);
                    label.default_name() == *name
                        && was_added(on, label)
                        && !names.iter().any(shown)
                }),
            };
            own.extend(names.iter().filter(is_own).map(|name| (on, name.to_lowercase())));
        }
        // Before the write, since the daemon may stop right after it.
        for effect in self.label_additions() {
            if let Write::AddLabel { on, name, .. } = effect.write {
                own.insert((on, name.to_lowercase()));
            }
        }
        if noted.is_some() || !own.is_empty() {
            self.record.seen.own_labels = Some(own);
        }
    }

    fn is_own_former_label(&self, on: Number, name: &str) -> bool {
        let own = self.record.seen.own_labels.as_ref();
        self.policy.label_named(name).is_none()
            && own.is_some_and(|own| own.contains(&(on, name.to_lowercase())))
    }

    pub(super) fn label_removals(&self) -> Vec<Effect> {
        let waiting = self.waiting_labels();
        let mut removals = Vec::new();
        for (on, names, wanted) in self.label_places() {
            for name in names {
                if self.is_own_former_label(on, name) {
                    let key = self.next_key(&format!("unlabel-{on}-former-{name}-"));
                    removals
                        .push(Effect { key, write: Write::RemoveLabel { on, name: name.clone() } });
                }
                let Some(label) =
                    self.policy.label_named(name).filter(|label| Some(*label) != wanted)
                else {
                    continue;
                };
                let may_still_count = waiting.contains(&label)
                    && (label != Label::ReadyForMerge || self.live_round().is_some());
                if !may_still_count && (self.manages_labels() || self.is_false_approval(label)) {
                    let key = self.next_key(&format!("unlabel-{on}-{}-", label.default_name()));
                    removals
                        .push(Effect { key, write: Write::RemoveLabel { on, name: name.clone() } });
                }
            }
        }
        removals
    }

    /// `ready-for-merge` from a lost store's days, or applied by hand since the watch began.
    fn is_false_approval(&self, label: Label) -> bool {
        let observed = self.observed;
        let applied_lately = observed.events.iter().any(|event| {
            matches!(&event.kind, EventKind::Labeled(name) if self.policy.label_named(name) == Some(label))
                && event.at > observed.watch.after
        });
        label == Label::ReadyForMerge && (self.shows_lost_approval() || applied_lately)
    }

    /// Whether the pull request still shows an approval that only an earlier installation knew of.
    pub(super) fn shows_lost_approval(&self) -> bool {
        let observed = self.observed;
        let Some(pull) = observed.open_pull().filter(|_| self.record.rounds.is_empty()) else {
            return false;
        };
        let approves = |name: &String| self.policy.label_named(name) == Some(Label::ReadyForMerge);
        let is_earlier = |post| observed.own_marker_if(post, |m| observed.is_foreign(m)).is_some();
        observed.issue.labels.iter().chain(&pull.labels).any(approves)
            && observed.comments.iter().any(is_earlier)
    }

    pub(super) fn label_additions(&self) -> Vec<Effect> {
        let has = |names: &[String], label| {
            names.iter().any(|name| self.policy.label_named(name) == Some(label))
        };
        let missing = self.label_places().into_iter().filter_map(|(on, names, wanted)| {
            let label = wanted.filter(|label| !has(names, *label))?;
            let name = self.policy.label_name(label).to_owned();
            let write = Write::AddLabel { on, name, approves: label == Label::ReadyForMerge };
            Some(Effect { key: self.next_key(&addition_prefix(on, label)), write })
        });
        // A label that a person put on, and took off again, is theirs to take off.
        let theirs = matches!(self.record.stage, Stage::Marked(_) | Stage::Closed(_));
        if theirs { Vec::new() } else { missing.collect() }
    }

    /// A phase hands over only once GitHub has shown its outcome.
    pub(super) fn label_is_shown(&self) -> bool {
        self.label_additions().is_empty()
            && self.record.seen.waiting.is_empty()
            && !self.owes_explanation()
    }

    /// The same label may come and go many times, so its writes are counted. One that was refused
    /// keeps its key, and is not sent again.
    fn next_key(&self, prefix: &str) -> String {
        let keys = (1..).map(|count| format!("{prefix}{count}"));
        let mut free = keys.skip_while(|key| {
            self.observed.journal.contains_key(key) && self.observed.refusal(key).is_none()
        });
        free.next().unwrap_or_default()
    }
}
