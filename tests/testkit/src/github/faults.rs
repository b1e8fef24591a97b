//! The ways in which a request can be made to go wrong.

use super::message::{Answer, Request};
use fullsend::domain::Timestamp;
use serde_json::Value;
use std::time::Duration;

/// A request to the API, for a download or from git, before it is served.
#[derive(Debug, Clone)]
pub struct RequestInfo {
    pub method: String,
    pub path: String,
    pub query: String,
    /// Whose token it carries.
    pub login: Option<String>,
    /// Null unless the body is JSON.
    pub body: Value,
}

impl RequestInfo {
    pub(super) fn new(request: &Request, login: Option<String>) -> Self {
        let Request { method, path, query, json, .. } = request;
        Self {
            method: method.clone(),
            path: path.clone(),
            query: query.clone(),
            login,
            body: json.clone(),
        }
    }

    /// Whether it changes a repository, through the API or by a push.
    pub fn is_write(&self) -> bool {
        is_write(&self.method, &self.path)
    }

    pub fn is_git_push(&self) -> bool {
        self.path.ends_with(".git/git-receive-pack")
    }
}

pub(super) fn is_write(method: &str, path: &str) -> bool {
    method != "GET" && !path.ends_with(".git/git-upload-pack") && !path.starts_with("/app/")
}

/// Each fault touches the one request that it is chosen for, except [`Fault::RevokeToken`].
#[derive(Debug, Clone, PartialEq)]
pub enum Fault {
    /// Do nothing, and answer this status.
    Status(u16),
    /// Do it, and answer this status anyway.
    StatusAfter(u16),
    /// Do it, and break the connection.
    LoseAnswer,
    /// Do nothing, and never answer.
    StallBefore,
    /// Do it, and never answer.
    StallAfter,
    /// Wait, then serve it as usual.
    Delay(Duration),
    /// 403, with no requests left for this many seconds.
    PrimaryLimit { seconds: u32 },
    /// 403, with or without a `retry-after` of this many seconds.
    SecondaryLimit { retry_after: Option<u32> },
    /// 401, and that token never works again. `token_for` then gives a new one.
    RevokeToken,
    /// Do nothing, and answer exactly this.
    Answer { status: u16, headers: Vec<(&'static str, String)>, body: String },
}

impl Fault {
    /// Do nothing, and answer 200 with `body`.
    pub fn json(body: &Value) -> Self {
        Self::Answer { status: 200, headers: Vec::new(), body: body.to_string() }
    }

    pub(super) fn lets_it_happen(&self) -> bool {
        matches!(self, Self::StatusAfter(_) | Self::LoseAnswer | Self::StallAfter | Self::Delay(_))
    }

    /// What is answered in place of the truth.
    pub(super) fn answer(&self, now: Timestamp) -> Option<Answer> {
        Some(match self {
            Self::Status(status) | Self::StatusAfter(status) => {
                Answer::message(*status, "Injected fault")
            }
            Self::PrimaryLimit { seconds } => Answer::message(403, "API rate limit exceeded")
                .with("x-ratelimit-limit", 5000)
                .with("x-ratelimit-remaining", 0)
                .with("x-ratelimit-reset", now.as_second() + i64::from(*seconds)),
            Self::SecondaryLimit { retry_after } => {
                let mut answer = Answer::message(403, "You have exceeded a secondary rate limit.");
                answer
                    .headers
                    .extend(retry_after.map(|seconds| ("retry-after", seconds.to_string())));
                answer
            }
            Self::RevokeToken => Answer::message(401, "Bad credentials"),
            Self::Answer { status, headers, body } => {
                Answer { status: *status, headers: headers.clone(), body: body.clone().into() }
            }
            Self::LoseAnswer | Self::StallBefore | Self::StallAfter | Self::Delay(_) => {
                return None;
            }
        })
    }
}
