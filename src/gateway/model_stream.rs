//! Passes a model's reply on to the sandbox, and meters it on the way.

use super::model::Relay;
use crate::model::Tab;
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures::StreamExt;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use serde_json::Value;
use std::io;
use std::sync::Arc;
use tokio::sync::OwnedSemaphorePermit;

const LARGEST_EVENT: usize = 16 << 20;

pub fn pass_on(
    reply: reqwest::Response,
    tab: Tab,
    relay: Arc<Relay>,
    slot: Option<OwnedSemaphorePermit>,
) -> Response {
    let kind = reply
        .headers()
        .get(CONTENT_TYPE)
        .cloned()
        .unwrap_or(HeaderValue::from_static("application/json"));
    let is_streamed = kind.as_bytes().starts_with(b"text/event-stream");
    let metered =
        Metered { reply, tab: Some(tab), is_streamed, unread: Vec::new(), relay, _slot: slot };
    let stop = metered.relay.stop.clone().cancelled_owned();
    let pieces = futures::stream::try_unfold(metered, async |mut it| {
        Ok::<_, io::Error>(it.next().await?.map(|piece| (piece, it)))
    });
    ([(CONTENT_TYPE, kind)], Body::from_stream(pieces.take_until(stop))).into_response()
}

struct Metered {
    reply: reqwest::Response,
    /// Settled before the reply's end is passed on, so that the next call finds it so.
    tab: Option<Tab>,
    is_streamed: bool,
    /// Part of an event's line, or all of a reply that is not streamed.
    unread: Vec<u8>,
    relay: Arc<Relay>,
    _slot: Option<OwnedSemaphorePermit>,
}

impl Metered {
    async fn next(&mut self) -> io::Result<Option<Bytes>> {
        let piece = tokio::time::timeout(self.relay.stall, self.reply.chunk()).await?;
        let Some(piece) = piece.map_err(io::Error::other)? else {
            let rest = std::mem::take(&mut self.unread);
            self.read(&rest);
            return Ok(None);
        };
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            self.unread.extend(part);
            if self.is_streamed && part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unread);
                self.read(&line);
            }
        }
        if self.unread.len() > LARGEST_EVENT || self.tab.as_ref().is_some_and(Tab::is_overrun) {
            return Err(io::Error::other("the reply ran past what was reserved for it"));
        }
        Ok(Some(piece))
    }

    fn read(&mut self, line: &[u8]) {
        let data = line.strip_prefix(b"data:").unwrap_or(line).trim_ascii();
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        if let Some(tab) = self.tab.as_mut().filter(|_| event.is_object()) {
            tab.see(&event);
        }
        if data == b"[DONE]"
            || event["type"] == "message_stop"
            || event["type"] == "response.completed"
        {
            self.tab = None;
        }
    }
}
