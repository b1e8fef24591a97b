//! The HTTP proxy that is a sandbox's only way out.

use super::dial::{Denial, Dialer, Target};
use super::hosts::HostRules;
use crate::config::Secrets;
use bytes::Bytes;
use http::header::{CONNECTION, HOST, PROXY_AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode, Uri};
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};

/// More wait their turn, so that a sandbox cannot use up the daemon's file descriptors.
const MAX_CONNECTIONS: usize = 128;
const MAX_REPORTED_HOSTS: usize = 32;

/// Told of each refused host once, in a form that `allow_hosts` takes.
pub type OnRefused = Arc<dyn Fn(&str) + Send + Sync>;

type Slot = Arc<OwnedSemaphorePermit>;
type Reply = Response<Either<Incoming, Full<Bytes>>>;

/// Serves until it is dropped, which also cuts every open connection.
pub struct Egress {
    proxy: Arc<Proxy>,
    _stop: DropGuard,
}

struct Proxy {
    dialer: Dialer,
    on_refused: OnRefused,
    reported: Mutex<HashSet<String>>,
    slots: Arc<Semaphore>,
    stop: CancellationToken,
}

impl Egress {
    /// `environment` holds this computer's own proxy variables.
    pub fn start(
        socket: &Path,
        rules: HostRules,
        environment: &Secrets,
        on_refused: OnRefused,
    ) -> std::io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let (dialer, stop) = (Dialer::new(rules, environment), CancellationToken::new());
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let proxy = Arc::new(Proxy { dialer, on_refused, reported: Mutex::default(), slots, stop });
        proxy.spawn(proxy.clone().accept(listener, Proxy::serve));
        Ok(Self { _stop: proxy.stop.clone().drop_guard(), proxy })
    }

    /// Leads `socket` straight to a port of this computer's loopback, if the rules allow that one.
    /// Programs do not ask a proxy for their own loopback.
    pub fn relay(&self, socket: &Path, port: u16) -> std::io::Result<()> {
        let relay = move |proxy: Arc<Proxy>, mut client: UnixStream, slot: Slot| async move {
            let _held_while_open = slot;
            let mut server = proxy.dialer.tunnel(&Target::on_loopback(port)).await.ok()?;
            tokio::io::copy_bidirectional(&mut client, &mut server).await.ok()
        };
        self.proxy.spawn(self.proxy.clone().accept(UnixListener::bind(socket)?, relay));
        Ok(())
    }
}

impl Proxy {
    fn spawn(&self, work: impl Future<Output: Send> + Send + 'static) {
        tokio::spawn(self.stop.clone().run_until_cancelled_owned(work));
    }

    async fn accept<F: Future<Output: Send> + Send + 'static>(
        self: Arc<Self>,
        listener: UnixListener,
        serve: impl Fn(Arc<Self>, UnixStream, Slot) -> F,
    ) {
        while let Ok(slot) = self.slots.clone().acquire_owned().await {
            match listener.accept().await {
                Ok((stream, _)) => self.spawn(serve(self.clone(), stream, Arc::new(slot))),
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            }
        }
    }

    async fn serve(self: Arc<Self>, stream: UnixStream, slot: Slot) {
        let service = service_fn(move |request| {
            let (proxy, slot) = (self.clone(), slot.clone());
            async move {
                let answer = proxy.answer(request, slot).await;
                Ok::<_, Infallible>(answer.unwrap_or_else(|denial| proxy.deny(denial)))
            }
        });
        let server = hyper::server::conn::http1::Builder::new();
        server.serve_connection(TokioIo::new(stream), service).with_upgrades().await.ok();
    }

    async fn answer(&self, request: Request<Incoming>, slot: Slot) -> Result<Reply, Denial> {
        let is_tunnel = request.method() == Method::CONNECT;
        let target = Target::of(request.uri(), is_tunnel).ok_or(Denial::Malformed)?;
        if !is_tunnel {
            return self.forward(request, &target).await;
        }
        let mut server = self.dialer.tunnel(&target).await?;
        self.spawn(async move {
            let _held_while_open = slot;
            let mut client = TokioIo::new(hyper::upgrade::on(request).await.ok()?);
            tokio::io::copy_bidirectional(&mut client, &mut server).await.ok()
        });
        Ok(Response::new(Either::Right(Full::default())))
    }

    async fn forward(
        &self,
        mut request: Request<Incoming>,
        target: &Target,
    ) -> Result<Reply, Denial> {
        let (stream, upstream) = self.dialer.connect(target, "http").await?;
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let authority = target.authority(80);
        let origin = if upstream.is_some() { format!("http://{authority}") } else { String::new() };
        *request.uri_mut() = Uri::try_from(origin + path).map_err(|_| Denial::Malformed)?;
        let headers = request.headers_mut();
        remove_hop_headers(headers);
        // Another name here could reach another site on the same server.
        headers.insert(HOST, HeaderValue::try_from(authority).map_err(|_| Denial::Malformed)?);
        if let Some(credentials) = upstream.as_ref().and_then(|proxy| proxy.basic_auth()) {
            headers.insert(PROXY_AUTHORIZATION, credentials.clone());
        }
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        self.spawn(connection);
        let mut response = sender.send_request(request).await?;
        remove_hop_headers(response.headers_mut());
        Ok(response.map(Either::Left))
    }

    fn deny(&self, denial: Denial) -> Reply {
        let status = match &denial {
            Denial::Malformed => StatusCode::BAD_REQUEST,
            Denial::Failed(_) => StatusCode::BAD_GATEWAY,
            Denial::NotAllowed(host) | Denial::NotPublic(host) => {
                self.report(host);
                StatusCode::FORBIDDEN
            }
        };
        let mut reply = Response::new(Either::Right(format!("fullsend: {denial}\n").into()));
        *reply.status_mut() = status;
        reply
    }

    fn report(&self, host: &str) {
        let mut reported = self.reported.lock().unwrap_or_else(PoisonError::into_inner);
        if reported.len() < MAX_REPORTED_HOSTS && reported.insert(host.to_owned()) {
            drop(reported);
            (self.on_refused)(host);
        }
    }
}

fn remove_hop_headers(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let listed: Vec<_> = listed.flat_map(|names| names.split(',')).map(str::to_owned).collect();
    let always = ["connection", "keep-alive", "proxy-authorization", "proxy-connection", "upgrade"];
    for name in listed.iter().map(|name| name.trim()).chain(always) {
        headers.remove(name);
    }
}
