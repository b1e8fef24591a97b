//! A sandbox's way to its model. It holds the real key, and meters every call.

use super::{model_request, model_stream};
use crate::domain::{Trouble, TroubleKind};
use crate::model::{Billing, Endpoint, Fault, Incoming, KeepAlive, Model, Patience, Sent};
use crate::temp::TempFolder;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http::{Method, StatusCode};
use parking_lot::{Mutex, MutexGuard};
use serde_json::json;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio_util::sync::{CancellationToken, DropGuard};

const SOCKET: &str = "model.sock";
const LARGEST_REQUEST: usize = 32 << 20;
/// More wait their turn, which bounds the memory that a sandbox can make the daemon use.
const MOST_CALLS: usize = 4;
/// Replies that break off one after another, each paid for, before it is an outage.
const MOST_BREAKS: usize = 4;

/// Serves until it is dropped, which also cuts and settles every open call.
pub struct ModelGateway {
    relay: Arc<Relay>,
    folder: TempFolder,
    _stop: DropGuard,
}

pub(super) struct Relay {
    endpoint: Endpoint,
    billing: Arc<Billing>,
    stall: Duration,
    pub keep_alive: Arc<KeepAlive>,
    pub stop: CancellationToken,
    key: String,
    slots: Arc<Semaphore>,
    health: Mutex<Health>,
}

#[derive(Default)]
struct Health {
    /// While there is any, no call goes out.
    trouble: Option<Trouble>,
    /// Since the last whole reply.
    breaks: Vec<Fault>,
    /// The last since then. It matters if the program cannot get past it.
    rejection: Option<Fault>,
}

impl ModelGateway {
    pub fn start(model: &Model) -> Result<Self, Trouble> {
        Self::listen(model).map_err(|error| {
            let problem = format!("The model gateway could not start: {error}.");
            Trouble::new(
                TroubleKind::Sandbox,
                problem,
                "Check that TMPDIR is a short, writable path.",
            )
        })
    }

    fn listen(model: &Model) -> io::Result<Self> {
        let folder = crate::temp::folder()?;
        let listener = tokio::net::UnixListener::bind(folder.path().join(SOCKET))?;
        let mut random = [0; 16];
        std::fs::File::open("/dev/urandom")?.read_exact(&mut random)?;
        let stop = CancellationToken::new();
        let relay = Arc::new(Relay {
            endpoint: model.endpoint.clone(),
            billing: model.billing.clone(),
            stall: model.stall,
            keep_alive: model.keep_alive.clone(),
            stop: stop.clone(),
            key: format!("throwaway-{}", hex::encode(random)),
            slots: Arc::new(Semaphore::new(MOST_CALLS)),
            health: Mutex::default(),
        });
        let server = axum::serve(listener, Router::new().fallback(serve).with_state(relay.clone()));
        tokio::spawn(server.with_graceful_shutdown(stop.clone().cancelled_owned()).into_future());
        Ok(Self { relay, folder, _stop: stop.drop_guard() })
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join(SOCKET)
    }

    /// Good for this gateway alone.
    pub fn key(&self) -> &str {
        &self.relay.key
    }

    /// Why the model was out of reach: the budget, the key, an outage, a rejection or a refusal.
    /// Taking it clears it.
    pub fn take_trouble(&self) -> Option<Trouble> {
        let Health { trouble, mut breaks, rejection } = std::mem::take(&mut *self.relay.health());
        trouble.or_else(|| Some(breaks.pop().or(rejection)?.into_trouble(&self.relay.endpoint)))
    }
}

async fn serve(State(relay): State<Arc<Relay>>, request: Request) -> Response {
    // A task of its own, so that a caller cannot hide a call's cost by hanging up.
    let answer = relay.stop.clone().run_until_cancelled_owned(relay.clone().answer(request));
    match tokio::spawn(answer).await {
        Ok(Some(Ok(response))) => response,
        // Of all statuses, this is the one after which the CLIs do not try again.
        Ok(Some(Err(trouble))) => {
            error(StatusCode::BAD_REQUEST, &relay.health().trouble.insert(trouble).problem)
        }
        _ => error(StatusCode::BAD_REQUEST, "The run is over."),
    }
}

impl Relay {
    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock()
    }

    pub(super) fn reply_was_whole(&self) {
        let mut health = self.health();
        (health.breaks, health.rejection) = Default::default();
    }

    pub(super) fn reply_broke(&self, fault: Fault) {
        let mut health = self.health();
        health.breaks.push(fault.clone());
        if fault.is_refusal() || health.breaks.len() >= MOST_BREAKS {
            health.trouble = Some(fault.into_trouble(&self.endpoint));
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Trouble> {
        let (head, body) = request.into_parts();
        let api = model_request::api_at(head.uri.path(), self.endpoint.settings.provider);
        let Some(api) = api.filter(|_| head.method == Method::POST) else {
            return Ok(error(StatusCode::NOT_FOUND, "The gateway serves only calls to the model."));
        };
        let offered =
            ["x-api-key", "authorization"].iter().filter_map(|name| head.headers.get(*name));
        if !offered.into_iter().any(|value| value.as_bytes().ends_with(self.key.as_bytes())) {
            return Ok(error(StatusCode::UNAUTHORIZED, "Use the key that this run was given."));
        }
        let slot = self.slots.clone().acquire_owned().await;
        // The program's own retries of a broken reply get growing pauses too.
        let breaks = self.health().breaks.len();
        if (1..MOST_BREAKS).contains(&breaks) {
            tokio::time::sleep(Patience::pause(breaks as u32 - 1)).await;
        }
        let Ok(body) = axum::body::to_bytes(body, LARGEST_REQUEST).await else {
            return Ok(error(StatusCode::PAYLOAD_TOO_LARGE, "The request is over 32 MiB."));
        };
        let call = match model_request::vet(&body, api, &self.endpoint.settings) {
            Ok(call) => call,
            Err(reason) => return Ok(error(StatusCode::BAD_REQUEST, &reason)),
        };
        let output = call.output.unwrap_or(u64::MAX).min(self.billing.profile.output_tokens());
        let mut patience = Patience::default();
        loop {
            if let Some(trouble) = self.health().trouble.clone() {
                return Err(trouble);
            }
            let mut call_cost = self.billing.open(call.bytes, output).await?;
            if !call.is_streamed() {
                call_cost.assume_longest();
            }
            let headers = model_request::passed_headers(&head.headers);
            let sent = Sent::now(api, headers, call.body(call_cost.output_limit()), call.bytes);
            let post = sent.request(&self.endpoint).inspect_err(|_| call_cost.waive())?;
            let fault = match Incoming::open(post, call_cost, &self.endpoint, self.stall).await {
                Ok(reply) => return Ok(model_stream::pass_on(reply, sent, self, slot.ok())),
                Err(fault) => fault,
            };
            // The CLIs know how to mend these: they compact, or drop a feature.
            if let Some((status, text)) = fault.about_the_request() {
                self.health().rejection = Some(fault);
                let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
                return Ok((status, [("content-type", "application/json")], text).into_response());
            }
            patience.bear(fault, &self.endpoint).await?;
        }
    }
}

/// In a form that both providers' clients read.
fn error(status: StatusCode, message: &str) -> Response {
    let error = json!({"type": "invalid_request_error", "message": format!("fullsend: {message}")});
    (status, [("x-should-retry", "false")], Json(json!({"type": "error", "error": error})))
        .into_response()
}
