//! What each provider's API needs in a request.

use super::{Model, Request};
use crate::config::Provider;
use genai::adapter::AdapterKind;
use genai::chat::{CacheControl, ChatOptions, ChatRequest, ChatRole, ReasoningEffort};
use genai::resolver::AuthData;
use genai::{Headers, ModelIden, ServiceTarget};
use serde_json::json;

impl Model {
    pub(super) fn api(&self) -> AdapterKind {
        match self.endpoint.settings.provider {
            Provider::Anthropic => AdapterKind::Anthropic,
            Provider::Openai => AdapterKind::OpenAIResp,
            // Gemini demands signatures on tool calls that chat completions have no place for, so
            // it is called through its own API, next to the compatible one.
            Provider::OpenaiCompatible
                if self.endpoint.base.path().ends_with("/v1beta/openai/") =>
            {
                AdapterKind::Gemini
            }
            Provider::OpenaiCompatible => AdapterKind::OpenAI,
        }
    }

    fn marks_openai_cache(&self) -> bool {
        self.api() == AdapterKind::OpenAIResp
            && self.billing.profile.caches_at_marks
            && self.endpoint.host() == "api.openai.com"
    }

    pub(super) fn target(&self) -> ServiceTarget {
        let name = &self.endpoint.settings.name;
        let mut headers = Vec::from_iter(self.endpoint.credential());
        let url = match self.api() {
            AdapterKind::Anthropic => {
                headers.push(("anthropic-version", "2023-06-01".into()));
                self.endpoint.url("messages")
            }
            AdapterKind::OpenAIResp => self.endpoint.url("responses"),
            AdapterKind::Gemini => {
                headers =
                    Vec::from_iter(self.endpoint.key().map(|key| ("x-goog-api-key", key.into())));
                let name = name.trim_start_matches("models/");
                let mut url = self.endpoint.url(&format!("../models/{name}:streamGenerateContent"));
                url.set_query(Some("alt=sse"));
                url
            }
            _ => self.endpoint.url("chat/completions"),
        };
        let headers: Vec<_> = headers.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
        ServiceTarget {
            endpoint: genai::resolver::Endpoint::from_owned(self.endpoint.base.as_str()),
            auth: AuthData::RequestOverride { url: url.into(), headers: Headers::from(headers) },
            model: ModelIden::new(self.api(), name.clone()),
        }
    }

    pub(super) fn options(&self, output: u64, opening: &str) -> ChatOptions {
        let options = ChatOptions::default()
            .with_max_tokens(u32::try_from(output).unwrap_or(u32::MAX))
            .with_stream_header_timeout(self.stall)
            .with_stream_read_timeout(self.stall)
            .with_capture_usage(true)
            .with_capture_content(true)
            .with_capture_tool_calls(true);
        let name = &self.endpoint.settings.name;
        match self.api() {
            AdapterKind::Anthropic => options.with_capture_reasoning_content(true),
            AdapterKind::Gemini => options,
            AdapterKind::OpenAIResp => {
                // Reasoning travels with the conversation, encrypted; nobody reads a summary of it.
                let reasons = !name.starts_with("gpt-4");
                let mut extra = json!({});
                if reasons && ReasoningEffort::from_model_name(name).0.is_none() {
                    extra["reasoning"] = json!({});
                }
                if self.marks_openai_cache() {
                    // Beside the marked opening, the provider caches the growing end by itself.
                    extra["prompt_cache_options"] = json!({"mode": "implicit"});
                }
                let options =
                    options.with_capture_reasoning_content(reasons).with_extra_body(extra);
                options.with_prompt_cache_key(opening)
            }
            // The name is the server's to read: `-high` or `-max` may be part of it. Chat
            // completions have no field for a budget of reasoning, so naming one only keeps it whole.
            _ => options
                .with_capture_reasoning_content(true)
                .with_reasoning_effort(ReasoningEffort::Budget(0)),
        }
    }

    pub(super) fn chat(&self, request: &Request<'_>) -> ChatRequest {
        let mut messages: Vec<_> = request.messages.iter().map(|it| it.0.clone()).collect();
        // A call without tools is not continued, so caching it would only cost more.
        let cached = !request.tools.is_empty();
        let mut marks = Vec::new();
        if cached && self.api() == AdapterKind::Anthropic {
            // The end of the last request is marked again, as a look-up goes back only 20 blocks.
            let last_reply = messages.iter().rposition(|it| it.role == ChatRole::Assistant);
            marks = vec![
                0,
                last_reply.unwrap_or(0).saturating_sub(1),
                messages.len().saturating_sub(1),
            ];
        } else if cached && self.marks_openai_cache() {
            marks = vec![0];
        }
        for (_, message) in messages.iter_mut().enumerate().filter(|(at, _)| marks.contains(at)) {
            message.options = Some(CacheControl::Ephemeral.into());
        }
        let chat = ChatRequest::new(messages).with_system(request.system);
        let tools = request.tools.iter().map(|tool| {
            let mut it = genai::chat::Tool::new(tool.name).with_description(tool.description);
            it.strict = (self.api() == AdapterKind::OpenAIResp).then_some(false);
            it.with_schema(tool.schema.clone())
        });
        if request.tools.is_empty() { chat } else { chat.with_tools(tools) }
    }
}
