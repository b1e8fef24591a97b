//! The part of a CI log that says why it failed.

use super::http::Stream;
use super::{Error, Result};
use crate::domain::Timestamp;
use http_body_util::BodyExt;

/// How much of a log's end is searched for the failure.
const WINDOW_BYTES: usize = 256 << 10;
const TAIL_BYTES: usize = 16 << 10;
/// A longer log is read only this far.
const MAX_LOG_BYTES: usize = 256 << 20;

pub async fn read_end(mut stream: Stream) -> Result<String> {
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
pub fn tail(log: &str) -> String {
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
