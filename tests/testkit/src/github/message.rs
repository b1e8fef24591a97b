//! Requests and answers, as the handlers see them.

use bytes::Bytes;
use http::HeaderMap;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::form_urlencoded;

/// Where Enterprise Server has its API. The practice GitHub answers there too.
pub const ENTERPRISE_PREFIX: &str = "/api/v3";

pub struct Request {
    pub method: String,
    /// The scheme, host and port of this server.
    pub web: String,
    /// The API's root, in the form that this request used.
    pub api: String,
    /// After the API's root, still escaped.
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Null unless the body is JSON.
    pub json: Value,
}

impl Request {
    pub fn new(web: &str, head: http::request::Parts, body: Bytes) -> Self {
        let (api, path) = match head.uri.path().strip_prefix(ENTERPRISE_PREFIX) {
            Some(path) => (format!("{web}{ENTERPRISE_PREFIX}"), path),
            None => (web.to_owned(), head.uri.path()),
        };
        Self {
            method: head.method.to_string(),
            web: web.into(),
            api,
            path: path.into(),
            query: head.uri.query().unwrap_or_default().into(),
            headers: head.headers,
            json: serde_json::from_slice(&body).unwrap_or_default(),
            body,
        }
    }

    pub fn segments(&self) -> Vec<String> {
        let decode = |segment| percent_decode_str(segment).decode_utf8_lossy().into_owned();
        self.path.split('/').skip(1).map(decode).collect()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn param(&self, name: &str) -> Option<String> {
        let mut pairs = form_urlencoded::parse(self.query.as_bytes());
        pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.json[field].as_str()
    }

    pub fn required(&self, field: &str) -> Outcome<&str> {
        self.text(field).ok_or_else(|| Refusal::new(422, format!("\"{field}\" wasn't supplied.")))
    }

    pub fn is_git(&self) -> bool {
        self.path.split('/').nth(2).is_some_and(|name| name.ends_with(".git"))
    }

    /// Logs and uploads, which GitHub serves from other hosts.
    pub fn is_download(&self) -> bool {
        self.path.starts_with("/user-attachments/") || self.path.starts_with("/signed/")
    }

    pub fn is_api(&self) -> bool {
        !self.is_git() && !self.is_download()
    }
}

pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
}

impl Answer {
    pub fn bytes(content_type: &str, body: impl Into<Bytes>) -> Self {
        Self {
            status: 200,
            headers: vec![("content-type", content_type.into())],
            body: body.into(),
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self { status, ..Self::bytes("application/json; charset=utf-8", body.to_string()) }
    }

    pub fn message(status: u16, message: &str) -> Self {
        Self::json(
            status,
            &json!({"message": message, "documentation_url": "https://docs.github.com/rest"}),
        )
    }

    pub fn redirect(status: u16, to: String) -> Self {
        Self::message(status, "Moved").with("location", to)
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

pub type Outcome<T = Answer> = Result<T, Refusal>;

#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }

    pub fn not_found() -> Self {
        Self::new(404, "Not Found")
    }
}

impl From<Refusal> for Answer {
    fn from(refusal: Refusal) -> Self {
        Self::message(refusal.status, &refusal.message)
    }
}

impl From<git2::Error> for Refusal {
    fn from(error: git2::Error) -> Self {
        match error.code() {
            git2::ErrorCode::NotFound | git2::ErrorCode::InvalidSpec => Self::not_found(),
            _ => Self::new(500, error.message()),
        }
    }
}

impl From<std::io::Error> for Refusal {
    fn from(error: std::io::Error) -> Self {
        Self::new(500, error.to_string())
    }
}
