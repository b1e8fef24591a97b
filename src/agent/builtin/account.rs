//! A conversation retold as plain text, without its reasoning, which any provider takes.

use crate::model::Message;
use serde_json::Value;

pub fn of(turns: &[Message]) -> String {
    let mut account = String::new();
    for turn in turns {
        match turn {
            Message::User { text, .. } => account += &told(text),
            Message::Model { api, items } => {
                let (text, calls) = api.read(items);
                account += &said(&text);
                account.extend(calls.iter().map(|call| called(&call.name, &call.input)));
            }
            Message::Outputs(outputs) => account.extend(outputs.iter().map(|it| output(&it.1))),
        }
    }
    account
}

/// Version 0.1.0 saved its messages in a form that had lost the order of their reasoning.
pub fn of_first_format(messages: &[Value]) -> String {
    let mut account = String::new();
    for message in messages {
        for part in message["content"].as_array().into_iter().flatten() {
            let call = &part["ToolCall"];
            if let Some(text) = part["Text"].as_str() {
                account += &if message["role"] == "Assistant" { said(text) } else { told(text) };
            } else if let Some(name) = call["fn_name"].as_str() {
                account += &called(name, &call["fn_arguments"]);
            } else if let Some(text) = part["ToolResponse"]["content"].as_str() {
                account += &output(text);
            }
        }
    }
    account
}

fn told(text: &str) -> String {
    format!("You were told:\n{}\n\n", text.trim_end())
}

fn said(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("You said:\n{}\n\n", text.trim_end()) }
}

fn called(tool: &str, input: &Value) -> String {
    format!("You called {tool} with {input}\n\n")
}

fn output(text: &str) -> String {
    format!("Output:\n{}\n\n", text.trim_end())
}
