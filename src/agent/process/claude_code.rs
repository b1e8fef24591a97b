//! Claude Code, headless.

use super::command;
use super::launch::{Access, Heard, Launch, Order};
use crate::domain::Step;
use crate::model::Thinking;
use serde_json::Value;

pub fn launch(order: &Order<'_>, access: &Access<'_>) -> Launch {
    let prompt_file = format!("{}/prompt.md", order.folder);
    let schema = order.schema.to_string();
    #[rustfmt::skip]
    let arguments = [
        "-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence",
        "--model", &access.model.name, "--json-schema", &schema,
        // The sandbox is the boundary.
        "--dangerously-skip-permissions",
        // Nothing in the checkout configures it: no hooks, plugins, servers or settings.
        "--safe-mode", "--setting-sources", "", "--strict-mcp-config",
        "--tools", "Bash,Read,Edit,Write,Glob,Grep",
    ];
    let mut launch = Launch {
        arguments: arguments.map(str::to_owned).into(),
        variables: vec![
            ("ANTHROPIC_BASE_URL", access.url.clone()),
            ("ANTHROPIC_API_KEY", access.key.into()),
            ("CLAUDE_CONFIG_DIR", format!("{}/claude", order.folder)),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".into()),
            ("CLAUDE_CODE_MAX_OUTPUT_TOKENS", access.reply_tokens.to_string()),
            // An invalid result goes back once.
            ("MAX_STRUCTURED_OUTPUT_RETRIES", "2".into()),
            // It may be the container's root, which has no privileges.
            ("IS_SANDBOX", "1".into()),
        ],
        files: vec![(prompt_file.clone(), order.text.to_owned())],
        input: Some(prompt_file),
    };
    launch.variables.extend(match access.thinking {
        Thinking::Level(level) => Some(("CLAUDE_CODE_EFFORT_LEVEL", level.to_owned())),
        Thinking::Budget(tokens) => Some(("MAX_THINKING_TOKENS", tokens.to_string())),
        Thinking::Unsaid | Thinking::Never => None,
    });
    launch
}

pub fn hear(line: &str) -> Heard {
    let Ok(event @ Value::Object(_)) = serde_json::from_str(line) else {
        return command::hear(line);
    };
    if event["type"] == "result" {
        let words = event["result"].as_str().or(event["errors"][0].as_str()).map(str::to_owned);
        let result = event.get("structured_output").map(Value::to_string);
        // Its exit status can be 0 after an error.
        return match event["is_error"] == true {
            true => Heard { result, error: words, ..Heard::default() },
            false => Heard { result: result.or(words), ..Heard::default() },
        };
    }
    let blocks = event["message"]["content"].as_array().into_iter().flatten();
    Heard { steps: blocks.filter_map(step).collect(), ..Heard::default() }
}

fn step(block: &Value) -> Option<Step> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    Some(match block["type"].as_str()? {
        "text" => Step::Text { text: text(&block["text"]) },
        "tool_use" => {
            let input = block["input"].get("command").unwrap_or(&block["input"]);
            Step::Call { tool: text(&block["name"]), input: text(input) }
        }
        "tool_result" => {
            let content = block.pointer("/content/0/text").unwrap_or(&block["content"]);
            Step::Output { text: text(content), failed: block["is_error"] == true }
        }
        _ => return None,
    })
}
