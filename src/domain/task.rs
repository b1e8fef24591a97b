//! What the planner asks of a run. People's text in here has lost what the forge does not display.

use super::{Check, Finding, InlineComment, Number, ReviewResult, Role, RunKey, Sha, TestArtifact};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunOrder {
    pub key: RunKey,
    /// A name under `[agents]`, or empty for a run of the tests.
    pub agent: String,
    pub task: Task,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    Triage(TriageTask),
    Code(CodeTask),
    Review(ReviewTask),
    Coordinate(CoordinateTask),
    Test(TestTask),
}

impl Task {
    pub fn role(&self) -> Role {
        match self {
            Self::Triage(_) => Role::Triage,
            Self::Code(_) => Role::Code,
            Self::Review(_) => Role::Review,
            Self::Coordinate(_) => Role::Coordinate,
            Self::Test(_) => Role::Test,
        }
    }
}

/// An issue's or a pull request's words, as they were granted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub number: Number,
    pub title: String,
    pub body: String,
    /// The reporter's replies that a maintainer let through.
    pub replies: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TriageTask {
    pub issue: Brief,
    /// False once a person has reopened it: a match is then only mentioned, and triage goes on.
    pub may_close: bool,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CodeTask {
    pub issue: Brief,
    pub triage_summary: Option<String>,
    /// Applied to the checkout for [`Purpose::Fix`]. Any other attempt has it on the branch already.
    pub test: Option<TestArtifact>,
    pub base_branch: String,
    /// The commit to build on, or `None` for the tip of the base branch.
    pub start: Option<Sha>,
    pub assignment: Assignment,
    /// The agent's words may reveal a vulnerability, so the commit message has none of them.
    pub discreet: bool,
}

/// Why the coder runs, and what it is handed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Assignment {
    pub purpose: Purpose,
    pub guidance: Option<String>,
    pub findings: Vec<Finding>,
    pub inline_comments: Vec<InlineComment>,
    pub failed_checks: Vec<Check>,
}

impl Assignment {
    /// Whether it is about a change that has been pushed already.
    pub fn is_rework(&self) -> bool {
        self.purpose != Purpose::Fix
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Purpose {
    #[default]
    Fix,
    Rework,
    CheckFix,
    /// Merge the base branch into `start` and resolve what clashes.
    Conflict,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Lens {
    #[default]
    Correctness,
    Security,
    Tests,
}

impl Lens {
    /// Seats take the lenses in turn.
    pub fn of_seat(seat: usize) -> Self {
        [Self::Correctness, Self::Security, Self::Tests][seat % 3]
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Correctness => "correctness",
            Self::Security => "security",
            Self::Tests => "tests",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewTask {
    pub pull: Brief,
    pub issue: Option<Brief>,
    pub head: Sha,
    pub base_branch: String,
    pub lens: Lens,
    /// A lone reviewer covers every lens.
    pub panel_size: usize,
    pub earlier: Option<EarlierReview>,
}

/// What this same seat said in its last round.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct EarlierReview {
    pub head: Sha,
    pub result: ReviewResult,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CoordinateTask {
    pub head: Sha,
    pub base_branch: String,
    pub reviews: Vec<(Lens, ReviewResult)>,
}

/// Tests a pull request's head as merged with the tip of its base branch, or alone if the two
/// conflict. No agent takes part.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestTask {
    pub pull: Number,
    pub head: Sha,
    pub base_branch: String,
}

/// What the daemon fetches for a run just before it starts.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Materials {
    pub candidates: Vec<Candidate>,
    pub attachments: Vec<Attachment>,
    pub check_logs: Vec<CheckLog>,
}

/// An older issue that may be the same report. Its words are a stranger's.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Candidate {
    pub number: Number,
    pub title: String,
    pub body: String,
    pub open: bool,
    pub score: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Attachment {
    pub name: String,
    pub media_type: String,
    pub bytes: Vec<u8>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CheckLog {
    pub name: String,
    pub tail: String,
    /// Each as `path:line: message`.
    pub annotations: Vec<String>,
}
