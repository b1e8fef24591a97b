//! Which environment serves a commit, and when a new one has to be set up with the network.

use super::Workbench;
use crate::domain::{CommandRun, Sha, Trouble};
use crate::gateway::{Network, Reach};
use crate::git::{EditKind, FileEdit};
use crate::project;
use crate::sandbox::{Environment, FailedStep, Sandbox, SetupStep, Spec, StepKind};

/// A sandbox that holds what a fresh clone and set-up of its commit would give.
pub struct Opened {
    pub sandbox: Sandbox,
    pub failed_steps: Vec<FailedStep>,
    /// Set-up has run in this very sandbox.
    pub is_rebuilt: bool,
    /// Set-up is incomplete until a maintainer lets it reach the network.
    pub go_ahead: Option<Trouble>,
}

impl Opened {
    /// Fails where it waits for a go-ahead.
    pub async fn complete(mut self) -> Result<Self, Trouble> {
        let Some(trouble) = self.go_ahead.take() else { return Ok(self) };
        self.sandbox.stop().await;
        Err(trouble)
    }
}

impl Workbench {
    pub async fn open(&self, spec: Spec) -> Result<Opened, Trouble> {
        let commit = &spec.commit;
        let nearest = self.nearest_environment(commit).await?;
        let mut opened = self.open_on(nearest.as_ref(), &spec).await?;
        if !self.lacks_network(&opened, nearest.as_ref(), commit).await? {
            return Ok(opened);
        }
        if self.may_reach_network(commit) {
            match self.prepare_allowed(commit, commit).await? {
                Ok(own) => {
                    opened.sandbox.stop().await;
                    return self.open_on(own.as_ref(), &spec).await;
                }
                Err(output) => {
                    opened.failed_steps.iter_mut().for_each(|it| it.run.output.clone_from(&output));
                    return Ok(opened);
                }
            }
        }
        if let Some(other) = self.stand_in(commit).await? {
            let Ok(newer) = self.prepare_allowed(&other, &other).await? else { return Ok(opened) };
            opened.sandbox.stop().await;
            opened = self.open_on(newer.as_ref(), &spec).await?;
            if !self.lacks_network(&opened, newer.as_ref(), commit).await? {
                return Ok(opened);
            }
        }
        opened.go_ahead = Some(self.ask_for_network(commit).await?);
        Ok(opened)
    }

    /// A commit that may reach the network, and whose set-up may serve `commit` too. A go-ahead
    /// outlasts a new merge with the base, and it may be the default branch that has moved on.
    async fn stand_in(&self, commit: &Sha) -> Result<Option<Sha>, Trouble> {
        if let Some(allowed) = self.go_ahead_like(commit).await? {
            return Ok(Some(allowed));
        }
        let (Some(trusted), Some(usual)) = (&self.trusted, &self.environment) else {
            return Ok(None);
        };
        Ok((!self.changed_inputs(usual, trusted).await?.is_empty()).then(|| trusted.clone()))
    }

    /// Like [`Self::open`], but takes a set-up that fails offline for broken.
    pub async fn open_offline(&self, spec: Spec) -> Result<Opened, Trouble> {
        self.open_on(self.nearest_environment(&spec.commit).await?.as_ref(), &spec).await
    }

    /// Starts the spec's commit with the dependencies of `other`, as they are.
    pub async fn start_like(&self, spec: &Spec, other: &Sha) -> Result<Sandbox, Trouble> {
        self.start_on(self.nearest_environment(other).await?.as_ref(), spec).await
    }

    pub(super) async fn nearest_environment(
        &self,
        commit: &Sha,
    ) -> Result<Option<Environment>, Trouble> {
        match self.allowed_like(commit).await? {
            Some(allowed) => self.prepare(&allowed, allowed.as_str()).await,
            None => Ok(self.environment.clone()),
        }
    }

    /// Runs set-up with the network, so `commit` must be trusted or allowed. Commits with the same
    /// dependencies and the same `scope` share the result.
    pub(super) async fn prepare(
        &self,
        commit: &Sha,
        scope: &str,
    ) -> Result<Option<Environment>, Trouble> {
        if self.recipe(commit).await?.steps.is_empty() {
            return Ok(None);
        }
        let network = self.open_network(Reach::Public)?;
        self.prepare_on(&network, commit, scope).await.map_err(|trouble| network.explain(trouble))
    }

    pub(super) async fn prepare_on(
        &self,
        network: &Network,
        commit: &Sha,
        scope: &str,
    ) -> Result<Option<Environment>, Trouble> {
        let (mut steps, policy) = (self.recipe(commit).await?.steps, &self.target.policy);
        if policy.setup.as_ref().is_some_and(|setup| setup.contains("pip")) {
            let command = project::pip::keep_wheels(self.target.mirror.path(), commit);
            steps.push(SetupStep { part: None, kind: StepKind::Build, command });
        }
        let hosts = (&policy.allow_hosts, network.fingerprint());
        let key = format!("{:?}", (self.dependencies_at(commit).await?, hosts, scope));
        network.problems().iter().for_each(|problem| self.transcript.note(problem.clone()));
        let show = self.step_output(format!("Setting up at {}.", commit.short()));
        let spec = self.spec_on(network, commit).await?;
        self.host.sandboxes.prepare(spec, &steps, &key, show).await.map(Some)
    }

    /// Whether a fetch that works with the network failed for want of it.
    async fn lacks_network(
        &self,
        opened: &Opened,
        environment: Option<&Environment>,
        commit: &Sha,
    ) -> Result<bool, Trouble> {
        if new_fetch_failure(opened, environment).is_none() {
            return Ok(false);
        }
        let Some(environment) = environment else { return Ok(true) };
        let inputs = self.changed_inputs(environment, commit).await?;
        // A deletion clears what a configured `setup` installed, and so may need it fetched again.
        let is_configured = self.target.policy.setup.is_some();
        let may_fetch = |edit: &FileEdit| {
            project::is_dependency_file(&edit.path)
                || !project::is_source(&edit.path)
                || (is_configured && edit.kind == EditKind::Deleted)
        };
        if inputs.iter().any(may_fetch) {
            return Ok(true);
        }
        // Only code has changed. That broke set-up, unless it never works offline.
        Ok(self.repeat_offline(environment).await?.is_some())
    }

    /// How the usual set-up fails when it is repeated without the network, if it does.
    pub async fn offline_failure(&self) -> Result<Option<CommandRun>, Trouble> {
        match &self.environment {
            Some(environment) => self.repeat_offline(environment).await,
            None => Ok(None),
        }
    }

    async fn repeat_offline(
        &self,
        environment: &Environment,
    ) -> Result<Option<CommandRun>, Trouble> {
        let spec = self.spec(environment.commit()).await?;
        let unchanged = self.rebuild_on(Some(environment), &spec).await?;
        let failure = new_fetch_failure(&unchanged, Some(environment)).cloned();
        unchanged.sandbox.stop().await;
        Ok(failure)
    }
}

fn new_fetch_failure<'a>(
    opened: &'a Opened,
    environment: Option<&Environment>,
) -> Option<&'a CommandRun> {
    let known = environment.map(Environment::failed_steps).unwrap_or_default();
    let is_new = |it: &&FailedStep| it.step.kind == StepKind::Fetch && !it.is_among(known);
    opened.failed_steps.iter().find(is_new).map(|it| &it.run)
}
