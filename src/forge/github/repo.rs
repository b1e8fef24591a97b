//! Requests about one repository, wherever it has moved.

use super::auth::Installation;
use super::transport::{Call, Reply};
use super::{Error, GitHub, Result, lock, wire};
use crate::domain::{RepoName, Repository, Rights};
use crate::forge::error::if_found;
use http::{Method, StatusCode};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use tokio::sync::Semaphore;

/// One repository's share, so that its stalled reads leave room for the others'.
pub(super) const CONCURRENT_READS: usize = 8;

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_BUT_SLASH: &AsciiSet = &RESERVED.remove(b'/');

/// Text as one segment of a path, or as a value in a query.
pub(super) fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

pub(super) fn escape_branch(name: &str) -> impl Display {
    utf8_percent_encode(name, RESERVED_BUT_SLASH)
}

#[derive(Clone)]
pub struct RepoApi {
    pub(super) github: GitHub,
    pub(super) state: Arc<RepoState>,
}

pub(super) struct RepoState {
    place: Mutex<Place>,
    reads: Semaphore,
    pub actions_refused_at: Mutex<Option<tokio::time::Instant>>,
    pub installation: tokio::sync::Mutex<Option<Installation>>,
}

#[derive(Clone)]
struct Place {
    /// The repository's URL in the API: by name at first, and by id once it has moved.
    base: String,
    name: RepoName,
    id: Option<u64>,
}

impl RepoState {
    pub fn new(github: &GitHub, name: &RepoName) -> Arc<Self> {
        let place =
            Place { base: github.url(&format!("/repos/{name}")), name: name.clone(), id: None };
        Arc::new(Self {
            place: Mutex::new(place),
            reads: Semaphore::new(CONCURRENT_READS),
            actions_refused_at: Mutex::default(),
            installation: None.into(),
        })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Target<'a> {
    /// What follows the repository's own URL.
    Within(&'a str),
    /// A whole URL, to be read only.
    Link(&'a str),
}

impl RepoApi {
    pub async fn repository(&self) -> Result<Repository> {
        let mut found: wire::Repository = self.get("").await?;
        let known = lock(&self.state.place).id;
        if let Some(id) = known.filter(|&id| id != found.id) {
            // Another repository has taken the name. Stay with ours, unless it was deleted.
            let base = self.github.url(&format!("/repositories/{id}"));
            if let Some(ours) = if_found(self.read(Target::Link(&base), Call::get()).await)? {
                found = ours;
                lock(&self.state.place).base = base;
            }
        }
        let mut repository = found.into_fact(self.name(), &self.github.web_url());
        // An App has no role; its token has permissions instead.
        if let Some(installation) = &*self.state.installation.lock().await {
            repository.rights = if installation.can_write { Rights::Write } else { Rights::Read };
        }
        let mut place = lock(&self.state.place);
        (place.id, place.name) = (Some(repository.id), repository.name.clone());
        Ok(repository)
    }

    pub(super) fn base(&self) -> String {
        lock(&self.state.place).base.clone()
    }

    /// The name as GitHub last gave it.
    pub fn name(&self) -> RepoName {
        lock(&self.state.place).name.clone()
    }

    /// Sends `call`. A 302 is the caller's to follow, since it leads out of the API.
    pub(super) async fn send(&self, target: Target<'_>, call: &Call) -> Result<Reply> {
        let _permit = match call.method {
            Method::GET => self.state.reads.acquire().await.ok(),
            _ => None,
        };
        match self.send_once(target, call).await {
            // An App's token can be withdrawn early, or outlive a sleep. A 401 did nothing, so
            // the call goes out with a new token.
            Err(Error::Unauthorized) if self.state.installation.lock().await.take().is_some() => {
                self.send_once(target, call).await
            }
            other => other,
        }
    }

    async fn send_once(&self, target: Target<'_>, call: &Call) -> Result<Reply> {
        let token = self.git_token().await?;
        let path = match target {
            Target::Within(path) => path,
            Target::Link(url) => return self.github.follow(url, call, &token).await,
        };
        let base = self.base();
        let reply = self.github.send(&format!("{base}{path}"), call, &token).await?;
        if !has_moved(&reply) {
            return Ok(reply);
        }
        // The redirect itself is never followed: for a transferred issue it would lead a write
        // into another repository. Ask instead whether this repository has moved.
        let home = self.github.follow(&base, &Call::get(), &token).await?;
        if home.url.as_str() == base {
            return Err(Error::Gone);
        }
        let found: wire::Repository = home.json()?;
        let name = found.name().unwrap_or_else(|| self.name());
        *lock(&self.state.place) = Place { base: home.url.to_string(), name, id: Some(found.id) };
        let reply = self.github.send(&format!("{}{path}", home.url), call, &token).await?;
        if has_moved(&reply) { Err(Error::Gone) } else { Ok(reply) }
    }

    pub(super) async fn write(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Reply> {
        let reply = self.send(Target::Within(path), &Call { method, body, ..Call::get() }).await?;
        if !reply.status.is_success() {
            return Err(Error::Unavailable(format!("a write was answered {}", reply.status)));
        }
        Ok(reply)
    }
}

fn has_moved(reply: &Reply) -> bool {
    [StatusCode::MOVED_PERMANENTLY, StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT]
        .contains(&reply.status)
}
