//! What a request tells a script.

use super::Api;
use fullsend::domain::Lens;
use serde_json::Value;

/// Begins the scripted answer to a request for notes, so that steps count on after a compaction.
pub(super) const NOTES: &str = "Scripted notes. Steps so far: ";

const HAND_BACKS: [&str; 3] =
    ["# Tests fail", "# Your test shows nothing", "# Your commands do not work"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Job {
    Triage,
    Duplicates,
    Code,
    Review,
    Coordinate,
    /// Not one of fullsend's prompts.
    Other,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Client {
    Builtin,
    ClaudeCode,
    Codex,
    /// Codex with a model that reaches its tools through JavaScript.
    CodexScripts,
    ToolLess,
}

#[derive(Debug, Clone)]
pub struct Turn {
    pub job: Job,
    /// `None` outside a review, and for a lone reviewer.
    pub lens: Option<Lens>,
    pub model: String,
    /// The opening prompt.
    pub prompt: String,
    /// The model's replies so far, from 0. It starts again at each follow-up.
    pub step: usize,
    /// What answered the model's last reply: a tool's output, or a message. Empty at first.
    pub last_output: String,
    /// Its work has been handed back.
    pub is_follow_up: bool,
    pub images: usize,
    pub(super) wants_notes: bool,
    pub(super) client: Client,
}

#[derive(PartialEq)]
enum Speaker {
    User,
    Model,
    Tool,
    System,
}

impl Turn {
    pub(super) fn read(api: Api, request: &Value) -> Self {
        let items = &request[if api == Api::Responses { "input" } else { "messages" }];
        let mut turn = Self {
            job: Job::Other,
            lens: None,
            model: request["model"].as_str().unwrap_or_default().to_owned(),
            prompt: items.as_str().unwrap_or_default().to_owned(),
            step: 0,
            last_output: String::new(),
            is_follow_up: false,
            images: 0,
            wants_notes: false,
            client: client(request),
        };
        let (mut is_opening, mut last) = (true, Speaker::User);
        for item in list(items) {
            let speaker = speaker(item);
            let text = text_of(item);
            match speaker {
                Speaker::System => continue,
                Speaker::Model => {
                    turn.step += usize::from(last != Speaker::Model);
                    is_opening = false;
                }
                Speaker::Tool => turn.last_output = text,
                Speaker::User => {
                    turn.hear(item, &text);
                    if is_opening {
                        turn.prompt += &text;
                    } else {
                        turn.last_output = text;
                    }
                }
            }
            last = speaker;
        }
        turn
    }

    /// Reads the headings of a message, past any in the text that it quotes.
    fn hear(&mut self, item: &Value, text: &str) {
        let is_image = |part: &&Value| part["type"].as_str().is_some_and(|it| it.contains("image"));
        self.images += list(&item["content"]).iter().filter(is_image).count();
        let mut fence: Option<String> = None;
        for line in text.lines() {
            if let Some(end) = &fence {
                fence = fence.clone().filter(|_| line != end);
            } else if let Some(tag) = line.strip_prefix("<data-") {
                fence = tag.split([' ', '>']).next().map(|id| format!("</data-{id}>"));
            } else if let Some(job) = line.strip_prefix("# Job: ") {
                self.job = match job {
                    "triage" => Job::Triage,
                    "duplicates" => Job::Duplicates,
                    "code" => Job::Code,
                    "review" => Job::Review,
                    "coordinate" => Job::Coordinate,
                    _ => Job::Other,
                };
            } else if let Some(name) = line.strip_prefix("# Lens: ") {
                self.lens = (0..3).map(Lens::of_seat).find(|lens| lens.name() == name);
            } else if HAND_BACKS.contains(&line) {
                (self.is_follow_up, self.step) = (true, 0);
            } else if line == "# Write notes" {
                self.wants_notes = true;
            }
        }
        let counted = text.lines().find_map(|line| line.strip_prefix(NOTES)?.parse().ok());
        self.step = counted.unwrap_or(self.step);
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn speaker(item: &Value) -> Speaker {
    let holds_output = list(&item["content"]).iter().any(|part| part["type"] == "tool_result");
    match (item["role"].as_str(), item["type"].as_str()) {
        (Some("tool"), _) => Speaker::Tool,
        (Some("user"), _) if holds_output => Speaker::Tool,
        (Some("user"), _) => Speaker::User,
        (Some("assistant"), _) => Speaker::Model,
        (None, Some(kind)) if kind.ends_with("_output") => Speaker::Tool,
        (None, Some(kind)) if kind.ends_with("_call") || kind == "reasoning" => Speaker::Model,
        _ => Speaker::System,
    }
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(text_of).collect::<Vec<_>>().join("\n"),
        _ => ["text", "content", "output"]
            .iter()
            .find_map(|key| value.get(key))
            .map(text_of)
            .unwrap_or_default(),
    }
}

fn client(request: &Value) -> Client {
    fn has(tools: &Value, name: &str) -> bool {
        let named = |tool: &Value| tool["name"] == name || tool["function"]["name"] == name;
        list(tools).iter().any(|tool| named(tool) || has(&tool["tools"], name))
    }
    let clients = [
        ("finish", Client::Builtin),
        ("Bash", Client::ClaudeCode),
        ("exec_command", Client::Codex),
        ("exec", Client::CodexScripts),
    ];
    let offered = |name| has(&request["tools"], name) || has(&request["input"], name);
    clients.into_iter().find(|(name, _)| offered(name)).map_or(Client::ToolLess, |it| it.1)
}
