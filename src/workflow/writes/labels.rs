//! Labels: the forge shows the stored state, and one state at a time.

use super::Effect;
use crate::domain::{EventKind, Label, Notice, Number, RequestKey, Stage};
use crate::forge::Write;
use crate::workflow::item::Item;
use crate::workflow::keys::WriteKey;

/// On an item that fullsend never took up, the labels are the people's own.
pub fn manages_labels(item: &Item) -> bool {
    item.record.is_handled()
        || !item.record.checks.is_empty()
        || matches!(item.stage(), Stage::Asking(_) | Stage::Checking)
}

/// The issue and its pull request, each with its labels and the one that it should have.
pub fn label_places<'a>(item: &'a Item) -> Vec<(Number, &'a [String], Option<Label>)> {
    let observed = item.observed;
    let wanted = item.stage().label();
    let mut places = vec![(observed.issue.number, observed.issue.labels.as_slice(), wanted)];
    if let Some(pull) = observed.pull.as_ref().filter(|_| !item.is_pull()) {
        let wanted = wanted.filter(|label| label.goes_on_pull() && pull.merged.is_none());
        places.push((pull.number, &pull.labels, wanted));
    }
    places
}

/// The labels that people applied and that have not been taken as requests yet.
pub fn waiting_labels(item: &Item) -> Vec<Label> {
    let events = item.observed.events.iter();
    events
        .filter(|event| item.record.seen.waiting.contains_key(&RequestKey::Event(event.id)))
        .filter_map(|event| match &event.kind {
            EventKind::Labeled(name) => item.policy.label_named(name),
            _ => None,
        })
        .collect()
}

fn is_own_former_label(item: &Item, on: Number, name: &str) -> bool {
    let own = item.record.seen.own_labels.as_ref();
    item.policy.label_named(name).is_none()
        && own.is_some_and(|own| own.contains(&(on, name.to_lowercase())))
}

pub fn label_removals(item: &Item) -> Vec<Effect> {
    let waiting = waiting_labels(item);
    let mut removals = Vec::new();
    for (on, names, wanted) in label_places(item) {
        for name in names {
            let key_name = match item.policy.label_named(name) {
                None if is_own_former_label(item, on, name) => format!("former-{name}"),
                Some(label) if Some(label) != wanted => {
                    let may_still_count = waiting.contains(&label)
                        && (label != Label::ReadyForMerge || item.live_round().is_some());
                    if may_still_count || !(manages_labels(item) || is_false_approval(item, label))
                    {
                        continue;
                    }
                    label.default_name().into()
                }
                _ => continue,
            };
            let key =
                next_key(item, |count| WriteKey::RemoveLabel { on, name: key_name.clone(), count });
            removals.push(Effect { key, write: Write::RemoveLabel { on, name: name.clone() } });
        }
    }
    removals
}

/// `ready-for-merge` from a lost store's days, or applied by hand since the watch began.
fn is_false_approval(item: &Item, label: Label) -> bool {
    let observed = item.observed;
    let applied_lately = observed.events.iter().any(|event| {
        matches!(&event.kind, EventKind::Labeled(name) if item.policy.label_named(name) == Some(label))
            && event.at > observed.installation.watch.after
    });
    label == Label::ReadyForMerge && (shows_lost_approval(item) || applied_lately)
}

/// Whether the pull request still shows an approval that only an earlier installation knew of.
pub fn shows_lost_approval(item: &Item) -> bool {
    let observed = item.observed;
    let Some(pull) = observed.open_pull().filter(|_| item.record.rounds.is_empty()) else {
        return false;
    };
    let approves = |name: &String| item.policy.label_named(name) == Some(Label::ReadyForMerge);
    let is_earlier = |post| observed.own_marker_if(post, |m| observed.is_foreign(m)).is_some();
    observed.issue.labels.iter().chain(&pull.labels).any(approves)
        && observed.comments.iter().any(is_earlier)
}

pub fn label_additions(item: &Item) -> Vec<Effect> {
    let has = |names: &[String], label| {
        names.iter().any(|name| item.policy.label_named(name) == Some(label))
    };
    let missing = label_places(item).into_iter().filter_map(|(on, names, wanted)| {
        let label = wanted.filter(|label| !has(names, *label))?;
        let name = item.policy.label_name(label).to_owned();
        let write = Write::AddLabel { on, name, approves: label == Label::ReadyForMerge };
        Some(Effect { key: next_key(item, |count| WriteKey::AddLabel { on, label, count }), write })
    });
    // A label that a person put on, and took off again, is theirs to take off.
    let theirs = matches!(item.stage(), Stage::Marked(_) | Stage::Closed(_));
    if theirs { Vec::new() } else { missing.collect() }
}

/// A phase hands over only once the forge has shown its outcome.
pub fn label_is_shown(item: &Item) -> bool {
    label_additions(item).is_empty()
        && item.record.seen.waiting.is_empty()
        && !item.record.outbox.iter().any(Notice::explains_label)
}

/// The same label may come and go many times, so its writes are counted. One that was refused
/// keeps its key, and is not sent again.
fn next_key(item: &Item, key: impl Fn(usize) -> WriteKey) -> WriteKey {
    let is_used = |count: &usize| {
        item.observed.receipt(&key(*count)).is_some_and(|it| it.outcome.refusal().is_none())
    };
    key(1 + (1..).take_while(is_used).count())
}
