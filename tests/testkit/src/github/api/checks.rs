//! Commit statuses, check runs, and the same runs as GitHub Actions shows them.

use super::{Call, number, ok};
use crate::github::message::{Answer, Outcome, Refusal};
use crate::github::state::Run;
use fullsend::domain::{Rights, Sha};
use serde_json::{Value, json};
use std::collections::BTreeMap;

const LOG_LINK_SECONDS: i64 = 60;

impl Call<'_> {
    pub(super) fn checks(&mut self, method: &str, path: &[&str]) -> Outcome {
        if self.token.is_fine_grained() && path.contains(&"check-runs") {
            return Err(Refusal::new(403, "Resource not accessible by personal access token"));
        }
        let (repo, view) = (&*self.repo, self.view());
        match (method, path) {
            ("POST", ["statuses", commit]) => self.post_status(commit),
            ("GET", ["commits", revision, "status"]) => {
                let commit = self.commit(revision)?;
                let statuses = repo.latest_statuses(&commit);
                let combine = |page| view.combined_status(&commit, &statuses, page);
                self.wrapped_page(&statuses, |status| view.status(status), combine)
            }
            ("GET", ["commits", revision, "check-runs"]) => {
                self.counted("check_runs", &repo.started_runs_on(&self.commit(revision)?), |run| {
                    view.check_run(run)
                })
            }
            ("GET", ["check-runs", id]) => ok(view.check_run(repo.run(number(id)?)?)),
            ("GET", ["check-runs", id, "annotations"]) => {
                self.page(&repo.run(number(id)?)?.report.annotations, |note| view.annotation(note))
            }
            ("GET", ["actions", "runs"]) => {
                let mut suites: BTreeMap<u64, Vec<&Run>> = BTreeMap::new();
                for run in repo.runs_on(&Sha(self.request.param("head_sha").unwrap_or_default())) {
                    suites.entry(run.suite).or_default().push(run);
                }
                let suites: Vec<_> = suites.into_values().rev().collect();
                self.counted("workflow_runs", &suites, |jobs| view.workflow_run(jobs))
            }
            ("GET", ["actions", "runs", id, "jobs"]) => {
                let suite = number(id)?;
                let jobs: Vec<&Run> = repo
                    .runs
                    .values()
                    .flatten()
                    .filter(|run| run.suite == suite && run.has_started)
                    .collect();
                self.counted("jobs", &jobs, |run| view.job(run))
            }
            ("GET", ["actions", "jobs", id, "logs"]) => {
                let (id, expires) =
                    (repo.run(number(id)?)?.id, repo.site.now().as_second() + LOG_LINK_SECONDS);
                let link =
                    format!("{}/signed/logs/{}/{id}?expires={expires}", self.request.web, repo.id);
                Ok(Answer::redirect(302, link))
            }
            _ => Err(Refusal::not_found()),
        }
    }

    fn commit(&self, revision: &str) -> Outcome<Sha> {
        Ok(Sha(self.repo.resolve(revision)?.id().to_string()))
    }

    fn counted<T>(&self, name: &str, items: &[T], render: impl Fn(&T) -> Value) -> Outcome {
        self.wrapped_page(items, render, |page| json!({"total_count": items.len(), name: page}))
    }

    fn post_status(&mut self, commit: &str) -> Outcome {
        self.need(Rights::Write)?;
        let request = self.request;
        let commit =
            self.commit(commit).map_err(|_| Refusal::new(422, "No commit found for SHA"))?;
        let state = serde_json::from_value(request.json["state"].clone());
        let state = state.map_err(|_| Refusal::new(422, "state is not included in the list"))?;
        let description = request.text("description").unwrap_or_default();
        if description.chars().count() > 140 || description.chars().any(|c| c.len_utf8() == 4) {
            return Err(Refusal::new(422, "description is too long, or has 4-byte Unicode"));
        }
        let status =
            self.repo.add_status(&commit, request.text("context").unwrap_or("default"), state);
        (status.description, status.url) =
            (description.into(), request.text("target_url").map(str::to_owned));
        let status = status.clone();
        let mut body = self.view().status(&status);
        body["creator"] = self.view().user(Some(&self.token.login));
        Ok(Answer::json(201, &body))
    }
}
