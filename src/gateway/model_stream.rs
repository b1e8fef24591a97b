//! Passes a model's reply on to the sandbox, and meters it on the way.

use super::model::Relay;
use crate::model::{Fault, Tab};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use serde_json::Value;
use std::io;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

const LARGEST_EVENT: usize = 16 << 20;
const LAST_EVENTS: [&str; 3] = ["message_stop", "response.completed", "response.incomplete"];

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
    let (pieces, mut received) = mpsc::channel(8);
    let stop = relay.stop.clone();
    let pump =
        Pump { reply, tab: Some(tab), is_streamed, unread: Vec::new(), relay, _slot: slot, pieces };
    tokio::spawn(stop.run_until_cancelled_owned(pump.run()));
    let body = Body::from_stream(futures::stream::poll_fn(move |task| received.poll_recv(task)));
    ([(CONTENT_TYPE, kind)], body).into_response()
}

struct Pump {
    reply: reqwest::Response,
    /// Settled before the reply's end is passed on, so that the next call finds it so.
    tab: Option<Tab>,
    is_streamed: bool,
    /// Part of an event's line, or all of a reply that is not streamed.
    unread: Vec<u8>,
    relay: Arc<Relay>,
    _slot: Option<OwnedSemaphorePermit>,
    pieces: mpsc::Sender<io::Result<Bytes>>,
}

impl Pump {
    async fn run(mut self) {
        let ending = self.pump().await;
        if self.tab.take().is_some() {
            let cause = ending.as_ref().err().map(io::Error::to_string);
            let cause =
                self.relay.endpoint.without_key(cause.as_deref().unwrap_or("its reply broke off"));
            self.relay.reply_broke(Fault::away(cause));
        }
        if let Err(error) = ending {
            _ = self.pieces.send(Err(error)).await;
        }
    }

    /// Reads on after the caller has hung up, since a call's cost is stated at its end.
    async fn pump(&mut self) -> io::Result<()> {
        let stall = self.relay.stall;
        while let Some(piece) = tokio::time::timeout(stall, self.reply.chunk())
            .await?
            .map_err(|it| io::Error::other(it.without_url()))?
        {
            for part in piece.split_inclusive(|byte| *byte == b'\n') {
                self.unread.extend(part);
                if self.is_streamed && part.ends_with(b"\n") {
                    self.read();
                }
                if self.unread.len() > LARGEST_EVENT
                    || self.tab.as_ref().is_some_and(Tab::is_overrun)
                {
                    return Err(io::Error::other(
                        "its reply ran past the length that was asked for",
                    ));
                }
            }
            _ = self.pieces.send(Ok(piece)).await;
        }
        self.read();
        Ok(())
    }

    fn read(&mut self) {
        let line = std::mem::take(&mut self.unread);
        let data = line.strip_prefix(b"data:").unwrap_or(&line).trim_ascii();
        let event: Value = serde_json::from_slice(data).unwrap_or_default();
        if let Some(tab) = self.tab.as_mut().filter(|_| event.is_object()) {
            tab.see(&event);
        }
        let fault = Fault::of_event(&event, &self.relay.endpoint);
        let is_last = fault.is_some()
            || !self.is_streamed
            || data == b"[DONE]"
            || LAST_EVENTS.iter().any(|it| event["type"] == *it);
        if self.tab.take_if(|_| is_last).is_some() {
            match fault {
                Some(fault) => self.relay.reply_broke(fault),
                None => self.relay.reply_was_whole(),
            }
        }
    }
}
