//! The state machine: every stage of an item, what it carries, and every transition.
//!
//! The rules in `workflow` decide when a [`Trigger`] happens. Where it leads is decided here alone.

use super::{Assignment, Label, Number};
use serde::{Deserialize, Serialize};

/// `pass`, `attempt` and `round` index the record's lists.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Not judged yet.
    #[default]
    New,
    Backlog,
    /// The text changed. Triage starts again once it rests.
    Settling,
    /// Waits for a go-ahead to start this.
    Asking(Start),
    Triaging {
        pass: usize,
    },
    /// Triage suspects a vulnerability, and the repository is public.
    Withheld {
        pass: usize,
    },
    Duplicate {
        of: Number,
    },
    NotReady,
    NotReproducible,
    NoAction,
    /// A person applied one of triage's labels.
    Marked(Label),
    /// `asked` by a person, so that nothing holds the coder back.
    ReadyForCoding {
        assignment: Assignment,
        asked: bool,
    },
    Coding {
        attempt: usize,
    },
    Pushing {
        attempt: usize,
    },
    Checking,
    ReadyForReview,
    Reviewing {
        round: usize,
    },
    Split {
        round: usize,
    },
    Approved {
        round: usize,
    },
    /// Someone else's pull request waits for its author.
    ChangesRequested,
    NeedsHuman(Cause),
    Merged,
    /// With the triage label that explains it, if any.
    Closed(Option<Label>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Trigger {
    Shelved,
    PullOpened,
    TextEdited,
    HeadMoved,
    GoAheadNeeded(Start),
    TriageStarted { pass: usize },
    FoundVulnerability,
    FoundDuplicate { of: Number },
    FoundIncomplete,
    NotReproduced,
    FoundNothing,
    Labelled(Label),
    CodingWanted { assignment: Assignment, asked: bool },
    CodingStarted { attempt: usize },
    Coded,
    Pushed,
    ChecksPassed,
    ReviewStarted { round: usize },
    Approval { round: usize },
    Disagreement { round: usize },
    Disapproval,
    Halted(Cause),
    PullMerged,
    ItemClosed(Option<Label>),
    Reopened,
}

impl Stage {
    /// `None` if the trigger does not concern this stage.
    pub fn after(&self, trigger: Trigger) -> Option<Self> {
        use {Stage::*, Trigger::*};
        let is_reviewed =
            matches!(self, Reviewing { .. } | Split { .. } | Approved { .. } | ChangesRequested);
        // A maintainer can still decide on a round that the item has moved on from.
        let can_be_judged = is_reviewed
            || matches!(self, Asking(_) | ReadyForCoding { .. } | Checking | NeedsHuman(_));
        Some(match (self, trigger) {
            (New | Marked(_), Shelved) | (Duplicate { .. } | Merged | Closed(_), Reopened) => {
                Backlog
            }
            (New, PullOpened) | (Pushing { .. }, Pushed) => Checking,
            (NeedsHuman(_) | Marked(Label::Duplicate) | Merged | Closed(_), TextEdited) => {
                return None;
            }
            (_, TextEdited) => Settling,
            (ReadyForCoding { assignment, asked: false }, HeadMoved) if assignment.is_rework() => {
                Checking
            }
            (Asking(Start::Review) | ReadyForReview, HeadMoved) => Checking,
            (_, HeadMoved) if is_reviewed => Checking,
            (_, GoAheadNeeded(start)) => Asking(start),

            (_, TriageStarted { pass }) => Triaging { pass },
            (&Triaging { pass }, FoundVulnerability) => Withheld { pass },
            (Triaging { .. } | Withheld { .. }, FoundDuplicate { of }) => Duplicate { of },
            (Triaging { .. } | Withheld { .. }, FoundIncomplete) => NotReady,
            (Triaging { .. } | Withheld { .. }, NotReproduced) => NotReproducible,
            (Triaging { .. } | Withheld { .. }, FoundNothing) => NoAction,

            (_, CodingWanted { assignment, asked }) => ReadyForCoding { assignment, asked },
            (_, CodingStarted { attempt }) => Coding { attempt },
            (&Coding { attempt }, Coded) => Pushing { attempt },
            (Checking, ChecksPassed) => ReadyForReview,

            (_, ReviewStarted { round }) => Reviewing { round },
            (_, Approval { round }) if can_be_judged => Approved { round },
            (_, Disagreement { round }) if can_be_judged => Split { round },
            (_, Disapproval) if can_be_judged => ChangesRequested,

            (_, PullMerged) => Merged,
            (Merged, _) => return None,
            (_, Labelled(label)) => Marked(label),
            (_, Halted(cause)) => NeedsHuman(cause),
            (_, ItemClosed(label)) => Closed(label),
            _ => return None,
        })
    }

    /// The label that shows it on the forge.
    pub fn label(&self) -> Option<Label> {
        Some(match *self {
            Self::Duplicate { .. } => Label::Duplicate,
            Self::NotReady => Label::NotReady,
            Self::NotReproducible => Label::NotReproducible,
            Self::Marked(label) | Self::Closed(Some(label)) => label,
            Self::ReadyForCoding { .. } => Label::ReadyForCoding,
            Self::ReadyForReview => Label::ReadyForReview,
            Self::Split { .. } => Label::RequiresManualReview,
            Self::Approved { .. } => Label::ReadyForMerge,
            Self::NeedsHuman(_) => Label::NeedsHuman,
            _ => return None,
        })
    }

    /// The coder is at work, or its change is on the way.
    pub fn is_coding(&self) -> bool {
        matches!(self, Self::Coding { .. } | Self::Pushing { .. })
    }

    pub fn is_approved(&self) -> bool {
        matches!(self, Self::Approved { .. })
    }

    pub fn needs_human(&self) -> bool {
        matches!(self, Self::NeedsHuman(_))
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    Triage,
    Code { guidance: Option<String> },
    Review,
}

/// Why an item needs a human.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Stopped { by: String },
    Rejected { by: String },
    PullClosed,
    IssueGone,
    TriageFailed,
    NeedsDecision,
    CoderFailed,
    GaveUp,
    NoChange,
    SameChange,
    TestsStillFail,
    Secret,
    CheckFixCap(u32),
    CheckDeadline,
    ReworkCap(u32),
    CatchUpCap(u32),
}
