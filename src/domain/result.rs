//! The agent contract: what each role returns. Doc comments here reach the agent in the schema.

use super::Number;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Triage,
    Code,
    Review,
    Coordinate,
    Test,
    Setup,
}

impl Role {
    pub fn name(self) -> &'static str {
        match self {
            Self::Triage => "triage",
            Self::Code => "code",
            Self::Review => "review",
            Self::Coordinate => "coordinate",
            Self::Test => "test",
            Self::Setup => "setup",
        }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TriageOutcome {
    #[default]
    Ready,
    NotReady,
    NotReproducible,
    NeedsDecision,
    Duplicate,
    NoAction,
    Blocked,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TriageResult {
    pub outcome: TriageOutcome,
    /// What you tried and what happened, in a few sentences.
    pub summary: String,
    /// The issue asks for new behaviour.
    #[serde(default)]
    pub feature: bool,
    /// The issue may describe a security vulnerability.
    #[serde(default)]
    pub vulnerability: bool,
    /// For not-ready: each thing that the reporter must add.
    #[serde(default)]
    pub missing: Vec<String>,
    /// The older issue that reports the same thing.
    #[serde(default)]
    pub duplicate_of: Option<Number>,
    /// How sure the duplicate is, from 0 to 1.
    #[serde(default)]
    pub confidence: Option<f64>,
    /// The shell command that runs your new test, and fails.
    #[serde(default)]
    pub test_command: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CodeResult {
    /// What was wrong and what you changed, for the pull request.
    pub summary: String,
    /// A short imperative subject for the commit.
    #[serde(default)]
    pub title: Option<String>,
    /// Why you could not make the change. Leave it out if you made it.
    #[serde(default)]
    pub gave_up: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Approve,
    RequestChanges,
    #[default]
    Comment,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Approve => "approve",
            Self::RequestChanges => "request-changes",
            Self::Comment => "comment",
        }
    }
}

#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Severity {
    #[default]
    None,
    Low,
    Medium,
    High,
    Critical,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Critical => "critical",
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub path: String,
    /// A line of the file at the head.
    #[serde(default)]
    pub line: Option<u64>,
    pub severity: Severity,
    pub text: String,
    /// A shell command that fails if the finding is real.
    #[serde(default)]
    pub proof: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ReviewResult {
    pub verdict: Verdict,
    pub summary: String,
    /// The worst security risk that the change brings.
    pub security: Severity,
    #[serde(default)]
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CoordinateResult {
    /// Where the reviewers agree and differ, in two or three sentences.
    pub summary: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SetupResult {
    /// The shell command that gets the dependencies and builds. It may be empty.
    pub setup: String,
    /// The shell command that runs the tests.
    pub test: String,
    /// Where the commands come from, and what they leave out.
    pub summary: String,
}
