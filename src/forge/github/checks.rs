//! Check runs and commit statuses, as one list.

use super::dedup::{CheckResult, Origin, one_per_name};
use super::reads::Page;
use super::{Error, RepoApi, Result, lock};
use crate::domain::{Check, CheckSource, CheckState, REVIEW_STATUS, Sha, StatusState};
use crate::forge::error::if_found;
use crate::forge::http::escape;
use http::Method;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::time::Duration;
use tokio::time::Instant;

const MAX_DESCRIPTION_CHARS: usize = 140;
/// A refusal costs quota, so a token that may not read Actions does not ask again for this long.
const ACTIONS_PAUSE: Duration = Duration::from_mins(30);

/// These lists come wrapped in an object, each under its own name.
#[derive(Serialize, Deserialize)]
struct Wrapped<T> {
    #[serde(alias = "check_runs", alias = "statuses", alias = "workflow_runs", alias = "jobs")]
    items: Vec<T>,
}

impl<T: Serialize + serde::de::DeserializeOwned> Page for Wrapped<T> {
    type Item = T;

    fn items(&mut self) -> &mut Vec<T> {
        &mut self.items
    }
}

/// A check run, a workflow run or a job.
#[derive(Serialize, Deserialize)]
struct Run {
    #[serde(default)]
    id: u64,
    name: Option<String>,
    status: Option<String>,
    conclusion: Option<String>,
    html_url: Option<String>,
    details_url: Option<String>,
    check_suite: Option<Suite>,
    check_suite_id: Option<u64>,
    workflow_id: Option<u64>,
    event: Option<String>,
    app: Option<App>,
    output: Option<Output>,
}

#[derive(Serialize, Deserialize)]
struct App {
    slug: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Suite {
    id: Option<u64>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    title: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Status {
    #[serde(default)]
    id: u64,
    context: Option<String>,
    state: Option<String>,
    description: Option<String>,
    target_url: Option<String>,
}

impl Run {
    fn origin(&self) -> Option<Origin> {
        self.workflow_id.zip(self.event.clone())
    }

    fn into_result(self, group: u64, source: CheckSource, origin: Option<Origin>) -> CheckResult {
        // A job that did not run says nothing of its earlier failure.
        let origin = origin.filter(|_| self.conclusion.as_deref() != Some("skipped"));
        let state = match (self.status.as_deref(), self.conclusion.as_deref()) {
            (Some("waiting" | "action_required"), _) => CheckState::AwaitingApproval,
            (Some("completed") | None, Some(conclusion)) => match conclusion {
                "success" => CheckState::Passed,
                "neutral" | "skipped" => CheckState::Skipped,
                "cancelled" | "stale" => CheckState::Cancelled,
                "action_required" => CheckState::AwaitingApproval,
                _ => CheckState::Failed,
            },
            _ => CheckState::Pending,
        };
        let by_actions = matches!(source, CheckSource::Job(_))
            || self.app.is_some_and(|app| app.slug.as_deref() == Some("github-actions"));
        let check = Check {
            name: self.name.unwrap_or_default(),
            state,
            url: self.html_url.or(self.details_url),
            source,
            description: self.output.and_then(|output| output.title).unwrap_or_default(),
        };
        CheckResult { group: Some(group), is_retry: !by_actions, origin, id: self.id, check }
    }
}

impl From<Status> for CheckResult {
    fn from(status: Status) -> Self {
        let state = match status.state.as_deref() {
            Some("success") => CheckState::Passed,
            Some("failure" | "error") => CheckState::Failed,
            _ => CheckState::Pending,
        };
        let check = Check {
            name: status.context.unwrap_or_else(|| "default".into()),
            state,
            url: status.target_url,
            source: CheckSource::Status,
            description: status.description.unwrap_or_default(),
        };
        Self { group: None, is_retry: true, origin: None, id: status.id, check }
    }
}

impl RepoApi {
    /// One check for each name, in the order of the names. Empty if there are none yet.
    pub async fn checks(&self, commit: &Sha) -> Result<Vec<Check>> {
        // The combined state is not read: it says `pending` when there are no statuses at all.
        let path = format!("/commits/{}/status", escape(commit.as_str()));
        let (statuses, runs) =
            tokio::join!(self.list::<Wrapped<Status>>(&path), self.check_runs(commit));
        Ok(one_per_name(statuses?.into_iter().map(CheckResult::from).chain(runs?).collect()))
    }

    async fn check_runs(&self, commit: &Sha) -> Result<Vec<CheckResult>> {
        let path = format!("/commits/{}/check-runs", escape(commit.as_str()));
        let runs = match self.list::<Wrapped<Run>>(&path).await {
            // Fine-grained tokens may be denied check runs, and still see Actions.
            Err(Error::Forbidden(_)) => return self.jobs(commit).await,
            other => if_found(other)?.unwrap_or_default(),
        };
        let suite = |run: &Run| run.check_suite.as_ref().and_then(|suite| suite.id);
        let may_be_superseded = |run: &Run| {
            !matches!(run.conclusion.as_deref(), None | Some("success" | "neutral" | "skipped"))
                && runs.iter().any(|later| later.name == run.name && suite(later) > suite(run))
        };
        let workflows = match runs.iter().any(may_be_superseded) {
            true => self.readable_workflow_runs(commit).await?,
            false => Vec::new(),
        };
        let result = |run: Run| {
            let (suite, source) = (suite(&run), CheckSource::CheckRun(run.id));
            let workflow =
                workflows.iter().find(|it| suite.is_some() && it.check_suite_id == suite);
            run.into_result(suite.unwrap_or_default(), source, workflow.and_then(Run::origin))
        };
        Ok(runs.into_iter().map(result).collect())
    }

    /// The workflow runs that are queued, at work or awaiting approval. Their check runs may show
    /// up many minutes later. A token that may not read Actions sees none.
    pub async fn unfinished_workflows(&self, commit: &Sha) -> Result<Vec<Check>> {
        let runs = self.readable_workflow_runs(commit).await?;
        let superseded = |run: &&Run| {
            run.origin().is_some()
                && runs.iter().any(|it| it.origin() == run.origin() && it.id > run.id)
        };
        let stale: Vec<u64> = runs.iter().filter(superseded).map(|run| run.id).collect();
        let latest = runs.into_iter().filter(|run| !stale.contains(&run.id));
        let checks = latest.map(|run| run.into_result(0, CheckSource::Status, None).check);
        let is_unfinished =
            |it: &Check| matches!(it.state, CheckState::Pending | CheckState::AwaitingApproval);
        Ok(checks.filter(is_unfinished).collect())
    }

    async fn readable_workflow_runs(&self, commit: &Sha) -> Result<Vec<Run>> {
        let refused_at = *lock(&self.state.actions_refused_at);
        if refused_at.is_some_and(|at| at.elapsed() < ACTIONS_PAUSE) {
            return Ok(Vec::new());
        }
        match self.workflow_runs(commit).await {
            Err(Error::Forbidden(_)) => {
                *lock(&self.state.actions_refused_at) = Some(Instant::now());
                Ok(Vec::new())
            }
            other => other,
        }
    }

    async fn workflow_runs(&self, commit: &Sha) -> Result<Vec<Run>> {
        let path = format!("/actions/runs?head_sha={}", escape(commit.as_str()));
        Ok(if_found(self.list::<Wrapped<Run>>(&path).await)?.unwrap_or_default())
    }

    async fn jobs(&self, commit: &Sha) -> Result<Vec<CheckResult>> {
        let mut results = Vec::new();
        for run in self.workflow_runs(commit).await? {
            let (group, origin) = (run.id, run.origin());
            let jobs = self.list::<Wrapped<Run>>(&format!("/actions/runs/{group}/jobs")).await;
            let jobs = if_found(jobs)?.unwrap_or_default();
            if jobs.is_empty() {
                // It has not started, or could not: the run speaks for its jobs, and has no log.
                results.push(run.into_result(group, CheckSource::Status, origin.clone()));
            }
            results.extend(jobs.into_iter().map(|job| {
                let source = CheckSource::Job(job.id);
                job.into_result(group, source, origin.clone())
            }));
        }
        Ok(results)
    }

    /// Sets [`REVIEW_STATUS`] on a commit. The description is cut to what GitHub takes.
    pub async fn set_status(
        &self,
        commit: &Sha,
        state: StatusState,
        description: &str,
        url: Option<&str>,
    ) -> Result<()> {
        // GitHub also refuses characters of four bytes here.
        let fitting = description.chars().filter(|c| c.len_utf8() < 4).take(MAX_DESCRIPTION_CHARS);
        let description: String = fitting.collect();
        let mut status =
            json!({"context": REVIEW_STATUS, "state": state, "description": description});
        if let Some(url) = url {
            status["target_url"] = url.into();
        }
        let path = format!("/statuses/{}", escape(commit.as_str()));
        self.write(Method::POST, &path, Some(status)).await.map(drop)
    }
}
