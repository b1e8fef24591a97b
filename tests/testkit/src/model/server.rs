//! The HTTP server, and its log of requests.

use super::cache::Cache;
use super::error::ApiError;
use super::moves::Ending;
use super::stream::{Answer, without_reply};
use super::turn::{Client, NOTES};
use super::{Api, Move, Turn, rules};
use axum::body::{Body, Bytes};
use axum::extract::DefaultBodyLimit;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use fullsend::config::Provider;
use fullsend::domain::Usage;
use futures::{StreamExt, future, stream};
use http::HeaderMap;
use serde_json::Value;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use tokio::sync::watch;
use tokio_util::task::AbortOnDropHandle;
use url::Url;

/// The oldest requests leave the log when their bodies together pass this size.
const LOG_BYTES: usize = 32 << 20;
/// Stands for the time that a provider takes to read an input, in which it is not yet cached.
const READING: Duration = Duration::from_millis(2);

/// A request that the model received, and that broke no rule.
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
    violations: Mutex<Vec<String>>,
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
            violations: Mutex::default(),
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

    /// The errors for requests that broke a rule of their API. Any that nobody has taken fail the
    /// test in the end, even if the client got over them.
    pub fn take_violations(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.shared.violations))
    }

    /// Waits until the log holds `count` requests that `matches` accepts.
    pub async fn wait_for(&self, count: usize, matches: impl Fn(&Turn) -> bool) {
        let enough =
            |log: &Log| log.requests.iter().filter(|it| matches(&it.turn)).count() >= count;
        _ = self.shared.log.subscribe().wait_for(enough).await;
    }
}

impl Drop for ScriptedModel {
    fn drop(&mut self) {
        let violations = self.take_violations();
        if std::thread::panicking() {
            violations.iter().for_each(|it| eprintln!("The scripted model refused: {it}"));
        } else {
            debug_assert!(violations.is_empty(), "The scripted model refused: {violations:#?}");
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn answer(shared: Arc<Shared>, api: Api, headers: HeaderMap, body: Bytes) -> Response {
    let request: Arc<Value> = Arc::new(serde_json::from_slice(&body).unwrap_or_default());
    if let Err(error) = rules::check(api, &headers, &request) {
        lock(&shared.violations).push(error.message.clone());
        return error.response(api);
    }
    let only_warms = request["max_tokens"] == 0;
    if request["stream"] != true && !only_warms {
        return ApiError::new(400, "The scripted model only streams its replies.").response(api);
    }
    let turn = Turn::read(api, &request);
    let next = match turn.wants_notes {
        _ if only_warms => Move::text(""),
        true => Move::text(format!("{NOTES}{}", turn.step)),
        false => (shared.script)(&turn),
    };
    let speech = next.speech(turn.client);
    let input = lock(&shared.cache).look_up(api, &request);
    let written: usize = speech.parts.iter().map(|part| part.written().len()).sum();
    let usage = match speech.ending {
        Ending::Error(_) => Usage::default(),
        _ if only_warms => input.usage,
        _ => Usage { output: written as u64 / 4 + 1, ..input.usage },
    };
    let key =
        ["x-api-key", "authorization"].iter().find_map(|name| headers.get(*name)?.to_str().ok());
    let key = key.map(|key| key.trim_start_matches("Bearer ").to_owned());
    let (has_key, is_builtin) = (key.is_some(), turn.client == Client::Builtin);
    let number =
        shared.note(Logged { api, turn, bytes: body.len(), usage, key, body: request.clone() });
    if let Ending::Error(error) = &speech.ending {
        next.wait().await;
        return error.response(api);
    }
    tokio::time::sleep(READING).await;
    lock(&shared.cache).store(&input);
    let hour_writes = input.hour_writes;
    let answer = Answer {
        number,
        request: &request,
        speech: &speech,
        usage,
        hour_writes,
        has_key,
        is_builtin,
    };
    if only_warms {
        return Json(without_reply(&answer)).into_response();
    }
    let (opening, rest) = answer.chunks(api);
    let rest = async move {
        next.wait().await;
        stream::iter(match speech.ending {
            Ending::Stall => future::pending().await,
            Ending::BreakOff => Vec::new(),
            _ => rest,
        })
    };
    let chunks = stream::iter(opening).chain(stream::once(rest).flatten()).map(Ok::<_, Infallible>);
    ([("content-type", "text/event-stream")], Body::from_stream(chunks)).into_response()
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
