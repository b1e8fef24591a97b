//! A project that is set up, and clean sandboxes of it at any commit.

use super::failures::{Failures, TestRun};
use super::network::Network;
use super::run::Run;
use crate::agent::Agent;
use crate::domain::{Sha, Step, Trouble, TroubleKind};
use crate::gateway::HostRules;
use crate::sandbox::{Environment, Project, Sandbox, Spec};

const MAX_SETUP_LINES: usize = 2000;

pub(super) struct Workbench {
    /// The tip of the base branch, which names the submodules. `None` leaves them empty.
    base: Option<Sha>,
    environment: Option<Environment>,
    /// Tells environments apart.
    environment_key: String,
    /// Set-up has run `uv sync`, which `uv run` would repeat, and fail at without a network.
    is_synced: bool,
    /// `None` where the sandbox could not reach a proxy, and needs none.
    network: Option<Network>,
    pub test_command: Option<String>,
}

/// A command for a clean sandbox.
pub(super) struct Trial<'a> {
    /// Completes "Running".
    pub what: &'a str,
    pub commit: &'a Sha,
    pub command: &'a str,
}

impl Workbench {
    /// With nothing set up.
    pub async fn bare(run: &Run<'_>, base: Option<&Sha>) -> Result<Self, Trouble> {
        let policy = &run.job.policy;
        let can_serve = run.runner.sandboxes.can_serve(policy.image.as_deref()).await?;
        let network = (can_serve || !policy.allow_hosts.is_empty())
            .then(|| Network::open(run, HostRules::only(&policy.allow_hosts)));
        Ok(Self {
            base: base.cloned(),
            environment: None,
            environment_key: String::new(),
            is_synced: false,
            network: network.transpose()?,
            test_command: None,
        })
    }

    /// Set up for work that left the base branch at `fork`.
    pub async fn set_up(
        run: &Run<'_>,
        base: &Sha,
        default_tip: &Sha,
        fork: &Sha,
    ) -> Result<Self, Trouble> {
        let mut workbench = Self::bare(run, Some(base)).await?;
        let usual = Project::recognise(run.job.mirror.path(), fork)?.test;
        workbench.test_command = configured_or(&run.job.policy.test, usual);
        // Work that is behind the default branch needs the dependencies of its own time.
        let older = run.job.mirror.merge_base(default_tip, fork).await?;
        if let Some(older) = older.filter(|older| older != default_tip) {
            match workbench.prepare(run, &older).await {
                Err(trouble) if trouble.kind == TroubleKind::Setup => {
                    run.transcript.note(format!("{} Trying the newest commit.", trouble.problem));
                }
                done => return done.map(|()| workbench),
            }
        }
        workbench.prepare(run, default_tip).await?;
        Ok(workbench)
    }

    /// `commit` must be of the default branch: set-up may reach any public host.
    async fn prepare(&mut self, run: &Run<'_>, commit: &Sha) -> Result<(), Trouble> {
        let (mirror, policy) = (&run.job.mirror, &run.job.policy);
        let project = Project::recognise(mirror.path(), commit)?;
        let Some(setup) = configured_or(&policy.setup, project.setup) else { return Ok(()) };
        let mut key = project.lock_hash;
        // The usual commands read the root's lock files, but the user's own may read any.
        if policy.setup.is_some() {
            key += &mirror.fingerprint(commit, is_lock_file).await?;
        }
        let network = Network::open(run, HostRules::any_public(&policy.allow_hosts))?;
        let mut spec = spec_at(run, commit, Some(commit)).await?;
        network.connect(&mut spec);
        let mut lines = 0;
        let show = |line: &str| {
            if lines == 0 {
                run.transcript.note(format!("Setting up at {} with `{setup}`.", commit.short()));
            }
            lines += 1;
            if lines <= MAX_SETUP_LINES {
                run.transcript.push(Step::Output { text: line.into(), failed: false });
            }
        };
        let prepared = run.runner.sandboxes.prepare(spec, &setup, &key, show).await;
        self.environment = Some(prepared.map_err(|trouble| network.explain(trouble))?);
        self.is_synced = setup.contains("uv sync");
        self.environment_key = key + &setup;
        Ok(())
    }

    /// The tests before any change. They may fail, but they must run.
    pub async fn test_base(&self, run: &Run<'_>, fork: &Sha) -> Result<Option<TestRun>, Trouble> {
        let Some(command) = &self.test_command else { return Ok(None) };
        let trial = Trial { what: "the tests on the base", commit: fork, command };
        let tests = self.run_once(run, trial).await?;
        let Some(obstacle) = tests.obstacle() else { return Ok(Some(tests)) };
        let problem = format!("On {}, the test command `{command}` {obstacle}.", fork.short());
        let remedy = "Read its output, mend this repository's `setup` or `test`, and retry.";
        let trouble = Trouble::new(TroubleKind::Setup, problem, remedy);
        let trouble = Trouble { output: Some(tests.run.output), ..trouble };
        Err(self.network.iter().fold(trouble, |trouble, network| network.explain(trouble)))
    }

    /// Like [`Self::run_clean`], but shared by all the runs that ask the same.
    pub async fn run_once(&self, run: &Run<'_>, trial: Trial<'_>) -> Result<TestRun, Trouble> {
        let (job, commands) = (run.job, &run.runner.commands);
        let setting = (job.mirror.path(), &job.policy.image, &job.policy.allow_hosts);
        let key = (setting, &self.environment_key, trial.commit, trial.command);
        let cell = commands.cell(format!("{key:?}"));
        let done = cell.get_or_init(|| self.run_clean(run, trial)).await.clone()?;
        if done.obstacle().is_none() {
            commands.remember(cell);
        }
        Ok(done)
    }

    pub async fn run_clean(&self, run: &Run<'_>, trial: Trial<'_>) -> Result<TestRun, Trouble> {
        let mut sandbox = self.start(run, trial.commit).await?;
        let done = execute(run, &mut sandbox, trial.what, trial.command).await;
        sandbox.stop().await;
        done
    }

    pub async fn start(&self, run: &Run<'_>, commit: &Sha) -> Result<Sandbox, Trouble> {
        run.runner.sandboxes.start(self.spec(run, commit).await?).await
    }

    /// The branch `base` in it is `fork`.
    pub async fn start_for(
        &self,
        run: &Run<'_>,
        agent: &mut Agent,
        commit: &Sha,
        fork: &Sha,
    ) -> Result<Sandbox, Trouble> {
        let mut spec = Spec { base: Some(fork.clone()), ..self.spec(run, commit).await? };
        agent.equip(&mut spec).await?;
        run.transcript.note(format!("Starting the agent's sandbox at {}.", commit.short()));
        run.runner.sandboxes.start(spec).await
    }

    async fn spec(&self, run: &Run<'_>, commit: &Sha) -> Result<Spec, Trouble> {
        let mut spec = spec_at(run, commit, self.base.as_ref()).await?;
        spec.environment = self.environment.clone();
        spec.env.extend(self.is_synced.then(|| ("UV_NO_SYNC".into(), "1".into())));
        if let Some(network) = &self.network {
            network.connect(&mut spec);
        }
        Ok(spec)
    }
}

/// Runs one of fullsend's own commands, and shows it in the transcript.
pub(super) async fn execute(
    run: &Run<'_>,
    sandbox: &mut Sandbox,
    what: &str,
    command: &str,
) -> Result<TestRun, Trouble> {
    run.transcript.note(format!("Running {what}."));
    run.transcript.push(Step::Call { tool: "fullsend".into(), input: command.into() });
    let (mut failures, limit) = (Failures::default(), run.runner.sandboxes.command_timeout());
    let ran = sandbox.stream(command, limit, |line| failures.read(line)).await?;
    run.transcript.push(Step::Output { text: ran.output.clone(), failed: !ran.passed() });
    Ok(TestRun { run: ran, failures })
}

async fn spec_at(run: &Run<'_>, commit: &Sha, trusted: Option<&Sha>) -> Result<Spec, Trouble> {
    let (job, git_dir) = (run.job, run.job.mirror.path());
    let submodules = match trusted {
        Some(trusted) => job.mirror.fetch_submodules(&job.remote, commit, trusted).await?,
        None => Default::default(),
    };
    submodules.left_out.into_iter().for_each(|why| run.transcript.note(why));
    let pins = submodules.pins.into_iter();
    Ok(Spec {
        image: job.policy.image.clone(),
        submodules: pins.map(|(path, pin)| (path, git_dir.into(), pin)).collect(),
        ..Spec::new(job.repo.name.clone(), git_dir, commit.clone())
    })
}

/// An empty command runs nothing.
pub(super) fn configured_or(configured: &Option<String>, usual: Option<String>) -> Option<String> {
    configured.clone().or(usual).filter(|command| !command.trim().is_empty())
}

fn is_lock_file(name: &[u8]) -> bool {
    let endings = [".lock", ".lockfile", "-lock.json", "-lock.yaml", ".lock.json", "go.sum"];
    endings.iter().any(|ending| name.ends_with(ending.as_bytes()))
        || name.starts_with(b"requirements")
}
