//! What a provider's error means, and how long to bear with it.

use super::Endpoint;
use super::patience::retry_after;
use super::refusal::Refusal;
use crate::domain::{Timestamp, Trouble, TroubleKind};
use http::HeaderMap;
use serde_json::Value;
use std::time::Duration;

const AFTER_OUTAGE: Duration = Duration::from_mins(1);
const AFTER_USAGE_LIMIT: Duration = Duration::from_mins(30);

#[derive(Debug, Clone, PartialEq)]
pub struct Fault {
    pub(super) kind: Kind,
    /// The provider's own words.
    message: String,
    pub(super) retry_after: Option<Duration>,
    /// The status and the body that it came with.
    response: Option<(u16, String)>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) enum Kind {
    Away,
    UsageLimit,
    Key,
    UnknownModel,
    TooLong,
    Image,
    /// The server could make nothing of what its own model wrote.
    Garbled,
    Rejected,
    /// The provider's safeguards declined it, perhaps with a category.
    Refused(Option<String>),
}

impl Fault {
    /// No answer, or half of one.
    pub fn away(message: impl Into<String>) -> Self {
        Self { kind: Kind::Away, message: message.into(), retry_after: None, response: None }
    }

    pub(super) fn not_a_stream() -> Self {
        Self::away("it sent no stream of events; is base_url right?")
    }

    pub(super) fn refusal(category: Option<String>, words: &str) -> Self {
        Self { kind: Kind::Refused(category), ..Self::away(shortened(words)) }
    }

    /// A connection that failed, in the words of its deepest cause.
    pub fn of_transport(error: &(dyn std::error::Error + 'static)) -> Self {
        let deepest = std::iter::successors(Some(error), |error| error.source()).last();
        Self::away(deepest.unwrap_or(error).to_string())
    }

    /// An error that a provider sends in mid-stream, taken as the status that it stands for.
    pub fn of_event(event: &Value, endpoint: &Endpoint) -> Option<Self> {
        let error = error_in(event)?;
        let status = ["code", "type"].iter().find_map(|key| match &error[key] {
            Value::String(name) => status_named(name),
            code => u16::try_from(code.as_u64()?).ok().filter(|code| (400..600).contains(code)),
        });
        let body = endpoint.without_key(&error.to_string());
        Some(Self::of_response(status.unwrap_or(500), &HeaderMap::new(), &body))
    }

    pub fn of_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let lower = body.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let spent = ["insufficient_quota", "credit balance", "usage limit", "usage_limit"];
        let too_long = [
            "too long",
            "context_length",
            "context length",
            "context size",
            "context window",
            "context limit",
        ];
        // These may name the part of the conversation that is at fault, such as an image.
        let history = [
            "`thinking`",
            "`redacted_thinking`",
            "thought_signature",
            "encrypted content",
            "encrypted_content",
            "item with id",
        ];
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let error = [&json["error"], &json[0]["error"]].into_iter().find(|it| it.is_object());
        let kind = match status {
            _ if let Some(category) = Refusal::category_of(error.unwrap_or(&json)) => {
                Kind::Refused(Some(category))
            }
            400 | 404 | 422 if says(&history) => Kind::Rejected,
            402 => Kind::UsageLimit,
            _ if says(&spent) => Kind::UsageLimit,
            401 | 403 => Kind::Key,
            // More than the account may send in a minute: no wait helps, but a shorter request does.
            429 if says(&["request too large"]) => Kind::TooLong,
            408 | 409 | 429 | 501.. => Kind::Away,
            413 => Kind::TooLong,
            _ if says(&too_long) => Kind::TooLong,
            _ if says(&["image"]) => Kind::Image,
            500 if says(&["to parse", "parsing tool", "does not match the expected"]) => {
                Kind::Garbled
            }
            500 => Kind::Away,
            _ if says(&["api key", "api_key"]) => Kind::Key,
            300..=399 | 404 | 405 => Kind::UnknownModel,
            _ if says(&["model_not_found", "valid model", "invalid model"]) => Kind::UnknownModel,
            _ => Kind::Rejected,
        };
        let places = ["/error/message", "/0/error/message", "/message", "/error"];
        let words = places.iter().find_map(|place| json.pointer(place)?.as_str()).unwrap_or(body);
        let message = shortened(words);
        let message = if message.is_empty() { format!("status {status}") } else { message };
        Self {
            kind,
            message,
            retry_after: retry_after(headers),
            response: Some((status, body.to_owned())),
        }
    }

    /// The provider's status and body, if the request itself is at fault, so that its sender may
    /// get on with another.
    pub fn about_the_request(&self) -> Option<(u16, String)> {
        let is = matches!(self.kind, Kind::TooLong | Kind::Image | Kind::Garbled | Kind::Rejected);
        self.response.clone().filter(|_| is)
    }

    pub(super) fn status(&self) -> Option<u16> {
        self.response.as_ref().map(|(status, _)| *status)
    }

    pub fn is_refusal(&self) -> bool {
        matches!(self.kind, Kind::Refused(_))
    }

    /// Whether it says that a request may not have this field.
    pub(super) fn disallows(&self, field: &str) -> bool {
        let Some((_, body)) = &self.response else { return false };
        let phrases = [
            "unsupported",
            "not support",
            "not permitted",
            "not allowed",
            "unknown",
            "unrecognized",
        ];
        let mut words = body.split(|c: char| !c.is_alphanumeric() && c != '_');
        words.any(|word| word == field) && phrases.iter().any(|it| body.to_lowercase().contains(it))
    }

    pub fn into_trouble(self, endpoint: &Endpoint) -> Trouble {
        let (host, model) = (endpoint.host(), &endpoint.settings.name);
        let key = endpoint.settings.api_key_env.as_deref().unwrap_or("the variable in api_key_env");
        let (kind, what, remedy, pause) = match self.kind {
            Kind::Away => (
                TroubleKind::Outage,
                format!("{host} is not answering for {model}"),
                "fullsend will try again by itself.".into(),
                Some(AFTER_OUTAGE),
            ),
            Kind::UsageLimit => (
                TroubleKind::Outage,
                format!("The account at {host} is at its usage limit"),
                "Add credit or raise the limit there; fullsend will try again by itself.".into(),
                Some(AFTER_USAGE_LIMIT),
            ),
            Kind::Key => (
                TroubleKind::Key,
                format!("{host} refused the model key"),
                format!("Set {key} to a valid key and restart fullsend."),
                None,
            ),
            Kind::UnknownModel => (
                TroubleKind::Key,
                format!("{host} does not serve the model {model}"),
                "Check the agent's model and base_url in the configuration.".into(),
                None,
            ),
            Kind::TooLong => (
                TroubleKind::Limit,
                format!("The task does not fit the context of {model}"),
                "Set the agent's context_tokens to the model's real size, or use a larger model."
                    .into(),
                None,
            ),
            Kind::Refused(category) => (
                TroubleKind::Refusal,
                format!(
                    "The safeguards of {model} at {host} declined this task ({})",
                    shortened(category.as_deref().unwrap_or("no category given"))
                ),
                "fullsend does not send it again by itself. Do the task by hand, or configure \
                 another agent for it and give the go-ahead."
                    .into(),
                None,
            ),
            Kind::Image | Kind::Garbled | Kind::Rejected => (
                TroubleKind::Setup,
                format!("{host} rejected a request to {model}"),
                "Check the agent's provider and model: it must be able to call tools.".into(),
                None,
            ),
        };
        let problem = match self.message.trim_end_matches('.') {
            "" => format!("{what}."),
            words => format!("{what}: {words}."),
        };
        let pause =
            pause.map(|usual| self.retry_after.unwrap_or(usual).max(Duration::from_secs(1)));
        let retry_at = pause.and_then(|pause| Timestamp::now().checked_add(pause).ok());
        Trouble { retry_at, ..Trouble::new(kind, problem, remedy) }
    }
}

fn shortened(words: &str) -> String {
    let words: Vec<_> = words.split_whitespace().take(60).collect();
    words.join(" ").chars().take(400).collect()
}

pub(super) fn error_in(event: &Value) -> Option<&Value> {
    let places = [&event["error"], &event["response"]["error"], &event["choices"][0]["error"]];
    let is_one =
        event["type"] == "error" || event["error"].as_str().is_some_and(|it| !it.is_empty());
    places.into_iter().find(|it| it.is_object()).or(is_one.then_some(event))
}

fn status_named(name: &str) -> Option<u16> {
    Some(match name {
        "invalid_request_error" | "invalid_prompt" => 400,
        "authentication_error" | "permission_error" => 401,
        "not_found_error" => 404,
        "request_too_large" => 413,
        "rate_limit_error" | "rate_limit_exceeded" => 429,
        "server_error" => 500,
        _ => return None,
    })
}
