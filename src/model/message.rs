//! A conversation. Our side of it is the same for every provider, and the model's is the provider's own.

use super::{Api, Json};
use crate::domain::Attachment;
use base64::Engine;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An image costs about as much as this much text, whatever the size of its file.
pub const IMAGE_BYTES: u64 = 10_000;
/// What a provider puts around each part of a message.
const FRAMING_BYTES: u64 = 60;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Message {
    User {
        text: String,
        images: Vec<Image>,
    },
    /// A reply's blocks, items or one message, exactly as they came.
    Model {
        api: Api,
        items: Vec<Json>,
    },
    /// The answers to a reply's calls, each with the call's id.
    Outputs(Vec<(String, String)>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Image {
    pub(super) media_type: String,
    pub(super) base64: String,
}

impl Image {
    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.base64)
    }
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::with_images(text, &[])
    }

    pub fn with_images(text: impl Into<String>, images: &[&Attachment]) -> Self {
        let image = |it: &&Attachment| Image {
            media_type: it.media_type.clone(),
            base64: base64::engine::general_purpose::STANDARD.encode(&it.bytes),
        };
        Self::User { text: text.into(), images: images.iter().map(image).collect() }
    }

    pub fn tool_outputs(outputs: Vec<(String, String)>) -> Self {
        Self::Outputs(outputs)
    }

    pub fn is_a_reply(&self) -> bool {
        matches!(self, Self::Model { .. })
    }

    /// Returns whether it had any.
    pub fn drop_images(&mut self) -> bool {
        let Self::User { images, .. } = self else { return false };
        !std::mem::take(images).is_empty()
    }

    fn bytes(&self) -> u64 {
        let part = |bytes: usize| bytes as u64 + FRAMING_BYTES;
        match self {
            Self::User { text, images } => part(text.len()) + images.len() as u64 * IMAGE_BYTES,
            Self::Model { items, .. } => items.iter().map(|it| part(it.to_string().len())).sum(),
            Self::Outputs(all) => all.iter().map(|(id, text)| part(id.len() + text.len())).sum(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Tool {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    /// The first is cached by itself, so that other runs that open with it can share it.
    pub messages: Vec<&'a Message>,
}

impl Request<'_> {
    /// Its size as text.
    pub fn bytes(&self) -> u64 {
        let tools = self.tools.iter().map(|it| it.description.len() + it.schema.to_string().len());
        // Providers add instructions of their own to a request with tools.
        let preamble = if self.tools.is_empty() { 0 } else { 1500 };
        let fixed = self.system.len() + tools.sum::<usize>() + preamble;
        fixed as u64 + self.messages.iter().map(|message| message.bytes()).sum::<u64>()
    }

    /// A call without tools is not continued, so caching it would only cost more.
    pub(super) fn is_worth_caching(&self) -> bool {
        !self.tools.is_empty()
    }
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string where the model wrote something other than JSON.
    pub input: Value,
}

impl ToolCall {
    /// `arguments` is an object, or the text of one.
    pub(super) fn new(id: &Json, name: &Json, arguments: &Json) -> Self {
        let text = if let Json::Text(text) = arguments { text } else { &arguments.to_string() };
        let input = match text.trim() {
            "" | "null" => json!({}),
            text => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
        };
        Self { id: id.text().into(), name: name.text().into(), input }
    }
}

#[derive(Debug, Default)]
pub struct Reply {
    /// The reply as it goes back into the conversation, unless it is empty.
    pub message: Option<Message>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// It ran into the limit on its length.
    pub cut_short: bool,
}
