//! The connection that all repositories of a forge share: its limits, clock and pacing.

use super::Profile;
use super::limits::Limits;
use super::pacing::Pacing;
use super::transport::{Request, Response, Stream, Transport, redirect};
use crate::config::{ForgeSettings, is_loopback};
use crate::domain::{Quota, Timestamp};
use crate::forge::{Error, Result, lock};
use http::Method;
use secrecy::SecretString;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use url::Url;

/// Writes go one at a time, but one that takes longer than this no longer holds up the next.
const LONGEST_TURN: Duration = Duration::from_secs(2);
const MAX_REDIRECTS: usize = 4;

pub struct Client {
    pub api: Url,
    /// Where the configuration names `api`.
    url_key: String,
    transport: Transport,
    limits: Mutex<Limits>,
    pacing: tokio::sync::Mutex<Pacing>,
    /// Those who wait for a turn to write, first come first served.
    write_queue: tokio::sync::Mutex<()>,
    reads: Semaphore,
    requests_sent: AtomicU64,
}

impl Client {
    pub fn new(settings: &ForgeSettings, profile: &'static Profile) -> Self {
        Self {
            api: settings.api_url.clone(),
            url_key: settings.url_key(),
            transport: Transport::new(&settings.api_url, profile),
            limits: Mutex::default(),
            pacing: Pacing::new(settings.write_interval, profile.creation_limits).into(),
            write_queue: tokio::sync::Mutex::default(),
            reads: Semaphore::new(profile.concurrent_reads),
            requests_sent: AtomicU64::new(0),
        }
    }

    pub fn forget_account(&self) {
        lock(&self.limits).forget_account();
    }

    /// As of the latest answer that stated it.
    pub fn quota(&self) -> Option<Quota> {
        lock(&self.limits).quota()
    }

    /// The forge's time: this computer's, corrected where the two clearly differ.
    pub fn now(&self) -> Timestamp {
        lock(&self.limits).now()
    }

    /// API requests so far, 304s and failures included.
    pub fn requests_sent(&self) -> u64 {
        self.requests_sent.load(Ordering::Relaxed)
    }

    /// Waits until a write would go out at once, so that its precondition can be checked last.
    pub async fn write_turn(&self) {
        let _first_in_queue = self.write_queue.lock().await;
        loop {
            let wait = self.pacing.lock().await.take_turn();
            if wait.is_zero() {
                return;
            }
            sleep(wait).await;
        }
    }

    /// `path` starts with a slash. The API's own URL may have a path too, as on Enterprise Server.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.api.as_str().trim_end_matches('/'))
    }

    pub async fn send(
        &self,
        url: &str,
        request: &Request,
        token: &SecretString,
    ) -> Result<Response> {
        lock(&self.limits).admit()?;
        if request.method == Method::GET {
            let _permit = self.reads.acquire().await.map_err(Error::unavailable)?;
            return self.exchange(url, request, token).await;
        }
        let mut pacing = self.pacing.lock().await;
        let (gap, backlog) = (pacing.gap(), pacing.backlog());
        if backlog > gap {
            // The wait can be most of an hour, after which the write may no longer be wanted.
            let until = self.now().checked_add(backlog).unwrap_or(Timestamp::MAX);
            return Err(Error::RateLimited { until });
        }
        if !gap.is_zero() {
            sleep(gap).await;
        }
        if request.method == Method::POST {
            pacing.note_creation();
        }
        // Noted before as well as after, as the caller may give up while the write is under way.
        pacing.note_write();
        let mut exchange = std::pin::pin!(self.exchange(url, request, token));
        let in_turn = timeout(LONGEST_TURN, &mut exchange).await;
        pacing.note_write();
        drop(pacing);
        match in_turn {
            Ok(response) => response,
            Err(_) => exchange.await,
        }
    }

    /// Reads `url`, or wherever in the API it has moved to.
    pub async fn follow(
        &self,
        url: &str,
        request: &Request,
        token: &SecretString,
    ) -> Result<Response> {
        let mut url = url.to_owned();
        for _ in 0..MAX_REDIRECTS {
            let response = self.send(&url, request, token).await?;
            match response.redirect() {
                Some(target) => url = target.into(),
                None => return Ok(response),
            }
        }
        Err(Error::Unavailable("it redirects in a circle".into()))
    }

    /// Sends at once, without pacing.
    pub async fn exchange(
        &self,
        url: &str,
        request: &Request,
        token: &SecretString,
    ) -> Result<Response> {
        let url = self.own_url(url)?;
        lock(&self.limits).admit()?;
        self.requests_sent.fetch_add(1, Ordering::Relaxed);
        let stream = self.transport.open(&url, request, Some(token)).await?;
        let response = Response::read(&url, stream).await?;
        tracing::debug!(method = %request.method, path = url.path(), status = response.status.as_u16(), "forge");
        lock(&self.limits).observe(&response)?;
        response.checked()
    }

    /// `url`, if it may receive the token.
    fn own_url(&self, url: &str) -> Result<Url> {
        let url = Url::parse(url).map_err(Error::unavailable)?;
        if url.origin() != self.api.origin() {
            return Err(Error::Unavailable(format!(
                "it points to {}, which does not get the token: check {}",
                url.origin().ascii_serialization(),
                self.url_key
            )));
        }
        Ok(url)
    }

    /// A file of any size. `None` if it is not to be had, or if the way to it leaves the `allowed`
    /// addresses. `token` goes with the first request only, and never follows a redirect.
    pub async fn download(
        &self,
        mut url: Url,
        mut token: Option<&SecretString>,
        allowed: impl Fn(&Url) -> bool,
    ) -> Result<Option<Stream>> {
        if token.is_some() {
            self.own_url(url.as_str())?;
        }
        let request = Request { accept: Some("*/*"), ..Request::get() };
        for _ in 0..MAX_REDIRECTS {
            if !allowed(&url) {
                break;
            }
            let stream = self.transport.open(&url, &request, token.take()).await?;
            let status = stream.status();
            match redirect(&url, status, stream.headers()) {
                Some(target) => url = target,
                None if status.is_server_error() || status == 429 => {
                    return Err(Error::Unavailable(format!("a download was answered {status}")));
                }
                None => return Ok(status.is_success().then_some(stream)),
            }
        }
        Ok(None)
    }

    /// Whether the forge may send a download on to `url`, as to its object storage.
    pub fn may_redirect_to(&self, url: &Url) -> bool {
        match is_loopback(&self.api) {
            true => is_loopback(url),
            false => url.scheme() == "https",
        }
    }
}
