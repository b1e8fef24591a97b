//! A project that is set up, and clean sandboxes of it at any commit. It needs no forge or agent.
//!
//! Set-up runs once with the network, on a commit that maintainers stand behind. A sandbox for
//! another commit starts from its result. If that commit changes a file that set-up read, what
//! set-up built is thrown away and set-up runs again, offline. Only where that is not enough is
//! the network asked for.

mod dependencies;
mod environments;
mod go_aheads;
mod locks;
mod projects;
mod rebuild;
mod recipe;
mod target;

pub use environments::Opened;
pub use projects::Projects;
pub use recipe::{Recipe, Suite};
pub use target::Target;

use crate::agent::Transcript;
use crate::config::Secrets;
use crate::domain::{CommandRun, Sha, Step, Trouble, TroubleKind};
use crate::gateway::{Network, Reach};
use crate::sandbox::{Environment, Sandbox, Sandboxes, Spec};
use std::sync::Arc;

/// What all workbenches share.
#[derive(Clone)]
pub struct Host {
    pub sandboxes: Sandboxes,
    pub secrets: Secrets,
    pub projects: Projects,
}

pub struct Workbench {
    pub host: Host,
    pub target: Target,
    pub transcript: Transcript,
    /// The tip of the base branch, which names the submodules. `None` leaves them empty.
    base: Option<Sha>,
    /// The commit of the default branch that the work comes from. `None` sets nothing up.
    trusted: Option<Sha>,
    /// The usual one for `trusted`.
    environment: Option<Environment>,
    /// `None` where the sandbox could not reach a proxy, and needs none.
    network: Option<Network>,
}

impl Workbench {
    /// With nothing set up.
    pub async fn bare(
        host: &Host,
        target: &Target,
        transcript: &Transcript,
        base: Option<&Sha>,
    ) -> Result<Self, Trouble> {
        let mut workbench = Self {
            host: host.clone(),
            target: target.clone(),
            transcript: transcript.clone(),
            base: base.cloned(),
            trusted: None,
            environment: None,
            network: None,
        };
        let policy = &target.policy;
        let can_serve = host.sandboxes.can_serve(policy.image.as_deref()).await?;
        if can_serve || !policy.allow_hosts.is_empty() {
            workbench.network = Some(workbench.open_network(Reach::AllowedHosts)?);
        }
        Ok(workbench)
    }

    /// Sets it up for work that left the base branch at `fork`.
    pub async fn set_up(mut self, default_tip: &Sha, fork: &Sha) -> Result<Self, Trouble> {
        // Work that is behind the default branch needs the dependencies of its own time.
        let older = self.target.mirror.merge_base(default_tip, fork).await?;
        let trusted = older.unwrap_or_else(|| default_tip.clone());
        self.environment = match self.prepare(&trusted, "").await {
            Err(trouble) if trouble.kind == TroubleKind::Setup && trusted != *default_tip => {
                self.transcript.note(format!("{} Trying the newest commit.", trouble.problem));
                self.prepare(default_tip, "").await?
            }
            prepared => prepared?,
        };
        Ok(Self { trusted: Some(trusted), ..self })
    }

    pub async fn recipe(&self, commit: &Sha) -> Result<Recipe, Trouble> {
        let project = self.host.projects.at(&self.target.mirror, commit).await?;
        Ok(Recipe::new(project, &self.target.policy))
    }

    /// What builds the project again, where set-up has built something that an edit outdates.
    pub async fn build_command(&self, commit: &Sha) -> Result<Option<String>, Trouble> {
        let has_built =
            self.environment.as_ref().is_some_and(|it| !rebuild::built_by(it).is_empty());
        let command = self.recipe(commit).await?.build_command().filter(|_| has_built);
        Ok(command.map(|command| rebuild::offline_prelude() + &command))
    }

    /// For a sandbox that reaches only the allowed hosts.
    pub async fn spec(&self, commit: &Sha) -> Result<Spec, Trouble> {
        self.offline_spec(commit, Network::connect).await
    }

    /// Like [`Self::spec`], but with no more sign of a proxy than a CI machine has.
    pub async fn spec_for_tests(&self, commit: &Sha) -> Result<Spec, Trouble> {
        self.offline_spec(commit, Network::connect_for_tests).await
    }

    async fn offline_spec(
        &self,
        commit: &Sha,
        connect: fn(&Network, &mut Spec),
    ) -> Result<Spec, Trouble> {
        let recipe = self.recipe(commit).await?;
        let mut spec = self.unconnected_spec(commit, self.base.as_ref(), &recipe).await?;
        // `uv run` would repeat `uv sync`, and fail at it without a network.
        if recipe.steps.iter().any(|step| step.command.contains("uv sync")) {
            spec.env.push(("UV_NO_SYNC".into(), "1".into()));
        }
        if let Some(network) = &self.network {
            connect(network, &mut spec);
        }
        Ok(spec)
    }

    /// Runs one of fullsend's own commands in a clean sandbox. `what` completes "Running".
    pub async fn run_clean(
        &self,
        what: &str,
        commit: &Sha,
        command: &str,
    ) -> Result<CommandRun, Trouble> {
        let mut sandbox = self.open(self.spec(commit).await?).await?.sandbox;
        let run = self.run_in(&mut sandbox, what, command).await;
        sandbox.stop().await;
        run
    }

    pub async fn run_in(
        &self,
        sandbox: &mut Sandbox,
        what: &str,
        command: &str,
    ) -> Result<CommandRun, Trouble> {
        self.announce(what, command);
        let run = sandbox.run(command, self.host.sandboxes.command_timeout()).await?;
        self.show(&run);
        Ok(run)
    }

    pub fn announce(&self, what: &str, command: &str) {
        self.transcript.note(format!("Running {what}."));
        self.transcript.push(Step::Call { tool: "fullsend".into(), input: command.into() });
    }

    pub fn show(&self, run: &CommandRun) {
        self.transcript.push(Step::Output { text: run.output.clone(), failed: !run.passed() });
    }

    /// Adds the hosts that sandboxes were refused, which may be the cause.
    pub fn explain(&self, trouble: Trouble) -> Trouble {
        self.network.iter().fold(trouble, |trouble, network| network.explain(trouble))
    }

    pub fn open_network(&self, reach: Reach) -> Result<Network, Trouble> {
        let (transcript, offer) = (self.transcript.clone(), self.target.on_refused_host.clone());
        let on_refused = Arc::new(move |host: &str| {
            transcript.note(format!("Refused a connection to {host}."));
            offer(host);
        });
        Network::open(reach, &self.target.policy.allow_hosts, &self.host.secrets, on_refused)
    }

    /// For a sandbox that reaches what `network` does.
    pub async fn spec_on(&self, network: &Network, commit: &Sha) -> Result<Spec, Trouble> {
        let recipe = self.recipe(commit).await?;
        let mut spec = self.unconnected_spec(commit, self.base.as_ref(), &recipe).await?;
        network.connect(&mut spec);
        Ok(spec)
    }

    async fn unconnected_spec(
        &self,
        commit: &Sha,
        base: Option<&Sha>,
        recipe: &Recipe,
    ) -> Result<Spec, Trouble> {
        let Target { name, mirror, source, policy, .. } = &self.target;
        let submodules = match base {
            Some(base) => source.submodules(mirror, commit, base).await?,
            None => Default::default(),
        };
        submodules.left_out.into_iter().for_each(|why| self.transcript.note(why));
        let pins = submodules.pins.into_iter();
        Ok(Spec {
            image: policy.image.clone(),
            usual_image: recipe.project.image.clone(),
            submodules: pins.map(|(path, pin)| (path, mirror.path().into(), pin)).collect(),
            ..Spec::new(name.clone(), mirror.path(), commit.clone())
        })
    }
}
