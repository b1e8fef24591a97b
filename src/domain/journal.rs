//! The journal: what became of each write to a forge.

use super::{Sha, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One item's receipts, by the keys of their effects.
pub type Journal = BTreeMap<String, Receipt>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub at: Timestamp,
    #[serde(rename = "landing")]
    pub outcome: WriteOutcome,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum WriteOutcome {
    /// Stored before the write is sent. It stays if the answer never comes.
    Unknown,
    Done {
        url: Option<String>,
    },
    /// A push found someone else's commits on the branch, which ends at this one.
    Overtaken(Sha),
    Refused(String),
}

impl WriteOutcome {
    pub fn refusal(&self) -> Option<&str> {
        if let Self::Refused(why) = self { Some(why) } else { None }
    }

    pub fn url(&self) -> Option<&String> {
        if let Self::Done { url } = self { url.as_ref() } else { None }
    }
}
