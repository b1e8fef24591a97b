//! A reply as each API streams it.

mod chat;
mod messages;
mod responses;

pub use messages::without_reply;

use super::Api;
use super::moves::{Ending, Part, Speech};
use axum::body::Bytes;
use fullsend::domain::Usage;
use serde_json::Value;

pub struct Answer<'a> {
    /// Makes its ids unique, and varies its shape.
    pub number: u64,
    pub request: &'a Value,
    pub speech: &'a Speech,
    pub usage: Usage,
    /// How many of the cache writes are of the one-hour kind.
    pub hour_writes: u64,
    /// A chat completion without a key is answered as by a local server, and else as by a router.
    pub has_key: bool,
    /// Only the built-in agent is promised to keep blocks and fields that it does not know.
    pub is_builtin: bool,
}

impl Answer<'_> {
    /// The chunks that begin the reply, and those that complete it.
    pub fn chunks(&self, api: Api) -> (Vec<Bytes>, Vec<Bytes>) {
        let (mut opening, length) = match api {
            Api::Messages => (messages::events(self), 2),
            Api::ChatCompletions => (chat::events(self), 1),
            Api::Responses => (responses::events(self), 3),
        };
        let mut rest = opening.split_off(length);
        let code = match &self.speech.ending {
            Ending::Fail(code) => Some(code.clone()),
            Ending::Refuse(category) if api != Api::Messages => Some(format!("{category}_policy")),
            _ => None,
        };
        if let Some(code) = code {
            let message = format!("It ended in {code}");
            rest = vec![match api {
                Api::Messages => messages::failure(&code, &message),
                Api::ChatCompletions => chat::failure(&code, &message),
                Api::Responses => responses::failure(self, &code, &message),
            }];
        }
        (split(self.frame(&opening)), split(self.frame(&rest)))
    }

    fn frame(&self, events: &[Value]) -> String {
        let end = if self.number.is_multiple_of(2) { "\r\n" } else { "\n" };
        let frame = |event: &Value| match (event["type"].as_str(), event.as_str()) {
            (Some(name), _) => format!("event: {name}{end}data: {event}{end}{end}"),
            (None, Some(raw)) => format!("data: {raw}{end}{end}"),
            (None, None) => format!("data:{event}{end}{end}"),
        };
        format!(": still working{end}{end}") + &events.iter().map(frame).collect::<String>()
    }

    fn model(&self) -> &str {
        self.request["model"].as_str().unwrap_or_default()
    }
}

/// Cuts inside the first characters of several bytes, inside the first line ends, and then anywhere.
fn split(text: String) -> Vec<Bytes> {
    let mut bytes = Bytes::from(text);
    let mut chunks = Vec::new();
    while !bytes.is_empty() {
        let most = bytes.len().min(4093);
        let awkward = |byte: &u8| *byte >= 0xc0 || chunks.len() < 2 && b"\r:".contains(byte);
        let cut = bytes[..most].iter().position(awkward).filter(|_| chunks.len() < 6);
        chunks.push(bytes.split_to(cut.map_or(most, |at| at + 1)));
    }
    chunks
}

impl Part {
    /// The words, or the call's arguments.
    pub(super) fn written(&self) -> String {
        match self {
            Self::Text(text) | Self::Script(text) => text.clone(),
            Self::Call { input: Value::String(raw), .. } => raw.clone(),
            Self::Call { input, .. } => input.to_string(),
        }
    }

    /// Arguments begin with an empty piece and one that ends inside a key. No arguments are no text.
    fn pieces(&self) -> Vec<String> {
        let written: Vec<char> = self.written().chars().collect();
        match self {
            Self::Call { .. } if written == ['{', '}'] => vec![String::new()],
            Self::Call { .. } => {
                let (head, rest) = written.split_at(written.len().min(4));
                [&[][..], head].into_iter().chain(rest.chunks(200)).map(String::from_iter).collect()
            }
            _ => written.chunks(200).map(String::from_iter).collect(),
        }
    }
}
