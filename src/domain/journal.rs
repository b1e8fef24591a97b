//! The journal: what became of each write to GitHub.

use super::{Sha, Timestamp};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// One item's receipts, by the keys of their effects.
pub type Journal = BTreeMap<String, Receipt>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub at: Timestamp,
    pub landing: Landing,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Landing {
    /// Stored before the write is sent. It stays if the answer never comes.
    Unknown,
    Done {
        url: Option<String>,
    },
    /// A push found someone else's commits on the branch, which ends at this one.
    Overtaken(Sha),
    Refused(String),
}
