//! `[agents.NAME]`, and the agent that serves when none is configured.

use super::table::{Checked, Table};
use super::values::{
    any, choice, count, duration, endpoint, home_path, price, variable_name, word,
};
use super::{AgentKind, AgentSettings, Effort, ModelSettings, Price, Provider, Secrets};
use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

const DEFAULT_AGENT: &str = "main";
const DEFAULT_TIMEOUT: Duration = Duration::from_hours(1);

impl Provider {
    pub fn name(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Openai => "openai",
            Self::OpenaiCompatible => "openai-compatible",
        }
    }

    fn usual_key(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("ANTHROPIC_API_KEY"),
            Self::Openai => Some("OPENAI_API_KEY"),
            Self::OpenaiCompatible => None,
        }
    }

    fn default_model(self) -> Option<&'static str> {
        match self {
            Self::Anthropic => Some("claude-sonnet-5-5"),
            Self::Openai => Some("gpt-6.1-sol"),
            Self::OpenaiCompatible => None,
        }
    }

    fn with_a_key(secrets: &Secrets) -> Self {
        let has_key =
            |provider: &Self| provider.usual_key().and_then(|name| secrets.var(name)).is_some();
        [Self::Anthropic, Self::Openai].into_iter().find(has_key).unwrap_or(Self::Anthropic)
    }
}

impl AgentKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Builtin => "builtin",
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Command => "command",
        }
    }
}

impl Effort {
    pub const ALL: [Self; 5] = [Self::Low, Self::Medium, Self::High, Self::Xhigh, Self::Max];

    pub fn name(self) -> &'static str {
        match self {
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

pub(super) fn agents(
    table: Option<Table>,
    secrets: &Secrets,
) -> Checked<BTreeMap<String, AgentSettings>> {
    let mut agents =
        BTreeMap::from([(DEFAULT_AGENT.to_owned(), agent(Table::parse("")?, secrets)?)]);
    for (name, table) in table.map(Table::named_tables).transpose()?.unwrap_or_default() {
        agents.insert(name, agent(table, secrets)?);
    }
    Ok(agents)
}

fn agent(mut table: Table, secrets: &Secrets) -> Checked<AgentSettings> {
    let kind = table.get("kind", choice::<AgentKind>)?.unwrap_or_default();
    let mut command = table.get("command", any::<Vec<String>>)?.unwrap_or_default();
    let timeout = table.get("timeout", duration)?.unwrap_or(DEFAULT_TIMEOUT);
    let effort = table.get("effort", choice::<Effort>)?;
    let model = model(&mut table, kind, secrets)?;
    if effort.is_some() && model.is_none() {
        return Err(table.mistake("has an `effort`, so it needs a `provider` or a `model`"));
    }
    match (kind, command.first_mut()) {
        (AgentKind::Command, None) => {
            return Err(table.mistake("needs `command`, such as [\"sh\", \"-c\", \"...\"]"));
        }
        (AgentKind::Builtin, Some(_)) => {
            return Err(table.mistake("has a `command`, so it needs kind = \"command\""));
        }
        (_, Some(program)) => {
            *program = home_path(Path::new(program), secrets).display().to_string()
        }
        (_, None) => {}
    }
    Ok(AgentSettings { kind, model, command, timeout, effort })
}

/// Reads the table's last keys.
fn model(table: &mut Table, kind: AgentKind, secrets: &Secrets) -> Checked<Option<ModelSettings>> {
    let provider = table.get("provider", choice::<Provider>)?;
    let name = table.get("model", word)?;
    let base_url = table.get("base_url", endpoint)?;
    let key = table.get("api_key_env", variable_name)?;
    let context_tokens = table.get("context_tokens", count::<u64>)?;
    let price = table.table("price")?.map(prices).transpose()?;
    table.finish()?;
    let wants_model = name.is_some() || base_url.is_some() || key.is_some();
    let provider = match (provider, kind) {
        (Some(Provider::Openai | Provider::OpenaiCompatible), AgentKind::ClaudeCode) => {
            return Err(table.mistake("runs Claude Code, which needs provider = \"anthropic\""));
        }
        (Some(Provider::Anthropic), AgentKind::Codex) => {
            return Err(
                table.mistake("runs Codex, which needs \"openai\" or \"openai-compatible\"")
            );
        }
        (Some(provider), _) => provider,
        (None, AgentKind::ClaudeCode) => Provider::Anthropic,
        (None, AgentKind::Codex) => Provider::Openai,
        (None, AgentKind::Command) if !wants_model => return Ok(None),
        // A guess could send one provider's key to another's server.
        (None, _) if base_url.is_some() || key.is_some() => {
            return Err(table.mistake("needs `provider`: anthropic, openai or openai-compatible"));
        }
        (None, _) => match name.as_deref() {
            Some(name) if name.starts_with("claude") => Provider::Anthropic,
            Some(name) if name.starts_with("gpt") => Provider::Openai,
            _ => Provider::with_a_key(secrets),
        },
    };
    if provider == Provider::OpenaiCompatible && base_url.is_none() {
        return Err(table.mistake("needs `base_url`, such as \"http://localhost:11434/v1\""));
    }
    let name = name.or(provider.default_model().map(str::to_owned));
    let name = name.ok_or_else(|| table.mistake("needs `model`, as the server names it"))?;
    let api_key_env = key.or(provider.usual_key().map(str::to_owned));
    Ok(Some(ModelSettings { provider, name, base_url, api_key_env, price, context_tokens }))
}

fn prices(mut table: Table) -> Checked<Price> {
    let both = table.get("input", price)?.zip(table.get("output", price)?);
    let (cache_read, cache_write) =
        (table.get("cache_read", price)?, table.get("cache_write", price)?);
    table.finish()?;
    let (input, output) = both.ok_or_else(|| table.mistake("needs `input` and `output`"))?;
    Ok(Price { input, output, cache_read, cache_write })
}
