//! The writes that the record calls for, in an order that never shows a label without its reason and
//! never posts twice. Nothing here changes the record.

pub mod labels;
pub mod notices;
pub mod pull;
pub mod receipts;

use super::item::{CLOCK_SLACK, Item, later};
use super::keys::WriteKey;
use super::keys::is_trace;
use super::report::wording::signed;
use super::report::wording::trace::trace_comment;
use super::writes::labels::{label_additions, label_removals, waiting_labels};
use super::writes::notices::notice_effect;
use super::writes::pull::{
    head_has_shown_approval, leave_queue_effect, merge_effect, push_effect, status_effect,
};
use crate::domain::{Notice, WriteOutcome};
use crate::forge::Write;
use crate::guard;
use std::time::Duration;

/// The forge gives up on a request after ten seconds. Until then, one with no answer may yet land.
const IN_FLIGHT: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, PartialEq)]
pub struct Effect {
    pub key: WriteKey,
    pub write: Write,
}

/// Every write that is wanted, with those that the forge refused.
fn wanted_writes(item: &Item) -> Vec<(Effect, bool)> {
    let vital = |effect| (effect, true);
    let optional = |effect| (effect, false);
    let of_notice = |notice: &Notice| Some((notice_effect(item, notice)?, notice.is_vital()));
    let (closings, posts): (Vec<_>, Vec<_>) = item.record.outbox.iter().partition(|n| n.closes());
    let status = status_effect(item);
    let approves = status.as_ref().is_some_and(|effect| effect.write.vouches_for_head());
    let withdraws = !approves && head_has_shown_approval(item);

    // An approval comes off before anything else, and goes on last.
    let mut writes = Vec::from_iter(leave_queue_effect(item).map(optional));
    writes.extend(status.clone().filter(|_| withdraws).map(optional));
    writes.extend(label_removals(item).into_iter().map(vital));
    writes.extend(posts.into_iter().filter_map(of_notice));
    writes.extend(status.filter(|_| !withdraws).map(optional));
    if waiting_labels(item).is_empty() {
        writes.extend(label_additions(item).into_iter().map(vital));
    }
    writes.extend(closings.into_iter().filter_map(of_notice));
    // A label that is still settling may be a stop.
    if waiting_labels(item).is_empty() {
        writes.extend(push_effect(item).map(vital));
    }
    writes.extend(merge_effect(item).map(optional));
    writes.extend(trace_effect(item).map(optional));
    writes
}

/// Those that can be sent now, and whether a post that may yet land holds up the rest.
pub fn due_effects(item: &Item) -> (Vec<Effect>, bool) {
    let mut effects = Vec::new();
    for (effect, vital) in wanted_writes(item) {
        let receipt = item
            .observed
            .receipt(&effect.key)
            .filter(|_| !item.forget.contains(&effect.key.to_string()));
        let posts = matches!(effect.write, Write::Comment { .. });
        match receipt.map(|receipt| (&receipt.outcome, receipt.at)) {
            Some((WriteOutcome::Refused(_), _)) if vital => break,
            // Only an observation from after that time would have shown the comment.
            Some((WriteOutcome::Unknown, sent))
                if posts
                    && item.observed.at < later(sent, IN_FLIGHT)
                    && sent <= later(item.now, CLOCK_SLACK) =>
            {
                item.wake_at(later(sent, IN_FLIGHT));
                return (effects, true);
            }
            None | Some((WriteOutcome::Unknown, _)) => effects.push(effect),
            Some(_) => {}
        }
    }
    (effects, false)
}

/// The vital writes that the forge refused: the journal's key of each, and a sentence.
pub fn refused_writes(item: &Item) -> Vec<(String, String)> {
    if item.observed.journal.values().all(|receipt| receipt.outcome.refusal().is_none()) {
        return Vec::new();
    }
    let vital = wanted_writes(item).into_iter().filter(|(_, vital)| *vital);
    let refused = vital.filter_map(|(Effect { key, write }, _)| {
        let why = item.observed.refusal(&key)?.trim_end_matches('.');
        Some((key.to_string(), format!("fullsend could not {write}: {why}.")))
    });
    refused.filter(|(key, _)| !item.forget.contains(key)).collect()
}

fn trace_effect(item: &Item) -> Option<Effect> {
    let (observed, asked) = (item.observed, item.record.trace_requests);
    if asked == 0 || !item.policy.flow_trace {
        return None;
    }
    let on = observed.issue.number;
    let posted = observed.comments.iter().find_map(|comment| {
        let key = observed.own_marker_if(comment, is_trace)?.key;
        (comment.on == on).then_some((comment, key))
    });
    let Some((comment, key)) = posted else {
        // One whose answer was lost may still be on its way, and keeps its place in the line.
        let keys = || (1..=asked).map(WriteKey::Trace);
        let unanswered =
            keys().find(|key| observed.receipt(key).is_some() && !observed.is_answered(key));
        let key = unanswered.or_else(|| keys().next_back())?;
        let body = signed(item, &key, trace_comment(item));
        return Some(Effect { key, write: Write::Comment { on, body } });
    };
    let body = signed(item, &key, trace_comment(item));
    (comment.body.trim() != body.as_str().trim()).then(|| Effect {
        key: WriteKey::EditTrace { asked, hash: guard::text_hash("", body.as_str()) },
        write: Write::EditComment { id: comment.id, body },
    })
}
