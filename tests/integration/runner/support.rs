//! A served repository with one bug, and jobs for it.

use crate::agents::bench::{Purse, issue, secrets};
use crate::evidence::local::TAP_SUITE;
use fullsend::agent::read_transcript;
use fullsend::config::*;
use fullsend::domain::*;
use fullsend::git::{Mirror, Pushed, Remote, Source};
use fullsend::runner::{Job, Runner, TRANSCRIPT_FILE};
use fullsend::sandbox::Sandboxes;
use fullsend::workbench::Target;
use serde_json::{Value, json};
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use testkit::github::{MAINTAINER, PracticeGitHub, PracticeRepo};
use testkit::model::ScriptedModel;

pub use crate::agents::bench::{failure, trouble};
pub use crate::git::support::own_home;

/// The bug is that the answer should be 42.
pub const FILES: [(&str, &str); 3] =
    [("answer", "41\n"), ("suite.sh", TAP_SUITE), ("tests/exists", "test -f answer\n")];
pub const ADD_TEST: &str = "echo 'grep -x 42 answer' > tests/answer";
pub const FIX: &str = "echo 42 > answer";
pub const BRANCH: &str = "fullsend/issue-7";

pub struct World {
    pub dir: tempfile::TempDir,
    pub github: PracticeGitHub,
    pub repo: PracticeRepo,
    pub remote: Remote,
    pub mirror: Mirror,
    pub runner: Runner,
    pub policy: Policy,
    pub purse: Purse,
    pub refused: Arc<Mutex<Vec<String>>>,
    jobs: AtomicUsize,
}

impl World {
    pub async fn new() -> Self {
        let mut world = Self::with_files(&FILES).await;
        world.policy.test = Some("sh suite.sh".into());
        world
    }

    pub async fn with_files(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let github = PracticeGitHub::start(&dir.path().join("github")).await.unwrap();
        let repo = github.create_repo("practice/repo", files);
        Self {
            remote: Remote::new(repo.clone_url(), github.token_for(MAINTAINER)),
            mirror: Mirror::open(&dir.path().join("mirror")).unwrap(),
            runner: runner_in(dir.path().join("cache")),
            policy: Policy::default(),
            purse: Purse::new(5.0),
            refused: Arc::default(),
            jobs: AtomicUsize::new(0),
            dir,
            github,
            repo,
        }
    }

    /// As after a restart of the daemon.
    pub fn restart(&mut self) {
        self.runner = runner_in(self.dir.path().join("cache"));
    }

    pub fn job(&self, agent: AgentSettings, task: Task) -> Job {
        let key = format!("run-{}", self.jobs.fetch_add(1, Ordering::Relaxed));
        let refused = self.refused.clone();
        Job {
            target: Target {
                name: self.repo.name(),
                default_branch: "main".into(),
                mirror: self.mirror.clone(),
                source: Source::Remote(self.remote.clone()),
                policy: Arc::new(self.policy.clone()),
                allowed_set_ups: Vec::new(),
                on_refused_host: Arc::new(move |host| refused.lock().unwrap().push(host.into())),
            },
            agent: Some((agent, Arc::new(self.purse.clone()))),
            dir: self.dir.path().join(&key),
            order: RunOrder { key, agent: "main".into(), task },
            materials: Materials::default(),
            trace_id: "trace-1".into(),
            fallback_identity: (MAINTAINER.into(), "maintainer@example.org".into()),
        }
    }

    pub fn triage_job(&self, agent: AgentSettings) -> Job {
        self.job(agent, Task::Triage(TriageTask { issue: issue(), may_close: true }))
    }

    pub async fn triage(&self, job: &Job) -> Result<TriageReport, RunError> {
        let Report::Triage(report) = self.runner.run(job.clone()).await? else { panic!() };
        Ok(report)
    }

    /// The test that triage makes with `script`.
    pub async fn test_made_by(&self, script: &str, command: &str) -> TestArtifact {
        let job = self.triage_job(agent(script, ready(command)));
        self.triage(&job).await.unwrap().test.unwrap()
    }

    pub fn code_job(&self, script: &str, task: CodeTask) -> Job {
        self.job(agent(script, json!({"summary": "Done.", "title": "Fix it"})), Task::Code(task))
    }

    pub async fn code(&self, job: &Job) -> Result<CodeReport, RunError> {
        let Report::Code(report) = self.runner.run(job.clone()).await? else { panic!() };
        Ok(report)
    }

    pub async fn change(&self, job: &Job) -> Change {
        self.code(job).await.unwrap().change.unwrap()
    }

    pub async fn review(&self, job: &Job) -> Result<ReviewReport, RunError> {
        let Report::Review(report) = self.runner.run(job.clone()).await? else { panic!() };
        Ok(report)
    }

    pub fn push(&self, branch: &str, files: &[(&str, &str)]) -> Sha {
        self.repo.push(MAINTAINER, branch, files)
    }

    pub async fn publish(&self, commit: &Sha) {
        assert_eq!(self.mirror.push(&self.remote, commit, BRANCH).await.unwrap(), Pushed::Done);
    }

    pub async fn file(&self, commit: &Sha, path: &str) -> Option<String> {
        let bytes = self.mirror.read_file(commit, path).await.unwrap();
        bytes.map(|bytes| String::from_utf8(bytes).unwrap())
    }
}

fn runner_in(cache: PathBuf) -> Runner {
    let sandboxes = Sandboxes::new(&SandboxSettings::default(), &cache);
    Runner::new(sandboxes.with_helper(env!("CARGO_BIN_EXE_fullsend")), secrets(), &cache)
}

/// Runs `script`, then gives `result` unless the script gave one.
pub fn agent(script: &str, result: Value) -> AgentSettings {
    let script = format!("echo '{result}' > $FULLSEND_RESULT\n{script}");
    let command = vec!["sh".into(), "-c".into(), script];
    AgentSettings {
        kind: AgentKind::Command,
        model: None,
        command,
        timeout: Duration::from_mins(5),
        effort: None,
    }
}

pub fn builtin(model: &ScriptedModel) -> AgentSettings {
    let model = ModelSettings {
        provider: Provider::Anthropic,
        name: "scripted".into(),
        base_url: Some(model.base_url(Provider::Anthropic)),
        api_key_env: Some("MODEL_KEY".into()),
        price: Some(Price { input: 1.0, output: 1.0, cache_read: None, cache_write: None }),
        context_tokens: None,
    };
    let timeout = Duration::from_mins(5);
    AgentSettings {
        kind: AgentKind::Builtin,
        model: Some(model),
        command: Vec::new(),
        timeout,
        effort: None,
    }
}

pub fn ready(test_command: &str) -> Value {
    json!({"outcome": "ready", "summary": "It shows.", "test_command": test_command})
}

pub fn code_task() -> CodeTask {
    CodeTask { issue: issue(), base_branch: "main".into(), ..CodeTask::default() }
}

pub fn steps(job: &Job) -> impl Iterator<Item = Step> {
    let (entries, _) = read_transcript(job.dir.join(TRANSCRIPT_FILE), 0, u64::MAX).unwrap();
    entries.into_iter().map(|entry| entry.step)
}

pub fn prompts(job: &Job) -> Vec<String> {
    steps(job)
        .filter_map(|it| if let Step::Prompt { text } = it { Some(text) } else { None })
        .collect()
}

/// All that commands printed.
pub fn printed(job: &Job) -> String {
    let text = |step| if let Step::Output { text, .. } = step { Some(text + "\n") } else { None };
    steps(job).filter_map(text).collect()
}

pub fn count_notes(job: &Job, start: &str) -> usize {
    steps(job).filter(|it| matches!(it, Step::Note { text } if text.starts_with(start))).count()
}
