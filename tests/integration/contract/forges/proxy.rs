//! Stands on loopback between the daemon and a forge, to see each request and to interrupt some.

use crate::http::{CLIENT, RUNTIME};
use axum::body::{Body, Bytes};
use axum::response::Response;
use axum::serve::ListenerExt;
use base64::prelude::{BASE64_STANDARD, Engine};
use http::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HOST, TRANSFER_ENCODING};
use http::request::Parts;
use serde_json::Value;
use std::io;
use std::sync::{Arc, Mutex};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Interruption {
    /// The forge never hears of it, and no answer comes.
    StallBefore,
    /// The forge does it, and no answer comes.
    StallAfter,
    /// The forge does it, and the connection breaks.
    LoseAnswer,
}

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub path: String,
    /// Null unless it is JSON.
    pub body: Value,
    pub token: Option<String>,
    /// `None` if the forge never heard of it.
    pub status: Option<u16>,
    pub interruption: Option<Interruption>,
}

impl Request {
    fn new(head: &Parts, body: &[u8]) -> Self {
        let token = head.headers.get(AUTHORIZATION).and_then(|header| {
            let (scheme, secret) = header.to_str().ok()?.split_once(' ')?;
            if scheme != "Basic" {
                return Some(secret.into());
            }
            let pair = String::from_utf8(BASE64_STANDARD.decode(secret).ok()?).ok()?;
            Some(pair.split_once(':')?.1.into())
        });
        let (method, path) = (head.method.to_string(), head.uri.path().into());
        let body = serde_json::from_slice(body).unwrap_or_default();
        Self { method, path, body, token, status: None, interruption: None }
    }

    /// Through the API or by a push.
    pub fn is_write(&self) -> bool {
        self.method != "GET" && !self.path.ends_with("/git-upload-pack")
    }

    pub fn is_poll(&self) -> bool {
        self.method == "GET" && self.path.ends_with("/issues")
    }
}

type Interrupter = Box<dyn FnMut(&Request) -> Option<Interruption> + Send>;

struct Shared {
    /// Origins, such as `http://127.0.0.1:3000`.
    forge: String,
    own: String,
    log: Mutex<Vec<Request>>,
    interrupter: Mutex<Interrupter>,
}

pub struct Proxy {
    /// Stands for the URL that it was started with.
    pub url: String,
    shared: Arc<Shared>,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl Proxy {
    pub fn start(url: &str) -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let shared = Arc::new(Shared {
            forge: Url::parse(url).unwrap().origin().ascii_serialization(),
            own: format!("http://{}", listener.local_addr().unwrap()),
            log: Mutex::default(),
            interrupter: Mutex::new(Box::new(|_| None)),
        });
        let serving = shared.clone();
        let router = axum::Router::new().fallback(move |request| serve(serving.clone(), request));
        let listener = listener.tap_io(|socket| _ = socket.set_nodelay(true));
        let server = RUNTIME.spawn(axum::serve(listener, router).into_future());
        Self { url: shared.localize(url), shared, _server: AbortOnDropHandle::new(server) }
    }

    pub fn interrupt(&self, choose: impl FnMut(&Request) -> Option<Interruption> + Send + 'static) {
        *self.shared.interrupter.lock().unwrap() = Box::new(choose);
    }

    /// Oldest first. A request is listed once the forge has done all that it will.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.log.lock().unwrap().clone()
    }

    pub fn interruptions(&self) -> usize {
        self.shared.log.lock().unwrap().iter().filter(|it| it.interruption.is_some()).count()
    }
}

async fn serve(shared: Arc<Shared>, request: axum::extract::Request) -> Response {
    let (head, body) = request.into_parts();
    let Ok(body) = axum::body::to_bytes(body, usize::MAX).await else { return broken() };
    let request = Request::new(&head, &body);
    let interruption = shared.interrupter.lock().unwrap()(&request);
    // In a task of its own, the forge's work goes on if the daemon hangs up.
    let answer = tokio::spawn(async move {
        let answer = match interruption {
            Some(Interruption::StallBefore) => None,
            _ => shared.forward(head, body).await.ok(),
        };
        let status = answer.as_ref().map(|answer| answer.status().as_u16());
        shared.log.lock().unwrap().push(Request { status, interruption, ..request });
        answer
    });
    match (answer.await.unwrap(), interruption) {
        (Some(answer), None) => answer,
        (_, None | Some(Interruption::LoseAnswer)) => broken(),
        _ => std::future::pending().await,
    }
}

impl Shared {
    async fn forward(&self, mut head: Parts, body: Bytes) -> reqwest::Result<Response> {
        for name in [HOST, TRANSFER_ENCODING] {
            head.headers.remove(name);
        }
        let request = CLIENT.request(head.method, format!("{}{}", self.forge, head.uri));
        let answer = request.headers(head.headers).body(body).send().await?;
        let mut response = Response::builder().status(answer.status());
        for (name, value) in answer.headers() {
            if name != CONTENT_LENGTH && name != TRANSFER_ENCODING {
                let value = String::from_utf8_lossy(value.as_bytes());
                response = response.header(name, self.localize(&value));
            }
        }
        let kind = answer.headers().get(CONTENT_TYPE);
        let body = match kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/json")) {
            true => Body::from(self.localize(&answer.text().await?)),
            false => Body::from(answer.bytes().await?),
        };
        Ok(response.body(body).unwrap())
    }

    /// Makes the forge's links lead through the proxy, that for git among them.
    fn localize(&self, text: &str) -> String {
        text.replace(&self.forge, &self.own)
    }
}

/// A body that fails makes the server drop the connection.
fn broken() -> Response {
    let failure = Err::<&str, _>(io::Error::from(io::ErrorKind::ConnectionAborted));
    Response::new(Body::from_stream(futures::stream::iter([failure])))
}
