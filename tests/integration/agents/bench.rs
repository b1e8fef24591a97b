//! A small repository, a sandbox for it, a meter, and agents on the scripted model.

use fullsend::agent::{Agent, Context, Outcome, Prompt, Transcript, read_transcript};
use fullsend::config::{
    AgentKind, AgentSettings, ModelSettings, Provider, SandboxSettings, Secrets,
};
use fullsend::domain::*;
use fullsend::sandbox::{Sandbox, Sandboxes, Spec};
use futures::future::BoxFuture;
use serde_json::json;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use testkit::model::{Move, ScriptedModel, Turn};
use tokio::sync::watch;

pub const REAL_KEY: &str = "the-real-model-key";
pub const PROVIDERS: [Provider; 3] =
    [Provider::Anthropic, Provider::Openai, Provider::OpenaiCompatible];
pub const GREETING: &str = "hello\nworld\n";

pub struct Bench {
    pub model: ScriptedModel,
    pub meter: Purse,
    pub folder: tempfile::TempDir,
    sandboxes: Sandboxes,
    commit: Sha,
}

impl Bench {
    pub async fn new(script: impl Fn(&Turn) -> Move + Send + Sync + 'static) -> Self {
        Self::with_files(&[], script).await
    }

    /// Plays `moves` by step, and repeats the last.
    pub async fn playing(moves: Vec<Move>) -> Self {
        Self::new(move |turn| moves[turn.step.min(moves.len() - 1)].clone()).await
    }

    pub async fn with_files(
        files: &[(&str, &str)],
        script: impl Fn(&Turn) -> Move + Send + Sync + 'static,
    ) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let commit = {
            let repository = git2::Repository::init_bare(folder.path().join("git")).unwrap();
            let mut tree = git2::build::TreeUpdateBuilder::new();
            for (path, text) in [("greeting.txt", GREETING)].iter().chain(files) {
                tree.upsert(*path, repository.blob(text.as_bytes()).unwrap(), git2::FileMode::Blob)
                    .unwrap();
            }
            let empty = repository.treebuilder(None).unwrap().write().unwrap();
            let tree =
                tree.create_updated(&repository, &repository.find_tree(empty).unwrap()).unwrap();
            let author = git2::Signature::now("maintainer", "maintainer@example.com").unwrap();
            let tree = repository.find_tree(tree).unwrap();
            Sha(repository
                .commit(Some("HEAD"), &author, &author, "Begin", &tree, &[])
                .unwrap()
                .to_string())
        };
        let sandboxes = Sandboxes::new(&SandboxSettings::default(), &folder.path().join("cache"))
            .with_helper(env!("CARGO_BIN_EXE_fullsend"));
        Self {
            model: ScriptedModel::start(script).await,
            meter: Purse::new(5.0),
            folder,
            sandboxes,
            commit,
        }
    }

    pub fn settings(&self, provider: Provider) -> AgentSettings {
        let name =
            if provider == Provider::Anthropic { "claude-sonnet-5-5" } else { "gpt-6.1-sol" };
        let model = ModelSettings {
            provider,
            name: name.into(),
            base_url: Some(self.model.base_url(provider)),
            api_key_env: Some("MODEL_KEY".into()),
            price: None,
            context_tokens: None,
        };
        let timeout = Duration::from_mins(10);
        AgentSettings {
            kind: AgentKind::Builtin,
            model: Some(model),
            command: Vec::new(),
            timeout,
            effort: None,
        }
    }

    pub fn builtin(&self) -> AgentSettings {
        self.settings(Provider::Anthropic)
    }

    pub fn shell_agent(&self, script: &str) -> AgentSettings {
        let command = vec!["sh".into(), "-c".into(), script.into()];
        AgentSettings { kind: AgentKind::Command, model: None, command, ..self.builtin() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// Agents with the same `run` share a transcript and resume each other.
    pub fn agent(&self, settings: &AgentSettings, run: &str) -> Agent {
        let transcript = Transcript::open(self.path(&format!("{run}.jsonl"))).unwrap();
        let (meter, resume_file) =
            (Arc::new(self.meter.clone()), self.path(&format!("{run}.resume")));
        Agent::new(settings, &secrets(), meter, transcript, resume_file).unwrap()
    }

    pub async fn start(&self, settings: &AgentSettings, run: &str) -> (Agent, Sandbox) {
        let mut agent = self.agent(settings, run);
        let mut spec =
            Spec::new("practice/repo".parse().unwrap(), self.path("git"), self.commit.clone());
        agent.equip(&mut spec).await.unwrap();
        (agent, self.sandboxes.start(spec).await.unwrap())
    }

    pub async fn work<R: Outcome>(
        &self,
        settings: &AgentSettings,
        run: &str,
        prompt: &Prompt,
    ) -> (Result<R, RunError>, Sandbox) {
        let (mut agent, mut sandbox) = self.start(settings, run).await;
        (agent.work(&mut sandbox, prompt).await, sandbox)
    }

    pub async fn code(&self, settings: &AgentSettings) -> (Result<CodeResult, RunError>, Sandbox) {
        self.work(settings, "run", &code_prompt()).await
    }

    pub fn steps(&self) -> Vec<Step> {
        let (entries, _) = read_transcript(self.path("run.jsonl"), 0, u64::MAX).unwrap();
        entries.into_iter().map(|entry| entry.step).collect()
    }

    /// What answered each of the model's replies.
    pub fn outputs(&self) -> Vec<String> {
        self.model.requests().into_iter().skip(1).map(|it| it.turn.last_output).collect()
    }

    /// All that the model says it has been used.
    pub fn used(&self) -> Usage {
        sum(self.model.requests().iter().map(|it| it.usage))
    }
}

pub fn secrets() -> Secrets {
    Secrets::from_vars([("MODEL_KEY", REAL_KEY)])
}

pub fn issue() -> Brief {
    Brief {
        number: 7,
        title: "The greeting is wrong".into(),
        body: "It should say there.".into(),
        replies: Vec::new(),
    }
}

pub fn context() -> Context {
    Context { repo: "practice/repo".into(), ..Context::default() }
}

pub fn code_prompt() -> Prompt {
    Prompt::code(
        &CodeTask { issue: issue(), base_branch: "main".into(), ..CodeTask::default() },
        &context(),
    )
}

pub fn review_task(seat: usize) -> ReviewTask {
    let (head, base_branch) = (Sha("a".repeat(40)), "main".into());
    ReviewTask {
        pull: issue(),
        issue: Some(issue()),
        head,
        base_branch,
        lens: Lens::of_seat(seat),
        panel_size: 3,
        earlier: None,
    }
}

pub fn done() -> Move {
    Move::result(json!({"summary": "done"}))
}

pub fn approval() -> Move {
    Move::result(json!({"verdict": "approve", "summary": "fine", "security": "none"}))
}

pub async fn file(sandbox: &mut Sandbox, path: &str) -> Option<String> {
    sandbox.read_file(path, 8 << 20).await.unwrap().map(|bytes| String::from_utf8(bytes).unwrap())
}

#[track_caller]
pub fn failure<R: std::fmt::Debug>(outcome: Result<R, RunError>) -> String {
    match outcome {
        Err(RunError::Failed(reason)) => reason,
        other => panic!("expected a failure, got {other:?}"),
    }
}

#[track_caller]
pub fn trouble<R: std::fmt::Debug>(outcome: Result<R, RunError>) -> Trouble {
    match outcome {
        Err(RunError::Trouble(trouble)) => trouble,
        other => panic!("expected trouble, got {other:?}"),
    }
}

pub fn sum(usages: impl Iterator<Item = Usage>) -> Usage {
    usages.fold(Usage::default(), |all, one| Usage {
        input: all.input + one.input,
        cache_read: all.cache_read + one.cache_read,
        cache_write: all.cache_write + one.cache_write,
        output: all.output + one.output,
    })
}

/// A meter with one limit in dollars.
#[derive(Clone)]
pub struct Purse(watch::Sender<Ledger>);

struct Ledger {
    limit: f64,
    /// What each call reserved, and what it cost.
    calls: Vec<(Charge, Charge)>,
}

struct Hold(Purse, Charge, Charge);

impl Purse {
    pub fn new(limit: f64) -> Self {
        Self(watch::Sender::new(Ledger { limit, calls: Vec::new() }))
    }

    pub fn set_limit(&self, usd: f64) {
        self.0.send_modify(|it| it.limit = usd);
    }

    pub async fn wait_for_a_call(&self) {
        self.0.subscribe().wait_for(|it| !it.calls.is_empty()).await.unwrap();
    }

    pub fn calls(&self) -> Vec<(Charge, Charge)> {
        self.0.borrow().calls.clone()
    }

    pub fn usd(&self) -> f64 {
        self.calls().iter().map(|(_, cost)| cost.usd).sum()
    }

    pub fn used(&self) -> Usage {
        sum(self.calls().iter().map(|(_, cost)| cost.usage))
    }
}

impl Meter for Purse {
    fn reserve(&self, most: Charge) -> BoxFuture<'_, Result<Box<dyn Reservation>, Trouble>> {
        let limit = self.0.borrow().limit;
        let hold: Result<Box<dyn Reservation>, _> = match self.usd() + most.usd <= limit {
            true => Ok(Box::new(Hold(self.clone(), most, Charge::default()))),
            false => Err(Trouble::new(TroubleKind::Budget, "The budget is spent.", "Extend it.")),
        };
        Box::pin(async { hold })
    }
}

impl Reservation for Hold {
    fn update(&mut self, so_far: Charge) {
        self.2 = so_far;
    }

    fn settle(mut self: Box<Self>, actual: Charge) {
        self.2 = actual;
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.0.send_modify(|it| it.calls.push((self.1, self.2)));
    }
}
