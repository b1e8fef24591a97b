//! Requests about one repository, wherever it has moved.

use super::merging::Unmergeable;
use crate::config::{ForgeSettings, Secrets};
use crate::domain::{ForgeKind, Number, RepoName, Repository, Trouble};
use crate::forge::error::if_found;
use crate::forge::http::{Client, Profile, Request, Response, Stream};
use crate::forge::{Error, Result, lock, wire};
use http::Method;
use secrecy::SecretString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use url::Url;

const PROFILE: Profile = Profile {
    json_type: "application/json",
    // The server is often a small machine.
    concurrent_reads: 8,
    // It makes a merge before it answers.
    read_timeout: Duration::from_secs(60),
    creation_limits: &[],
};
/// The most that Gitea gives by default. A server may be set to give fewer.
pub const PAGE_SIZE: usize = 50;
const MAX_PAGES: usize = 600;

pub struct Gitea {
    pub(super) http: Client,
    pub(super) token: SecretString,
    /// As configured, with a slash at its end. The server's own links may name another address.
    pub(super) site: Url,
    pub(super) kind: ForgeKind,
    repos: Mutex<HashMap<RepoName, Arc<RepoState>>>,
}

pub struct RepoApi<'a> {
    pub gitea: &'a Gitea,
    pub state: Arc<RepoState>,
}

pub struct RepoState {
    /// The name as the server last gave it, and the id once that is known.
    location: Mutex<(RepoName, Option<u64>)>,
    /// Held while a label is looked up and created, since Gitea lets a name be taken twice.
    pub labelling: tokio::sync::Mutex<()>,
    pub unmergeable: Mutex<HashMap<Number, Unmergeable>>,
}

/// The parts of a repository that are switched on.
#[derive(Deserialize)]
pub struct Units {
    pub has_issues: Option<bool>,
    pub has_pull_requests: Option<bool>,
    pub has_actions: Option<bool>,
    pub external_tracker: Option<Value>,
    pub private: Option<bool>,
}

impl Gitea {
    pub async fn connect(
        settings: &ForgeSettings,
        secrets: &Secrets,
    ) -> std::result::Result<Self, Trouble> {
        let mut site = settings.api_url.clone();
        site.set_path(&format!("/{}", settings.sub_path()));
        Ok(Self {
            http: Client::new(settings, &PROFILE),
            token: secrets.forge_token(settings).await?,
            site,
            kind: settings.kind,
            repos: Mutex::default(),
        })
    }

    pub(super) fn repo(&self, name: &RepoName) -> RepoApi<'_> {
        let new = || RepoState {
            location: Mutex::new((name.without_host(), None)),
            labelling: tokio::sync::Mutex::default(),
            unmergeable: Mutex::default(),
        };
        let state = lock(&self.repos).entry(name.clone()).or_insert_with(|| new().into()).clone();
        RepoApi { gitea: self, state }
    }

    pub(super) fn clone_url(&self, name: &RepoName) -> String {
        format!("{}{name}.git", self.site)
    }

    /// `path` follows the API's own URL.
    pub(super) async fn read(&self, path: &str) -> Result<Response> {
        self.http.follow(&self.http.url(path), &Request::get(), &self.token).await
    }

    /// A server that shows nothing to strangers sends them to its sign-in page, which is no file.
    pub(super) async fn download(
        &self,
        url: Url,
        token: Option<&SecretString>,
    ) -> Result<Option<Stream>> {
        let allowed =
            |url: &Url| self.http.may_redirect_to(url) && !url.path().ends_with("/user/login");
        self.http.download(url, token, allowed).await
    }

    pub(super) async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        all_pages(path, |page| async move { self.read(&page).await }, items).await
    }
}

impl RepoApi<'_> {
    pub fn name(&self) -> RepoName {
        lock(&self.state.location).0.clone()
    }

    pub async fn repository(&self) -> Result<Repository> {
        let mut found: wire::Repository = self.get("").await?;
        let known = lock(&self.state.location).1;
        if let Some(id) = known.filter(|&id| id != found.id) {
            // Another repository has taken the name. Stay with ours, unless it was deleted.
            if let Some(ours) = if_found(self.gitea.read(&format!("/repositories/{id}")).await)? {
                found = ours.json()?;
            }
        }
        let found = found.into_fact(self.name(), &self.gitea.site);
        *lock(&self.state.location) = (found.name.clone(), Some(found.id));
        let clone_url = self.gitea.clone_url(&found.name);
        Ok(Repository { forge: self.gitea.kind, clone_url, ..found })
    }

    /// `path` follows the repository's own URL.
    pub async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        self.read(path).await?.json()
    }

    pub async fn read(&self, path: &str) -> Result<Response> {
        self.send(path, &Request::get()).await
    }

    pub async fn list<T: DeserializeOwned>(&self, path: &str) -> Result<Vec<T>> {
        all_pages(path, |page| async move { self.read(&page).await }, items).await
    }

    pub async fn write(&self, method: Method, path: &str, body: Option<Value>) -> Result<Response> {
        self.send(path, &Request { method, body, ..Request::get() }).await
    }

    /// Gitea answers 404 both for an item that was deleted and for one that the token may not see.
    pub async fn get_item<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        if let Some(item) = if_found(self.get(path).await)? {
            return Ok(item);
        }
        let units: Units = self.get("").await?;
        let shows_items = units.has_issues == Some(true) && units.has_pull_requests == Some(true);
        Err(if shows_items { Error::Gone } else { Error::NotFound })
    }

    async fn send(&self, path: &str, request: &Request) -> Result<Response> {
        let Gitea { http, token, .. } = self.gitea;
        let (name, url) = (self.name(), |name| http.url(&format!("/repos/{name}{path}")));
        let mut response = http.send(&url(name.clone()), request, token).await?;
        // A renamed repository redirects before it does anything, so a write can go out again.
        if matches!(response.status.as_u16(), 301 | 307 | 308) {
            let found: wire::Repository =
                self.gitea.read(&format!("/repos/{name}")).await?.json()?;
            if let Some(renamed) = found.name().filter(|renamed| *renamed != name) {
                *lock(&self.state.location) = (renamed.clone(), Some(found.id));
                response = http.send(&url(renamed), request, token).await?;
            }
        }
        match response.status {
            status if status.is_success() => Ok(response),
            status => Err(Error::Unavailable(format!("it redirects ({status}): check its `url`"))),
        }
    }
}

/// Which of the two answers at `site`, which ends with a slash. No token is sent.
pub async fn detect(site: &Url) -> Option<ForgeKind> {
    let url = site.join("api/v1/version").ok()?;
    let http = Client::new(&ForgeSettings { api_url: url.clone(), ..Default::default() }, &PROFILE);
    let stream = http.download(url.clone(), None, |it| *it == url).await.ok()??;
    let answer: Value = Response::read(&url, stream).await.ok()?.json().ok()?;
    // Forgejo's is like `11.0.1+gitea-1.22.0`.
    let is_forgejo = answer["version"].as_str()?.contains("+gitea");
    Some(if is_forgejo { ForgeKind::Forgejo } else { ForgeKind::Gitea })
}

/// An empty list may come as `null`.
pub fn items<T: DeserializeOwned>(response: &Response) -> Result<Vec<T>> {
    Ok(response.json::<Option<Vec<T>>>()?.unwrap_or_default())
}

/// Most lists have no `Link` header, only a count. The first request names no page: the timeline
/// counts only the page that it gives, and gives everything if none is named.
pub async fn all_pages<T, F: Future<Output = Result<Response>>>(
    path: &str,
    read: impl Fn(String) -> F,
    items: impl Fn(&Response) -> Result<Vec<T>>,
) -> Result<Vec<T>> {
    let separator = if path.contains('?') { '&' } else { '?' };
    let mut all = Vec::new();
    for page in 1..=MAX_PAGES {
        let page = if page == 1 { String::new() } else { format!("&page={page}") };
        let response = read(format!("{path}{separator}limit={PAGE_SIZE}{page}")).await?;
        let found = items(&response)?;
        let total = response.header("x-total-count").and_then(|count| count.parse().ok());
        let has_more = response.next().is_some() || Some(all.len() + found.len()) < total;
        if found.is_empty() || !has_more {
            all.extend(found);
            return Ok(all);
        }
        all.extend(found);
    }
    Err(Error::Unavailable(format!("the list at {path} has over {MAX_PAGES} pages")))
}
