//! One registry, and which URLs belong to it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use http::header::AUTHORIZATION;
use http::{HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use url::Url;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A simple index, whose files lie beside it.
    Python,
    /// A sparse index, whose `config.json` says where its files lie.
    Cargo,
    Other,
}

#[derive(Debug, Clone)]
pub struct Registry {
    /// It holds no credential, and ends with a slash.
    pub url: Url,
    pub kind: Kind,
    pub credential: Option<Credential>,
}

impl Registry {
    /// The folder below which it may be read.
    pub fn root(&self) -> &str {
        let path = self.url.path();
        let above = ["/simple/", "/+simple/"].iter().find_map(|index| path.strip_suffix(index));
        match above.filter(|_| self.kind == Kind::Python) {
            Some(above) => &path[..=above.len()],
            None => path,
        }
    }

    pub fn holds(&self, path: &str) -> bool {
        path.starts_with(self.root()) || self.root().strip_suffix('/') == Some(path)
    }
}

/// A header that signs in. `Debug` does not show its value.
#[derive(Debug, Clone)]
pub struct Credential {
    pub name: HeaderName,
    pub value: HeaderValue,
}

impl Credential {
    pub(super) fn header(name: &str, value: &str) -> Option<Self> {
        let mut value = HeaderValue::try_from(value.trim()).ok()?;
        value.set_sensitive(true);
        Some(Self { name: name.parse().ok()?, value })
    }

    pub(super) fn authorization(value: &str) -> Option<Self> {
        Self::header(AUTHORIZATION.as_str(), value)
    }

    pub(super) fn bearer(token: &str) -> Option<Self> {
        Self::authorization(&format!("Bearer {token}"))
    }

    /// From `user:password`.
    pub(super) fn basic(login: &str) -> Option<Self> {
        Self::authorization(&format!("Basic {}", STANDARD.encode(login)))
    }

    pub(super) fn in_url(url: &Url) -> Option<Self> {
        let login = format!("{}:{}", url.username(), url.password().unwrap_or_default());
        Self::basic(&percent_decode_str(&login).decode_utf8_lossy()).filter(|_| login != ":")
    }

    /// The forms in which a server might repeat it. Short ones could be any word.
    pub fn secrets(&self) -> Vec<String> {
        let value = String::from_utf8_lossy(self.value.as_bytes());
        let token = value.rsplit(' ').next().unwrap_or_default();
        let login = value.strip_prefix("Basic ").and_then(|login| STANDARD.decode(login).ok());
        let login = login.map(|login| String::from_utf8_lossy(&login).into_owned());
        let password = login.as_deref().and_then(|login| match login.split_once(':')? {
            (token, "") | (_, token) => Some(token),
        });
        let forms = [Some(token), login.as_deref(), password].into_iter().flatten();
        forms.filter(|form| form.len() >= 12).map(String::from).collect()
    }
}
