//! The connection that all repositories share: credentials, limits, pacing and the cache.

use super::auth::{Credentials, Identity};
use super::cache::Cache;
use super::limits::Limits;
use super::pacing::Pacing;
use super::repo::{RepoApi, RepoState};
use super::transport::{Call, Reply, Transport};
use super::{Error, Result, lock};
use crate::config::ForgeSettings;
use crate::domain::{Quota, RepoName, Timestamp};
use http::Method;
use secrecy::SecretString;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use url::Url;

/// Far below GitHub's 100, yet enough for several repositories' shares.
const CONCURRENT_READS: usize = 32;
/// Writes go one at a time, but one that takes longer than this no longer holds up the next.
const LONGEST_TURN: Duration = Duration::from_secs(2);
pub(super) const MAX_REDIRECTS: usize = 4;

#[derive(Clone)]
pub struct GitHub(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub api: Url,
    pub transport: Transport,
    pub identity: Mutex<Identity>,
    pub cache: Mutex<Cache>,
    limits: Mutex<Limits>,
    pacing: tokio::sync::Mutex<Pacing>,
    /// Those who wait for a turn to write, first come first served.
    line: tokio::sync::Mutex<()>,
    reads: Semaphore,
    requests_sent: AtomicU64,
    repos: Mutex<HashMap<RepoName, Arc<RepoState>>>,
}

impl GitHub {
    /// Sends nothing yet.
    pub fn new(settings: &ForgeSettings, credentials: Credentials) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            api: settings.api_url.clone(),
            transport: Transport::new(&settings.api_url),
            identity: Mutex::new(Identity::new(credentials)?),
            cache: Mutex::default(),
            limits: Mutex::default(),
            pacing: Pacing::new(settings.write_interval).into(),
            line: tokio::sync::Mutex::default(),
            reads: Semaphore::new(CONCURRENT_READS),
            requests_sent: AtomicU64::new(0),
            repos: Mutex::default(),
        })))
    }

    pub fn repo(&self, name: &RepoName) -> RepoApi {
        let mut repos = lock(&self.0.repos);
        let state = repos.entry(name.clone()).or_insert_with(|| RepoState::new(self, name));
        RepoApi { github: self.clone(), state: state.clone() }
    }

    /// The new token may be another account's, so the old one's limits and ETags are dropped.
    pub fn replace_token(&self, token: SecretString) {
        *lock(&self.0.identity) = Identity::token(&token);
        *lock(&self.0.cache) = Cache::default();
        lock(&self.0.limits).forget_account();
    }

    /// As of the latest answer that stated it.
    pub fn quota(&self) -> Option<Quota> {
        lock(&self.0.limits).quota()
    }

    /// GitHub's time: this computer's, corrected where the two clearly differ.
    pub fn now(&self) -> Timestamp {
        lock(&self.0.limits).now()
    }

    /// API requests so far, 304s and failures included.
    pub fn requests_sent(&self) -> u64 {
        self.0.requests_sent.load(Ordering::Relaxed)
    }

    /// Waits until a write would go out at once, so that its precondition can be checked last.
    pub async fn write_turn(&self) {
        let _first_in_line = self.0.line.lock().await;
        loop {
            let wait = self.0.pacing.lock().await.take_turn();
            if wait.is_zero() {
                return;
            }
            sleep(wait).await;
        }
    }

    /// `path` starts with a slash. The API's own URL may have a path too, as on Enterprise Server.
    pub(super) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.0.api.as_str().trim_end_matches('/'))
    }

    pub(super) async fn send(&self, url: &str, call: &Call, token: &SecretString) -> Result<Reply> {
        lock(&self.0.limits).admit()?;
        if call.method == Method::GET {
            let _permit = self.0.reads.acquire().await.map_err(Error::unavailable)?;
            return self.exchange(url, call, token).await;
        }
        let mut pacing = self.0.pacing.lock().await;
        let (gap, backlog) = (pacing.gap(), pacing.backlog());
        if backlog > gap {
            // The wait can be most of an hour, after which the write may no longer be wanted.
            let until = self.now().checked_add(backlog).unwrap_or(Timestamp::MAX);
            return Err(Error::RateLimited { until });
        }
        if !gap.is_zero() {
            sleep(gap).await;
        }
        if call.method == Method::POST {
            pacing.note_creation();
        }
        // Noted before as well as after, as the caller may give up while the write is under way.
        pacing.note_write();
        let mut exchange = std::pin::pin!(self.exchange(url, call, token));
        let in_turn = timeout(LONGEST_TURN, &mut exchange).await;
        pacing.note_write();
        drop(pacing);
        match in_turn {
            Ok(reply) => reply,
            Err(_) => exchange.await,
        }
    }

    /// Reads `url`, or wherever in the API it has moved to.
    pub(super) async fn follow(
        &self,
        url: &str,
        call: &Call,
        token: &SecretString,
    ) -> Result<Reply> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let reply = self.send(&url, call, token).await?;
            match reply.redirect() {
                Some(target) => url = target.into(),
                None => return Ok(reply),
            }
        }
        Err(Error::Unavailable("it redirects in a circle".into()))
    }

    /// The one place that attaches the token.
    pub(super) async fn exchange(
        &self,
        url: &str,
        call: &Call,
        token: &SecretString,
    ) -> Result<Reply> {
        let url = Url::parse(url).map_err(Error::unavailable)?;
        if url.origin() != self.0.api.origin() {
            return Err(Error::Unavailable(format!(
                "it points to {}, which does not get the token: check github.api_url",
                url.origin().ascii_serialization()
            )));
        }
        lock(&self.0.limits).admit()?;
        self.0.requests_sent.fetch_add(1, Ordering::Relaxed);
        let stream = self.0.transport.open(&url, call, Some(token)).await?;
        let reply = Reply::read(&url, stream).await?;
        tracing::debug!(method = %call.method, path = url.path(), status = reply.status.as_u16(), "github");
        lock(&self.0.limits).observe(&reply)?;
        reply.checked()
    }
}
