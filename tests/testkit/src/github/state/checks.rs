//! Check runs and commit statuses. Neither moves any item's `updated_at`.

use super::Repo;
use crate::github::message::{Outcome, Refusal};
use fullsend::domain::{CheckState, Sha, StatusState, Timestamp};

/// What a job of GitHub Actions reports.
#[derive(Debug, Clone, PartialEq)]
pub struct CheckReport {
    pub name: String,
    pub state: CheckState,
    /// Each workflow has a check suite of its own.
    pub workflow: String,
    pub log: String,
    /// Each as path, line and message.
    pub annotations: Vec<(String, u64, String)>,
}

impl CheckReport {
    pub fn new(name: &str, state: CheckState) -> Self {
        Self {
            name: name.into(),
            state,
            workflow: "CI".into(),
            log: String::new(),
            annotations: Vec::new(),
        }
    }
}

pub struct Run {
    pub id: u64,
    /// The id of its check suite, and of its workflow run.
    pub suite: u64,
    pub commit: Sha,
    pub at: Timestamp,
    pub report: CheckReport,
    /// False while its workflow run is queued, when it has neither a check run nor a job.
    pub has_started: bool,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CommitStatus {
    pub id: u64,
    pub context: String,
    pub state: StatusState,
    pub description: String,
    pub url: Option<String>,
    pub at: Timestamp,
}

impl Repo {
    pub fn runs_on(&self, commit: &Sha) -> &[Run] {
        self.runs.get(commit).map_or(&[], Vec::as_slice)
    }

    pub fn started_runs_on(&self, commit: &Sha) -> Vec<&Run> {
        self.runs_on(commit).iter().filter(|run| run.has_started).collect()
    }

    pub fn run(&self, id: u64) -> Outcome<&Run> {
        self.runs.values().flatten().find(|run| run.id == id).ok_or_else(Refusal::not_found)
    }

    /// Replaces the run of the same name in the same workflow.
    pub fn report_check(&mut self, commit: &Sha, report: CheckReport) -> &mut Run {
        let runs = self.runs.entry(commit.clone()).or_default();
        let sibling = runs.iter().find(|run| run.report.workflow == report.workflow);
        let suite = sibling.map_or_else(|| self.site.next_id(), |run| run.suite);
        runs.retain(|run| {
            run.suite != suite || (run.has_started && run.report.name != report.name)
        });
        runs.push_mut(Run {
            id: self.site.next_id(),
            suite,
            commit: commit.clone(),
            at: self.site.now(),
            report,
            has_started: true,
        })
    }

    pub fn add_status(
        &mut self,
        commit: &Sha,
        context: &str,
        state: StatusState,
    ) -> &mut CommitStatus {
        let (id, at) = (self.site.next_id(), self.site.now());
        let status = CommitStatus {
            id,
            context: context.into(),
            state,
            description: String::new(),
            url: None,
            at,
        };
        self.statuses.entry(commit.clone()).or_default().push_mut(status)
    }

    /// The latest of each context.
    pub fn latest_statuses(&self, commit: &Sha) -> Vec<&CommitStatus> {
        let mut latest: Vec<&CommitStatus> = Vec::new();
        for status in self.statuses.get(commit).into_iter().flatten() {
            latest.retain(|earlier| earlier.context != status.context);
            latest.push(status);
        }
        latest
    }

    /// There is a check or status of this name, and all that have the name passed.
    pub fn has_passed(&self, commit: &Sha, name: &str) -> bool {
        let runs = self.runs_on(commit).iter().filter(|run| run.report.name == name);
        let statuses =
            self.latest_statuses(commit).into_iter().filter(|status| status.context == name);
        let results: Vec<bool> = runs
            .map(|run| run.report.state.allows_merge())
            .chain(statuses.map(|status| status.state == StatusState::Success))
            .collect();
        !results.is_empty() && !results.contains(&false)
    }
}
