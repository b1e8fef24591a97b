//! Dispatch: commands, labels and reviews on GitHub become requests, each taken once.

use super::{Observed, Planner};
use crate::config::{MergeMode, Policy};
use crate::domain::{
    Action, Comment, Event, EventKind, Label, Number, PullReviewState, Record, Request, Rights,
    Seen, Sight, Timestamp, Via,
};
use crate::guard::{self, Marker};
use std::collections::BTreeSet;
use std::time::Duration;

pub const RIGHTS_RETRY: Duration = Duration::from_secs(20);

/// A request, with what its author saw and where a reply would go.
pub struct Call {
    pub id: String,
    pub request: Request,
    pub sight: Sight,
    pub on: Option<Number>,
}

impl Call {
    pub fn local(request: &Request, seen: &Seen, now: Timestamp) -> Self {
        let sight = Sight {
            noticed_at: now,
            text: seen.text.clone(),
            head: seen.head.clone(),
            certain: true,
        };
        Self { id: String::new(), request: request.clone(), sight, on: None }
    }

    /// The same call, from a person who is known to have seen the present text and head.
    pub fn having_seen(&self, seen: &Seen) -> Self {
        Self::local(&self.request, seen, self.sight.noticed_at)
    }
}

/// A request before its author's rights are known.
struct Offer<'a> {
    id: String,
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
    let askers = record.grants.iter().filter(|_| merges_a_pull).filter_map(|it| it.by.as_deref());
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
        at > observed.watch.after
            || (on == observed.issue.number && observed.watch.is_new(&observed.issue))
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
        let answered =
            review.at < observed.looking_since && review.commit.as_ref() != Some(&pull.head);
        let asks =
            review.state == PullReviewState::ChangesRequested && review.at > observed.watch.after;
        let guidance =
            Some(guard::visible_text(&review.body)).filter(|body| !body.trim().is_empty());
        (asks && !answered).then_some(Offer {
            id: format!("review-{}", review.id),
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
        id: format!("comment-{}-{}", comment.id, action.name()),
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
        id: event_id(event),
        action: Action::Mark(policy.label_named(name)?),
        by: event.actor.as_deref()?,
        via: Via::Label { event: event.id },
        on: event.on,
        at: event.at,
    })
}

pub fn event_id(event: &Event) -> String {
    format!("event-{}", event.id)
}

impl Planner<'_> {
    /// Runs before anything else, while `record.seen` still holds the previous observation.
    pub(super) fn intake(&mut self, has_local_request: bool) -> Vec<Call> {
        self.claim_own_label_events();
        let observed = self.observed;
        let mut earlier = std::mem::take(&mut self.record.seen.waiting);
        let mut calls = Vec::new();
        let offers = offers(&self.record, observed, self.policy);
        let last_spoken =
            offers.iter().rfind(|offer| !matches!(offer.via, Via::Label { .. })).map(|o| o.at);
        for offer in offers {
            let sight = earlier.remove(&offer.id).unwrap_or_else(|| self.sight_at(offer.at));
            let settled = match (offer.via, &offer.action) {
                (Via::Label { event }, Action::Mark(label)) => {
                    if self.label_event_is_undone(event, offer.on, *label) {
                        self.record.seen.taken.insert(offer.id);
                        continue;
                    }
                    // Requests are taken in the order in which they were made.
                    let is_followed = has_local_request || Some(offer.at) <= last_spoken;
                    // This label comes off at once, and its author is owed the reason.
                    let is_hopeless = *label == Label::ReadyForMerge
                        && (self.live_round().is_none() || sight.head.as_ref() != observed.head());
                    is_followed
                        || is_hopeless
                        || self.has_passed(sight.noticed_at, self.policy.settle)
                }
                _ => true,
            };
            match observed.rights_of(Some(offer.by)) {
                Some(rights) if settled => {
                    self.record.seen.taken.insert(offer.id.clone());
                    let Offer { id, action, by, via, on, at } = offer;
                    let request = Request { action, by: by.into(), rights, via, at };
                    self.drop_waiting_if_stopped(&request);
                    calls.push(Call { id, request, sight, on: Some(on) });
                }
                _ => {
                    self.wake_in(RIGHTS_RETRY);
                    self.record.seen.waiting.insert(offer.id, sight);
                }
            }
        }
        calls
    }

    /// A stop also answers the earlier requests that still wait, which would otherwise undo it.
    pub(super) fn drop_waiting_if_stopped(&mut self, request: &Request) {
        let stops = matches!(request.action, Action::Stop | Action::Mark(Label::NeedsHuman));
        if stops && request.rights == Rights::Write {
            let seen = &mut self.record.seen;
            seen.taken.extend(std::mem::take(&mut seen.waiting).into_keys());
        }
    }

    fn sight_at(&self, asked_at: Timestamp) -> Sight {
        let observed = self.observed;
        let watched = asked_at.as_second() > observed.looking_since.as_second();
        Sight {
            noticed_at: self.now,
            text: self.record.seen.text.clone(),
            head: self.record.seen.head.clone(),
            certain: watched || observed.issue.updated_at <= asked_at,
        }
    }
}
