//! What each kind of program is given, and what it says back.

use crate::agent::Prompt;
use crate::config::ModelSettings;
use crate::domain::Step;
use crate::model::Thinking;
use serde_json::Value;

/// What every kind of program is given.
pub struct Order<'a> {
    pub prompt: &'a Prompt,
    pub text: &'a str,
    pub schema: Value,
    /// Why its last result was refused.
    pub error: Option<&'a str>,
    /// A folder outside the checkout.
    pub folder: &'a str,
    pub result_file: &'a str,
    pub access: Option<Access<'a>>,
}

/// The way to the model.
pub struct Access<'a> {
    pub url: String,
    pub key: &'a str,
    pub model: &'a ModelSettings,
    pub thinking: Thinking<'a>,
    /// The longest reply to ask for.
    pub reply_tokens: u64,
}

/// How to start one kind of program.
#[derive(Default)]
pub struct Launch {
    pub arguments: Vec<String>,
    pub variables: Vec<(&'static str, String)>,
    pub files: Vec<(String, String)>,
    /// The file that it reads as its input.
    pub input: Option<String>,
}

/// What a line of a program's output says.
#[derive(Default)]
pub struct Heard {
    pub steps: Vec<Step>,
    pub result: Option<String>,
    pub error: Option<String>,
}
