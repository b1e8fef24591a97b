//! The loop: ask the model, do what it calls for, tell it what happened.

use super::progress::Progress;
use super::tools::{self, Action, Done};
use crate::agent::outcome::{self, Outcome, SecondChance};
use crate::agent::render::{NOTES, SYSTEM};
use crate::agent::text::head_and_tail;
use crate::agent::work::Work;
use crate::domain::{RunError, Step};
use crate::model::{CallError, Message, Model, Reply, Request, Tool, ToolCall};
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
    tools: Vec<Tool>,
    opening: Vec<Message>,
    /// Shrinks if the provider says that the context is smaller than thought.
    context_tokens: u64,
    progress: Progress,
    chance: SecondChance,
}

impl<'a> Session<'a> {
    pub fn new<R: Outcome>(
        model: &'a mut Model,
        sandbox: &'a mut Sandbox,
        work: &'a mut Work,
        command_timeout: Duration,
    ) -> Self {
        Self {
            context_tokens: model.billing.profile.context_tokens,
            tools: tools::offered(outcome::schema::<R>()),
            opening: opening(work),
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
            self.work
                .progress
                .conversation
                .messages
                .extend(reply.message.into_iter().chain(answer));
            match result {
                Some(result) => return Ok(result),
                None => self.work.save_step(self.sandbox).await,
            }
        }
    }

    /// The model's next reply, after making room for it.
    async fn ask(&mut self) -> Result<Reply, RunError> {
        loop {
            let conversation = &self.work.progress.conversation;
            let request = request(&self.tools, &self.opening, &conversation.messages);
            let tokens = self.model.likely_tokens(&request);
            let can_shrink = conversation.replies > 0;
            if conversation.replies > 1 && tokens > self.context_tokens / 100 * COMPACT_AT {
                self.compact().await?;
                continue;
            }
            let has_images = !conversation.without_images && !self.work.prompt.images().is_empty();
            match self.model.call(&request).await {
                Ok(reply) if reply.refused => {
                    let reason = "The provider's safeguards declined this task.";
                    return Err(RunError::Failed(reason.into()));
                }
                Ok(reply) => {
                    if !reply.text.is_empty() {
                        self.work.transcript.push(Step::Text { text: reply.text.clone() });
                    }
                    return Ok(reply);
                }
                Err(CallError::Garbled(message)) => {
                    self.work
                        .transcript
                        .note(format!("The server could not read the model's reply: {message}"));
                    return Ok(Reply::default());
                }
                Err(CallError::TooLong(_)) if can_shrink => {
                    self.context_tokens = self.context_tokens.min(tokens);
                    self.work
                        .transcript
                        .note("The context overflowed; going on from the latest calls.");
                    self.work.progress.conversation.compact(None);
                }
                Err(CallError::Image(_) | CallError::TooLong(_)) if has_images => {
                    self.work
                        .transcript
                        .note("The model does not take the images; going on without.");
                    self.work.progress.conversation.without_images = true;
                    self.opening = opening(self.work);
                }
                Err(CallError::TooLong(it) | CallError::Image(it) | CallError::Trouble(it)) => {
                    return Err(it.into());
                }
            }
        }
    }

    /// The request for notes extends the conversation, and so is read from the cache.
    async fn compact(&mut self) -> Result<(), RunError> {
        let ask = Message::user(NOTES);
        let mut request =
            request(&self.tools, &self.opening, &self.work.progress.conversation.messages);
        request.messages.push(&ask);
        let notes = match self.model.call(&request).await {
            Ok(reply) => Some(reply.text).filter(|text| !text.is_empty()),
            Err(CallError::Trouble(trouble)) => return Err(trouble.into()),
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

fn opening(work: &Work) -> Vec<Message> {
    let images =
        if work.progress.conversation.without_images { Vec::new() } else { work.prompt.images() };
    let own = (!work.opening.own.is_empty()).then(|| Message::user(&work.opening.own));
    [Message::user(&work.opening.shared).with_images(&images)].into_iter().chain(own).collect()
}

fn request<'a>(tools: &'a [Tool], opening: &'a [Message], rest: &'a [Message]) -> Request<'a> {
    Request { system: SYSTEM, tools, messages: opening.iter().chain(rest).collect() }
}
