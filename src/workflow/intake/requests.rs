//! Commands, labels and reviews on the forge become requests, each taken once.

use super::label_events::{claim_own_label_events, label_event_is_undone};
use crate::config::{MergeMode, Policy};
use crate::domain::{
    Action, Comment, Event, EventKind, Label, Number, PullReviewState, Record, Request, RequestKey,
    Rights, Seen, Timestamp, Via, Viewed,
};
use crate::guard::{self, Marker};
use crate::workflow::item::Item;
use crate::workflow::observed::Observed;
use std::collections::BTreeSet;
use std::time::Duration;

pub const RIGHTS_RETRY: Duration = Duration::from_secs(20);

/// A request, with what its author had before them.
pub struct Incoming {
    pub request: Request,
    pub viewed: Viewed,
    /// Which it is on the forge, and where a reply would go.
    pub origin: Option<(RequestKey, Number)>,
}

impl Incoming {
    /// From a person who is known to have had `seen` before them.
    pub fn local(request: &Request, seen: &Seen, noticed_at: Timestamp) -> Self {
        let viewed =
            Viewed { noticed_at, text: seen.text.clone(), head: seen.head.clone(), certain: true };
        Self { request: request.clone(), viewed, origin: None }
    }
}

/// A request before its author's rights are known.
struct Offer<'a> {
    id: RequestKey,
    action: Action,
    by: &'a str,
    via: Via,
    on: Number,
    at: Timestamp,
}

/// Everyone whose rights the next plan may depend on, in lower case.
pub fn people_to_look_up(
    record: &Record,
    observed: &Observed,
    policy: &Policy,
) -> BTreeSet<String> {
    let offers = offers(record, observed, policy);
    let foreign_posters = observed.comments.iter().filter(|comment| {
        Marker::find_if(&comment.body, |marker| observed.is_foreign(marker)).is_some()
    });
    let others = [&observed.issue.author]
        .into_iter()
        .chain(foreign_posters.map(|comment| &comment.author))
        .chain(observed.reviews.iter().map(|review| &review.author))
        .chain(observed.inline_comments.iter().map(|comment| &comment.author));
    let deciders = record.rounds.last().into_iter().flat_map(|round| &round.decisions);
    let merges_a_pull = observed.issue.is_pull && policy.merge == MergeMode::Auto;
    let askers = record
        .authority
        .grants()
        .iter()
        .filter(|_| merges_a_pull)
        .filter_map(|it| it.by.as_deref());
    offers
        .iter()
        .map(|offer| offer.by)
        .chain(askers)
        .chain(others.filter_map(Option::as_deref))
        .chain(deciders.map(|decision| decision.by.as_str()))
        .map(str::to_lowercase)
        .collect()
}

fn offers<'a>(record: &Record, observed: &'a Observed, policy: &Policy) -> Vec<Offer<'a>> {
    let is_new = |on: Number, at: Timestamp| {
        at > observed.installation.watch.after
            || (on == observed.issue.number && observed.installation.watch.is_new(&observed.issue))
    };
    let commands =
        observed.comments.iter().filter(|comment| is_new(comment.on, comment.created_at)).flat_map(
            |comment| {
                let offers = command_offers(comment, policy).into_iter();
                offers.filter(|_| observed.own_marker(comment).is_none())
            },
        );
    let labels = observed
        .events
        .iter()
        .filter(|event| is_new(event.on, event.at))
        .filter_map(|event| label_offer(event, policy));
    let reviews = observed.standing_reviews().into_iter().filter_map(|review| {
        let pull = observed.own_pull()?;
        // A push while the daemon was away has answered a review of an earlier head.
        let answered = review.at < observed.installation.polling_since
            && review.commit.as_ref() != Some(&pull.head);
        let asks = review.state == PullReviewState::ChangesRequested
            && review.at > observed.installation.watch.after;
        let guidance =
            Some(guard::visible_text(&review.body)).filter(|body| !body.trim().is_empty());
        (asks && !answered).then_some(Offer {
            id: RequestKey::Review(review.id),
            action: Action::Code { guidance },
            by: review.author.as_deref()?,
            via: Via::Review { id: review.id },
            on: pull.number,
            at: review.at,
        })
    });
    let mut offers: Vec<_> = labels.chain(reviews).chain(commands).collect();
    let mut ids = BTreeSet::new();
    offers.retain(|offer| !record.seen.taken.contains(&offer.id) && ids.insert(offer.id.clone()));
    // Within one second, a label and a comment come in no known order. A stop is the safe last word.
    let labels = offers.iter().filter(|offer| matches!(offer.via, Via::Label { .. }));
    let stop = labels
        .max_by_key(|offer| offer.at)
        .filter(|last| last.action == Action::Mark(Label::NeedsHuman));
    let stop = stop.map(|offer| offer.via);
    offers.sort_by_key(|offer| (offer.at, Some(offer.via) == stop));
    offers
}

fn command_offers<'a>(comment: &'a Comment, policy: &Policy) -> Vec<Offer<'a>> {
    let Some(by) = comment.author.as_deref() else { return Vec::new() };
    let offer = |action: Action| Offer {
        id: RequestKey::Comment { id: comment.id, command: action.name().into() },
        action,
        by,
        via: Via::Comment { id: comment.id, on: comment.on },
        on: comment.on,
        at: comment.created_at,
    };
    guard::commands(&comment.body, policy.bare_commands).into_iter().map(offer).collect()
}

fn label_offer<'a>(event: &'a Event, policy: &Policy) -> Option<Offer<'a>> {
    let EventKind::Labeled(name) = &event.kind else { return None };
    Some(Offer {
        id: RequestKey::Event(event.id),
        action: Action::Mark(policy.label_named(name)?),
        by: event.actor.as_deref()?,
        via: Via::Label { event: event.id },
        on: event.on,
        at: event.at,
    })
}

/// Runs before anything else, while `record.seen` still holds the previous observation.
pub fn take_requests(item: &mut Item, has_local_request: bool) -> Vec<Incoming> {
    claim_own_label_events(item);
    let observed = item.observed;
    let mut earlier = std::mem::take(&mut item.record.seen.waiting);
    let mut requests = Vec::new();
    let offers = offers(&item.record, observed, item.policy);
    let last_spoken =
        offers.iter().rfind(|offer| !matches!(offer.via, Via::Label { .. })).map(|o| o.at);
    for offer in offers {
        let viewed = earlier.remove(&offer.id).unwrap_or_else(|| view_at(item, offer.at));
        let settled = match (offer.via, &offer.action) {
            (Via::Label { event }, Action::Mark(label)) => {
                if label_event_is_undone(item, event, offer.on, *label) {
                    item.record.seen.taken.insert(offer.id);
                    continue;
                }
                // Requests are taken in the order in which they were made.
                let is_followed = has_local_request || Some(offer.at) <= last_spoken;
                // This label comes off at once, and its author is owed the reason.
                let is_hopeless = *label == Label::ReadyForMerge
                    && (item.live_round().is_none() || viewed.head.as_ref() != observed.head());
                is_followed || is_hopeless || item.has_passed(viewed.noticed_at, item.policy.settle)
            }
            _ => true,
        };
        match observed.rights_of(Some(offer.by)) {
            Some(rights) if settled => {
                item.record.seen.taken.insert(offer.id.clone());
                let Offer { id, action, by, via, on, at } = offer;
                let request = Request { action, by: by.into(), rights, via, at };
                drop_waiting_if_stopped(item, &request);
                requests.push(Incoming { request, viewed, origin: Some((id, on)) });
            }
            _ => {
                item.wake_in(RIGHTS_RETRY);
                item.record.seen.waiting.insert(offer.id, viewed);
            }
        }
    }
    requests
}

/// A stop also answers the earlier requests that still wait, which would otherwise undo it.
pub fn drop_waiting_if_stopped(item: &mut Item, request: &Request) {
    let stops = matches!(request.action, Action::Stop | Action::Mark(Label::NeedsHuman));
    if stops && request.rights == Rights::Write {
        let seen = &mut item.record.seen;
        seen.taken.extend(std::mem::take(&mut seen.waiting).into_keys());
    }
}

fn view_at(item: &Item, asked_at: Timestamp) -> Viewed {
    let observed = item.observed;
    let watched = asked_at.as_second() > observed.installation.polling_since.as_second();
    Viewed {
        noticed_at: item.now,
        text: item.record.seen.text.clone(),
        head: item.record.seen.head.clone(),
        certain: watched || observed.issue.updated_at <= asked_at,
    }
}
