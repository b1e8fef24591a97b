//! One agent, of any kind, for the length of one run.

use super::outcome::{self, Outcome};
use super::process::Program;
use super::render::{self, Room};
use super::work::Work;
use super::{HandBack, Prompt, Transcript, builtin};
use crate::config::{AgentKind, AgentSettings, Effort, SandboxSettings, Secrets};
use crate::domain::{Meter, Role, RunError, Step, Trouble, TroubleKind};
use crate::model::{Billing, Endpoint, Model, Profile, Wish};
use crate::sandbox::{Sandbox, Spec};
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

/// Quoted text in an opening prompt. Every call of the run pays for it again.
const MOST_QUOTED_BYTES: usize = 160_000;
/// A provider may stay silent for this part of the agent's time limit.
const STALL_SHARE: u32 = 10;
/// A guess at how often a result comes back to its agent once fullsend has tested it.
const HAND_BACK_ODDS: f64 = 0.3;

pub struct Agent {
    settings: AgentSettings,
    model: Option<Model>,
    /// `None` for the built-in agent.
    program: Option<Program>,
    command_timeout: Duration,
    transcript: Transcript,
    resume_file: PathBuf,
    work: Option<Work>,
    /// Of the built-in agent's conversation.
    opening: builtin::Opening,
}

impl Agent {
    /// The agent keeps its conversation and changed files in `resume_file` after every step, and
    /// takes both up again by itself. Remove the file once the run's outcome is recorded.
    pub fn new(
        settings: &AgentSettings,
        secrets: &Secrets,
        meter: Arc<dyn Meter>,
        transcript: Transcript,
        resume_file: PathBuf,
    ) -> Result<Self, Trouble> {
        let costs = transcript.clone();
        let model = settings.model.as_ref().map(|model| {
            let on_charge = move |charge| costs.push(Step::Cost { charge });
            let billing = Billing::new(Profile::of(model), meter, on_charge);
            Ok::<_, Trouble>(Model::new(
                Endpoint::new(model, secrets)?,
                billing,
                settings.timeout / STALL_SHARE,
            ))
        });
        Ok(Self {
            settings: settings.clone(),
            model: model.transpose()?,
            program: Program::of(settings, secrets),
            command_timeout: SandboxSettings::default().command_timeout,
            transcript,
            resume_file,
            work: None,
            opening: builtin::Opening::default(),
        })
    }

    /// The limit on one command of the built-in agent.
    pub fn with_command_timeout(self, command_timeout: Duration) -> Self {
        Self { command_timeout, ..self }
    }

    pub fn model_name(&self) -> Option<String> {
        self.settings.model.as_ref().map(|model| model.name.clone())
    }

    pub fn is_resuming(&self) -> bool {
        self.resume_file.exists()
    }

    /// Claude Code's and Codex's models are then called directly.
    pub fn can_answer_without_tools(&self) -> bool {
        self.settings.kind != AgentKind::Command
    }

    /// Adds what this agent needs to a sandbox that has not started yet.
    pub async fn equip(&mut self, spec: &mut Spec) -> Result<(), Trouble> {
        match &mut self.program {
            Some(program) => program.equip(spec, self.model.as_ref()),
            None => Ok(()),
        }
    }

    pub async fn work<R: Outcome>(
        &mut self,
        sandbox: &mut Sandbox,
        prompt: &Prompt,
    ) -> Result<R, RunError> {
        let (transcript, file) = (self.transcript.clone(), self.resume_file.clone());
        let room = Room::WithFiles(self.quoted_bytes());
        let mut work = Work::begin(sandbox, prompt, room, transcript, file).await?;
        let agent = json!([self.settings.kind.name(), self.model_name()]).to_string();
        let notice = work.resume(sandbox, &agent).await?;
        if self.program.is_none() {
            self.opening = builtin::Opening::of::<R>(&work, sandbox).await?;
        }
        let finished = work.progress.result.clone().and_then(|it| outcome::from_value(it).ok());
        self.work = Some(work);
        match finished {
            Some(result) => Ok(result),
            None => self.proceed(sandbox, notice).await,
        }
    }

    /// Hands its work back, after [`work`](Self::work).
    pub async fn follow_up<R: Outcome>(
        &mut self,
        sandbox: &mut Sandbox,
        hand_back: &HandBack,
    ) -> Result<R, RunError> {
        let room = Room::Each(self.quoted_bytes() / 4 / hand_back.runs.len().max(1));
        let role = self.work.as_ref().map_or(Role::Code, |work| work.prompt.role);
        let text = render::follow_up(role, hand_back, room)?;
        self.proceed(sandbox, Some(&text)).await
    }

    /// One call, with no tools and no sandbox.
    pub async fn answer<R: Outcome>(&mut self, prompt: &Prompt) -> Result<R, RunError> {
        let room = Room::Each(self.quoted_bytes() / 12);
        let model = self.model.as_mut().ok_or_else(no_model)?;
        model.effort = self.settings.effort.map_or(Wish::Usual(Effort::Low), Wish::Configured);
        let answer =
            builtin::answer(model, render::opening(prompt, room)?.whole(), &self.transcript);
        let result: R = within(self.settings.timeout, answer).await?;
        self.transcript.push(Step::Result { json: json!(result).to_string() });
        Ok(result)
    }

    async fn proceed<R: Outcome>(
        &mut self,
        sandbox: &mut Sandbox,
        news: Option<&str>,
    ) -> Result<R, RunError> {
        let no_task = || RunError::Failed("The agent has no task to go on with.".into());
        let work = self.work.as_mut().ok_or_else(no_task)?;
        work.progress.result = None;
        if let Some(text) = news {
            self.transcript.push(Step::Prompt { text: text.into() });
        }
        let role = work.prompt.role;
        if let Some(model) = &mut self.model {
            model.effort = self.settings.effort.map_or(usual_effort(role), Wish::Configured);
        }
        let outcome: Result<R, RunError> = match &self.program {
            Some(program) => {
                let saving = work.keep_saving(sandbox.exporter());
                tokio::select! {
                    outcome = program.run(sandbox, work, self.model.as_ref(), news) => outcome,
                    never = saving => match never {},
                }
            }
            None => {
                let model = self.model.as_mut().ok_or_else(no_model)?;
                let session = builtin::Session::new(
                    model,
                    sandbox,
                    work,
                    &mut self.opening,
                    self.command_timeout,
                );
                within(self.settings.timeout, session.run(news)).await
            }
        };
        if let Some(model) = &self.model {
            // A program begins a new conversation when its work is handed back.
            let may_go_on = outcome.is_ok() && self.program.is_none() && role != Role::Review;
            model.keep_alive.expect(if may_go_on { HAND_BACK_ODDS } else { 0.0 });
        }
        match &outcome {
            Ok(result) => {
                self.transcript.push(Step::Result { json: json!(result).to_string() });
                work.progress.result = Some(json!(result));
            }
            // A second attempt starts afresh, away from whatever led this one astray.
            Err(RunError::Failed(_)) => {
                work.forget();
                return outcome;
            }
            // The last checkpoint is better than what a broken sandbox would give.
            Err(RunError::Trouble(trouble)) if trouble.kind == TroubleKind::Sandbox => {
                return outcome;
            }
            Err(RunError::Trouble(_)) => {}
        }
        work.save(sandbox).await;
        outcome
    }

    /// A byte for each token of context fills about a third of it.
    fn quoted_bytes(&self) -> usize {
        let context =
            self.model.as_ref().map(|model| model.billing.profile.context_tokens as usize);
        context.unwrap_or(usize::MAX).min(MOST_QUOTED_BYTES)
    }
}

/// A wrong change or a missed fault costs a whole round, which is dearer than more thought.
fn usual_effort(role: Role) -> Wish {
    Wish::Usual(match role {
        Role::Code | Role::Review => Effort::High,
        Role::Triage | Role::Setup => Effort::Medium,
        Role::Coordinate | Role::Test => Effort::Low,
    })
}

async fn within<R>(
    limit: Duration,
    work: impl Future<Output = Result<R, RunError>>,
) -> Result<R, RunError> {
    tokio::time::timeout(limit, work).await.unwrap_or_else(|_| Err(out_of_time(limit)))
}

pub(super) fn out_of_time(limit: Duration) -> RunError {
    let limit = jiff::SignedDuration::try_from(limit).unwrap_or(jiff::SignedDuration::MAX);
    RunError::Failed(format!("The agent had no result within its time limit of {limit:#}."))
}

pub(super) fn no_model() -> Trouble {
    Trouble::new(TroubleKind::Setup, "The agent has no model.", "Set its provider and model.")
}
