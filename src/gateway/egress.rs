//! The HTTP proxy that is a sandbox's only way out.

use super::dial::{Denial, Dialer, Target};
use super::hosts::HostRules;
use super::reply::{Reply, closing, remove_hop_headers, streamed, whole};
use super::sign_in::{SignIn, Site};
use crate::config::Secrets;
use futures::future::BoxFuture;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Method, Request, Response, StatusCode, Uri};
use hyper::body::Incoming;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use std::collections::HashSet;
use std::convert::Infallible;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::{CancellationToken, DropGuard};

/// More wait their turn, so that a sandbox cannot use up the daemon's file descriptors.
const MAX_CONNECTIONS: usize = 128;
const MAX_REPORTED_HOSTS: usize = 32;
const MAX_REGISTRY_FAILURES: usize = 3;

/// Told of each refused host once, in a form that `allow_hosts` takes.
pub type OnRefused = Arc<dyn Fn(&str) + Send + Sync>;

type Slot = Arc<OwnedSemaphorePermit>;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}
impl<S: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for S {}

/// Serves until it is dropped, which also cuts every open connection.
pub struct Egress {
    proxy: Arc<Proxy>,
    _stop: DropGuard,
}

struct Proxy {
    dialer: Dialer,
    sign_in: SignIn,
    registry_failures: Mutex<Vec<String>>,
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
        sign_in: SignIn,
        environment: &Secrets,
        on_refused: OnRefused,
    ) -> std::io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let (dialer, stop) = (Dialer::new(rules, environment), CancellationToken::new());
        let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let proxy = Arc::new(Proxy {
            dialer,
            sign_in,
            registry_failures: Mutex::default(),
            on_refused,
            reported: Mutex::default(),
            slots,
            stop,
        });
        proxy.spawn(proxy.clone().accept(listener, Proxy::serve));
        Ok(Self { _stop: proxy.stop.clone().drop_guard(), proxy })
    }

    /// Leads `socket` straight to the target, if the rules allow that one.
    pub fn relay(&self, socket: &Path, target: Target) -> std::io::Result<()> {
        let relay = move |proxy: Arc<Proxy>, client: UnixStream, slot: Slot| {
            let target = target.clone();
            async move { proxy.tunnel(&target, async { Some(client) }, slot).await.ok() }
        };
        self.proxy.spawn(self.proxy.clone().accept(UnixListener::bind(socket)?, relay));
        Ok(())
    }

    /// The last few requests to a registry with a credential that could not be passed on. Clients
    /// seldom show the reason that they were given.
    pub fn registry_failures(&self) -> Vec<String> {
        self.proxy.registry_failures.lock().clone()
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

    async fn answer(
        self: &Arc<Self>,
        request: Request<Incoming>,
        slot: Slot,
    ) -> Result<Reply, Denial> {
        let is_tunnel = request.method() == Method::CONNECT;
        let target = Target::of(request.uri(), is_tunnel).ok_or(Denial::Malformed)?;
        if is_tunnel {
            let client = async { hyper::upgrade::on(request).await.ok().map(TokioIo::new) };
            self.tunnel(&target, client, slot).await?;
            return Ok(Response::new(whole("")));
        }
        let reply = match self.sign_in.site(&target) {
            Some(site) => self.ask_site(site, request).await,
            None => self.forward(request, &target).await?,
        };
        Ok(closing(reply))
    }

    /// Returns once the target is ready for `client`.
    async fn tunnel(
        self: &Arc<Self>,
        target: &Target,
        client: impl Future<Output = Option<impl Stream>> + Send + 'static,
        slot: Slot,
    ) -> Result<(), Denial> {
        if let Some(site) = self.sign_in.site(target) {
            let (proxy, site) = (self.clone(), site.clone());
            self.spawn(async move {
                let _held_while_open = slot;
                proxy.stand_in_for(site, Box::new(client.await?)).await
            });
            return Ok(());
        }
        let mut server = self.dialer.tunnel(target).await?;
        self.spawn(async move {
            let _held_while_open = slot;
            tokio::io::copy_bidirectional(&mut client.await?, &mut server).await.ok()
        });
        Ok(())
    }

    /// Answers in the site's place, so as to see each request.
    fn stand_in_for(
        self: Arc<Self>,
        site: Arc<Site>,
        client: Box<dyn Stream>,
    ) -> BoxFuture<'static, Option<()>> {
        Box::pin(async move {
            let client: Box<dyn Stream> = match &site.tls {
                Some(tls) => Box::new(tls.accept(client).await.ok()?),
                None => client,
            };
            let service = service_fn(move |request| {
                let (proxy, site) = (self.clone(), site.clone());
                async move { Ok::<_, Infallible>(proxy.ask_site(&site, request).await) }
            });
            let server = hyper::server::conn::http1::Builder::new();
            server.serve_connection(TokioIo::new(client), service).await.ok()
        })
    }

    async fn ask_site(&self, site: &Site, request: Request<Incoming>) -> Reply {
        site.answer(request, &self.dialer).await.unwrap_or_else(|denial| {
            let mut failures = self.registry_failures.lock();
            failures.retain(|failure| *failure != denial.to_string());
            failures.insert(0, denial.to_string());
            failures.truncate(MAX_REGISTRY_FAILURES);
            self.deny(denial)
        })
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
        Ok(response.map(streamed))
    }

    fn deny(&self, denial: Denial) -> Reply {
        let status = match &denial {
            Denial::Malformed => StatusCode::BAD_REQUEST,
            Denial::Failed(_) => StatusCode::BAD_GATEWAY,
            Denial::OutsideRegistry(_) | Denial::UnusableRegistry => StatusCode::FORBIDDEN,
            Denial::NotAllowed(host) | Denial::NotPublic(host) => {
                self.report(host);
                StatusCode::FORBIDDEN
            }
        };
        let mut reply = Response::new(whole(format!("fullsend: {denial}\n")));
        *reply.status_mut() = status;
        closing(reply)
    }

    fn report(&self, host: &str) {
        let mut reported = self.reported.lock();
        if reported.len() < MAX_REPORTED_HOSTS && reported.insert(host.to_owned()) {
            drop(reported);
            (self.on_refused)(host);
        }
    }
}
