//! The HTTP server, and its log of requests.

use super::cache::Cache;
use super::moves::Speech;
use super::stream::Answer;
use super::turn::NOTES;
use super::{Api, Move, Turn};
use crate::config::Provider;
use crate::domain::Usage;
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use futures::{StreamExt, future, stream};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

/// The oldest requests leave the log when their bodies together pass this size.
const LOG_BYTES: usize = 32 << 20;
/// Stands for the time that a provider takes to read an input, in which it is not yet cached.
const READING: Duration = Duration::from_millis(2);

/// A request that the model received.
#[derive(Debug, Clone)]
pub struct Logged {
    pub api: Api,
    pub turn: Turn,
    /// The size of its body.
    pub bytes: usize,
    /// Zero where the answer was an error.
    pub usage: Usage,
    pub key: Option<String>,
    pub body: Arc<Value>,
}

#[derive(Default)]
struct Log {
    requests: VecDeque<Logged>,
    bytes: usize,
    count: u64,
}

struct Shared {
    script: Box<dyn Fn(&Turn) -> Move + Send + Sync>,
    cache: Mutex<Cache>,
    log: watch::Sender<Log>,
}

/// Stops listening when dropped.
pub struct ScriptedModel {
    root: Url,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<()>,
}

impl ScriptedModel {
    /// # Panics
    /// If no port on loopback can be had.
    pub async fn start(script: impl Fn(&Turn) -> Move + Send + Sync + 'static) -> Self {
        let shared = Arc::new(Shared {
            script: Box::new(script),
            cache: Mutex::default(),
            log: watch::Sender::default(),
        });
        let route = |api| {
            let shared = shared.clone();
            post(move |headers, body| answer(shared, api, headers, body))
        };
        let app = Router::new()
            .route("/v1/messages", route(Api::Messages))
            .route("/v1/chat/completions", route(Api::ChatCompletions))
            .route("/v1/responses", route(Api::Responses))
            .layer(DefaultBodyLimit::max(LOG_BYTES));
        let listener =
            tokio::net::TcpListener::bind("127.0.0.1:0").await.expect("a port on loopback");
        let address = listener.local_addr().expect("a bound address");
        // Small events must not wait for the acknowledgement of earlier ones.
        let listener = axum::serve::ListenerExt::tap_io(listener, |it| _ = it.set_nodelay(true));
        let server = tokio::spawn(async { _ = axum::serve(listener, app).await });
        let root = Url::parse(&format!("http://{address}")).expect("an address makes a URL");
        Self { root, shared, _server: AbortOnDropHandle::new(server) }
    }

    /// What an agent's `base_url` should be.
    pub fn base_url(&self, provider: Provider) -> Url {
        let mut url = self.root.clone();
        url.set_path(if provider == Provider::Anthropic { "" } else { "v1" });
        url
    }

    /// The latest requests, oldest first.
    pub fn requests(&self) -> Vec<Logged> {
        self.shared.log.borrow().requests.iter().cloned().collect()
    }

    /// Waits until the log holds `count` requests that `matches` accepts.
    pub async fn wait_for(&self, count: usize, matches: impl Fn(&Turn) -> bool) {
        let enough =
            |log: &Log| log.requests.iter().filter(|it| matches(&it.turn)).count() >= count;
        _ = self.shared.log.subscribe().wait_for(enough).await;
    }
}

async fn answer(shared: Arc<Shared>, api: Api, headers: HeaderMap, body: Bytes) -> Response {
    let request: Value = serde_json::from_slice(&body).unwrap_or_default();
    if request["stream"] != true {
        return error(400, "The scripted model takes only streamed requests in JSON.", None);
    }
    let turn = Turn::read(api, &request);
    let next = match turn.wants_notes {
        true => Move::text(format!("{NOTES}{}", turn.step)),
        false => (shared.script)(&turn),
    };
    let speech = next.speech(turn.client);
    let cache = || shared.cache.lock().unwrap_or_else(PoisonError::into_inner);
    let (input, prefixes) = cache().look_up(api, &request);
    let usage = match speech {
        Speech::Error { .. } => Usage::default(),
        _ => Usage { output: speech.written().len() as u64 / 4 + 1, ..input },
    };
    let key =
        ["x-api-key", "authorization"].iter().find_map(|name| headers.get(*name)?.to_str().ok());
    let key = key.map(|key| key.trim_start_matches("Bearer ").to_owned());
    let model = turn.model.clone();
    let number =
        shared.note(Logged { api, turn, bytes: body.len(), usage, key, body: request.into() });
    if let Speech::Error { status, message, retry_after } = &speech {
        next.wait().await;
        return error(*status, message, *retry_after);
    }
    tokio::time::sleep(READING).await;
    cache().store(prefixes);
    let (opening, rest) = Answer { number, model: &model, speech: &speech, usage }.events(api);
    let rest = async move {
        next.wait().await;
        match speech {
            Speech::Stall => future::pending().await,
            Speech::BreakOff => String::new(),
            _ => rest,
        }
    };
    let events = stream::iter([opening]).chain(stream::once(rest)).map(Ok::<_, Infallible>);
    ([("content-type", "text/event-stream")], Body::from_stream(events)).into_response()
}

impl Shared {
    fn note(&self, request: Logged) -> u64 {
        let mut number = 0;
        self.log.send_modify(|log| {
            log.bytes += request.bytes;
            log.requests.push_back(request);
            while log.bytes > LOG_BYTES {
                log.bytes -= log.requests.pop_front().map_or(log.bytes, |oldest| oldest.bytes);
            }
            log.count += 1;
            number = log.count;
        });
        number
    }
}

fn error(status: u16, message: &str, retry_after: Option<u64>) -> Response {
    let status = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let kind = if status.is_server_error() { "api_error" } else { "invalid_request_error" };
    let body = json!({"type": "error", "error": {"type": kind, "message": message}});
    let retry_after = retry_after.map(|seconds| [("retry-after", seconds.to_string())]);
    (status, retry_after, Json(body)).into_response()
}
