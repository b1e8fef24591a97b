//! Why a check failed: the end of its log, and its annotations.

use super::repo::Target;
use super::{RepoApi, Result};
use crate::domain::{Check, CheckLog, CheckSource};
use crate::forge::error::if_offered;
use crate::forge::http::Request;
use crate::forge::logs::{read_end, tail};
use serde::{Deserialize, Serialize};

const MAX_ANNOTATIONS: usize = 50;
const MAX_ANNOTATION_CHARS: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Annotation {
    path: Option<String>,
    start_line: Option<u64>,
    message: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Run {
    output: Option<Output>,
}

#[derive(Serialize, Deserialize)]
struct Output {
    summary: Option<String>,
    text: Option<String>,
}

impl RepoApi {
    /// Where no log is to be had, the tail is what the check says of itself.
    pub async fn check_log(&self, check: &Check) -> Result<CheckLog> {
        let (mut text, mut annotations) = (None, Vec::new());
        // A job of GitHub Actions and its check run have the same id.
        if let CheckSource::CheckRun(id) | CheckSource::Job(id) = check.source {
            annotations = self.annotations(id).await?;
            text = match self.job_log(id).await? {
                Some(log) => Some(log),
                None => self.run_output(id).await?,
            };
        }
        let tail = tail(text.as_deref().unwrap_or(&check.description));
        Ok(CheckLog { name: check.name.clone(), tail, annotations })
    }

    async fn annotations(&self, id: u64) -> Result<Vec<String>> {
        let path = format!("/check-runs/{id}/annotations?per_page={MAX_ANNOTATIONS}");
        let found = if_offered(self.get::<Vec<Annotation>>(&path).await)?.unwrap_or_default();
        let line = |note: Annotation| {
            let (path, message) = (note.path.unwrap_or_default(), note.message.unwrap_or_default());
            let line = format!("{path}:{}: {message}", note.start_line.unwrap_or(1));
            line.chars().take(MAX_ANNOTATION_CHARS).collect()
        };
        Ok(found.into_iter().take(MAX_ANNOTATIONS).map(line).collect())
    }

    async fn run_output(&self, id: u64) -> Result<Option<String>> {
        let run = if_offered(self.get::<Run>(&format!("/check-runs/{id}")).await)?;
        let output = run.and_then(|run| run.output);
        let parts = output.into_iter().flat_map(|output| [output.summary, output.text]).flatten();
        Ok(Some(parts.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty()))
    }

    async fn job_log(&self, id: u64) -> Result<Option<String>> {
        let path = format!("/actions/jobs/{id}/logs");
        let Some(response) = if_offered(self.send(Target::Within(&path), &Request::get()).await)?
        else {
            return Ok(None);
        };
        let Some(signed) = response.redirect() else {
            return Ok(Some(String::from_utf8_lossy(&response.body).into_owned()));
        };
        match self.http().download(signed, None, |url| self.http().may_redirect_to(url)).await? {
            Some(stream) => read_end(stream).await.map(Some),
            None => Ok(None),
        }
    }
}
