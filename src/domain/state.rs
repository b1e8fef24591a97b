//! The states that users see, and the labels that show some of them on the forge.

use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Label {
    Duplicate,
    NotReady,
    NotReproducible,
    ReadyForCoding,
    ReadyForReview,
    ReadyForMerge,
    RequiresManualReview,
    NeedsHuman,
}

impl Label {
    pub const ALL: [Self; 8] = [
        Self::Duplicate,
        Self::NotReady,
        Self::NotReproducible,
        Self::ReadyForCoding,
        Self::ReadyForReview,
        Self::ReadyForMerge,
        Self::RequiresManualReview,
        Self::NeedsHuman,
    ];

    pub fn state(self) -> State {
        match self {
            Self::Duplicate => State::Duplicate,
            Self::NotReady => State::NotReady,
            Self::NotReproducible => State::NotReproducible,
            Self::ReadyForCoding => State::ReadyForCoding,
            Self::ReadyForReview => State::ReadyForReview,
            Self::ReadyForMerge => State::ReadyForMerge,
            Self::RequiresManualReview => State::RequiresManualReview,
            Self::NeedsHuman => State::NeedsHuman,
        }
    }

    pub fn default_name(self) -> &'static str {
        self.state().name()
    }

    /// Whether an issue's pull request carries it too.
    pub fn goes_on_pull(self) -> bool {
        matches!(
            self,
            Self::ReadyForReview
                | Self::ReadyForMerge
                | Self::RequiresManualReview
                | Self::NeedsHuman
        )
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    #[default]
    Backlog,
    NeedsGoAhead,
    Blocked,
    NoAction,
    Queued,
    Triaging,
    Duplicate,
    NotReady,
    NotReproducible,
    ReadyForCoding,
    Coding,
    Checking,
    ReadyForReview,
    Reviewing,
    RequiresManualReview,
    ReadyForMerge,
    NeedsHuman,
    Merged,
    Closed,
}

impl State {
    pub fn name(self) -> &'static str {
        match self {
            Self::Backlog => "backlog",
            Self::NeedsGoAhead => "needs-go-ahead",
            Self::Blocked => "blocked",
            Self::NoAction => "no-action",
            Self::Queued => "queued",
            Self::Triaging => "triaging",
            Self::Duplicate => "duplicate",
            Self::NotReady => "not-ready",
            Self::NotReproducible => "not-reproducible",
            Self::ReadyForCoding => "ready-for-coding",
            Self::Coding => "coding",
            Self::Checking => "checking",
            Self::ReadyForReview => "ready-for-review",
            Self::Reviewing => "reviewing",
            Self::RequiresManualReview => "requires-manual-review",
            Self::ReadyForMerge => "ready-for-merge",
            Self::NeedsHuman => "needs-human",
            Self::Merged => "merged",
            Self::Closed => "closed",
        }
    }

    /// Whether fullsend moves it on without a person.
    pub fn is_working(self) -> bool {
        matches!(
            self,
            Self::Queued | Self::Triaging | Self::Coding | Self::Checking | Self::Reviewing
        )
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An item's place in the pipeline.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    Triage,
    Code,
    Checks,
    Review,
    Merge,
    Done,
}
