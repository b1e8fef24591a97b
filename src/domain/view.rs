//! What the daemon shows to the dashboard and the command line. All text in here is untrusted.

use super::{
    Attempt, Audit, Candidate, Check, CheckResult, CheckState, Comment, ItemRef, Lens, Number,
    Phase, Quota, REVIEW_STATUS, RepoName, Role, Round, RunKey, Seat, Sha, State, TestResult,
    TestRun, TestStatus, Timestamp, TriagePass, Trouble, Verdict,
};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub daemon: Health,
    pub repos: Vec<RepoStatus>,
    /// Every open item, and every closed one that fullsend handled. In no order.
    pub items: Vec<Row>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    pub pid: u32,
    /// The account that posts.
    pub account: String,
    pub paused: bool,
    pub quota: Option<Quota>,
    pub spent_today_usd: f64,
    /// Some of that is for a model with no known price.
    #[serde(default)]
    pub estimated: bool,
    pub day_budget_usd: f64,
    pub running: usize,
    /// Such as a configuration edit that was not taken.
    pub problems: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RepoStatus {
    pub name: RepoName,
    /// The first listing and indexing are complete.
    pub synced: bool,
    /// Issues and pull requests listed so far.
    pub listed: u64,
    /// The hosts that the maintainer granted after a refusal.
    #[serde(default)]
    pub allowed_hosts: Vec<String>,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub repo: RepoName,
    pub number: Number,
    /// Equal to `number` for a pull request without an issue.
    pub pull: Option<Number>,
    pub title: String,
    pub url: String,
    pub author: Option<String>,
    #[serde(flatten)]
    pub status: Status,
    pub cost_usd: f64,
    /// Some of that is for a model with no known price.
    #[serde(default)]
    pub estimated: bool,
    /// Hosts that its runs were refused, and that the repository still does not allow.
    pub refused_hosts: Vec<String>,
    /// When it entered this state.
    pub since: Timestamp,
}

impl Row {
    pub fn item(&self) -> ItemRef {
        ItemRef { repo: Some(self.repo.clone()), number: self.number }
    }
}

/// The planner's word on an item.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub state: State,
    /// What it waits for, and what the maintainer can do.
    pub reason: String,
    /// The pull request's head, or empty.
    pub head: Sha,
    pub phase: Option<Phase>,
    /// It waits for the maintainer.
    pub needs_person: bool,
    /// A go-ahead applies: there is an [`Ask`], or trouble to retry.
    pub can_allow: bool,
    /// One for each seat of the round on this head.
    pub votes: Vec<Vote>,
    pub checks: Option<CheckState>,
    /// That of the head, or of the last change where there is no pull request.
    #[serde(default)]
    pub tests: Option<TestStatus>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Vote {
    Pending,
    Failed,
    #[serde(untagged)]
    Cast(Verdict),
}

/// What a go-ahead would release.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ask {
    /// Such as "Let an agent read this issue?"
    pub question: String,
    pub subject: Subject,
    /// Sent back with the go-ahead, which is refused if the subject has changed meanwhile.
    pub pin: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Subject {
    /// Exactly what the agent will read, or what will be posted.
    Text(String),
    /// The change at `head`, after any words that go with it.
    Diff { text: String, head: Sha },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Detail {
    #[serde(flatten)]
    pub row: Row,
    pub trace_id: String,
    pub body: String,
    pub pull_url: Option<String>,
    pub comments: Vec<Comment>,
    pub ask: Option<Ask>,
    pub trouble: Option<Trouble>,
    /// Without their bodies.
    pub similar: Vec<Candidate>,
    pub passes: Vec<TriagePass>,
    pub attempts: Vec<Attempt>,
    pub check_results: Vec<CheckResult>,
    /// What is behind [`Status::tests`].
    #[serde(default)]
    pub test_result: Option<TestResult>,
    #[serde(default)]
    pub test_runs: Vec<TestRun>,
    /// The configuration says `test = ""`.
    #[serde(default)]
    pub tests_are_off: bool,
    /// The checks of the present head.
    pub head_checks: Vec<Check>,
    pub rounds: Vec<Round>,
    pub runs: Vec<RunSummary>,
    pub timeline: Vec<Moment>,
    pub audit: Vec<Audit>,
}

impl Detail {
    /// The head's checks without fullsend's own status, which only repeats the review.
    pub fn project_checks(&self) -> impl Iterator<Item = &Check> {
        self.head_checks.iter().filter(|check| check.name != REVIEW_STATUS)
    }

    /// What to do about an `untested` result that nobody asked for.
    pub fn setup_advice(&self) -> Option<String> {
        let is_untested = self.row.status.tests == Some(TestStatus::Untested);
        (is_untested && !self.tests_are_off)
            .then(|| format!("`fullsend setup {}` works out how to test it.", self.row.repo))
    }

    /// The seat of a reviewer's run, whose key starts with `review-ROUND-SEAT`.
    pub fn seat_of(&self, run: &RunSummary) -> Option<&Seat> {
        let mut numbers = run.key.strip_prefix("review-")?.split('-');
        let mut index = || numbers.next()?.parse::<usize>().ok()?.checked_sub(1);
        self.rounds.get(index()?)?.seats.get(index()?)
    }

    /// The run's key, and a reviewer's lens.
    pub fn name_of(&self, run: &RunSummary) -> String {
        match self.seat_of(run) {
            Some(seat) => format!("{} {}", run.key, seat.lens.name()),
            None => run.key.clone(),
        }
    }
}

/// A line of an item's timeline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Moment {
    pub at: Timestamp,
    pub what: String,
    pub summary: String,
    pub url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSummary {
    pub key: RunKey,
    pub role: Role,
    pub agent: String,
    pub state: RunState,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    pub cost_usd: f64,
    /// Some of that is for a model with no known price.
    #[serde(default)]
    pub estimated: bool,
    pub tokens: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RunState {
    Running,
    Succeeded,
    Failed,
    /// By trouble, a stop or a restart.
    Interrupted,
}

/// A change between two commits, in git's unified format.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub from: Sha,
    pub to: Sha,
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats {
    pub total_usd: f64,
    pub merged_pulls: u64,
    /// All spend over merged pull requests.
    pub usd_per_merged_pull: Option<f64>,
    /// Oldest first, named `YYYY-MM-DD`. The other lists have the dearest first.
    pub by_day: Vec<Spend>,
    pub by_repo: Vec<Spend>,
    pub by_item: Vec<Spend>,
    pub by_role: Vec<Spend>,
    pub stages: Vec<StageTime>,
    pub reviewers: Vec<ReviewerRecord>,
}

impl Stats {
    pub fn has_estimates(&self) -> bool {
        self.by_day.iter().any(|day| day.estimated)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    pub name: String,
    pub usd: f64,
    /// Some of that is for a model with no known price.
    #[serde(default)]
    pub estimated: bool,
    pub tokens: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct StageTime {
    pub state: State,
    pub visits: u64,
    pub median_seconds: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReviewerRecord {
    pub agent: String,
    pub lens: Lens,
    pub reviews: u64,
    pub approvals: u64,
    /// Splits that a maintainer settled, and on how many this reviewer had voted their way.
    pub splits: u64,
    pub sided_with_maintainer: u64,
}
