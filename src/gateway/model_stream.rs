//! Passes a model's reply on to the sandbox.

use super::model::Relay;
use crate::model::{Ending, Fault, Incoming, Sent};
use axum::body::Body;
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use http::HeaderValue;
use http::header::CONTENT_TYPE;
use std::io;
use std::sync::Arc;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

pub fn pass_on(
    reply: Incoming,
    sent: Sent,
    relay: Arc<Relay>,
    slot: Option<OwnedSemaphorePermit>,
) -> Response {
    let kind = reply.content_type().unwrap_or(HeaderValue::from_static("application/json"));
    let (pieces, mut received) = mpsc::channel(8);
    tokio::spawn(relay.stop.clone().run_until_cancelled_owned(async move {
        pump(reply, sent, &relay, pieces).await;
        drop(slot);
    }));
    let body = Body::from_stream(futures::stream::poll_fn(move |task| received.poll_recv(task)));
    ([(CONTENT_TYPE, kind)], body).into_response()
}

/// Reads on after the caller has hung up, since a call's cost is stated at its end. The relay
/// learns of each thing before the caller does, who may call again at once.
async fn pump(
    mut reply: Incoming,
    sent: Sent,
    relay: &Relay,
    pieces: mpsc::Sender<io::Result<Bytes>>,
) {
    let mut sent = Some(sent);
    let last = loop {
        let piece = reply.next().await.bytes;
        if let Some(sent) = sent.take_if(|_| reply.has_read_input()) {
            relay.keep_alive.keep(sent, reply.usage());
        }
        match reply.ending() {
            None => reply.refusal().into_iter().for_each(|it| relay.reply_broke(it)),
            Some(Ending::Whole) => {
                relay.reply_was_whole();
                break piece;
            }
            Some(Ending::Failed(fault)) => {
                relay.reply_broke(fault.clone());
                break piece;
            }
            Some(Ending::Overrun) => {
                let cause = "its reply ran past the length that was asked for";
                relay.reply_broke(Fault::away(cause));
                _ = pieces.send(Err(io::Error::other(cause))).await;
                return;
            }
        }
        _ = pieces.send(Ok(piece)).await;
    };
    _ = pieces.send(Ok(last)).await;
    if let Some(rest) = reply.rest().await {
        _ = pieces.send(Ok(rest)).await;
    }
}
