//! A project after its set-up: built once, and the start of every run.

use super::disk::{Layer, Source, digest};
use super::failure::blocking;
use super::{Sandboxes, Spec};
use crate::domain::{Trouble, TroubleKind};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

/// A first build of every dependency takes longer than any later command.
const LEAST_SETUP_TIME: Duration = Duration::from_hours(1);

/// Stays in the cache for as long as a clone of it is held.
#[derive(Clone)]
pub struct Environment {
    pub(super) layer: Arc<Layer>,
    pub(super) image: String,
}

impl fmt::Debug for Environment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Environment({})", self.layer.commit())
    }
}

impl Sandboxes {
    /// Runs `setup` at the spec's commit, unless its result for `key` is in the cache.
    /// The repository, the command and the toolchains or image are part of the key already.
    pub async fn prepare(
        &self,
        spec: Spec,
        setup: &str,
        key: &str,
        on_line: impl FnMut(&str) + Send,
    ) -> Result<Environment, Trouble> {
        let spec = Spec { environment: None, ..spec };
        let (runtime, image) = self.runtime_for(&spec).await?;
        let repo = spec.repo.as_str().to_ascii_lowercase();
        let name = format!("setup-{}", digest(&[&repo, &runtime.tools(), &image, setup, key]));
        let build = async {
            let task = "keep the set-up's result";
            let (cache, wanted, git_dir) = (self.cache.clone(), name.clone(), spec.git_dir.clone());
            let found = blocking(task, move || Layer::find(&cache, &wanted, &git_dir)).await?;
            if let Some(layer) = found {
                return Ok(layer);
            }
            let mut sandbox = self.start_from(spec, Source::Fresh, runtime, image.clone()).await?;
            let timeout = self.command_timeout.max(LEAST_SETUP_TIME);
            let run = sandbox.stream(setup, timeout, on_line).await?;
            if !run.passed() {
                sandbox.stop().await;
                let ending = match run.exit {
                    Some(status) => format!("failed with status {status}"),
                    None => format!("did not end in {} minutes", timeout.as_secs() / 60),
                };
                let trouble = Trouble::new(
                    TroubleKind::Setup,
                    format!("The set-up command `{setup}` {ending}."),
                    "Read its output, mend the project or this repository's `setup`, and retry.",
                );
                return Err(Trouble { output: Some(run.output), ..trouble });
            }
            let workspace = sandbox.into_workspace().await;
            let (cache, name) = (self.cache.clone(), name.clone());
            blocking(task, move || workspace.keep_as(&cache, &name)).await
        };
        let layer = self.shared(name.clone(), build).await?;
        Ok(Environment { layer, image })
    }
}
