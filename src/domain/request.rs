//! What people ask for. A command, a label, a key and a CLI call all become a [`Request`].

use super::{Label, Number, Rights, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Triage,
    Code {
        guidance: Option<String>,
    },
    Review,
    Trace,
    Stop,
    /// The go-ahead. `pin` is that of the [`super::Ask`] that the person saw.
    Allow {
        pin: Option<String>,
    },
    /// In each decision, `head` is the commit that the person saw; without it, the reviewed one.
    Approve {
        head: Option<String>,
        note: Option<String>,
    },
    /// Without `findings`, all of the round's go to the coder.
    Rework {
        head: Option<String>,
        note: Option<String>,
        findings: Option<Vec<FindingId>>,
    },
    Reject {
        head: Option<String>,
        note: Option<String>,
    },
    Merge {
        head: Option<String>,
    },
    /// A person applied a label that starts nothing.
    Mark(Label),
}

impl Action {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Triage => "triage",
            Self::Code { .. } => "code",
            Self::Review => "review",
            Self::Trace => "trace",
            Self::Stop => "stop",
            Self::Allow { .. } => "allow",
            Self::Approve { .. } => "approve",
            Self::Rework { .. } => "rework",
            Self::Reject { .. } => "reject",
            Self::Merge { .. } => "merge",
            Self::Mark(label) => label.default_name(),
        }
    }
}

/// A finding of the current round: indexes into its seats, and into that seat's findings.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FindingId {
    pub seat: usize,
    pub finding: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: Action,
    pub by: String,
    pub rights: Rights,
    pub via: Via,
    pub at: Timestamp,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// The dashboard or the command line.
    Local,
    Comment {
        id: u64,
        on: Number,
    },
    Label {
        event: u64,
    },
    Review {
        id: u64,
    },
}

/// Names a request that was made on the forge. One comment can hold several commands.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum RequestKey {
    Comment { id: u64, command: String },
    Event(u64),
    Review(u64),
}

impl From<RequestKey> for String {
    fn from(key: RequestKey) -> Self {
        match key {
            RequestKey::Comment { id, command } => format!("comment-{id}-{command}"),
            RequestKey::Event(id) => format!("event-{id}"),
            RequestKey::Review(id) => format!("review-{id}"),
        }
    }
}

impl TryFrom<String> for RequestKey {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts: Vec<_> = text.splitn(3, '-').collect();
        match (&parts[..], parts.get(1).and_then(|id| id.parse().ok())) {
            (["comment", _, command], Some(id)) => {
                Ok(Self::Comment { id, command: (*command).into() })
            }
            (["event", _], Some(id)) => Ok(Self::Event(id)),
            (["review", _], Some(id)) => Ok(Self::Review(id)),
            _ => Err(format!("{text:?} names no request")),
        }
    }
}

/// A line of the audit log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Audit {
    pub request: Request,
    pub answer: Answer,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Accepted,
    /// It cannot apply, and why.
    Refused(String),
    /// The person lacks the right.
    Denied,
}
