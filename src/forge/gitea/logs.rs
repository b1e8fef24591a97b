//! The log of a job of Actions. Its status gives the job's page, and not its id.

use super::client::{PAGE_SIZE, RepoApi};
use crate::domain::{Check, CheckLog};
use crate::forge::Result;
use crate::forge::error::if_offered;
use crate::forge::logs::{read_end, tail};
use serde::Deserialize;
use url::Url;

#[derive(Deserialize)]
struct Jobs {
    jobs: Option<Vec<Job>>,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: Option<String>,
}

impl RepoApi<'_> {
    /// Where no log is to be had, the tail is what the check says of itself.
    pub async fn check_log(&self, check: &Check) -> Result<CheckLog> {
        let log = match check.url.as_deref().and_then(|url| self.run_and_job(url)) {
            Some((run, job)) => self.job_log(run, job).await?,
            None => None,
        };
        let tail = tail(log.as_deref().unwrap_or(&check.description));
        Ok(CheckLog { name: check.name.clone(), tail, annotations: Vec::new() })
    }

    /// The numbers in the address of a job's page in this repository.
    fn run_and_job(&self, page: &str) -> Option<(u64, u64)> {
        let start = format!("/{}/actions/runs/", self.name()).to_lowercase();
        let page = page.to_lowercase();
        let (run, job) = page.split_once(&start)?.1.split_once("/jobs/")?;
        run.parse().ok().zip(job.parse().ok())
    }

    async fn job_log(&self, run: u64, job: u64) -> Result<Option<String>> {
        let (gitea, name) = (self.gitea, self.name());
        let (url, token) = match self.job_id(run, job).await? {
            Some(id) => (
                gitea.http.url(&format!("/repos/{name}/actions/jobs/{id}/logs")),
                Some(&gitea.token),
            ),
            // The page's own download takes no token, so it serves only a public repository.
            None => (format!("{}{name}/actions/runs/{run}/jobs/{job}/logs", gitea.site), None),
        };
        let Ok(url) = Url::parse(&url) else { return Ok(None) };
        match gitea.download(url, token).await? {
            Some(stream) => read_end(stream).await.map(Some),
            None => Ok(None),
        }
    }

    /// The first list needs the run's number to be its id too. The second is for the owner only.
    async fn job_id(&self, run: u64, job: u64) -> Result<Option<u64>> {
        for list in [format!("runs/{run}/jobs?"), "jobs?status=failure&".into()] {
            let found =
                if_offered(self.get::<Jobs>(&format!("/actions/{list}limit={PAGE_SIZE}")).await)?;
            let mut jobs = found.and_then(|found| found.jobs).unwrap_or_default().into_iter();
            let page = |it: &Job| self.run_and_job(it.html_url.as_deref()?);
            if let Some(found) = jobs.find(|it| page(it) == Some((run, job))) {
                return Ok(Some(found.id));
            }
        }
        Ok(None)
    }
}
