//! One server at which a registry has a credential.

use super::answer::pass_on;
use super::scope::{Scope, downloads, is_plain};
use crate::config::Secrets;
use crate::gateway::dial::{Denial, Dialer, Target};
use crate::gateway::registries::{Credential, Kind, Registries, Registry};
use crate::gateway::reply::{Reply, remove_hop_headers};
use crate::sandbox::{CERTIFICATE_VARIABLES, certificates_in};
use http::header::{HOST, LOCATION};
use http::{HeaderMap, Method, Request};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use reqwest::{Certificate, Client, RequestBuilder};
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::sync::OnceCell;
use tokio_native_tls::TlsAcceptor;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// All that goes along with a credential. Some servers let other headers change the method or path.
const READING_HEADERS: [&str; 7] = [
    "accept",
    "cache-control",
    "if-modified-since",
    "if-none-match",
    "if-range",
    "range",
    "user-agent",
];

pub struct Site {
    pub(in crate::gateway) target: Target,
    /// `None` for plain http.
    pub tls: Option<TlsAcceptor>,
    origin: String,
    scope: Scope,
    /// Those of the registries' settings.
    certificates: String,
    environment: Secrets,
    client: OnceCell<Client>,
    cargo_downloads: OnceCell<Vec<Registry>>,
}

impl Site {
    pub(super) fn new(
        target: Target,
        tls: Option<TlsAcceptor>,
        url: &Url,
        registries: &Registries,
        environment: &Secrets,
    ) -> Self {
        let own = registries.list.iter().filter(|registry| registry.url.origin() == url.origin());
        Self {
            target,
            tls,
            origin: url.origin().ascii_serialization(),
            scope: Scope::new(own.cloned().collect()),
            certificates: registries.certificates.clone(),
            environment: environment.clone(),
            client: OnceCell::new(),
            cargo_downloads: OnceCell::new(),
        }
    }

    pub(in crate::gateway) async fn answer(
        &self,
        request: Request<Incoming>,
        dialer: &Dialer,
    ) -> Result<Reply, Denial> {
        let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
        let url =
            Url::parse(&format!("{}{path}", self.origin)).ok().filter(|_| path.starts_with('/'));
        let url = url.ok_or(Denial::Malformed)?;
        let client = self.client.get_or_try_init(async || self.new_client(dialer)).await?;
        let (request, body) = request.into_parts();
        let reads = matches!(request.method, Method::GET | Method::HEAD);
        let registry = if reads { self.registry_of(url.path(), client).await? } else { None };
        let mut onward = client.request(request.method.clone(), url.clone());
        if let Some(registry) = &registry {
            let headers =
                request.headers.iter().filter(|it| READING_HEADERS.contains(&it.0.as_str()));
            let headers: HeaderMap =
                headers.map(|(name, value)| (name.clone(), value.clone())).collect();
            onward = signed(onward.headers(headers), registry);
        } else {
            // The rest of the server is like any other host, and gets no credential.
            dialer.route(&self.target, url.scheme()).await.map_err(|denial| match denial {
                Denial::Failed(_) => denial,
                _ => Denial::OutsideRegistry(format!(
                    "{} {}{}",
                    request.method,
                    self.origin,
                    url.path()
                )),
            })?;
            let mut headers = request.headers;
            remove_hop_headers(&mut headers);
            headers.remove(HOST);
            onward = onward.headers(headers);
            if !reads {
                onward = onward.body(reqwest::Body::wrap_stream(body.into_data_stream()));
            }
        }
        let answer = onward.send().await?;
        let moved_to = answer.headers().get(LOCATION).and_then(|link| link.to_str().ok());
        if let Some((registry, link)) = registry.as_ref().zip(moved_to) {
            self.scope.note_link(registry, &url, link);
        }
        let secrets: Vec<_> = self.scope.credentials().flat_map(Credential::secrets).collect();
        let on_page =
            |page: &str| registry.iter().for_each(|it| self.scope.note_links(it, &url, page));
        Ok(pass_on(answer, &secrets, on_page).await?)
    }

    async fn registry_of(&self, path: &str, client: &Client) -> Result<Option<Registry>, Denial> {
        if let Some(registry) = self.scope.registry_of(path) {
            return Ok(Some(registry));
        }
        // Cargo may have `config.json` in its cache, so the proxy cannot wait to see it go by.
        let folders = self.cargo_downloads.get_or_try_init(async || {
            let mut folders = Vec::new();
            for index in self.scope.registries.iter().filter(|it| it.kind == Kind::Cargo) {
                let answer =
                    signed(client.get(format!("{}config.json", index.url)), index).send().await?;
                folders
                    .extend(answer.json().await.ok().and_then(|config| downloads(index, &config)));
            }
            Ok::<_, Denial>(folders)
        });
        Ok(folders.await?.iter().find(|folder| folder.holds(path) && is_plain(path)).cloned())
    }

    /// It trusts what any of the user's tools trusts.
    fn new_client(&self, dialer: &Dialer) -> Result<Client, Denial> {
        let mut builder =
            Client::builder().redirect(reqwest::redirect::Policy::none()).no_gzip().no_proxy();
        if let Some(upstream) = dialer.upstream_for(&self.origin)? {
            let proxy = reqwest::Proxy::all(upstream.uri().to_string())?;
            let login = upstream.basic_auth().cloned();
            builder =
                builder.proxy(login.into_iter().fold(proxy, reqwest::Proxy::custom_http_auth));
        }
        if self.tls.is_some() {
            let files: BTreeSet<_> =
                CERTIFICATE_VARIABLES.iter().filter_map(|it| self.environment.var(it)).collect();
            let bundles =
                files.iter().filter_map(|file| Some(certificates_in(&std::fs::read(file).ok()?)));
            for bundle in bundles.chain([self.certificates.clone()]) {
                let certificates =
                    Certificate::from_pem_bundle(bundle.as_bytes()).unwrap_or_default();
                builder = builder.tls_certs_merge(certificates);
            }
        }
        Ok(builder.connect_timeout(CONNECT_TIMEOUT).build()?)
    }
}

fn signed(request: RequestBuilder, registry: &Registry) -> RequestBuilder {
    match &registry.credential {
        Some(Credential { name, value }) => request.header(name, value),
        None => request,
    }
}
