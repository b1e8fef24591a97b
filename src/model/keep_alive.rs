//! Keeps Claude's cache of a conversation alive while a command or a test run takes its time.
//!
//! The cache lasts five minutes from the start of the last request that used it. The same request
//! with no room for a reply renews it for the price of reading it. OpenAI's cache needs no help.

use super::{Api, Billing, Ending, Endpoint, Incoming, Json};
use crate::domain::{Trouble, Usage};
use http::HeaderMap;
use parking_lot::Mutex;
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::sync::watch;
use tokio::time::Instant;

const LIFE: Duration = Duration::from_mins(5);
const INTERVAL: Duration = Duration::from_secs(270);
/// Enough for a long reply and then a command of 15 minutes.
const MOST_RENEWALS: u32 = 4;
const STALL: Duration = Duration::from_mins(1);

/// Renews one request at a time, until it is dropped.
pub struct KeepAlive {
    endpoint: Endpoint,
    billing: Arc<Billing>,
    /// How likely it is that the conversation goes on. Dropping it ends the renewals.
    odds: Mutex<Option<watch::Sender<f64>>>,
}

/// A request as it was sent.
pub struct Sent {
    api: Api,
    headers: HeaderMap,
    body: Json,
    bytes: u64,
    at: Instant,
    /// Unlike `at`, this clock runs on while the computer sleeps.
    wall_time: SystemTime,
}

impl Sent {
    pub fn now(api: Api, headers: HeaderMap, body: Json, bytes: u64) -> Self {
        Self { api, headers, body, bytes, at: Instant::now(), wall_time: SystemTime::now() }
    }

    pub fn request(&self, endpoint: &Endpoint) -> Result<reqwest::RequestBuilder, Trouble> {
        Ok(endpoint.post(self.api.route())?.headers(self.headers.clone()).json(&self.body))
    }

    /// Anthropic refuses a request for no reply that has any of these.
    fn can_be_renewed(&self) -> bool {
        let body = &self.body;
        self.api == Api::Messages
            && body["thinking"]["type"].text() != "enabled"
            && body["output_config"]["format"].is_null()
            && !matches!(body["tool_choice"]["type"].text(), "any" | "tool")
    }
}

impl KeepAlive {
    pub fn new(endpoint: Endpoint, billing: Arc<Billing>) -> Self {
        Self { endpoint, billing, odds: Mutex::default() }
    }

    /// Takes the place of the request before it, if its `usage` shows that it was cached.
    pub fn keep(&self, mut sent: Sent, usage: Usage) {
        if !sent.can_be_renewed() || usage.cache_read + usage.cache_write == 0 {
            return;
        }
        sent.body.remove("stream");
        sent.body.set("max_tokens", 0);
        let (sender, odds) = watch::channel(1.0);
        *self.odds.lock() = Some(sender);
        tokio::spawn(renew(self.endpoint.clone(), self.billing.clone(), sent, usage, odds));
    }

    /// Says how likely another call is, from 0 to 1. After each call it is taken as certain.
    pub fn expect(&self, odds: f64) {
        if let Some(sender) = &*self.odds.lock() {
            sender.send_replace(odds);
        }
    }
}

/// Gives up at the first thing that goes wrong, since a miss is only dearer.
async fn renew(
    endpoint: Endpoint,
    billing: Arc<Billing>,
    mut sent: Sent,
    usage: Usage,
    mut odds: watch::Receiver<f64>,
) -> Option<()> {
    let (cached, none) = (usage.cache_read + usage.cache_write, Usage::default());
    let usd = |usage| billing.profile.charge(usage).usd;
    let renewal = usd(Usage { cache_read: cached, input: usage.input, ..none });
    let miss = usd(Usage { cache_write: cached, input: usage.input, ..none }) - renewal;
    for count in 1..=MOST_RENEWALS {
        let reserved = async {
            tokio::time::sleep_until(sent.at + INTERVAL).await;
            billing.open(sent.bytes, 0).await.ok()
        };
        let pays = |odds: &f64| f64::from(count) * renewal < odds * miss;
        let mut call_cost = tokio::select! {
            biased;
            _ = odds.wait_for(|odds| !pays(odds)) => return None,
            call_cost = reserved => call_cost?,
        };
        if sent.wall_time.elapsed().unwrap_or_default().max(sent.at.elapsed()) > LIFE {
            call_cost.waive();
            return None;
        }
        (sent.at, sent.wall_time) = (Instant::now(), SystemTime::now());
        let request = sent.request(&endpoint).inspect_err(|_| call_cost.waive()).ok()?;
        let mut reply = Incoming::open(request, call_cost, &endpoint, STALL).await.ok()?;
        while reply.ending().is_none() {
            reply.next().await;
        }
        if reply.ending() != Some(&Ending::Whole) || reply.usage().cache_read == 0 {
            return None;
        }
    }
    Some(())
}
