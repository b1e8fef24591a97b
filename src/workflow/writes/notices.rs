//! The posts and closings that the outbox still owes the forge.

use super::Effect;
use crate::domain::Notice;
use crate::forge::Write;
use crate::guard::Markdown;
use crate::workflow::item::Item;
use crate::workflow::keys::WriteKey;
use crate::workflow::report::wording::code::{excused_comment, pushed_comment};
use crate::workflow::report::wording::decision::decision_comment;
use crate::workflow::report::wording::halt::halt_comment;
use crate::workflow::report::wording::review::round_comment;
use crate::workflow::report::wording::signed;
use crate::workflow::report::wording::tests::tests_comment;
use crate::workflow::report::wording::triage::triage_comment;

impl Notice {
    pub fn explains_label(&self) -> bool {
        matches!(
            self,
            Self::Triage { .. } | Self::Round { .. } | Self::Decision { .. } | Self::Halt { .. }
        )
    }

    pub fn closes(&self) -> bool {
        matches!(self, Self::CloseDuplicate { .. } | Self::ClosePull { .. })
    }

    /// Whether the work may not go on without it.
    pub fn is_vital(&self) -> bool {
        self.explains_label() || self.closes() || matches!(self, Self::Reopen { .. })
    }
}

pub fn notice_effect(item: &Item, notice: &Notice) -> Option<Effect> {
    let (record, key) = (&item.record, WriteKey::from(notice.clone()));
    let issue = item.observed.issue.number;
    let comment = |on, body| Write::Comment { on, body: signed(item, &key, body) };
    let write = match *notice {
        Notice::React { comment } => Write::React { comment },
        Notice::Reply { on, ref text, .. } => comment(on, Markdown::line(text, 500)),
        Notice::Reopen { .. } => Write::Reopen { number: issue },
        Notice::Triage { pass } => comment(issue, triage_comment(item, &record.passes[pass])),
        Notice::CloseDuplicate { pass } => {
            let of = record.passes[pass].progress.done()?.matched.as_ref()?.number;
            Write::CloseDuplicate { number: issue, of }
        }
        Notice::Pushed { attempt } => {
            let attempt = &record.attempts[attempt];
            comment(attempt.pull?, pushed_comment(item, attempt))
        }
        Notice::ExcusedChecks { result } => {
            comment(record.pull?, excused_comment(item, &record.checks[result]))
        }
        Notice::Tests { run } => {
            comment(record.pull?, tests_comment(item, &record.test_runs[run])?)
        }
        Notice::Round { round } => {
            let held = &record.rounds[round];
            comment(held.pull.number, round_comment(item, round, held.withheld))
        }
        Notice::Disclosure { round } => {
            let posted = WriteKey::from(Notice::Round { round }).to_string();
            let body = signed(item, &posted, round_comment(item, round, false));
            Write::EditComment { id: item.observed.own_post(&posted)?.id, body }
        }
        Notice::Decision { round, decision } => {
            let round = &record.rounds[round];
            comment(round.pull.number, decision_comment(item, round, &round.decisions[decision]))
        }
        Notice::ClosePull { round, .. } => {
            Write::ClosePull { number: record.rounds[round].pull.number }
        }
        Notice::Halt { halt } => comment(issue, halt_comment(item, &record.halts[halt].cause)),
    };
    Some(Effect { key, write })
}
