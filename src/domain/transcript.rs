//! A run's transcript: one JSON [`Entry`] per line, appended as things happen.

use super::{Charge, Timestamp};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Timestamp,
    #[serde(flatten)]
    pub step: Step,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Step {
    /// fullsend's own word on what it is doing.
    Note {
        text: String,
    },
    Prompt {
        text: String,
    },
    /// The agent's words.
    Text {
        text: String,
    },
    /// A shell command or another tool call.
    Call {
        tool: String,
        input: String,
    },
    Output {
        text: String,
        failed: bool,
    },
    Cost {
        charge: Charge,
    },
    Result {
        json: String,
    },
}
