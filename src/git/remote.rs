//! Where a repository is served, and how a connection to it is made.

use super::{Result, trouble};
use crate::config::is_loopback;
use crate::domain::{Trouble, TroubleKind};
use base64::prelude::{BASE64_STANDARD, Engine};
use git2::{Config, ErrorClass, ErrorCode, ProxyOptions};
use secrecy::{ExposeSecret, SecretString};
use std::path::Path;
use std::sync::Once;
use url::Url;

const CONNECT_TIMEOUT_MS: i32 = 15_000;
const SILENCE_TIMEOUT_MS: i32 = 60_000;

#[derive(Debug, Clone)]
pub struct Remote {
    pub url: String,
    /// `None` for a folder.
    token: Option<SecretString>,
}

impl Remote {
    /// The token is sent to the host of `url`, and never to one that it redirects to.
    pub fn new(url: impl Into<String>, token: impl Into<SecretString>) -> Self {
        Self { url: url.into(), token: Some(token.into()) }
    }

    /// A bare repository on this computer. A URL that a forge gives never leads to one.
    pub(crate) fn folder(path: &Path) -> Self {
        Self { url: path.display().to_string(), token: None }
    }

    /// Another repository on the same host.
    pub(super) fn beside(&self, url: Url) -> Self {
        Self { url: url.into(), token: self.token.clone() }
    }

    /// The URL, if it is fit to receive the token.
    pub(super) fn checked_url(&self) -> Result<Url> {
        let fit = |url: &Url| {
            let private = url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
            private && url.username().is_empty() && url.password().is_none()
        };
        Url::parse(&self.url).ok().filter(fit).ok_or_else(|| {
            trouble(
                "The repository's clone URL is not a plain https URL, so it does not get the token.",
                "Check the forge's address in the configuration: http is only allowed on loopback.",
            )
        })
    }

    pub(super) fn connect<'r>(&self, repo: &'r git2::Repository) -> Result<git2::Remote<'r>> {
        set_timeouts();
        let url = if self.token.is_some() { self.checked_url()?.into() } else { self.url.clone() };
        repo.remote_anonymous(&url).map_err(|error| self.explain(&error))
    }

    /// Sent unasked, which saves a round trip and GitHub's stricter limits for strangers.
    pub(super) fn authorization(&self) -> String {
        let token = self.token.as_ref().map_or("", ExposeSecret::expose_secret);
        let credentials = format!("x-access-token:{token}");
        format!("Authorization: Basic {}", BASE64_STANDARD.encode(credentials))
    }

    /// The user's `http.proxy`, or else the usual variables.
    pub(super) fn proxy(&self) -> Result<ProxyOptions<'static>> {
        let mut options = ProxyOptions::new();
        if self.token.is_some() && !is_loopback(&self.checked_url()?) {
            match Config::open_default().and_then(|config| config.get_string("http.proxy")) {
                Ok(proxy) => options.url(&proxy).map_err(|error| self.explain(&error))?,
                Err(_) => options.auto(),
            };
        }
        Ok(options)
    }

    pub(super) fn explain(&self, error: &git2::Error) -> Trouble {
        let (url, cause) = (&self.url, error.message().trim_end_matches(['.', '\n']));
        let problem = format!("Git failed at {url}: {cause}.");
        match (error.code(), error.class(), http_status(error)) {
            (ErrorCode::Auth, ..) if !cause.contains("proxy") => trouble(
                format!("{url} did not accept the token."),
                "Renew the token, and check it with `fullsend doctor`.",
            ),
            (ErrorCode::Auth, ..) => trouble(problem, "Check the password in the proxy's URL."),
            (ErrorCode::Certificate, ..) => {
                trouble(problem, "If you use your own certificate authority, set SSL_CERT_FILE.")
            }
            // A rate limit looks the same, since libgit2 keeps the answer's words to itself.
            (.., Some(403)) => {
                let remedy = "It is tried again. If it lasts, check that the token may read it.";
                Trouble::new(TroubleKind::Outage, problem, remedy)
            }
            (.., Some(400..=407 | 409..=428)) => {
                trouble(problem, "Check that the repository exists and that the token may read it.")
            }
            _ if cause.contains("redirect") => trouble(
                problem,
                "The token stays with one host: check the forge's address in the configuration.",
            ),
            _ if cause.contains("No space left") => trouble(problem, "Free some disk space."),
            (_, ErrorClass::Net | ErrorClass::Http | ErrorClass::Ssl, _)
            | (_, ErrorClass::Os | ErrorClass::Indexer, _)
            | (ErrorCode::Timeout | ErrorCode::Eof, ..) => {
                Trouble::new(TroubleKind::Outage, problem, "It is tried again shortly.")
            }
            _ => trouble(problem, "Check the repository with `fullsend doctor`."),
        }
    }
}

/// libgit2 gives the status only in its message.
pub(super) fn http_status(error: &git2::Error) -> Option<u16> {
    error.message().strip_prefix("unexpected http status code: ")?.parse().ok()
}

#[allow(unsafe_code)]
fn set_timeouts() {
    static SET: Once = Once::new();
    // SAFETY: libgit2 reads these two globals only for a connection, and every connection waits
    // for this `Once` first.
    SET.call_once(|| unsafe {
        git2::opts::set_server_connect_timeout_in_milliseconds(CONNECT_TIMEOUT_MS).ok();
        git2::opts::set_server_timeout_in_milliseconds(SILENCE_TIMEOUT_MS).ok();
    });
}
