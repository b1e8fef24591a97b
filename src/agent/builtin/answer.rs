//! A result from one call without tools.

use crate::agent::Transcript;
use crate::agent::outcome::{self, Outcome, SecondChance};
use crate::domain::{RunError, Step};
use crate::model::{CallErrorKind, Message, Model, Reply, Request};

pub async fn answer<R: Outcome>(
    model: &mut Model,
    prompt: String,
    transcript: &Transcript,
) -> Result<R, RunError> {
    let schema = outcome::schema::<R>();
    let system = format!("Answer with one JSON object and nothing else. Its schema: {schema}");
    transcript.push(Step::Prompt { text: prompt.clone() });
    let mut messages = vec![Message::user(prompt)];
    let mut chance = SecondChance::default();
    loop {
        let request = Request { system: &system, tools: &[], messages: messages.iter().collect() };
        let reply = match model.call(&request).await {
            Ok(reply) => reply,
            Err(error) if error.kind == CallErrorKind::Garbled => Reply::default(),
            Err(error) => return Err(error.trouble.into()),
        };
        let error = match outcome::from_text(&reply.text) {
            Ok(result) => return Ok(result),
            Err(error) => error,
        };
        transcript.push(Step::Text { text: reply.text });
        let complaint = chance.take(&error)?;
        transcript.push(Step::Prompt { text: complaint.clone() });
        messages.extend(reply.message.filter(|_| reply.calls.is_empty()));
        messages.push(Message::user(complaint));
    }
}
