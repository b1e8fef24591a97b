//! The names of writes. Their text is in the journal and in the markers of posts, so it never changes.

use crate::domain::{Issue, Label, Notice, Number, Record};
use crate::guard::Marker;
use std::fmt;

/// The same in every plan that wants the write, and unique within the item. Numbers count from 1.
#[derive(Debug, Clone, PartialEq)]
pub enum WriteKey {
    Notice(Notice),
    Push { attempt: usize },
    Pull { issue: Number, attempt: usize },
    Status(usize),
    AddLabel { on: Number, label: Label, count: usize },
    RemoveLabel { on: Number, name: String, count: usize },
    Merge { order: usize },
    LeaveQueue { order: usize },
    Trace(u32),
    EditTrace { asked: u32, hash: String },
}

impl From<Notice> for WriteKey {
    fn from(notice: Notice) -> Self {
        Self::Notice(notice)
    }
}

impl fmt::Display for WriteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Push { attempt } => write!(f, "push-{attempt}"),
            Self::Pull { issue, attempt } => write!(f, "pull-{issue}-{attempt}"),
            Self::Status(count) => write!(f, "status-{count}"),
            Self::AddLabel { on, label, count } => {
                write!(f, "label-{on}-{}-{count}", label.default_name())
            }
            Self::RemoveLabel { on, name, count } => write!(f, "unlabel-{on}-{name}-{count}"),
            Self::Merge { order } => write!(f, "merge-{order}"),
            Self::LeaveQueue { order } => write!(f, "leave-queue-{order}"),
            Self::Trace(count) => write!(f, "trace-{count}"),
            Self::EditTrace { asked, hash } => write!(f, "retrace-{asked}-{hash}"),
            Self::Notice(notice) => match notice {
                Notice::React { comment } => write!(f, "react-{comment}"),
                Notice::Reply { to, .. } => write!(f, "reply-{}", String::from(to.clone())),
                Notice::Reopen { pass } => write!(f, "reopen-{}", pass + 1),
                Notice::Triage { pass } => write!(f, "triage-{}", pass + 1),
                Notice::CloseDuplicate { pass } => write!(f, "close-duplicate-{}", pass + 1),
                Notice::Pushed { attempt } => write!(f, "pushed-{}", attempt + 1),
                Notice::ExcusedChecks { result } => write!(f, "checks-{}", result + 1),
                Notice::Tests { run } => write!(f, "tests-{}", run + 1),
                Notice::Round { round } => write!(f, "round-{}", round + 1),
                Notice::Disclosure { round } => write!(f, "disclose-{}", round + 1),
                Notice::Decision { round, decision } => {
                    write!(f, "decision-{}-{}", round + 1, decision + 1)
                }
                Notice::ClosePull { round, decision } => {
                    write!(f, "close-pull-{}-{}", round + 1, decision + 1)
                }
                Notice::Halt { halt } => write!(f, "halt-{}", halt + 1),
            },
        }
    }
}

pub fn is_trace(marker: &Marker) -> bool {
    marker.key.starts_with("trace-")
}

/// The issue that a listed pull request belongs to, if fullsend's account opened it for one.
pub fn issue_of_pull(pull: &Issue, account: &str) -> Option<Number> {
    let by_account =
        pull.author.as_ref().is_some_and(|author| author.eq_ignore_ascii_case(account));
    let marker = Marker::find(&pull.body).filter(|_| pull.is_pull && by_account)?;
    marker.key.strip_prefix("pull-")?.split('-').next()?.parse().ok()
}

pub fn branch_name(issue: Number) -> String {
    format!("fullsend/issue-{issue}")
}

/// Of the last attempt.
pub fn push_key(record: &Record) -> WriteKey {
    WriteKey::Push { attempt: record.attempts.len() }
}

pub fn pull_key(record: &Record, issue: Number) -> WriteKey {
    WriteKey::Pull { issue, attempt: record.attempts.len() }
}

/// Of the last order.
pub fn merge_key(record: &Record) -> WriteKey {
    WriteKey::Merge { order: record.merge_orders.len() }
}

pub fn leave_queue_key(record: &Record) -> WriteKey {
    WriteKey::LeaveQueue { order: record.merge_orders.len() }
}

/// Of every merge, and of taking each back.
pub fn merge_keys(record: &Record) -> impl Iterator<Item = WriteKey> {
    (1..=record.merge_orders.len())
        .flat_map(|order| [WriteKey::Merge { order }, WriteKey::LeaveQueue { order }])
}
