//! One HTTP exchange through octocrab, with no retry and no redirect followed.

use super::Profile;
use crate::config::is_loopback;
use crate::forge::{Error, Result};
use bytes::Bytes;
use http::header::{self, HeaderMap, HeaderValue};
use http::{Method, StatusCode};
use http_body_util::{BodyExt, Limited, combinators::BoxBody};
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;
use tokio::sync::OnceCell;
use url::Url;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const TOTAL_TIMEOUT: Duration = Duration::from_secs(120);
/// Room for a page of 100 issues with bodies of the greatest length.
const MAX_RESPONSE_BYTES: usize = 32 << 20;

pub type Stream = http::Response<BoxBody<Bytes, octocrab::Error>>;

/// A request, apart from where it goes and who sends it.
#[derive(Debug, Clone)]
pub struct Request {
    pub method: Method,
    /// `None` is the forge's own kind of JSON.
    pub accept: Option<&'static str>,
    pub etag: Option<String>,
    pub body: Option<Value>,
}

impl Request {
    pub fn get() -> Self {
        Self { method: Method::GET, accept: None, etag: None, body: None }
    }

    pub fn with_body(method: Method, body: Value) -> Self {
        Self { method, body: Some(body), ..Self::get() }
    }
}

pub struct Transport {
    /// Built on first use, since loading the system's certificates is slow.
    octocrab: OnceCell<Octocrab>,
    bypass_proxy: bool,
    profile: &'static Profile,
}

impl Transport {
    pub fn new(api: &Url, profile: &'static Profile) -> Self {
        // A proxy would read the token of an unencrypted request, and has another loopback.
        let bypass_proxy = api.scheme() == "http" && is_loopback(api);
        Self { octocrab: OnceCell::new(), bypass_proxy, profile }
    }

    async fn build(&self) -> Result<Octocrab> {
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(self.profile.read_timeout)
            .timeout(TOTAL_TIMEOUT);
        let client = if self.bypass_proxy { client.no_proxy() } else { client };
        Octocrab::builder()
            .add_header(header::USER_AGENT, concat!("fullsend/", env!("CARGO_PKG_VERSION")).into())
            .build_with_reqwest(client.build().map_err(Error::unavailable)?)
            .map_err(Error::unavailable)
    }

    pub async fn open(
        &self,
        url: &Url,
        request: &Request,
        token: Option<&SecretString>,
    ) -> Result<Stream> {
        let mut builder = http::Request::builder()
            .method(&request.method)
            .uri(url.as_str())
            .header(header::ACCEPT, request.accept.unwrap_or(self.profile.json_type));
        if let Some(token) = token {
            let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                .map_err(|_| Error::Unauthorized)?;
            value.set_sensitive(true);
            builder = builder.header(header::AUTHORIZATION, value);
        }
        if let Some(etag) = &request.etag {
            builder = builder.header(header::IF_NONE_MATCH, etag);
        }
        if request.body.is_some() {
            builder = builder.header(header::CONTENT_TYPE, "application/json");
        }
        let body = request.body.as_ref().map(Value::to_string).unwrap_or_default();
        let whole = builder.body(body).map_err(Error::unavailable)?;
        let octocrab = self.octocrab.get_or_try_init(|| self.build()).await?;
        octocrab.execute(whole).await.map_err(Error::unavailable)
    }
}

pub fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// Where an answer to a request for `url` redirects.
pub fn redirect(url: &Url, status: StatusCode, headers: &HeaderMap) -> Option<Url> {
    let redirects = status.is_redirection() && status != StatusCode::NOT_MODIFIED;
    url.join(header_text(headers, "location").filter(|_| redirects)?).ok()
}

/// A whole answer.
pub struct Response {
    pub url: Url,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Response {
    pub async fn read(url: &Url, stream: Stream) -> Result<Self> {
        let (head, body) = stream.into_parts();
        let body = Limited::new(body, MAX_RESPONSE_BYTES).collect().await;
        let body = body.map_err(|error| Error::unavailable(&*error))?.to_bytes();
        Ok(Self { url: url.clone(), status: head.status, headers: head.headers, body })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        header_text(&self.headers, name)
    }

    pub fn etag(&self) -> Option<String> {
        self.header("etag").map(str::to_owned)
    }

    pub fn is_unchanged(&self) -> bool {
        self.status == StatusCode::NOT_MODIFIED
    }

    pub fn redirect(&self) -> Option<Url> {
        redirect(&self.url, self.status, &self.headers)
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).map_err(|error| {
            let (path, status) = (self.url.path(), self.status);
            Error::Unavailable(format!("the answer to {path} ({status}) is unreadable: {error}"))
        })
    }

    /// The `Link` header's next page.
    pub fn next(&self) -> Option<String> {
        self.header("link")?.split('<').find_map(|link| {
            let (target, parameters) = link.split_once('>')?;
            let target = self.url.join(target).ok()?;
            parameters.contains(r#"rel="next""#).then(|| target.into())
        })
    }

    /// The forge's own words for a failure, with the details that a validation error adds.
    pub fn message(&self) -> String {
        let body: Value = self.json().unwrap_or_default();
        let errors = body["errors"].as_array().into_iter().flatten();
        let details =
            errors.filter_map(|e| e.as_str().or(e["message"].as_str()).or(e["code"].as_str()));
        let summary = body["message"].as_str().or(body["details"]["message"].as_str());
        let summary = summary.or(self.status.canonical_reason());
        summary
            .into_iter()
            .chain(details)
            .collect::<Vec<_>>()
            .join(": ")
            .chars()
            .take(500)
            .collect()
    }

    /// Turns a failing status into its error. Redirects and 304 pass.
    pub fn checked(self) -> Result<Self> {
        Err(match self.status.as_u16() {
            200..=399 => return Ok(self),
            401 => Error::Unauthorized,
            403 | 451 => Error::Forbidden(self.message()),
            404 => Error::NotFound,
            410 => Error::Gone,
            status @ (408 | 500..) => Error::Unavailable(format!("{} ({status})", self.message())),
            status => Error::Rejected { status, message: self.message() },
        })
    }
}
