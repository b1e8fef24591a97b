//! The documented rules of each API. A request that breaks one gets that provider's error.

mod messages;
mod openai;

use super::Api;
use super::error::ApiError;
use fullsend::model::Reasoning;
use fullsend::model::catalog::listed;
use http::HeaderMap;
use serde_json::Value;

type Checked = Result<(), ApiError>;

/// Refuses the request with status 400 unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err(ApiError::new(400, format!($($message)+)));
        }
    };
}
use require;

/// What a model takes. One that is not listed takes any effort.
pub struct Limits {
    pub reasoning: Reasoning,
    efforts: &'static [String],
    reply: u64,
}

impl Limits {
    pub fn of(request: &Value) -> Self {
        match listed(text(&request["model"])) {
            Some((_, it)) => {
                Self { reasoning: it.reasoning, efforts: &it.efforts, reply: it.reply }
            }
            None => Self { reasoning: Reasoning::Unknown, efforts: &[], reply: 128_000 },
        }
    }

    fn takes(&self, effort: &Value) -> bool {
        effort.is_null()
            || self.reasoning == Reasoning::Unknown
            || self.efforts.iter().any(|it| effort == it)
    }
}

pub fn check(api: Api, headers: &HeaderMap, request: &Value) -> Checked {
    require!(request.is_object(), "The request body is not valid JSON.");
    require!(!text(&request["model"]).is_empty(), "model: Field required");
    let limits = Limits::of(request);
    match api {
        Api::Messages => messages::check(headers, request, &limits),
        Api::Responses => openai::check_response(headers, request, &limits),
        Api::ChatCompletions => openai::check_chat(request, &limits),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The first key of an object that is not among the words of `known`.
fn unknown_key<'a>(object: &'a Value, known: &str) -> Option<&'a str> {
    let mut keys = object.as_object()?.keys().map(String::as_str);
    keys.find(|key| !known.split_whitespace().any(|it| it == *key))
}

/// Fit to be a tool's name or a call's id.
fn is_name(value: &Value) -> bool {
    let name = text(value);
    (1..=64).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}
