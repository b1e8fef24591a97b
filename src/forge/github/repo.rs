//! Requests about one repository, wherever it has moved.

use super::auth::Installation;
use super::{Error, GitHub, Result, lock, wire};
use crate::domain::{RepoName, Repository, Rights};
use crate::forge::error::if_found;
use crate::forge::http::{Client, Request, Response};
use http::{Method, StatusCode};
use serde_json::Value;
use std::sync::{Arc, Mutex};
use tokio::sync::Semaphore;

/// One repository's share, so that its stalled reads leave room for the others'.
pub(super) const CONCURRENT_READS: usize = 8;

#[derive(Clone)]
pub struct RepoApi {
    pub(super) github: GitHub,
    pub(super) state: Arc<RepoState>,
}

pub(super) struct RepoState {
    location: Mutex<Location>,
    reads: Semaphore,
    pub actions_refused_at: Mutex<Option<tokio::time::Instant>>,
    pub installation: tokio::sync::Mutex<Option<Installation>>,
}

#[derive(Clone)]
struct Location {
    /// The repository's URL in the API: by name at first, and by id once it has moved.
    base: String,
    name: RepoName,
    id: Option<u64>,
}

impl RepoState {
    pub fn new(github: &GitHub, name: &RepoName) -> Arc<Self> {
        let location = Location {
            base: github.0.http.url(&format!("/repos/{name}")),
            name: name.clone(),
            id: None,
        };
        Arc::new(Self {
            location: Mutex::new(location),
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
        let known = lock(&self.state.location).id;
        if let Some(id) = known.filter(|&id| id != found.id) {
            // Another repository has taken the name. Stay with ours, unless it was deleted.
            let base = self.http().url(&format!("/repositories/{id}"));
            if let Some(ours) = if_found(self.read(Target::Link(&base), Request::get()).await)? {
                found = ours;
                lock(&self.state.location).base = base;
            }
        }
        let mut repository = found.into_fact(self.name(), &self.github.web_url());
        // An App has no role; its token has permissions instead.
        if let Some(installation) = &*self.state.installation.lock().await {
            repository.rights = if installation.can_write { Rights::Write } else { Rights::Read };
        }
        let mut location = lock(&self.state.location);
        (location.id, location.name) = (Some(repository.id), repository.name.clone());
        Ok(repository)
    }

    pub(super) fn http(&self) -> &Client {
        &self.github.0.http
    }

    pub(super) fn base(&self) -> String {
        lock(&self.state.location).base.clone()
    }

    /// The name as GitHub last gave it.
    pub fn name(&self) -> RepoName {
        lock(&self.state.location).name.clone()
    }

    /// Sends `request`. A 302 is the caller's to follow, since it leads out of the API.
    pub(super) async fn send(&self, target: Target<'_>, request: &Request) -> Result<Response> {
        let _permit = match request.method {
            Method::GET => self.state.reads.acquire().await.ok(),
            _ => None,
        };
        match self.send_once(target, request).await {
            // An App's token can be withdrawn early, or outlive a sleep. A 401 did nothing, so
            // the call goes out with a new token.
            Err(Error::Unauthorized) if self.state.installation.lock().await.take().is_some() => {
                self.send_once(target, request).await
            }
            other => other,
        }
    }

    async fn send_once(&self, target: Target<'_>, request: &Request) -> Result<Response> {
        let token = self.git_token().await?;
        let path = match target {
            Target::Within(path) => path,
            Target::Link(url) => return self.http().follow(url, request, &token).await,
        };
        let base = self.base();
        let response = self.http().send(&format!("{base}{path}"), request, &token).await?;
        if !has_moved(&response) {
            return Ok(response);
        }
        // The redirect itself is never followed: for a transferred issue it would lead a write
        // into another repository. Ask instead whether this repository has moved.
        let home = self.http().follow(&base, &Request::get(), &token).await?;
        if home.url.as_str() == base {
            return Err(Error::Gone);
        }
        let found: wire::Repository = home.json()?;
        let name = found.name().unwrap_or_else(|| self.name());
        *lock(&self.state.location) =
            Location { base: home.url.to_string(), name, id: Some(found.id) };
        let response = self.http().send(&format!("{}{path}", home.url), request, &token).await?;
        if has_moved(&response) { Err(Error::Gone) } else { Ok(response) }
    }

    pub(super) async fn write(
        &self,
        method: Method,
        path: &str,
        body: Option<Value>,
    ) -> Result<Response> {
        let response =
            self.send(Target::Within(path), &Request { method, body, ..Request::get() }).await?;
        if !response.status.is_success() {
            return Err(Error::Unavailable(format!("a write was answered {}", response.status)));
        }
        Ok(response)
    }
}

fn has_moved(response: &Response) -> bool {
    [StatusCode::MOVED_PERMANENTLY, StatusCode::TEMPORARY_REDIRECT, StatusCode::PERMANENT_REDIRECT]
        .contains(&response.status)
}
