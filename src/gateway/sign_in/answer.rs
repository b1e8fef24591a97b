//! Passes a registry's answer on, less any credential that it repeats.

use crate::gateway::reply::{Reply, remove_hop_headers, whole};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, SET_COOKIE};
use http::{HeaderValue, Response};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;

/// A longer page is passed on unread.
const LARGEST_PAGE: usize = 16 << 20;

/// `on_page` sees an index page or a package's description. Packages themselves stream through.
pub async fn pass_on(
    mut answer: reqwest::Response,
    secrets: &[String],
    on_page: impl FnOnce(&str),
) -> reqwest::Result<Reply> {
    let mut reply = Response::new(());
    (*reply.status_mut(), *reply.headers_mut()) = (answer.status(), answer.headers().clone());
    let headers = reply.headers_mut();
    remove_hop_headers(headers);
    headers.remove(SET_COOKIE);
    for value in headers.values_mut() {
        if let Some(clean) = redacted(&String::from_utf8_lossy(value.as_bytes()), secrets) {
            *value = HeaderValue::try_from(clean).unwrap_or(HeaderValue::from_static(""));
        }
    }
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    let is_page =
        kind.contains("json") || kind.starts_with("text/") || !answer.status().is_success();
    let mut read = Vec::new();
    while is_page && read.len() <= LARGEST_PAGE {
        if let Some(chunk) = answer.chunk().await? {
            read.extend_from_slice(&chunk);
            continue;
        }
        let Ok(page) = std::str::from_utf8(&read) else { break };
        on_page(page);
        let Some(clean) = redacted(page, secrets) else { break };
        headers.remove(CONTENT_LENGTH);
        return Ok(reply.map(|()| whole(clean)));
    }
    let chunks = stream::iter([Ok(Bytes::from(read))]).chain(answer.bytes_stream());
    let body = StreamBody::new(chunks.map_ok(Frame::data).map_err(Into::into));
    Ok(reply.map(|()| body.boxed_unsync()))
}

/// A link with a login in it still works afterwards, as the proxy puts in the true one.
fn redacted(text: &str, secrets: &[String]) -> Option<String> {
    let found = secrets.iter().any(|secret| text.contains(secret));
    found.then(|| secrets.iter().fold(text.to_owned(), |text, it| text.replace(it, "redacted")))
}
