//! Statuses, check runs, workflow runs and jobs.

use super::{View, each, id_of, links, node_id, with};
use crate::github::state::{CommitStatus, Run};
use fullsend::domain::{CheckState, Sha, StatusState};
use serde_json::{Value, json};

fn progress(state: CheckState) -> Value {
    let (status, conclusion) = match state {
        CheckState::Pending => ("in_progress", None),
        CheckState::Passed => ("completed", Some("success")),
        CheckState::Skipped => ("completed", Some("skipped")),
        CheckState::Failed => ("completed", Some("failure")),
        CheckState::Cancelled => ("completed", Some("cancelled")),
        CheckState::AwaitingApproval => ("completed", Some("action_required")),
    };
    json!({"status": status, "conclusion": conclusion})
}

impl View<'_> {
    pub fn status(&self, status: &CommitStatus) -> Value {
        json!({
            "id": status.id,
            "node_id": node_id(status.id),
            "url": format!("{}/statuses/{}", self.url, status.id),
            "context": status.context,
            "state": status.state,
            "description": status.description,
            "target_url": status.url,
            "avatar_url": null,
            "created_at": status.at,
            "updated_at": status.at,
        })
    }

    /// Its state is `pending` when there are no statuses at all.
    pub fn combined_status(&self, commit: &Sha, all: &[&CommitStatus], page: Value) -> Value {
        let worst_first = [StatusState::Failure, StatusState::Pending, StatusState::Success];
        let state =
            worst_first.into_iter().find(|&state| all.iter().any(|status| status.state == state));
        json!({
            "state": state.unwrap_or(StatusState::Pending),
            "sha": commit,
            "total_count": all.len(),
            "statuses": page,
            "repository": self.repository(),
            "commit_url": format!("{}/commits/{commit}", self.url),
            "url": format!("{}/commits/{commit}/status", self.url),
        })
    }

    /// What a check run and its job have in common.
    fn run(&self, run: &Run) -> Value {
        let fields = json!({
            "id": run.id,
            "node_id": node_id(run.id),
            "name": run.report.name,
            "head_sha": run.commit,
            "url": format!("{}/check-runs/{}", self.url, run.id),
            "html_url": format!("{}/actions/runs/{}/job/{}", self.repo.web_url(), run.suite, run.id),
            "started_at": run.at,
            "completed_at": (run.report.state != CheckState::Pending).then_some(run.at),
        });
        with(fields, progress(run.report.state))
    }

    pub fn check_run(&self, run: &Run) -> Value {
        let annotations = json!({
            "annotations_count": run.report.annotations.len(),
            "annotations_url": format!("{}/check-runs/{}/annotations", self.url, run.id),
        });
        let fields = json!({
            "check_suite": {"id": run.suite},
            "output": with(annotations, each("title summary text", Value::Null)),
            "pull_requests": [],
        });
        with(with(self.run(run), fields), each("app details_url external_id", Value::Null))
    }

    pub fn job(&self, run: &Run) -> Value {
        let fields = json!({
            "run_id": run.suite,
            "run_url": format!("{}/actions/runs/{}", self.url, run.suite),
            "check_run_url": format!("{}/check-runs/{}", self.url, run.id),
            "workflow_name": run.report.workflow,
            "labels": [],
            "created_at": run.at,
        });
        let unknown = "head_branch runner_id runner_name runner_group_id runner_group_name";
        with(with(self.run(run), fields), each(unknown, Value::Null))
    }

    pub fn workflow_run(&self, jobs: &[&Run]) -> Value {
        let unfinished_then_failed = |run: &&&Run| match run.report.state {
            CheckState::Pending => 0,
            CheckState::Passed => 2,
            CheckState::Skipped => 3,
            _ => 1,
        };
        let Some(run) = jobs.iter().min_by_key(unfinished_then_failed) else { return Value::Null };
        let (url, workflow) =
            (format!("{}/actions/runs/{}", self.url, run.suite), &run.report.workflow);
        let parts = [
            links(&url, "artifacts cancel check_suite html jobs logs rerun workflow"),
            each("head_branch head_commit pull_requests", Value::Null),
            each("repository head_repository", self.repository()),
            each("name display_title", workflow.as_str()),
            each("created_at updated_at", run.at.to_string()),
            json!({
                "id": run.suite,
                "node_id": node_id(run.suite),
                "url": url,
                "head_sha": run.commit,
                "event": "push",
                "run_number": 1,
                "workflow_id": id_of(workflow),
                "path": format!(".github/workflows/{}.yml", workflow.to_lowercase()),
            }),
        ];
        let queued = json!({"status": "queued", "conclusion": null});
        let state = if run.has_started { progress(run.report.state) } else { queued };
        parts.into_iter().fold(state, with)
    }

    pub fn annotation(&self, (path, line, message): &(String, u64, String)) -> Value {
        let fields = json!({
            "path": path,
            "start_line": line,
            "end_line": line,
            "message": message,
            "annotation_level": "failure",
            "blob_href": format!("{}/blob/HEAD/{path}", self.repo.web_url()),
        });
        with(fields, each("start_column end_column title raw_details", Value::Null))
    }
}
