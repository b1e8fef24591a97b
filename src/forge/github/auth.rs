//! A token, or a GitHub App that trades its key for a short-lived token per repository.

use super::{Error, GitHub, RepoApi, Result, lock};
use crate::domain::Timestamp;
use crate::forge::http::{Request, Response};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Method;
use jiff::SignedDuration;
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Private};
use openssl::sign::Signer;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::json;
use std::collections::HashMap;

/// A token that is handed to git must outlast a long fetch.
const REFRESH_MARGIN: SignedDuration = SignedDuration::from_mins(10);
/// A signature bears twice this much drift of the clock.
const JWT_DRIFT: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Clone)]
pub enum Credentials {
    Token(SecretString),
    App { id: u64, key_pem: SecretString },
}

#[derive(Clone)]
pub(super) enum Identity {
    Token(SecretString),
    App(App),
}

impl Identity {
    pub fn new(credentials: Credentials) -> Result<Self> {
        match credentials {
            Credentials::Token(token) => Ok(Self::token(&token)),
            Credentials::App { id, key_pem } => {
                // With an empty passphrase, OpenSSL does not ask for one on the terminal.
                let pem = key_pem.expose_secret().as_bytes();
                let key = PKey::private_key_from_pem_passphrase(pem, b"").map_err(bad_key)?;
                key.rsa().map_err(bad_key)?;
                Ok(Self::App(App { id, key }))
            }
        }
    }

    pub fn token(token: &SecretString) -> Self {
        Self::Token(token.expose_secret().trim().into())
    }
}

fn bad_key(_: ErrorStack) -> Error {
    Error::Forbidden(
        "the App's private key is not an unencrypted RSA key in PEM form: \
         generate one in the App's settings"
            .into(),
    )
}

#[derive(Clone)]
pub(super) struct App {
    id: u64,
    key: PKey<Private>,
}

impl App {
    fn jwt(&self, now: Timestamp) -> Result<SecretString> {
        let encode = |part: serde_json::Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
        let now = now.as_second();
        // GitHub allows ten minutes. Both ends leave a minute for drift.
        let claims = json!({"iat": now - 60, "exp": now + 540, "iss": self.id.to_string()});
        let text = format!("{}.{}", encode(json!({"alg": "RS256", "typ": "JWT"})), encode(claims));
        let signature = Signer::new(MessageDigest::sha256(), &self.key)
            .and_then(|mut signer| signer.sign_oneshot_to_vec(text.as_bytes()))
            .map_err(bad_key)?;
        Ok(format!("{text}.{}", BASE64_URL_SAFE_NO_PAD.encode(signature)).into())
    }
}

impl GitHub {
    pub(super) async fn read_as_app(&self, app: &App, url: &str) -> Result<Response> {
        let signed_at = self.now();
        match self.0.http.follow(url, &Request::get(), &app.jwt(signed_at)?).await {
            // The clock was wrong, and the refusal's date has just corrected it.
            Err(Error::Unauthorized) if self.now().duration_since(signed_at).abs() > JWT_DRIFT => {
                self.0.http.follow(url, &Request::get(), &app.jwt(self.now())?).await
            }
            other => other,
        }
    }
}

/// An App's access to one repository.
pub(super) struct Installation {
    token: SecretString,
    expires_at: Timestamp,
    pub can_write: bool,
}

impl RepoApi {
    /// The token for this repository, which git sends as the password of `x-access-token`.
    pub async fn git_token(&self) -> Result<SecretString> {
        let identity = lock(&self.github.0.identity).clone();
        let app = match identity {
            Identity::Token(token) => return Ok(token),
            Identity::App(app) => app,
        };
        let mut slot = self.state.installation.lock().await;
        let now = self.github.now();
        let installation = match slot.take() {
            Some(held) if held.expires_at.duration_since(now) > REFRESH_MARGIN => held,
            _ => self.install(&app).await?,
        };
        Ok(slot.insert(installation).token.clone())
    }

    async fn install(&self, app: &App) -> Result<Installation> {
        #[derive(Deserialize)]
        struct Found {
            id: u64,
        }
        #[derive(Deserialize)]
        struct Issued {
            token: String,
            expires_at: Timestamp,
            #[serde(default)]
            permissions: HashMap<String, String>,
        }

        let found = self.github.read_as_app(app, &format!("{}/installation", self.base())).await?;
        // After a rename, the address that answered has the id where the name was.
        let scope = match found.url.path().rsplit('/').collect::<Vec<_>>()[..] {
            [_, id, "repositories", ..] if let Ok(id) = id.parse::<u64>() => {
                json!({"repository_ids": [id]})
            }
            [_, name, ..] => json!({"repositories": [name]}),
            _ => return Err(Error::NotFound),
        };
        let id = found.json::<Found>()?.id;
        let url = self.http().url(&format!("/app/installations/{id}/access_tokens"));
        // This creates no content, so it does not queue behind the writes.
        let request = Request::with_body(Method::POST, scope);
        let jwt = app.jwt(self.github.now())?;
        let issued: Issued = self.http().exchange(&url, &request, &jwt).await?.json()?;
        let writes =
            |area: &str| issued.permissions.get(area).is_some_and(|level| level == "write");
        let can_write = issued.permissions.is_empty()
            || ["contents", "issues", "pull_requests"].into_iter().all(writes);
        Ok(Installation { token: issued.token.into(), expires_at: issued.expires_at, can_write })
    }
}
