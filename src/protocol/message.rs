//! The messages: one JSON value per line.
//!
//! A client sends an [`Envelope`] and reads one [`Reply`], as often as it likes. After
//! [`Call::Watch`] the connection only carries replies.

use crate::domain::{
    Action, Candidate, Detail, Entry, Health, ItemRef, Overview, Patch, RepoName, RepoStatus, Row,
    RunKey, Sha, Stats,
};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
pub const MAX_CALL_BYTES: usize = 1 << 20;
pub const MAX_REPLY_BYTES: usize = 128 << 20;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Envelope {
    pub version: u32,
    pub call: Call,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Call {
    Overview,
    /// An overview, then [`Reply::Changed`] whenever something changes. Polling is quick meanwhile.
    Watch,
    Detail {
        item: ItemRef,
    },
    /// Answered once the request has been carried out, or refused.
    Act {
        item: ItemRef,
        action: Action,
    },
    /// The change at `head`, since an earlier head or else since it left the base branch.
    Diff {
        item: ItemRef,
        head: Sha,
        since: Option<Sha>,
    },
    /// Whole entries from a byte offset on, about a megabyte at a time.
    Transcript {
        item: ItemRef,
        run: RunKey,
        offset: u64,
    },
    Similar {
        item: ItemRef,
        limit: usize,
    },
    /// Lets the runs of the item's repository reach a host that they were refused.
    AllowHost {
        item: ItemRef,
        host: String,
    },
    /// Takes a grant back, in one repository or in all.
    WithdrawHost {
        repo: Option<RepoName>,
        host: String,
    },
    /// Where `git fetch` finds the item's latest commit, pushed or not.
    Locate {
        item: ItemRef,
    },
    Stats,
    Pause,
    Resume,
    Shutdown,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// Comes before a watch's long overview, with enough of it for a first screen.
    Preview(Overview),
    Overview(Overview),
    /// `items` replace the rows of the same repository and number; `gone` rows are dropped.
    Changed {
        daemon: Health,
        repos: Vec<RepoStatus>,
        items: Vec<Row>,
        gone: Vec<ItemRef>,
    },
    Detail(Box<Detail>),
    Diff(Patch),
    Transcript {
        entries: Vec<Entry>,
        next_offset: u64,
    },
    Similar(Vec<Candidate>),
    Location {
        repository: std::path::PathBuf,
        commit: Sha,
        branch: String,
    },
    Stats(Stats),
    /// A sentence on what was done.
    Done(String),
    /// The cause and the next step. Its form is the same in every version.
    Refused(String),
}
