//! Why a check failed: the end of its log, and its annotations.

use super::repo::Target;
use super::transport::{Call, Stream};
use super::{Error, RepoApi, Result};
use crate::config::is_loopback;
use crate::domain::{Check, CheckLog, CheckSource, Timestamp};
use crate::forge::error::if_offered;
use http_body_util::BodyExt;
use serde::{Deserialize, Serialize};
use url::Url;

/// How much of a log's end is searched for the failure.
const WINDOW_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 16 << 10;
/// A longer log is read only this far.
const MAX_LOG_BYTES: usize = 256 << 20;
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
        let Some(reply) = if_offered(self.send(Target::Within(&path), &Call::get()).await)? else {
            return Ok(None);
        };
        let Some(signed) = reply.redirect() else {
            return Ok(Some(String::from_utf8_lossy(&reply.body).into_owned()));
        };
        let local = is_loopback(&self.github.0.api);
        let allowed = |url: &Url| {
            if local {
                is_loopback(url)
            } else {
                url.scheme() == "https" || url.origin() == reply.url.origin()
            }
        };
        match self.github.download(signed, allowed).await? {
            Some(stream) => read_end(stream).await.map(Some),
            None => Ok(None),
        }
    }
}

async fn read_end(mut stream: Stream) -> Result<String> {
    let (mut end, mut total) = (Vec::new(), 0);
    while total < MAX_LOG_BYTES
        && let Some(frame) = stream.frame().await
    {
        let data = frame.map_err(Error::unavailable)?.into_data().unwrap_or_default();
        total += data.len();
        end.extend_from_slice(&data);
        if end.len() > 2 * WINDOW_BYTES {
            end.drain(..end.len() - WINDOW_BYTES);
        }
    }
    Ok(String::from_utf8_lossy(&end).into_owned())
}

/// The lines up to the last error, without their timestamps. What follows that is clean-up.
fn tail(log: &str) -> String {
    let mut lines: Vec<&str> =
        log.trim_start_matches('\u{feff}').lines().map(without_timestamp).collect();
    if let Some(last_error) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last_error + 1);
    }
    let text = lines.join("\n");
    let start = text.ceil_char_boundary(text.len().saturating_sub(TAIL_BYTES));
    let kept = &text[start..];
    match kept.split_once('\n') {
        Some((_cut_line, rest)) if start > 0 => rest.into(),
        _ => kept.into(),
    }
}

fn without_timestamp(line: &str) -> &str {
    match line.split_once(' ') {
        Some((stamp, rest)) if stamp.parse::<Timestamp>().is_ok() => rest,
        _ => line,
    }
}
