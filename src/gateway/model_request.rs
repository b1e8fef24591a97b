//! What a sandbox may ask of its model: the configured one, at its plain price, and nothing that
//! has the provider reach other hosts or the account's stored data.

use crate::config::{ModelSettings, Provider};
use crate::model::IMAGE_BYTES;
use http::HeaderMap;
use serde_json::{Value, json};

/// They raise the price of a call beyond what its tokens show, or switch its model.
const DROPPED: [&str; 7] =
    ["service_tier", "speed", "inference_geo", "n", "background", "models", "fallbacks"];
const REFUSED: [&str; 7] = [
    "mcp_servers",
    "container",
    "web_search_options",
    "plugins",
    "previous_response_id",
    "conversation",
    "prompt",
];
/// Tools of these kinds run in the sandbox, not at the provider.
const LOCAL_TOOLS: [&str; 6] =
    ["function", "custom", "namespace", "local_shell", "apply_patch", "tool_search"];
const LOCAL_TOOL_FAMILIES: [&str; 2] = ["bash_", "text_editor_"];
/// What lies under these keys is the agent's own data, and means nothing to the provider.
const OPAQUE: [&str; 5] = ["input", "input_schema", "parameters", "schema", "arguments"];

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Route {
    Messages,
    Responses,
    ChatCompletions,
}

impl Route {
    pub fn of(path: &str, provider: Provider) -> Option<Self> {
        let routes: &[Self] = match provider {
            Provider::Anthropic => &[Self::Messages],
            _ => &[Self::Responses, Self::ChatCompletions],
        };
        routes.iter().copied().find(|route| path.strip_prefix("/v1/") == Some(route.path()))
    }

    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Responses => "responses",
            Self::ChatCompletions => "chat/completions",
        }
    }
}

pub struct Call {
    pub body: Value,
    /// Its size as text.
    pub bytes: u64,
    /// The longest reply that it asks for.
    pub output: Option<u64>,
    output_key: &'static str,
}

impl Call {
    pub fn limit_output(&mut self, tokens: u64) {
        self.body[self.output_key] = tokens.into();
        // Anthropic wants a budget for thinking to lie below the limit.
        if let Some(budget) = self.body.pointer_mut("/thinking/budget_tokens") {
            *budget = budget.as_u64().unwrap_or(0).min(tokens.saturating_sub(1)).into();
        }
    }
}

/// The request as it may be sent, or why it may not.
pub fn vet(sent: &[u8], route: Route, model: &ModelSettings) -> Result<Call, String> {
    let mut body: serde_json::Map<String, Value> = serde_json::from_slice(sent)
        .map_err(|error| format!("The request is not a JSON object: {error}."))?;
    if let Some(key) = REFUSED.iter().find(|key| body.get(**key).is_some_and(|it| !it.is_null())) {
        return Err(format!("`{key}` is not allowed from a sandbox."));
    }
    body.retain(|key, _| !DROPPED.contains(&key.as_str()));
    let limits = ["max_tokens", "max_output_tokens", "max_completion_tokens"];
    let output =
        limits.map(|key| body.remove(key).and_then(|it| it.as_u64())).into_iter().flatten().min();
    body.insert("model".into(), model.name.as_str().into());
    if route == Route::ChatCompletions && body.get("stream") == Some(&Value::Bool(true)) {
        body.insert("stream_options".into(), json!({"include_usage": true}));
    }
    let mut image_bytes = 0;
    for (key, value) in &mut body {
        image_bytes += inspect(key, value)?;
    }
    let output_key = match (route, model.provider) {
        (Route::Responses, _) => "max_output_tokens",
        (Route::ChatCompletions, Provider::Openai) => "max_completion_tokens",
        _ => "max_tokens",
    };
    let bytes = (sent.len() as u64).saturating_sub(image_bytes);
    Ok(Call { body: body.into(), bytes, output, output_key })
}

/// Returns the bytes of images that cost less than text of their size would.
fn inspect(key: &str, value: &mut Value) -> Result<u64, String> {
    match value {
        Value::String(text) => match key {
            "url" | "image_url" | "file_url" | "server_url" | "file_id"
                if !text.starts_with("data:") =>
            {
                Err(format!("`{key}` is not allowed from a sandbox: send the content itself."))
            }
            "url" | "image_url" => Ok((text.len() as u64).saturating_sub(IMAGE_BYTES)),
            _ => Ok(0),
        },
        Value::Array(items) => items.iter_mut().map(|item| inspect(key, item)).sum(),
        Value::Object(object) => {
            let text = |key: &str| object.get(key).and_then(Value::as_str);
            if let Some(kind) = text("type") {
                let is_local = LOCAL_TOOLS.contains(&kind)
                    || LOCAL_TOOL_FAMILIES.iter().any(|it| kind.starts_with(it));
                if key == "tools" && !is_local || kind == "item_reference" {
                    return Err(format!(
                        "`{kind}` works at the provider, and is not allowed from a sandbox."
                    ));
                }
            }
            if text("media_type").is_some_and(|kind| kind.starts_with("image/"))
                && text("type") == Some("base64")
            {
                return Ok(
                    (text("data").unwrap_or_default().len() as u64).saturating_sub(IMAGE_BYTES)
                );
            }
            if key == "cache_control" {
                // An hour's cache costs more than the five minutes' that is metered.
                object.remove("ttl");
            }
            let meaningful = object.iter_mut().filter(|(key, _)| !OPAQUE.contains(&key.as_str()));
            meaningful.map(|(key, value)| inspect(key, value)).sum()
        }
        _ => Ok(0),
    }
}

/// Those that select features or name the client. No credential or account is the sandbox's to pick.
pub fn passed_headers(headers: &HeaderMap) -> HeaderMap {
    let exact = [
        "anthropic-version",
        "anthropic-beta",
        "openai-beta",
        "user-agent",
        "accept",
        "originator",
    ];
    let is_passed =
        |name: &str| exact.contains(&name) || name.starts_with("x-openai-internal-codex-");
    let passed = headers.iter().filter(|(name, _)| is_passed(name.as_str()));
    passed.map(|(name, value)| (name.clone(), value.clone())).collect()
}
