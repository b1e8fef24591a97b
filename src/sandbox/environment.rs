//! A project after its set-up: built once, and the start of every run.

use super::disk::{Layer, Source, digest, trace_git};
use super::failure::blocking;
use super::{Sandbox, Sandboxes, Spec};
use crate::domain::{CommandRun, Sha, Trouble, TroubleKind};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A first build of every dependency takes longer than any later command.
const LEAST_SETUP_TIME: Duration = Duration::from_hours(1);
/// A fetch may have failed for a passing reason, so an environment that lacks one is made anew.
const INCOMPLETE_LIFE: Duration = Duration::from_hours(1);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetupStep {
    /// The part of the project that it is for, or `None` for all of it.
    pub part: Option<String>,
    pub kind: StepKind,
    pub command: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepKind {
    /// Gets tools and dependencies.
    Fetch,
    /// Builds the project's own code, which may be broken.
    Build,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct FailedStep {
    pub step: SetupStep,
    pub run: CommandRun,
}

impl SetupStep {
    /// One command that does it all.
    pub fn whole(command: impl Into<String>) -> Self {
        Self { part: None, kind: StepKind::Fetch, command: command.into() }
    }

    /// What people are shown. A part's script is fullsend's own, and too long to read.
    fn label(&self) -> String {
        match (&self.part, self.kind) {
            (Some(part), StepKind::Fetch) => format!("# fetch the dependencies for {part}"),
            _ => self.command.clone(),
        }
    }
}

impl FailedStep {
    /// Whether the same step is among `others`. Its command may differ between commits.
    pub fn is_among(&self, others: &[Self]) -> bool {
        others.iter().any(|it| (&it.step.part, it.step.kind) == (&self.step.part, self.step.kind))
    }
}

/// Stays in the cache for as long as a clone of it is held.
#[derive(Clone)]
pub struct Environment {
    pub(super) layer: Arc<Layer>,
    pub(super) image: String,
}

impl Environment {
    /// The commit at which it was set up.
    pub fn commit(&self) -> &Sha {
        self.layer.commit()
    }

    pub fn failed_steps(&self) -> &[FailedStep] {
        &self.layer.contents().failed_steps
    }

    /// The tracked files that set-up read. `None` where that cannot be told.
    pub fn inputs(&self) -> Option<&BTreeSet<String>> {
        self.layer.contents().inputs.as_ref()
    }

    /// The topmost files and folders that set-up added to the checkout.
    pub fn outputs(&self) -> impl Iterator<Item = &str> {
        self.layer.contents().produced.iter().filter_map(|path| str::from_utf8(path).ok())
    }

    /// Whether the checkout holds `path` after set-up.
    pub fn holds(&self, path: &str) -> bool {
        self.layer.holds(path)
    }
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Environment({})", self.commit())
    }
}

impl Sandboxes {
    /// Runs `steps` at the spec's commit, unless their result for `key` is in the cache.
    /// The repository, the steps and the toolchains or image are part of the key already.
    /// It fails only if nothing at all could be fetched.
    pub async fn prepare(
        &self,
        spec: Spec,
        steps: &[SetupStep],
        key: &str,
        on_line: impl FnMut(&str) + Send,
    ) -> Result<Environment, Trouble> {
        let spec = Spec { environment: None, ..spec };
        let (runtime, image) = self.runtime_for(&spec).await?;
        let (repo, commands) = (spec.repo.as_str().to_ascii_lowercase(), format!("{steps:?}"));
        let name = format!("setup-{}", digest(&[&repo, &runtime.tools(), &image, &commands, key]));
        let build = async {
            let task = "keep the set-up's result";
            let (cache, wanted, git_dir) = (self.cache.clone(), name.clone(), spec.git_dir.clone());
            let find = move || match Layer::find(&cache, &wanted, &git_dir)? {
                Some(layer) if is_worth_another_try(&layer) => {
                    drop(layer);
                    cache.evict(&wanted)?;
                    Layer::find(&cache, &wanted, &git_dir)
                }
                found => Ok(found),
            };
            if let Some(layer) = blocking(task, find).await? {
                return Ok(layer);
            }
            let mut sandbox = self.start_from(spec, Source::Fresh, runtime, image.clone()).await?;
            let failed = self.run_steps(&mut sandbox, steps, &trace_git(), on_line).await?;
            let fetches = steps.iter().filter(|step| step.kind == StepKind::Fetch).count();
            let unfetched: Vec<_> = failed_fetches(&failed).collect();
            if let Some(first) = unfetched.first().filter(|_| unfetched.len() == fetches) {
                sandbox.stop().await;
                return Err(self.set_up_failed(first));
            }
            let workspace = sandbox.into_workspace().await;
            let (cache, name) = (self.cache.clone(), name.clone());
            blocking(task, move || workspace.keep_as(&cache, &name, failed)).await
        };
        let layer = self.shared(name.clone(), build).await?;
        Ok(Environment { layer, image })
    }

    /// Runs each step after the script `prelude`. A part stops at its first failure.
    pub async fn run_steps(
        &self,
        sandbox: &mut Sandbox,
        steps: &[SetupStep],
        prelude: &str,
        mut on_line: impl FnMut(&str) + Send,
    ) -> Result<Vec<FailedStep>, Trouble> {
        let mut failed: Vec<FailedStep> = Vec::new();
        for step in steps {
            if failed.iter().any(|earlier| earlier.step.part == step.part) {
                continue;
            }
            on_line(&format!("$ {}", step.label()));
            let script = format!("{prelude}{}", step.command);
            let run = sandbox.stream(&script, self.set_up_timeout(), &mut on_line).await?;
            if !run.passed() {
                let run = CommandRun { command: step.label(), ..run };
                failed.push(FailedStep { step: step.clone(), run });
            }
        }
        Ok(failed)
    }

    /// Changes when the toolchains or the image of a sandbox for `spec` do.
    pub async fn tools(&self, spec: &Spec) -> Result<String, Trouble> {
        let (runtime, image) = self.runtime_for(spec).await?;
        Ok(digest(&[&runtime.tools(), &image]))
    }

    fn set_up_timeout(&self) -> Duration {
        self.command_timeout.max(LEAST_SETUP_TIME)
    }

    fn set_up_failed(&self, FailedStep { step, run }: &FailedStep) -> Trouble {
        let what = match &step.part {
            Some(part) => format!("Fetching the dependencies for {part}"),
            None => format!("The set-up command `{}`", run.command),
        };
        let ending = match run.exit {
            Some(status) => format!("failed with status {status}"),
            None => format!("did not end in {} minutes", self.set_up_timeout().as_secs() / 60),
        };
        let trouble = Trouble::new(
            TroubleKind::Setup,
            format!("{what} {ending}."),
            "Read its output, mend the project or this repository's `setup`, and retry. \
             `fullsend setup` can work the commands out.",
        );
        Trouble { output: Some(run.output.clone()), ..trouble }
    }
}

fn failed_fetches(failed: &[FailedStep]) -> impl Iterator<Item = &FailedStep> {
    failed.iter().filter(|it| it.step.kind == StepKind::Fetch)
}

fn is_worth_another_try(layer: &Layer) -> bool {
    failed_fetches(&layer.contents().failed_steps).next().is_some()
        && layer.age().is_none_or(|age| age > INCOMPLETE_LIFE)
}
