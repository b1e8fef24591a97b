//! All that fullsend ever writes to a forge, and the forge's answer.

use crate::domain::{Comment, MergeMethod, Number, Pull, Sha, StatusState, WriteOutcome};
use crate::guard::Markdown;
use serde::Serialize;
use std::fmt;

#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Write {
    Comment {
        on: Number,
        body: Markdown,
    },
    EditComment {
        id: u64,
        body: Markdown,
    },
    React {
        comment: u64,
    },
    /// `approves` marks `ready-for-merge`.
    AddLabel {
        on: Number,
        name: String,
        approves: bool,
    },
    RemoveLabel {
        on: Number,
        name: String,
    },
    CloseDuplicate {
        number: Number,
        of: Number,
    },
    Reopen {
        number: Number,
    },
    /// The branch may lose commits only if it ends at one of `replaces`, which are all fullsend's.
    Push {
        commit: Sha,
        branch: String,
        replaces: Vec<Sha>,
    },
    OpenPull {
        title: String,
        body: Markdown,
        branch: String,
        base: String,
    },
    ClosePull {
        number: Number,
    },
    Status {
        head: Sha,
        state: StatusState,
        description: String,
        url: Option<String>,
    },
    /// Without a method it joins the merge queue.
    Merge {
        number: Number,
        head: Sha,
        method: Option<MergeMethod>,
    },
    LeaveQueue {
        number: Number,
    },
}

impl Write {
    /// Such a write goes out only straight after a new observation and plan.
    pub fn is_hard_to_undo(&self) -> bool {
        matches!(
            self,
            Self::Merge { .. }
                | Self::Push { .. }
                | Self::ClosePull { .. }
                | Self::CloseDuplicate { .. }
        )
    }

    /// Writes that vouch for a head go out only while it is still the head.
    pub fn vouches_for_head(&self) -> bool {
        matches!(
            self,
            Self::AddLabel { approves: true, .. }
                | Self::Status { state: StatusState::Success, .. }
        )
    }

    pub fn body(&self) -> Option<&Markdown> {
        match self {
            Self::Comment { body, .. }
            | Self::EditComment { body, .. }
            | Self::OpenPull { body, .. } => Some(body),
            _ => None,
        }
    }
}

impl fmt::Display for Write {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Comment { on, .. } => write!(f, "comment on #{on}"),
            Self::EditComment { id, .. } => write!(f, "edit comment {id}"),
            Self::React { comment } => write!(f, "react to comment {comment}"),
            Self::AddLabel { on, name, .. } => write!(f, "add the label {name} to #{on}"),
            Self::RemoveLabel { on, name } => write!(f, "remove the label {name} from #{on}"),
            Self::CloseDuplicate { number, of } => {
                write!(f, "close #{number} as a duplicate of #{of}")
            }
            Self::Reopen { number } => write!(f, "reopen #{number}"),
            Self::Push { commit, branch, .. } => write!(f, "push {} to {branch}", commit.short()),
            Self::OpenPull { branch, .. } => write!(f, "open a pull request from {branch}"),
            Self::ClosePull { number } => write!(f, "close #{number}"),
            Self::Status { head, .. } => write!(f, "set the review status of {}", head.short()),
            Self::Merge { number, head, .. } => write!(f, "merge #{number} at {}", head.short()),
            Self::LeaveQueue { number } => write!(f, "take #{number} out of the merge queue"),
        }
    }
}

/// The forge's answer to a write.
#[derive(Debug, Clone, PartialEq)]
pub enum Applied {
    Done,
    Comment(Comment),
    Pull(Box<Pull>),
    Overtaken(Sha),
    Refused(String),
}

impl Applied {
    pub fn outcome(&self) -> WriteOutcome {
        match self {
            Self::Done => WriteOutcome::Done { url: None },
            Self::Comment(comment) => WriteOutcome::Done { url: Some(comment.url.clone()) },
            Self::Pull(pull) => WriteOutcome::Done { url: Some(pull.url.clone()) },
            Self::Overtaken(tip) => WriteOutcome::Overtaken(tip.clone()),
            Self::Refused(why) => WriteOutcome::Refused(why.clone()),
        }
    }
}
