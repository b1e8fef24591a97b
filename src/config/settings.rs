//! The configuration after defaults and overrides are applied.

use super::ForgeSettings;
use crate::domain::{Label, MergeMethod, RepoName};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;
use url::Url;

#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    /// The file that it came from.
    pub path: Option<PathBuf>,
    /// The default forge.
    pub github: ForgeSettings,
    /// The others, by name.
    pub forges: BTreeMap<String, ForgeSettings>,
    pub sandbox: SandboxSettings,
    pub budget: Budget,
    pub agents: BTreeMap<String, AgentSettings>,
    /// For a repository that has no entry.
    pub defaults: Policy,
    pub repos: Vec<RepoSettings>,
    pub dashboard: DashboardSettings,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Runtime {
    #[default]
    Auto,
    Podman,
    Docker,
    Bubblewrap,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SandboxSettings {
    pub runtime: Runtime,
    pub max_parallel: usize,
    pub memory_mb: u64,
    pub max_processes: u64,
    /// For one command of an agent, and for `test`, `lint` and each proof.
    pub command_timeout: Duration,
    /// Checkouts, environments and workspaces together.
    pub cache_mb: u64,
    pub transcripts_mb: u64,
}

impl Default for SandboxSettings {
    fn default() -> Self {
        Self {
            runtime: Runtime::Auto,
            max_parallel: 4,
            memory_mb: 8192,
            max_processes: 2048,
            command_timeout: Duration::from_mins(15),
            cache_mb: 20_480,
            transcripts_mb: 2048,
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Budget {
    pub run_usd: f64,
    pub item_usd: f64,
    pub day_usd: f64,
    /// These two also bound what has no price.
    pub run_tokens: u64,
    pub day_runs: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { run_usd: 5.0, item_usd: 20.0, day_usd: 50.0, run_tokens: 10_000_000, day_runs: 300 }
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    #[default]
    Builtin,
    ClaudeCode,
    Codex,
    Command,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provider {
    Anthropic,
    Openai,
    OpenaiCompatible,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AgentSettings {
    pub kind: AgentKind,
    /// `None` only for a `command` agent that has not opted in to the gateway.
    pub model: Option<ModelSettings>,
    /// A `command` agent's program, or another path to Claude Code or Codex.
    pub command: Vec<String>,
    pub timeout: Duration,
    /// `None` leaves it to each role.
    pub effort: Option<Effort>,
}

/// How much a model reasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

#[derive(Debug, Clone, PartialEq)]
pub struct ModelSettings {
    pub provider: Provider,
    pub name: String,
    /// `None` is the provider's own.
    pub base_url: Option<Url>,
    /// `None` only for an `openai-compatible` server that needs no key.
    pub api_key_env: Option<String>,
    pub price: Option<Price>,
    pub context_tokens: Option<u64>,
}

/// USD per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MergeMode {
    Manual,
    Auto,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outsiders {
    Ask,
    Triage,
}

#[derive(Debug, Clone, PartialEq)]
pub struct RepoSettings {
    /// A name under `[forges]`, or `None` for `[github]`.
    pub forge: Option<String>,
    pub name: RepoName,
    pub policy: Policy,
}

/// `[defaults]`, with one repository's overrides.
#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    pub triage: String,
    pub coder: String,
    pub reviewers: Vec<String>,
    pub merge: MergeMode,
    /// `None` takes the first that the repository allows of squash, merge and rebase.
    pub merge_method: Option<MergeMethod>,
    pub outsiders: Outsiders,
    pub outsider_triages_per_day: u32,
    pub auto_triage: bool,
    pub auto_code: bool,
    pub review_all_pulls: bool,
    pub flow_trace: bool,
    pub bare_commands: bool,
    pub duplicate_threshold: f64,
    pub max_open_pulls: usize,
    pub max_check_fixes: u32,
    pub max_rework_rounds: u32,
    /// How long edits, pushes and labels must rest before they count.
    pub settle: Duration,
    pub check_deadline: Duration,
    /// Patterns as in `.gitignore`.
    pub protected_paths: Vec<String>,
    /// Nothing is merged while the issue or its pull request has one of these.
    pub hold_labels: Vec<String>,
    /// Only the renamed ones.
    pub labels: BTreeMap<Label, String>,
    pub review_instructions: Option<String>,
    pub image: Option<String>,
    /// `None` takes the project's usual command, and an empty one runs nothing. Likewise `test`.
    pub setup: Option<String>,
    pub test: Option<String>,
    pub lint: Option<String>,
    pub allow_hosts: Vec<String>,
}

impl Policy {
    /// The user wrote `test = ""`.
    pub fn tests_are_off(&self) -> bool {
        self.test.as_deref() == Some("")
    }

    pub fn label_name(&self, label: Label) -> &str {
        self.labels.get(&label).map_or(label.default_name(), String::as_str)
    }

    pub fn label_named(&self, name: &str) -> Option<Label> {
        let name = name.to_lowercase();
        Label::ALL.into_iter().find(|label| self.label_name(*label).to_lowercase() == name)
    }
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            triage: "main".into(),
            coder: "main".into(),
            reviewers: vec!["main".into(); 3],
            merge: MergeMode::Manual,
            merge_method: None,
            outsiders: Outsiders::Ask,
            outsider_triages_per_day: 10,
            auto_triage: true,
            auto_code: true,
            review_all_pulls: false,
            flow_trace: true,
            bare_commands: true,
            duplicate_threshold: 0.9,
            max_open_pulls: 10,
            max_check_fixes: 3,
            max_rework_rounds: 3,
            settle: Duration::from_secs(5),
            check_deadline: Duration::from_hours(2),
            protected_paths: [
                ".github/",
                ".gitea/",
                ".forgejo/",
                ".woodpecker*",
                ".drone.*",
                ".gitmodules",
            ]
            .map(String::from)
            .into(),
            hold_labels: vec!["do-not-merge".into(), "hold".into(), "wip".into()],
            labels: BTreeMap::new(),
            review_instructions: None,
            image: None,
            setup: None,
            test: None,
            lint: None,
            allow_hosts: Vec::new(),
        }
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct DashboardSettings {
    pub theme: Option<String>,
    /// A command's name, and the keys that replace its own.
    pub keys: BTreeMap<String, Vec<String>>,
    pub notifications: bool,
}

impl Default for DashboardSettings {
    fn default() -> Self {
        Self { theme: None, keys: BTreeMap::new(), notifications: true }
    }
}
