//! The order of writes, which never shows a label without its reason and never posts twice.

use super::{Effect, Planner, Write};
use crate::domain::{Landing, Notice, Timestamp};
use crate::guard;
use std::time::Duration;

/// GitHub gives up on a request after ten seconds. Until then, one with no answer may yet land.
const IN_FLIGHT: Duration = Duration::from_secs(10);

impl Planner<'_> {
    /// Every write that is wanted, with those that GitHub refused.
    fn wanted_writes(&self) -> Vec<(Effect, bool)> {
        let vital = |effect| (effect, true);
        let optional = |effect| (effect, false);
        let of_notice = |notice: &Notice| Some((self.notice_effect(notice)?, notice.is_vital()));
        let (closings, posts): (Vec<_>, Vec<_>) =
            self.record.outbox.iter().partition(|n| n.closes());
        let status = self.status_effect();
        let approves = status.as_ref().is_some_and(|effect| effect.write.vouches_for_head());
        let withdraws = !approves && self.head_has_shown_approval();

        // An approval comes off before anything else, and goes on last.
        let mut writes = Vec::from_iter(self.leave_queue_effect().map(optional));
        writes.extend(status.clone().filter(|_| withdraws).map(optional));
        writes.extend(self.label_removals().into_iter().map(vital));
        writes.extend(posts.into_iter().filter_map(of_notice));
        writes.extend(status.filter(|_| !withdraws).map(optional));
        if self.waiting_labels().is_empty() {
            writes.extend(self.label_additions().into_iter().map(vital));
        }
        writes.extend(closings.into_iter().filter_map(of_notice));
        // A label that is still settling may be a stop.
        if self.waiting_labels().is_empty() {
            writes.extend(self.push_effect().map(vital));
        }
        writes.extend(self.merge_effect().map(optional));
        writes.extend(self.trace_effect().map(optional));
        writes
    }

    pub(super) fn effects(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        for (effect, vital) in self.wanted_writes() {
            let receipt = self
                .observed
                .journal
                .get(&effect.key)
                .filter(|_| !self.out.forget.contains(&effect.key));
            let posts = matches!(effect.write, Write::Comment { .. });
            match receipt.map(|receipt| (&receipt.landing, receipt.at)) {
                Some((Landing::Refused(_), _)) if vital => break,
                // Judged by the time of the look, which is what would have shown the comment.
                Some((Landing::Unknown, sent)) if posts && !self.looked_after(sent) => break,
                None | Some((Landing::Unknown, _)) => effects.push(effect),
                Some(_) => {}
            }
        }
        effects
    }

    fn looked_after(&mut self, sent: Timestamp) -> bool {
        let settled = super::later(sent, IN_FLIGHT);
        let looked =
            self.observed.at >= settled || sent > super::later(self.now, super::CLOCK_SLACK);
        if !looked {
            self.wake_at(settled);
            self.out.has_post_in_doubt = true;
        }
        looked
    }

    /// The vital writes that GitHub refused: the key of each, and a sentence.
    pub(super) fn refused_writes(&self) -> Vec<(String, String)> {
        if !self
            .observed
            .journal
            .values()
            .any(|receipt| matches!(receipt.landing, Landing::Refused(_)))
        {
            return Vec::new();
        }
        let vital = self.wanted_writes().into_iter().filter(|(_, vital)| *vital);
        let refused = vital.filter_map(|(Effect { key, write }, _)| {
            let why = self.observed.refusal(&key).filter(|_| !self.out.forget.contains(&key))?;
            Some((key, format!("fullsend could not {write}: {}.", why.trim_end_matches('.'))))
        });
        refused.collect()
    }

    fn trace_effect(&self) -> Option<Effect> {
        let (observed, asked) = (self.observed, self.record.trace_requests);
        if asked == 0 || !self.policy.flow_trace {
            return None;
        }
        let on = observed.issue.number;
        let posted = observed.comments.iter().find_map(|comment| {
            let key = observed.own_marker_if(comment, |m| m.key.starts_with("trace-"))?.key;
            (comment.on == on).then_some((comment, key))
        });
        let Some((comment, key)) = posted else {
            // One whose answer was lost may still be on its way, and keeps its place in the line.
            let keys = || (1..=asked).map(|count| format!("trace-{count}"));
            let unanswered = keys().find(|key| observed.landing(key) == Some(&Landing::Unknown));
            let key = unanswered.or_else(|| keys().next_back())?;
            let body = self.signed(&key, self.trace_comment());
            return Some(Effect { key, write: Write::Comment { on, body } });
        };
        let body = self.signed(&key, self.trace_comment());
        (comment.body.trim() != body.as_str().trim()).then(|| Effect {
            key: format!("retrace-{asked}-{}", guard::text_hash("", body.as_str())),
            write: Write::EditComment { id: comment.id, body },
        })
    }
}
