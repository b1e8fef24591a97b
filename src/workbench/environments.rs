//! Which environment serves a commit, and when a new one has to be set up with the network.

use super::Workbench;
use crate::domain::{CommandRun, Sha, Trouble, TroubleKind};
use crate::gateway::{Network, Reach};
use crate::git::Source;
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
            match self.prepare_allowed(commit).await? {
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
        // It may be the default branch that has moved on, and not this commit that needs more.
        if let (Some(trusted), Some(usual)) = (&self.trusted, &self.environment)
            && !self.changed_inputs(usual, trusted).await?.is_empty()
        {
            let Ok(newer) = self.prepare_allowed(trusted).await? else { return Ok(opened) };
            opened.sandbox.stop().await;
            opened = self.open_on(newer.as_ref(), &spec).await?;
            if !self.lacks_network(&opened, newer.as_ref(), commit).await? {
                return Ok(opened);
            }
        }
        opened.go_ahead = Some(self.ask_for_network(commit).await?);
        Ok(opened)
    }

    /// Like [`Self::open`], but takes a set-up that fails offline for broken.
    pub async fn open_offline(&self, spec: Spec) -> Result<Opened, Trouble> {
        self.open_on(self.nearest_environment(&spec.commit).await?.as_ref(), &spec).await
    }

    /// Starts the spec's commit with the dependencies of `other`, as they are.
    pub async fn start_like(&self, spec: &Spec, other: &Sha) -> Result<Sandbox, Trouble> {
        self.start_on(self.nearest_environment(other).await?.as_ref(), spec).await
    }

    /// The commit whose set-up serves `commit`, if that is one that had a go-ahead.
    pub async fn allowed_like(&self, commit: &Sha) -> Result<Option<Sha>, Trouble> {
        let (mirror, Some(trusted)) = (&self.target.mirror, &self.trusted) else { return Ok(None) };
        if let Some(same) = mirror.allowed_for(&mirror.tree_id(commit).await?).await? {
            return Ok(Some(same));
        }
        let dependencies = self.dependencies_at(commit).await?;
        match dependencies == self.dependencies_at(trusted).await? {
            true => Ok(None),
            false => mirror.allowed_for(&dependencies).await,
        }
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

    /// The user who runs a command on their own clone has asked for its set-up.
    pub(super) fn may_reach_network(&self, commit: &Sha) -> bool {
        matches!(self.target.source, Source::Clone { .. })
            || self.trusted.as_ref() == Some(commit)
            || self.target.allowed_set_ups.contains(commit)
    }

    /// Sets `commit` up in an environment that serves no other change, or gives the failure's
    /// output. Later commits with the same files or dependencies find it again.
    pub(super) async fn prepare_allowed(
        &self,
        commit: &Sha,
    ) -> Result<Result<Option<Environment>, String>, Trouble> {
        let (mirror, network) = (&self.target.mirror, self.open_network(Reach::Public)?);
        let environment = match self.prepare_on(&network, commit, commit.as_str()).await {
            Err(trouble) if trouble.kind == TroubleKind::Setup => {
                // A refused host is for the maintainer to allow, not for the coder to mend.
                let explained = network.explain(trouble.clone());
                return match explained.problem == trouble.problem {
                    true => Ok(Err(explained.output.unwrap_or_default())),
                    false => Err(explained),
                };
            }
            prepared => prepared?,
        };
        for key in [mirror.tree_id(commit).await?, self.dependencies_at(commit).await?] {
            mirror.note_allowed(&key, commit).await?;
        }
        Ok(Ok(environment))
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

    async fn prepare_on(
        &self,
        network: &Network,
        commit: &Sha,
        scope: &str,
    ) -> Result<Option<Environment>, Trouble> {
        let (mut steps, policy) = (self.recipe(commit).await?.steps, &self.target.policy);
        if policy.setup.as_ref().is_some_and(|setup| setup.contains("pip")) {
            let command = project::keep_build_tools(self.target.mirror.path(), commit);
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
        if inputs.iter().any(|path| project::is_dependency_file(path) || !project::is_source(path))
        {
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
