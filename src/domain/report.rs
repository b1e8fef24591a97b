//! What a run hands back: the agent's result, and what fullsend saw for itself.

use super::{
    Ask, CodeResult, CoordinateResult, Number, ReviewResult, Sha, TestResult, Timestamp,
    TriageResult,
};
use serde::{Deserialize, Serialize};

pub type RunOutcome = Result<Report, RunError>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(clippy::large_enum_variant, reason = "a run makes only one")]
pub enum Report {
    Triage(TriageReport),
    Code(CodeReport),
    Review(ReviewReport),
    Coordinate(CoordinateResult),
    Test(TestResult),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum RunError {
    /// The agent had its turn and brought no valid result. This uses up an attempt.
    #[error("{0}")]
    Failed(String),
    /// Not the agent's doing. It uses up no attempt, and nothing is posted.
    #[error(transparent)]
    Trouble(#[from] Trouble),
}

/// Something on this computer or at a provider that keeps work from going on.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{problem} {remedy}")]
pub struct Trouble {
    pub kind: TroubleKind,
    /// A whole sentence.
    pub problem: String,
    /// A whole sentence: what the maintainer can do.
    pub remedy: String,
    pub output: Option<String>,
    /// When it is tried again unasked. `None` waits for a person or a restart.
    pub retry_at: Option<Timestamp>,
    /// What a go-ahead would release, where that is more than another try.
    #[serde(default)]
    pub ask: Option<Box<Ask>>,
}

impl Trouble {
    pub fn new(kind: TroubleKind, problem: impl Into<String>, remedy: impl Into<String>) -> Self {
        let (problem, remedy) = (problem.into(), remedy.into());
        Self { kind, problem, remedy, output: None, retry_at: None, ask: None }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TroubleKind {
    Sandbox,
    Key,
    Budget,
    Setup,
    /// Set-up needs the network for a change. The pin of its `ask` is the commit.
    Dependencies,
    Git,
    /// An input past a stated limit.
    Limit,
    /// A provider's safeguards declined the task. Only a person has it tried again.
    Refusal,
    /// The network, the forge or a provider is away. It is tried again with growing pauses.
    Outage,
}

/// A command that fullsend ran itself.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CommandRun {
    pub command: String,
    /// `None` if it was stopped at its time limit.
    pub exit: Option<i32>,
    /// The head and tail of both streams.
    pub output: String,
}

impl CommandRun {
    pub fn passed(&self) -> bool {
        self.exit == Some(0)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TriageReport {
    pub result: TriageResult,
    /// The commit that was tried. `None` where a duplicate ended the run before any checkout.
    pub base: Option<Sha>,
    /// The judged match, always one of the candidates. The outcome is `duplicate` only if the
    /// match is open, sure enough, and the issue may be closed.
    pub matched: Option<Match>,
    pub test: Option<TestArtifact>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Match {
    pub number: Number,
    pub open: bool,
    pub confidence: f64,
    pub reason: String,
}

/// The test that triage wrote.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct TestArtifact {
    /// Holds the test on top of the tried commit, in the daemon's repository. Never pushed.
    pub commit: Sha,
    pub paths: Vec<String>,
    pub patch: String,
    /// Its run in a clean sandbox, before any fix.
    pub run: CommandRun,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct CodeReport {
    pub result: CodeResult,
    /// `None` if the agent gave up or changed nothing.
    pub change: Option<Change>,
}

/// A commit in the daemon's repository, not yet pushed.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub commit: Sha,
    /// Its first parent.
    pub parent: Sha,
    /// What this commit changes, beyond what it takes unchanged from the base branch.
    pub paths: Vec<String>,
    /// Equal for two commits whose whole difference from the base branch is the same.
    pub diff_id: String,
    /// Where it holds a secret, as `path:line: kind`.
    pub secrets: Vec<String>,
    pub base_has_workflows: bool,
    pub triage_test: Option<CommandRun>,
    pub changed_triage_test: bool,
    /// `None` in a record of version 0.1, which has the next two fields in its place.
    #[serde(default)]
    pub tests: Option<TestResult>,
    pub suite: Option<CommandRun>,
    pub suite_fails_on_base: bool,
    /// The large and the binary files that it adds, each as `path (size)`.
    #[serde(default)]
    pub bulky_files: Vec<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ReviewReport {
    pub result: ReviewResult,
    pub model: Option<String>,
    pub proofs: Vec<Proof>,
}

impl ReviewReport {
    pub fn proof_of(&self, finding: usize) -> Option<&Proof> {
        self.proofs.iter().find(|proof| proof.finding == finding)
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Proof {
    /// An index into the review's findings.
    pub finding: usize,
    pub head: CommandRun,
    pub base: CommandRun,
}
