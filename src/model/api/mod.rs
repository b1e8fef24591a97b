//! The three APIs: how each wants a request, and how its stream adds up to a reply.

mod chat;
mod merge;
mod messages;
mod responses;

use super::effort::Thinking;
use super::{Json, Message, Reply, Request, ToolCall};
use crate::config::Provider;
use serde::{Deserialize, Serialize};

pub(super) use chat::{optional_fields, remove_field};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Messages,
    Responses,
    ChatCompletions,
}

/// What a request holds beside the conversation.
pub(super) struct Options<'a> {
    pub model: &'a str,
    pub reply_tokens: u64,
    pub thinking: Thinking<'a>,
    /// Equal for requests that open alike.
    pub cache_key: &'a str,
    /// Whether OpenAI's marks for the cache are understood.
    pub marks_cache: bool,
}

impl Api {
    /// The one that the built-in agent calls.
    pub fn of(provider: Provider) -> Self {
        match provider {
            Provider::Anthropic => Self::Messages,
            Provider::Openai => Self::Responses,
            Provider::OpenaiCompatible => Self::ChatCompletions,
        }
    }

    /// The field that limits a reply of this model.
    pub fn limit_key(self, model: &str) -> &'static str {
        match self {
            Self::Messages => "max_tokens",
            Self::Responses => "max_output_tokens",
            Self::ChatCompletions => chat::limit_key(model),
        }
    }

    pub fn route(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Responses => "responses",
            Self::ChatCompletions => "chat/completions",
        }
    }

    pub(super) fn body(self, request: &Request<'_>, options: &Options<'_>) -> Json {
        match self {
            Self::Messages => messages::body(request, options),
            Self::Responses => responses::body(request, options),
            Self::ChatCompletions => chat::body(request, options),
        }
    }

    /// The words and the calls of a reply, without its reasoning.
    pub fn read(self, items: &[Json]) -> (String, Vec<ToolCall>) {
        let (texts, calls) = match self {
            Self::Messages => messages::read(items),
            Self::Responses => responses::read(items),
            Self::ChatCompletions => chat::read(items),
        };
        let texts: Vec<_> = texts.into_iter().filter(|text| !text.trim().is_empty()).collect();
        (texts.join("\n"), calls)
    }
}

/// A reply as far as it has been streamed.
pub(super) struct Draft {
    api: Api,
    /// Each with the index that the stream knows it by.
    items: Vec<(Option<u64>, Json)>,
    cut_short: bool,
}

impl Draft {
    pub fn new(api: Api) -> Self {
        Self { api, items: Vec::new(), cut_short: false }
    }

    pub fn add(&mut self, event: Json) {
        match self.api {
            Api::Messages => messages::add(self, event),
            Api::Responses => responses::add(self, event),
            Api::ChatCompletions => chat::add(self, event),
        }
    }

    /// Nothing in it is changed but what its own provider would refuse to take back.
    pub fn finish(self) -> Reply {
        let Self { api, items, cut_short } = self;
        let mut items: Vec<_> = items.into_iter().map(|(_, item)| item).collect();
        match api {
            Api::Messages => messages::complete(&mut items),
            Api::Responses => responses::complete(&mut items),
            Api::ChatCompletions => chat::complete(&mut items),
        }
        let (text, calls) = api.read(&items);
        for item in &mut items {
            match api {
                Api::Messages => messages::mend_call(item),
                Api::Responses => responses::mend_call(item),
                Api::ChatCompletions => chat::mend_calls(item),
            }
        }
        let is_empty = text.is_empty() && calls.is_empty();
        let message = (!is_empty).then_some(Message::Model { api, items });
        Reply { message, text, calls, cut_short }
    }
}

/// Servers refuse a conversation in which a call's arguments are not the text of an object.
fn mend_arguments(call: &mut Json) {
    let text = match &call["arguments"] {
        Json::Text(text) if Json::parse(text).is_ok_and(|it| it.is_object()) => return,
        object @ Json::Object(_) => object.to_string(),
        _ => "{}".to_owned(),
    };
    call.set("arguments", text.as_str());
}
