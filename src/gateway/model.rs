//! A sandbox's way to its model. It holds the real key, and meters every call.

use super::model_request::{self, Route};
use super::model_stream;
use crate::domain::{Trouble, TroubleKind};
use crate::model::{Billing, Endpoint, Fault, Model, Patience};
use crate::temp::TempFolder;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use http::{HeaderMap, Method, StatusCode};
use serde_json::{Value, json};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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
    pub endpoint: Endpoint,
    billing: Arc<Billing>,
    pub stall: Duration,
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

    /// Why the model was out of reach: the budget, the key, an outage or a rejection. Taking it clears it.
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
            refusal(StatusCode::BAD_REQUEST, &relay.health().trouble.insert(trouble).problem)
        }
        _ => refusal(StatusCode::BAD_REQUEST, "The run is over."),
    }
}

impl Relay {
    fn health(&self) -> MutexGuard<'_, Health> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn reply_was_whole(&self) {
        let mut health = self.health();
        (health.breaks, health.rejection) = Default::default();
    }

    pub(super) fn reply_broke(&self, fault: Fault) {
        let mut health = self.health();
        health.breaks.push(fault.clone());
        if health.breaks.len() >= MOST_BREAKS {
            health.trouble = Some(fault.into_trouble(&self.endpoint));
        }
    }

    async fn answer(self: Arc<Self>, request: Request) -> Result<Response, Trouble> {
        let (head, body) = request.into_parts();
        let route = Route::of(head.uri.path(), self.endpoint.settings.provider);
        let Some(route) = route.filter(|_| head.method == Method::POST) else {
            return Ok(refusal(
                StatusCode::NOT_FOUND,
                "The gateway serves only calls to the model.",
            ));
        };
        let offered =
            ["x-api-key", "authorization"].iter().filter_map(|name| head.headers.get(*name));
        if !offered.into_iter().any(|value| value.as_bytes().ends_with(self.key.as_bytes())) {
            return Ok(refusal(StatusCode::UNAUTHORIZED, "Use the key that this run was given."));
        }
        let slot = self.slots.clone().acquire_owned().await;
        if let Some(trouble) = self.health().trouble.clone() {
            return Err(trouble);
        }
        let Ok(body) = axum::body::to_bytes(body, LARGEST_REQUEST).await else {
            return Ok(refusal(StatusCode::PAYLOAD_TOO_LARGE, "The request is over 32 MiB."));
        };
        let mut call = match model_request::vet(&body, route, &self.endpoint.settings) {
            Ok(call) => call,
            Err(reason) => return Ok(refusal(StatusCode::BAD_REQUEST, &reason)),
        };
        let output = call.output.unwrap_or(u64::MAX).min(self.billing.profile.output_tokens());
        let mut patience = Patience::default();
        loop {
            let mut tab = self.billing.open(call.bytes, output).await?;
            call.limit_output(tab.output_limit());
            if call.body["stream"] != true {
                tab.assume_longest();
            }
            let fault = match self.send(route, &head.headers, &call.body).await? {
                // The provider may have done the work, and then bills it.
                None => Fault::away("it sent no reply"),
                Some(Ok(reply)) if reply.status().is_success() => {
                    return Ok(model_stream::pass_on(reply, tab, self.clone(), slot.ok()));
                }
                Some(Ok(reply)) => {
                    tab.waive();
                    let (status, headers) = (reply.status(), reply.headers().clone());
                    let text = tokio::time::timeout(self.stall, reply.text()).await;
                    let text = self
                        .endpoint
                        .without_key(&text.ok().and_then(Result::ok).unwrap_or_default());
                    let fault = Fault::of_response(status.as_u16(), &headers, &text);
                    // The CLIs know how to mend these: they compact, or drop a feature.
                    if fault.is_about_the_request() {
                        self.health().rejection = Some(fault);
                        return Ok(
                            (status, [("content-type", "application/json")], text).into_response()
                        );
                    }
                    fault
                }
                Some(Err(fault)) => {
                    tab.waive();
                    fault
                }
            };
            drop(tab);
            patience.bear(fault, &self.endpoint).await?;
        }
    }

    /// `None` if the provider stays silent.
    async fn send(
        &self,
        route: Route,
        headers: &HeaderMap,
        body: &Value,
    ) -> Result<Option<Result<reqwest::Response, Fault>>, Trouble> {
        let request =
            self.endpoint.post(route.path())?.headers(model_request::passed_headers(headers));
        let sent = tokio::time::timeout(self.stall, request.json(body).send()).await.ok();
        Ok(sent.map(|sent| sent.map_err(|error| Fault::of_transport(&error))))
    }
}

/// In a form that both providers' clients read.
fn refusal(status: StatusCode, message: &str) -> Response {
    let error = json!({"type": "invalid_request_error", "message": format!("fullsend: {message}")});
    (status, [("x-should-retry", "false")], Json(json!({"type": "error", "error": error})))
        .into_response()
}
