//! The outbox: the posts and closings that the record still owes GitHub.

use super::{Effect, Planner, Write};
use crate::domain::{Notice, Stage};
use crate::guard::Markdown;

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
            Self::Tests { run } => format!("tests-{}", run + 1),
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

    pub(super) fn closes(&self) -> bool {
        matches!(self, Self::CloseDuplicate { .. } | Self::ClosePull { .. })
    }

    /// Whether the work may not go on without it.
    pub(super) fn is_vital(&self) -> bool {
        self.explains_label() || self.closes() || matches!(self, Self::Reopen { .. })
    }
}

impl Planner<'_> {
    /// Drops what has been written, and what events have overtaken.
    pub(super) fn tidy_outbox(&mut self) {
        let mut outbox = std::mem::take(&mut self.record.outbox);
        let has_ended = matches!(self.record.stage, Stage::Merged | Stage::Closed(_));
        outbox.retain(|notice| {
            let key = notice.key();
            let over = if notice.is_vital() && !has_ended {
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
            Notice::Reopen { pass } => {
                !observed.issue.open
                    && pass + 1 == record.passes.len()
                    && !matches!(stage, Stage::Closed(_))
            }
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
            Notice::Tests { run } => observed.head() == Some(&record.test_runs[run].head),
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

    pub(super) fn notice_effect(&self, notice: &Notice) -> Option<Effect> {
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
            Notice::Tests { run } => {
                comment(record.pull?, self.tests_comment(&record.test_runs[run])?)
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
}
