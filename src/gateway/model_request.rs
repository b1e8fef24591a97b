//! What a sandbox may ask of its model: the configured one, at its plain price, and nothing that
//! has the provider reach other hosts or the account's stored data.

use crate::config::{ModelSettings, Provider};
use crate::model::{Api, IMAGE_BYTES, Json};
use http::HeaderMap;
use serde_json::json;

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

/// The API at this path, if the provider has it.
pub fn api_at(path: &str, provider: Provider) -> Option<Api> {
    let apis: &[Api] = match provider {
        Provider::Anthropic => &[Api::Messages],
        _ => &[Api::Responses, Api::ChatCompletions],
    };
    apis.iter().copied().find(|api| path.strip_prefix("/v1/") == Some(api.route()))
}

pub struct VettedRequest {
    body: Json,
    /// Its size as text.
    pub bytes: u64,
    /// The longest reply that it asks for.
    pub output: Option<u64>,
    output_key: &'static str,
}

impl VettedRequest {
    pub fn is_streamed(&self) -> bool {
        self.body["stream"].is_true()
    }

    /// The request, for a reply of at most `tokens`.
    pub fn body(&self, tokens: u64) -> Json {
        let mut body = self.body.clone().with(self.output_key, tokens);
        // Anthropic wants a budget for thinking to lie below the limit.
        if let Some(budget) = body.get_mut("thinking").and_then(|it| it.get_mut("budget_tokens")) {
            *budget = budget.as_u64().unwrap_or(0).min(tokens.saturating_sub(1)).into();
        }
        body
    }
}

/// The request as it may be sent, or why it may not.
pub fn vet(sent: &[u8], api: Api, model: &ModelSettings) -> Result<VettedRequest, String> {
    let mut body: Json = serde_json::from_slice(sent)
        .map_err(|error| format!("The request is not JSON: {error}."))?;
    if let Some(key) = REFUSED.iter().find(|key| !body[**key].is_null()) {
        return Err(format!("`{key}` is not allowed from a sandbox."));
    }
    for key in DROPPED {
        body.remove(key);
    }
    let limits = ["max_tokens", "max_output_tokens", "max_completion_tokens"];
    let output = limits.map(|key| body.remove(key).as_u64()).into_iter().flatten().min();
    body.set("model", model.name.as_str());
    if api == Api::ChatCompletions && body["stream"].is_true() {
        body.set("stream_options", json!({"include_usage": true}));
    }
    let Json::Object(fields) = &mut body else {
        return Err("The request is not a JSON object.".into());
    };
    let mut image_bytes = 0;
    for (key, value) in fields {
        image_bytes += inspect(key, value)?;
    }
    let output_key = match (api, model.provider) {
        (Api::ChatCompletions, Provider::Openai) => "max_completion_tokens",
        _ => api.limit_key(&model.name),
    };
    let bytes = (sent.len() as u64).saturating_sub(image_bytes);
    Ok(VettedRequest { body, bytes, output, output_key })
}

/// Returns the bytes of images that cost less than text of their size would.
fn inspect(key: &str, value: &mut Json) -> Result<u64, String> {
    if let Json::Text(kind) = &value["type"] {
        let is_local = LOCAL_TOOLS.contains(&kind.as_str())
            || LOCAL_TOOL_FAMILIES.iter().any(|it| kind.starts_with(it));
        if key == "tools" && !is_local || kind == "item_reference" {
            return Err(format!(
                "`{kind}` works at the provider, and is not allowed from a sandbox."
            ));
        }
        if kind == "base64" && value["media_type"].text().starts_with("image/") {
            return Ok((value["data"].text().len() as u64).saturating_sub(IMAGE_BYTES));
        }
    }
    if key == "cache_control" {
        // An hour's cache costs more than keeping the five minutes' alive.
        value.remove("ttl");
    }
    match value {
        Json::Text(text) => match key {
            "url" | "image_url" | "file_url" | "server_url" | "file_id"
                if !text.starts_with("data:") =>
            {
                Err(format!("`{key}` is not allowed from a sandbox: send the content itself."))
            }
            "url" | "image_url" => Ok((text.len() as u64).saturating_sub(IMAGE_BYTES)),
            _ => Ok(0),
        },
        Json::List(items) => items.iter_mut().map(|item| inspect(key, item)).sum(),
        Json::Object(fields) => {
            let meaningful = fields.iter_mut().filter(|(key, _)| !OPAQUE.contains(&key.as_str()));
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
