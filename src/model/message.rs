//! A conversation, in terms that are the same for every provider.

use crate::domain::Attachment;
use base64::Engine;
use genai::chat::{ChatMessage, ContentPart, MessageContent, StopReason, StreamEnd, ToolResponse};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// An image costs about as much as this much text, whatever the size of its file.
pub const IMAGE_BYTES: u64 = 10_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Message(pub(super) ChatMessage);

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self(ChatMessage::user(text.into()))
    }

    pub fn with_images(mut self, images: &[&Attachment]) -> Self {
        for image in images {
            let data = base64::engine::general_purpose::STANDARD.encode(&image.bytes);
            self.0.content.push(ContentPart::from_binary_base64(&image.media_type, data, None));
        }
        self
    }

    /// The answers to a reply's calls, each with the call's id.
    pub fn tool_outputs(outputs: Vec<(String, String)>) -> Self {
        let outputs = outputs.into_iter().map(|(id, text)| ToolResponse::new(id, text));
        Self(outputs.collect::<Vec<_>>().into())
    }

    fn bytes(&self) -> u64 {
        let bytes =
            |part: &ContentPart| if part.is_binary() { IMAGE_BYTES } else { part.size() as u64 };
        let framing = 60;
        self.0.content.iter().map(|part| bytes(part) + framing).sum()
    }
}

pub struct Tool {
    pub name: &'static str,
    pub description: &'static str,
    pub schema: Value,
}

pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [Tool],
    /// The first is cached by itself, so that other runs that open with it can share it.
    pub messages: Vec<&'a Message>,
}

impl Request<'_> {
    pub(super) fn bytes(&self) -> u64 {
        let tools = self.tools.iter().map(|it| it.description.len() + it.schema.to_string().len());
        // Providers add instructions of their own to a request with tools.
        let preamble = if self.tools.is_empty() { 0 } else { 1500 };
        let fixed = self.system.len() + tools.sum::<usize>() + preamble;
        fixed as u64 + self.messages.iter().map(|message| message.bytes()).sum::<u64>()
    }
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// A string where the model wrote something other than JSON.
    pub input: Value,
}

#[derive(Debug, Default)]
pub struct Reply {
    /// The reply as it goes back into the conversation, unless it is empty.
    pub message: Option<Message>,
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// It ran into the limit on its length.
    pub cut_short: bool,
    /// The provider's safeguards stopped it.
    pub refused: bool,
}

impl Reply {
    pub(super) fn of(end: StreamEnd) -> Self {
        let cut_short = matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_)));
        let refused = matches!(end.captured_stop_reason, Some(StopReason::ContentFilter(_)));
        let mut parts = end.captured_content.map(MessageContent::into_parts).unwrap_or_default();
        // Providers refuse a conversation that holds blank text, or a call that is not an object.
        parts.retain(|part| part.as_text().is_none_or(|text| !text.trim().is_empty()));
        let mut calls = Vec::new();
        for part in &mut parts {
            if let ContentPart::ToolCall(call) = part {
                let input = call.fn_arguments.clone();
                if !input.is_object() {
                    call.fn_arguments = json!({});
                }
                calls.push(ToolCall {
                    id: call.call_id.clone(),
                    name: call.fn_name.clone(),
                    input,
                });
            }
        }
        let content = MessageContent::from_parts(parts);
        let text = content.texts().join("\n");
        let message = (!text.is_empty() || !calls.is_empty()).then(|| {
            Message(
                ChatMessage::assistant(content)
                    .with_reasoning_content(end.captured_reasoning_content),
            )
        });
        Self { message, text, calls, cut_short, refused }
    }
}
