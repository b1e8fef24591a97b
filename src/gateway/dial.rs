//! Opens the connections that the host rules allow, directly or through this computer's proxy.

use super::hosts::{HostRules, is_link_local, parse_host};
use super::registries::UNUSABLE_HOST;
use crate::config::Secrets;
use crate::domain::named_address;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{Request, Uri};
use http_body_util::Empty;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::TokioIo;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_util::either::Either;
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// How long one address has to itself before the next is tried beside it.
const HEAD_START: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub(super) enum Denial {
    #[error("this is a proxy: ask for an http:// URL, or CONNECT to a host and port")]
    Malformed,
    #[error("{0} is not in allow_hosts")]
    NotAllowed(String),
    #[error("{0} is not a public address, and is not in allow_hosts")]
    NotPublic(String),
    #[error("{0} was refused, since a registry with a credential is only read, below its own path")]
    OutsideRegistry(String),
    #[error("a registry in your settings cannot be used in a sandbox. `fullsend doctor` says why")]
    UnusableRegistry,
    #[error("the connection failed: {0}")]
    Failed(#[from] io::Error),
}

impl From<hyper::Error> for Denial {
    fn from(error: hyper::Error) -> Self {
        io::Error::other(error).into()
    }
}

impl From<reqwest::Error> for Denial {
    fn from(error: reqwest::Error) -> Self {
        io::Error::other(format!("{:#}", anyhow::Error::from(error))).into()
    }
}

#[derive(Clone, PartialEq)]
pub struct Target {
    pub(super) host: Host,
    pub(super) port: u16,
}

impl Target {
    pub fn of(uri: &Uri, is_tunnel: bool) -> Option<Self> {
        let plain = !is_tunnel && uri.scheme_str() == Some("http");
        let port = if plain { uri.port_u16().or(Some(80)) } else { uri.port_u16() }?;
        (plain || is_tunnel).then_some(Self { host: parse_host(uri.host()?)?, port })
    }

    pub fn of_url(url: &Url) -> Option<Self> {
        Some(Self { host: parse_host(url.host_str()?)?, port: url.port_or_known_default()? })
    }

    pub fn on_loopback(port: u16) -> Self {
        Self { host: Host::Ipv4(std::net::Ipv4Addr::LOCALHOST), port }
    }

    pub fn authority(&self, usual_port: u16) -> String {
        if self.port == usual_port { self.host.to_string() } else { self.with_port() }
    }

    fn with_port(&self) -> String {
        format!("{}:{}", self.host, self.port)
    }

    /// The narrowest entry of `allow_hosts` that serves its purpose.
    fn as_entry(&self) -> String {
        match (&self.host, self.port) {
            (Host::Domain(name), 80 | 443) => name.clone(),
            _ => self.with_port(),
        }
    }
}

pub(super) struct Dialer {
    rules: HostRules,
    upstream: Matcher,
}

impl Dialer {
    pub fn new(rules: HostRules, environment: &Secrets) -> Self {
        let var = |name: &str| {
            let value = environment.var(name).or_else(|| environment.var(&name.to_uppercase()));
            value.unwrap_or_default().to_owned()
        };
        let upstream = Matcher::builder()
            .all(var("all_proxy"))
            .http(var("http_proxy"))
            .https(var("https_proxy"))
            .no(var("no_proxy"))
            .build_lossy();
        Self { rules, upstream }
    }

    /// A connection to the target, or to the proxy that is returned with it.
    pub async fn connect(
        &self,
        target: &Target,
        scheme: &str,
    ) -> Result<(TcpStream, Option<Intercept>), Denial> {
        let (addresses, upstream) = self.route(target, scheme).await?;
        Ok((connect_to_any(addresses).await?, upstream))
    }

    pub fn upstream_for(&self, origin: &str) -> Result<Option<Intercept>, Denial> {
        Ok(self.upstream.intercept(&origin.parse().map_err(|_| Denial::Malformed)?))
    }

    /// The addresses to connect to, if the rules allow the target.
    pub async fn route(
        &self,
        target: &Target,
        scheme: &str,
    ) -> Result<(Vec<SocketAddr>, Option<Intercept>), Denial> {
        if target.host == Host::Domain(UNUSABLE_HOST) {
            return Err(Denial::UnusableRegistry);
        }
        if !self.rules.allows_host(&target.host, target.port) {
            return Err(Denial::NotAllowed(target.as_entry()));
        }
        let upstream = self.upstream_for(&format!("{scheme}://{}", target.with_port()))?;
        let is_registry = self.rules.is_registry(&target.host, target.port);
        let is_allowed = |address: &SocketAddr| {
            self.rules.allows_address(*address) || (is_registry && !is_link_local(address.ip()))
        };
        let (allowed, refused): (Vec<_>, Vec<_>) = match resolve(&target.with_port()).await {
            Ok(found) => found.into_iter().partition(is_allowed),
            // Behind a proxy, outside names often resolve only there.
            Err(_) if upstream.is_some() => Default::default(),
            Err(error) => return Err(error.into()),
        };
        // A proxy picks the address itself, so then all of them must be allowed.
        let must_refuse = allowed.is_empty() || upstream.is_some();
        if let Some(address) = refused.iter().min().filter(|_| must_refuse) {
            let address = SocketAddr::new(address.ip().to_canonical(), address.port()).to_string();
            return Err(Denial::NotPublic(match &target.host {
                Host::Domain(name) => named_address(name, &address),
                _ => address,
            }));
        }
        let addresses = match &upstream {
            Some(proxy) => resolve(&address_of(proxy)?).await?,
            None => allowed,
        };
        Ok((addresses, upstream))
    }

    pub async fn tunnel(
        &self,
        target: &Target,
    ) -> Result<Either<TcpStream, TokioIo<hyper::upgrade::Upgraded>>, Denial> {
        let (stream, upstream) = self.connect(target, "https").await?;
        let Some(proxy) = upstream else { return Ok(Either::Left(stream)) };
        let mut request = Request::connect(target.with_port()).header(HOST, target.with_port());
        if let Some(credentials) = proxy.basic_auth() {
            request = request.header(PROXY_AUTHORIZATION, credentials);
        }
        let request = request.body(Empty::<bytes::Bytes>::new()).map_err(|_| Denial::Malformed)?;
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
        let ask = async move {
            let response = sender.send_request(request).await?;
            if !response.status().is_success() {
                let cause = format!("this computer's proxy answered {}", response.status());
                return Err(Denial::from(io::Error::other(cause)));
            }
            Ok(hyper::upgrade::on(response).await?)
        };
        let drive = async { Ok(connection.with_upgrades().await?) };
        let both = timeout(CONNECT_TIMEOUT, futures::future::try_join(ask, drive));
        let (tunnel, ()) = both.await.map_err(io::Error::from)??;
        Ok(Either::Right(TokioIo::new(tunnel)))
    }
}

fn address_of(proxy: &Intercept) -> io::Result<String> {
    let uri = proxy.uri();
    match (uri.scheme_str(), uri.host()) {
        (Some("http"), Some(host)) => Ok(format!("{host}:{}", uri.port_u16().unwrap_or(80))),
        _ => Err(io::Error::other("this computer's proxy must be an http:// one")),
    }
}

async fn resolve(host_and_port: &str) -> io::Result<Vec<SocketAddr>> {
    Ok(timeout(CONNECT_TIMEOUT, tokio::net::lookup_host(host_and_port)).await??.collect())
}

async fn connect_to_any(addresses: Vec<SocketAddr>) -> io::Result<TcpStream> {
    if addresses.is_empty() {
        return Err(io::Error::other("the host has no address"));
    }
    let attempts = addresses.into_iter().zip(0..).map(|(address, turn)| {
        Box::pin(async move {
            if turn > 0 {
                tokio::time::sleep(HEAD_START * turn).await;
            }
            TcpStream::connect(address).await
        })
    });
    let (stream, _) = timeout(CONNECT_TIMEOUT, futures::future::select_ok(attempts)).await??;
    stream.set_nodelay(true)?;
    Ok(stream)
}
