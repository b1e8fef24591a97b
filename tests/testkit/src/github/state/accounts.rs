//! Tokens, the GitHub App, and each account's hourly quota.

use super::Site;
use crate::github::message::Request;
use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use openssl::hash::MessageDigest;
use openssl::pkey::{PKey, Public};
use openssl::sign::Verifier;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::Arc;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Token {
    pub login: String,
    /// A classic token's. `None` for a fine-grained token, and for an App's.
    pub scopes: Option<String>,
    /// Set for an App's token.
    pub grant: Option<Grant>,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Grant {
    pub repo: u64,
    pub expires_at: i64,
}

impl Token {
    pub fn for_app(app: &App, repo: u64, expires_at: i64) -> Self {
        Self {
            login: format!("{}[bot]", app.slug),
            scopes: None,
            grant: Some(Grant { repo, expires_at }),
        }
    }

    pub fn is_fine_grained(&self) -> bool {
        self.scopes.is_none() && self.grant.is_none()
    }

    pub fn may_change_workflows(&self) -> bool {
        self.scopes.as_ref().is_none_or(|scopes| scopes.contains("workflow"))
    }
}

#[derive(Clone)]
pub struct App {
    pub id: u64,
    pub slug: String,
    pub key: PKey<Public>,
}

pub struct Usage {
    pub used: u64,
    pub resets_at: i64,
}

pub struct Accounts {
    site: Arc<Site>,
    tokens: HashMap<String, Token>,
    usage: HashMap<String, Usage>,
    pub hourly_limit: u64,
    pub app: Option<App>,
}

impl Accounts {
    pub fn new(site: Arc<Site>) -> Self {
        Self { site, tokens: HashMap::new(), usage: HashMap::new(), hourly_limit: 5000, app: None }
    }

    /// Asking again gives the same secret, until that is revoked.
    pub fn issue(&mut self, token: Token) -> String {
        if let Some((secret, _)) = self.tokens.iter().find(|(_, held)| **held == token) {
            return secret.clone();
        }
        let secret = format!("practice_{:032x}", fastrand::u128(..));
        self.tokens.insert(secret.clone(), token);
        secret
    }

    pub fn revoke_all_of(&mut self, login: &str) {
        self.tokens.retain(|_, token| token.login != login);
    }

    pub fn revoke_used(&mut self, request: &Request) {
        self.tokens.remove(&secret(request).unwrap_or_default());
    }

    /// The valid token that a request carries.
    pub fn token(&self, request: &Request) -> Option<&Token> {
        let now = self.site.now().as_second();
        self.tokens
            .get(&secret(request)?)
            .filter(|token| token.grant.is_none_or(|grant| now < grant.expires_at))
    }

    /// The App, if the request carries a valid JWT of it.
    pub fn signed_app(&self, request: &Request) -> Option<App> {
        let (app, jwt) = (self.app.as_ref()?, secret(request)?);
        let (text, signature) = jwt.rsplit_once('.')?;
        let signature = BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?;
        let mut verifier = Verifier::new(MessageDigest::sha256(), &app.key).ok()?;
        let claims = BASE64_URL_SAFE_NO_PAD.decode(text.split_once('.')?.1).ok()?;
        let claims: Value = serde_json::from_slice(&claims).ok()?;
        let now = self.site.now().as_second();
        let valid = verifier.verify_oneshot(&signature, text.as_bytes()).ok()?
            && claims["iss"].to_string().trim_matches('"').parse() == Ok(app.id)
            && claims["iat"].as_i64()? <= now
            && (now + 1..=now + 600).contains(&claims["exp"].as_i64()?);
        valid.then(|| app.clone())
    }

    pub fn usage(&mut self, login: &str) -> &mut Usage {
        let now = self.site.now().as_second();
        let usage = self.usage.entry(login.into()).or_insert(Usage { used: 0, resets_at: now });
        if usage.resets_at <= now {
            *usage = Usage { used: 0, resets_at: now + 3600 };
        }
        usage
    }
}

/// The API takes a bearer token, and git sends it as a password.
fn secret(request: &Request) -> Option<String> {
    let (scheme, value) = request.header("authorization")?.split_once(' ')?;
    if !scheme.eq_ignore_ascii_case("basic") {
        return Some(value.into());
    }
    let pair = String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok()?;
    Some(pair.split_once(':')?.1.into())
}
