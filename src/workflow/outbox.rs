//! Turning the record into writes, in an order that never shows a label without its reason.

use super::{Effect, Planner, Write};
use crate::domain::{Choice, HeadStatus, Landing, Notice, Stage, StatusState, Tally};
use crate::guard::{self, Markdown};
use std::time::Duration;

/// GitHub gives up on a request after ten seconds. Until then, one with no answer may yet land.
const IN_FLIGHT: Duration = Duration::from_secs(10);

impl Notice {
    pub(super) fn key(&self) -> String {
        match self {
            Self::React { comment } => format!("react-{comment}"),
            Self::Reply { to, .. } => format!("reply-{to}"),
            Self::Reopen { pass } => format!("reopen-{}", pass + 1),
            Self::Triage { pass } => format!("triage-{}", pass + 1),
            Self::CloseDuplicate { pass } => format!("close-duplicate-{}", pass + 1),
            Self::Pushed { attempt } => format!("pushed-{}", attempt + 1),
            Self::ExcusedChecks { result } => format!("checks-{}", result + 1),
            Self::Round { round } => format!("round-{}", round + 1),
            Self::Disclosure { round } => format!("disclose-{}", round + 1),
            Self::Decision { round, decision } => {
                format!("decision-{}-{}", round + 1, decision + 1)
            }
            Self::ClosePull { round, decision } => {
                format!("close-pull-{}-{}", round + 1, decision + 1)
            }
            Self::Halt { halt } => format!("halt-{}", halt + 1),
        }
    }

    fn explains_label(&self) -> bool {
        matches!(
            self,
            Self::Triage { .. } | Self::Round { .. } | Self::Decision { .. } | Self::Halt { .. }
        )
    }

    fn closes(&self) -> bool {
        matches!(self, Self::CloseDuplicate { .. } | Self::ClosePull { .. })
    }

    /// Whether the work may not go on without it.
    fn is_vital(&self) -> bool {
        self.explains_label() || self.closes() || matches!(self, Self::Reopen { .. })
    }
}

impl Planner<'_> {
    /// Drops what has been written, and what events have overtaken.
    pub(super) fn tidy_outbox(&mut self) {
        let mut outbox = std::mem::take(&mut self.record.outbox);
        outbox.retain(|notice| {
            let key = notice.key();
            let over = if notice.is_vital() {
                self.observed.has_landed(&key)
            } else {
                self.observed.is_answered(&key)
            };
            !over && self.still_holds(notice)
        });
        self.record.outbox = outbox;
    }

    fn still_holds(&self, notice: &Notice) -> bool {
        let (record, observed) = (&self.record, self.observed);
        let stage = &record.stage;
        match *notice {
            Notice::Reopen { pass } => !observed.issue.open && pass + 1 == record.passes.len(),
            Notice::Triage { pass } => {
                let superseded =
                    matches!(stage, Stage::Settling | Stage::Marked(_) | Stage::Closed(_));
                pass + 1 == record.passes.len() && !superseded
            }
            Notice::CloseDuplicate { pass } => {
                *stage == Stage::Duplicate && observed.issue.open && pass + 1 == record.passes.len()
            }
            Notice::Round { round } => !record.rounds[round].void,
            Notice::ExcusedChecks { result } => {
                observed.head() == Some(&record.checks[result].head)
            }
            Notice::ClosePull { round, decision } => {
                let round = &record.rounds[round];
                *stage == Stage::NeedsHuman
                    && observed.head() == Some(&round.head)
                    && !observed.was_reopened(round.pull.number, round.decisions[decision].at)
            }
            Notice::Halt { halt } => *stage == Stage::NeedsHuman && halt + 1 == record.halts.len(),
            _ => true,
        }
    }

    pub(super) fn owes_explanation(&self) -> bool {
        self.record.outbox.iter().any(Notice::explains_label)
    }

    /// Every write that is wanted, with those that GitHub refused.
    fn wanted_writes(&self) -> Vec<(Effect, bool)> {
        let vital = |effect| (effect, true);
        let optional = |effect| (effect, false);
        let of_notice = |notice: &Notice| Some((self.notice_effect(notice)?, notice.is_vital()));
        let (closings, posts): (Vec<_>, Vec<_>) =
            self.record.outbox.iter().partition(|n| n.closes());
        let status = self.status_effect();
        let approves = status.as_ref().is_some_and(|effect| effect.write.vouches_for_head());
        let withdraws =
            !approves && self.record.statuses.iter().any(|s| s.state == StatusState::Success);

        // An approval comes off before anything else, and goes on last.
        let mut writes: Vec<_> = self.label_removals().into_iter().map(vital).collect();
        writes.extend(status.clone().filter(|_| withdraws).map(optional));
        writes.extend(posts.into_iter().filter_map(of_notice));
        writes.extend(status.filter(|_| !withdraws).map(optional));
        if self.waiting_labels().is_empty() {
            writes.extend(self.label_additions().into_iter().map(vital));
        }
        writes.extend(closings.into_iter().filter_map(of_notice));
        writes.extend(self.push_effect().map(vital));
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

    fn looked_after(&mut self, sent: crate::domain::Timestamp) -> bool {
        let settled = super::later(sent, IN_FLIGHT);
        let looked =
            self.observed.at >= settled || sent > super::later(self.now, super::CLOCK_SLACK);
        if !looked {
            self.wake_at(settled);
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

    fn notice_effect(&self, notice: &Notice) -> Option<Effect> {
        let (record, key) = (&self.record, notice.key());
        let issue = self.observed.issue.number;
        let comment = |on, body| Write::Comment { on, body: self.signed(&key, body) };
        let write = match *notice {
            Notice::React { comment } => Write::React { comment },
            Notice::Reply { on, ref text, .. } => comment(on, Markdown::line(text, 500)),
            Notice::Reopen { .. } => Write::Reopen { number: issue },
            Notice::Triage { pass } => comment(issue, self.triage_comment(&record.passes[pass])),
            Notice::CloseDuplicate { pass } => {
                let of = record.passes[pass].progress.done()?.matched.as_ref()?.number;
                Write::CloseDuplicate { number: issue, of }
            }
            Notice::Pushed { attempt } => {
                let attempt = &record.attempts[attempt];
                comment(attempt.pull?, self.pushed_comment(attempt))
            }
            Notice::ExcusedChecks { result } => {
                comment(record.pull?, self.excused_comment(&record.checks[result]))
            }
            Notice::Round { round } => {
                let held = &record.rounds[round];
                comment(held.pull.number, self.round_comment(round, held.withheld))
            }
            Notice::Disclosure { round } => {
                let posted = Notice::Round { round }.key();
                let body = self.signed(&posted, self.round_comment(round, false));
                Write::EditComment { id: self.observed.own_post(&posted)?.id, body }
            }
            Notice::Decision { round, decision } => {
                let round = &record.rounds[round];
                comment(round.pull.number, self.decision_comment(round, &round.decisions[decision]))
            }
            Notice::ClosePull { round, .. } => {
                Write::ClosePull { number: record.rounds[round].pull.number }
            }
            Notice::Halt { halt } => comment(issue, self.halt_comment(&record.halts[halt].cause)),
        };
        Some(Effect { key, write })
    }

    /// Keeps `fullsend/review` on the present head true.
    pub(super) fn note_status(&mut self) {
        let Some(head) = self.observed.head() else { return };
        let last = self.record.statuses.iter().rfind(|status| status.head == *head);
        let verdict =
            self.live_round().map(|round| (round.tally, round.decisions.last().map(|d| d.choice)));
        let (state, description) = match verdict {
            Some((_, Some(_))) if self.record.stage == Stage::Approved => {
                (StatusState::Success, "Approved by a maintainer")
            }
            Some(_) if self.record.stage == Stage::Approved => {
                (StatusState::Success, "Approved by every reviewer")
            }
            Some((_, Some(Choice::Reject))) => (StatusState::Failure, "Rejected by a maintainer"),
            Some((_, Some(Choice::Rework)) | (Some(Tally::Rework), None)) => {
                (StatusState::Failure, "Changes requested")
            }
            Some(_) if self.record.stage == Stage::Split => {
                (StatusState::Pending, "A maintainer has to decide")
            }
            _ if last.map_or_else(
                || self.shows_lost_approval(),
                |last| last.state == StatusState::Success,
            ) =>
            {
                (StatusState::Pending, "The approval no longer holds")
            }
            _ => return,
        };
        let status = HeadStatus { head: head.clone(), state, description: description.into() };
        if last != Some(&status) {
            self.record.statuses.push(status);
        }
    }

    /// The present head's latest status, if it has yet to be written.
    fn status_effect(&self) -> Option<Effect> {
        let head = self.observed.head()?;
        let index = self.record.statuses.iter().rposition(|status| status.head == *head)?;
        let HeadStatus { head, state, description } = self.record.statuses[index].clone();
        let key = format!("status-{}", index + 1);
        let round = Notice::Round { round: self.record.rounds.len().saturating_sub(1) };
        let url = self.observed.url_of(&round.key()).map(str::to_owned);
        (!self.observed.is_answered(&key))
            .then_some(Effect { key, write: Write::Status { head, state, description, url } })
    }

    /// Branch protection may require the status, so a merge waits for it.
    pub(super) fn status_is_posted(&self) -> bool {
        let last =
            self.record.statuses.iter().rfind(|status| Some(&status.head) == self.observed.head());
        last.is_some_and(|status| status.state == StatusState::Success)
            && self.status_effect().is_none()
    }

    fn trace_effect(&self) -> Option<Effect> {
        let (observed, asked) = (self.observed, self.record.trace_requests);
        if asked == 0 || !self.policy.flow_trace {
            return None;
        }
        let on = observed.issue.number;
        let posted = observed.comments.iter().find_map(|comment| {
            let key = observed.own_marker(comment)?.key;
            (comment.on == on && key.starts_with("trace-")).then_some((comment, key))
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
        let key = format!("retrace-{asked}-{}", guard::text_hash("", body.as_str()));
        (comment.body.trim() != body.as_str().trim())
            .then_some(Effect { key, write: Write::EditComment { id: comment.id, body } })
    }
}
