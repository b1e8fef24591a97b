//! The loop: ask the model, do what it calls for, tell it what happened.

use super::Opening;
use super::progress::Progress;
use super::tools::{self, Action, Done};
use crate::agent::outcome::{self, Outcome, SecondChance};
use crate::agent::render::NOTES;
use crate::agent::text::head_and_tail;
use crate::agent::work::Work;
use crate::domain::{RunError, Step};
use crate::model::CallErrorKind::{Garbled, Image, Other, Rejected, TooLong};
use crate::model::{CallError, Message, Model, Reply, ToolCall};
use crate::sandbox::Sandbox;
use std::time::Duration;

const MOST_OUTPUT_BYTES: usize = 20_000;
/// The share of the context, in percent, at which a conversation is compacted.
const COMPACT_AT: u64 = 75;

pub struct Session<'a> {
    model: &'a mut Model,
    sandbox: &'a mut Sandbox,
    work: &'a mut Work,
    command_timeout: Duration,
    opening: &'a mut Opening,
    /// Shrinks if the provider says that the context is smaller than thought.
    context_tokens: u64,
    progress: Progress,
    chance: SecondChance,
    /// The turns were replaced by notes, and the provider has taken none since.
    has_retold: bool,
}

impl<'a> Session<'a> {
    pub fn new(
        model: &'a mut Model,
        sandbox: &'a mut Sandbox,
        work: &'a mut Work,
        opening: &'a mut Opening,
        command_timeout: Duration,
    ) -> Self {
        Self {
            context_tokens: model.billing.profile.context_tokens,
            opening,
            has_retold: false,
            progress: Progress::default(),
            chance: SecondChance::default(),
            model,
            sandbox,
            work,
            command_timeout,
        }
    }

    pub async fn run<R: Outcome>(mut self, news: Option<&str>) -> Result<R, RunError> {
        if let Some(text) = news {
            self.work.progress.conversation.tell(text);
        }
        self.model.billing.set_last_counted(self.work.progress.conversation.counted);
        loop {
            let reply = self.ask().await?;
            let conversation = &mut self.work.progress.conversation;
            conversation.counted = self.model.billing.last_counted();
            conversation.replies += 1;
            // Reply and outputs enter together, so that no checkpoint holds an unanswered call.
            let (answer, result) = match reply.calls.is_empty() {
                true => self.read_words(&reply)?,
                false => self.perform(&reply.calls).await?,
            };
            self.work.progress.conversation.turns.extend(reply.message.into_iter().chain(answer));
            match result {
                Some(result) => return Ok(result),
                None => self.work.save_step(self.sandbox).await,
            }
        }
    }

    /// The model's next reply, after making room for it.
    async fn ask(&mut self) -> Result<Reply, RunError> {
        let mut rejected = None;
        loop {
            let conversation = &self.work.progress.conversation;
            let request = self.opening.request(&conversation.turns);
            let tokens = self.model.likely_tokens(&request);
            let can_shrink = conversation.replies > 0;
            if conversation.replies > 1
                && rejected.is_none()
                && tokens > self.context_tokens / 100 * COMPACT_AT
            {
                self.compact().await?;
                continue;
            }
            let has_replies = conversation.turns.iter().any(Message::is_a_reply);
            let CallError { kind, trouble, .. } = match self.model.call(&request).await {
                Ok(reply) => {
                    self.has_retold &= !has_replies;
                    if !reply.text.is_empty() {
                        self.work.transcript.push(Step::Text { text: reply.text.clone() });
                    }
                    return Ok(reply);
                }
                Err(error) => error,
            };
            let (transcript, conversation) =
                (&self.work.transcript, &mut self.work.progress.conversation);
            match kind {
                Garbled => {
                    let problem = trouble.problem;
                    transcript
                        .note(format!("The server could not read the model's reply. {problem}"));
                    return Ok(Reply::default());
                }
                TooLong if can_shrink => {
                    self.context_tokens = self.context_tokens.min(tokens);
                    transcript.note("The context overflowed; going on from the latest calls.");
                    conversation.compact(None);
                }
                Image | TooLong if self.opening.drop_images() => {
                    transcript.note("The model does not take the images; going on without.");
                    conversation.without_images = true;
                }
                Rejected if has_replies && !self.has_retold => {
                    self.has_retold = true;
                    transcript.note(format!("{} Going on from notes.", trouble.problem));
                    // A byte for each token of context fills about a third of it.
                    rejected = Some(conversation.retell(self.context_tokens as usize));
                }
                _ => {
                    // The turns were not what was wrong, so they are kept for when that is mended.
                    if let (Rejected, Some(turns)) = (kind, rejected) {
                        conversation.turns = turns;
                    }
                    return Err(trouble.into());
                }
            }
        }
    }

    /// The request for notes extends the conversation, and so is read from the cache.
    async fn compact(&mut self) -> Result<(), RunError> {
        let ask = Message::user(NOTES);
        let mut request = self.opening.request(&self.work.progress.conversation.turns);
        request.messages.push(&ask);
        let notes = match self.model.call(&request).await {
            Ok(reply) => Some(reply.text).filter(|text| !text.is_empty()),
            Err(CallError { kind: Other, trouble, .. }) => return Err(trouble.into()),
            Err(_) => None,
        };
        let shown = notes.as_deref().unwrap_or_default();
        self.work.transcript.note(format!("Compacted the conversation.\n{shown}"));
        self.work.progress.conversation.compact(notes);
        Ok(())
    }

    /// A reply without a call. Some models write their result out instead of calling `finish`.
    fn read_words<R: Outcome>(
        &mut self,
        reply: &Reply,
    ) -> Result<(Option<Message>, Option<R>), RunError> {
        if let Ok(result) = outcome::from_text(&reply.text) {
            return Ok((None, Some(result)));
        }
        let nudge = match reply.cut_short {
            true => "Your reply was cut off for its length. Take a smaller step.",
            false => "Your reply called no tool. Go on with one, or call `finish`.",
        };
        self.progress.step(Some(nudge))?;
        self.work.transcript.push(Step::Prompt { text: nudge.into() });
        Ok((Some(Message::user(nudge)), None))
    }

    async fn perform<R: Outcome>(
        &mut self,
        calls: &[ToolCall],
    ) -> Result<(Option<Message>, Option<R>), RunError> {
        let (mut outputs, mut result, mut flaws) = (Vec::new(), None, Vec::new());
        let output_bytes = (self.context_tokens as usize / 4).min(MOST_OUTPUT_BYTES);
        for call in calls {
            let input =
                call.input["command"].as_str().map_or_else(|| call.input.to_string(), Into::into);
            if call.name != "finish" {
                self.work
                    .transcript
                    .push(Step::Call { tool: call.name.clone(), input: input.clone() });
            }
            let done = match Action::of(call) {
                Ok(Action::Shell { command, seconds }) => {
                    tools::shell(self.sandbox, &command, seconds, self.command_timeout).await?
                }
                Ok(Action::Edit { path, old, new }) => {
                    let done = tools::edit(self.sandbox, &path, &old, &new).await;
                    if !done.failed && !old.is_empty() {
                        self.progress.changed_a_file();
                    }
                    done
                }
                // A result beside other calls was written without knowing how they went.
                Ok(Action::Finish(_)) if calls.len() > 1 => {
                    Done::failed("Call `finish` alone, once you have seen the other calls' output.")
                }
                Ok(Action::Finish(value)) => match outcome::from_value(value) {
                    Ok(valid) => {
                        result = Some(valid);
                        outputs.push((call.id.clone(), "Received.".to_owned()));
                        continue;
                    }
                    Err(error) => Done::failed(self.chance.take(&error)?),
                },
                Err(flaw) => {
                    flaws.push(flaw.clone());
                    Done::failed(flaw)
                }
            };
            let mut text = head_and_tail(&done.output, output_bytes).into_owned();
            self.work.transcript.push(Step::Output { text: text.clone(), failed: done.failed });
            self.work.progress.conversation.remember(&format!("{}: {input}", call.name));
            text += self.progress.call(&input, &done.output)?.unwrap_or_default();
            outputs.push((call.id.clone(), text));
        }
        if result.is_none() {
            self.progress
                .step(flaws.last().filter(|_| flaws.len() == calls.len()).map(String::as_str))?;
        }
        Ok((Some(Message::tool_outputs(outputs)), result))
    }
}
