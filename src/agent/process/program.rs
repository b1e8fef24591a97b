//! Starts an agent's program, follows its output, and collects its result.

use super::launch::{Access, Heard, Launch, Order};
use super::{claude_code, codex, command, locate};
use crate::agent::outcome::{self, Outcome, SecondChance};
use crate::agent::run::{no_model, out_of_time};
use crate::agent::text::head_and_tail;
use crate::agent::work::Work;
use crate::config::{AgentKind, AgentSettings, Secrets};
use crate::domain::{CommandRun, RunError, Step, Trouble, TroubleKind};
use crate::gateway::ModelGateway;
use crate::guard::redact_secrets;
use crate::model::Model;
use crate::sandbox::{SCRATCH, Sandbox, Service, Spec, WORKSPACE, quote};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;
use tokio::time::Instant;

/// The gateway listens inside the sandbox on the first of these that no other service has.
const GATEWAY_PORTS: Range<u16> = 3129..4000;
const LARGEST_RESULT: usize = 1 << 20;
/// Of a program's output, in one attempt.
const MOST_TRANSCRIBED_BYTES: usize = 32 << 20;

pub struct Program {
    settings: AgentSettings,
    /// The program and its first arguments.
    words: Vec<String>,
    /// The host's files that the sandbox must show.
    executables: Vec<PathBuf>,
    gateway: Option<ModelGateway>,
    port: u16,
}

impl Program {
    /// `None` for the built-in agent.
    pub fn of(settings: &AgentSettings, secrets: &Secrets) -> Option<Self> {
        if settings.kind == AgentKind::Builtin {
            return None;
        }
        let (words, executables) = locate::program(settings, secrets.var("PATH"));
        Some(Self {
            settings: settings.clone(),
            words,
            executables,
            gateway: None,
            port: GATEWAY_PORTS.start,
        })
    }

    pub fn equip(&mut self, spec: &mut Spec, model: Option<&Model>) -> Result<(), Trouble> {
        spec.programs.extend(self.executables.iter().cloned());
        if let Some(model) = model {
            let is_free = |port: &u16| spec.services.iter().all(|it| it.port != *port);
            self.port = GATEWAY_PORTS.into_iter().find(is_free).unwrap_or(GATEWAY_PORTS.end);
            let gateway = self.gateway.insert(ModelGateway::start(model)?);
            spec.services.push(Service { port: self.port, socket: gateway.socket() });
        }
        Ok(())
    }

    pub async fn run<R: Outcome>(
        &self,
        sandbox: &mut Sandbox,
        work: &Work,
        model: Option<&Model>,
        news: Option<&str>,
    ) -> Result<R, RunError> {
        let deadline = Instant::now() + self.settings.timeout;
        let task = format!("{}\n\n{}", work.opening.whole(), news.unwrap_or_default());
        let (mut chance, mut complaint) = (SecondChance::default(), None::<String>);
        let folder = format!("{SCRATCH}/agent");
        let result_file = format!("{folder}/result.json");
        loop {
            let text =
                format!("{}\n\n{}", task.trim_end(), complaint.as_deref().unwrap_or_default());
            let order = Order {
                prompt: &work.prompt,
                text: text.trim_end(),
                schema: outcome::schema::<R>(),
                error: complaint.as_deref(),
                folder: &folder,
                result_file: &result_file,
                access: self.access(model),
            };
            let time = deadline.saturating_duration_since(Instant::now());
            let (run, heard) = self.attempt(sandbox, &order, time, work).await?;
            let written = match sandbox.read_file(&result_file, LARGEST_RESULT).await {
                Ok(bytes) => bytes.map(|bytes| Ok(String::from_utf8_lossy(&bytes).into_owned())),
                Err(trouble) if trouble.kind == TroubleKind::Limit => {
                    Some(Err("it is over 1 MiB".to_owned()))
                }
                Err(trouble) => return Err(trouble.into()),
            };
            let text = heard.result.map(Ok).or(written);
            let result = text.map(|text| outcome::from_text(&text?));
            let trouble = self.gateway.as_ref().and_then(ModelGateway::take_trouble);
            let error = match (result, trouble) {
                (Some(Ok(result)), _) => return Ok(result),
                (_, Some(trouble)) => return Err(trouble.into()),
                _ if run.exit.is_none() => return Err(out_of_time(self.settings.timeout)),
                (None, None) => return Err(self.without_result(&run, heard.error)),
                (Some(Err(error)), None) => error,
            };
            let text = chance.take(&error)? + " The checkout is as you left it.";
            work.transcript.push(Step::Prompt { text: text.clone() });
            complaint = Some(text);
        }
    }

    fn access<'a>(&'a self, model: Option<&'a Model>) -> Option<Access<'a>> {
        let (gateway, model) = self.gateway.as_ref().zip(model)?;
        Some(Access {
            url: format!("http://127.0.0.1:{}", self.port),
            key: gateway.key(),
            model: &model.endpoint.settings,
            thinking: model.thinking(),
            reply_tokens: model.reply_tokens(),
        })
    }

    async fn attempt(
        &self,
        sandbox: &mut Sandbox,
        order: &Order<'_>,
        time: Duration,
        work: &Work,
    ) -> Result<(CommandRun, Heard), Trouble> {
        let access = || order.access.as_ref().ok_or_else(no_model);
        let (launch, hear): (Launch, fn(&str) -> Heard) = match self.settings.kind {
            AgentKind::ClaudeCode => (claude_code::launch(order, access()?), claude_code::hear),
            AgentKind::Codex => (codex::launch(order, access()?), codex::hear),
            AgentKind::Command | AgentKind::Builtin => (command::launch(order), command::hear),
        };
        for (path, text) in &launch.files {
            sandbox.write_file(path, text.as_bytes()).await?;
        }
        let variables =
            launch.variables.iter().map(|(name, value)| format!("{name}={}", quote(value)));
        let words = self.words.iter().chain(&launch.arguments).map(|word| quote(word).to_string());
        let command = format!(
            "(cd {WORKSPACE} && rm -rf {} && export {} && exec {} <{})",
            order.result_file,
            variables.collect::<Vec<_>>().join(" "),
            words.collect::<Vec<_>>().join(" "),
            launch.input.as_deref().unwrap_or("/dev/null"),
        );
        let (mut all, mut transcribed) = (Heard::default(), 0);
        let on_line = |line: &str| {
            let heard = hear(line);
            // Each entry takes room of its own, however short its line.
            transcribed += line.len() + 64;
            if transcribed <= MOST_TRANSCRIBED_BYTES {
                heard.steps.into_iter().for_each(|step| work.transcript.push(step));
            }
            all.result = heard.result.or(all.result.take());
            all.error = heard.error.or(all.error.take());
        };
        let run = sandbox.stream(&command, time, on_line).await?;
        Ok((run, all))
    }

    fn without_result(&self, run: &CommandRun, error: Option<String>) -> RunError {
        let program = self.words.first().map_or("", String::as_str);
        let status = run.exit.unwrap_or_default();
        // The shell's own statuses for a program that cannot be found or run.
        if matches!(status, 126 | 127) {
            let problem = format!("The agent's program, {program}, could not run in the sandbox.");
            let remedy = "Install it on this computer or in the image, or give its path as the agent's `command`.";
            let output = Some(head_and_tail(&redact_secrets(&run.output), 2000).into_owned());
            return Trouble { output, ..Trouble::new(TroubleKind::Setup, problem, remedy) }.into();
        }
        let last_line = run.output.lines().rfind(|line| !line.trim().is_empty());
        let said = error
            .as_deref()
            .or(last_line)
            .map(|it| format!(" It said: {}", head_and_tail(&redact_secrets(it), 300)));
        RunError::Failed(format!(
            "The agent ended with status {status} and no result.{}",
            said.unwrap_or_default()
        ))
    }
}
