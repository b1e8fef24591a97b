//! What was asked of the server.

use super::faults::{Fault, is_write};
use super::message::{Answer, Request};
use serde::Serialize;
use serde_json::Value;
use std::collections::{BTreeMap, VecDeque};

const LOG_LENGTH: usize = 20_000;

#[derive(Debug, Clone, PartialEq)]
pub struct LoggedRequest {
    pub method: String,
    pub path: String,
    pub query: String,
    /// Whose token it carried.
    pub login: Option<String>,
    /// Zero if it was neither served nor answered.
    pub status: u16,
    /// It counted against the hourly quota.
    pub charged: bool,
    pub fault: Option<Fault>,
}

impl LoggedRequest {
    pub fn is_write(&self) -> bool {
        is_write(&self.method, &self.path)
    }
}

/// Totals since the start. Git and downloads count only as `other`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Counters {
    pub requests: u64,
    pub charged: u64,
    pub not_modified: u64,
    pub writes: u64,
    pub other: u64,
}

/// An API request and its answer in full, apart from the token.
#[derive(Debug, Clone, Serialize)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub query: String,
    pub headers: BTreeMap<String, String>,
    pub request: Value,
    pub status: u16,
    pub response: Value,
    /// A fault made up the answer.
    pub injected: bool,
}

#[derive(Default)]
pub struct Traffic {
    pub log: VecDeque<LoggedRequest>,
    pub counters: Counters,
    /// `None` unless they are being recorded.
    pub exchanges: Option<Vec<Exchange>>,
}

impl Traffic {
    pub fn note(
        &mut self,
        request: &Request,
        login: Option<String>,
        served: Option<&Answer>,
        status: u16,
        fault: Option<Fault>,
    ) {
        let charged = request.is_api() && served.is_some_and(|answer| is_charged(answer.status));
        if request.is_api() {
            self.counters.requests += 1;
            self.counters.charged += u64::from(charged);
            self.counters.not_modified += u64::from(status == 304);
            self.counters.writes += u64::from(is_write(&request.method, &request.path));
            if let Some(exchanges) = &mut self.exchanges {
                exchanges.push(exchange(request, served, status));
            }
        } else {
            self.counters.other += 1;
        }
        if self.log.len() == LOG_LENGTH {
            self.log.pop_front();
        }
        let (method, path, query) =
            (request.method.clone(), request.path.clone(), request.query.clone());
        self.log.push_back(LoggedRequest { method, path, query, login, status, charged, fault });
    }
}

pub fn is_charged(status: u16) -> bool {
    !matches!(status, 304 | 401)
}

fn exchange(request: &Request, served: Option<&Answer>, status: u16) -> Exchange {
    let names = request.headers.keys().filter(|name| *name != "authorization");
    let header = |name: &http::HeaderName| {
        Some((name.to_string(), request.header(name.as_str())?.to_owned()))
    };
    Exchange {
        method: request.method.clone(),
        path: request.path.clone(),
        query: request.query.clone(),
        headers: names.filter_map(header).collect(),
        request: request.json.clone(),
        status: served.map_or(status, |answer| answer.status),
        response: served
            .and_then(|answer| serde_json::from_slice(&answer.body).ok())
            .unwrap_or_default(),
        injected: served.is_none(),
    }
}
