//! Starts sandboxes, and keeps what they share.

use super::disk::{Cache, Layer, Source, Workspace};
use super::failure::blocking;
use super::guest::{Guest, Helper};
use super::runtime::{Runtime, RuntimeInfo, Runtimes, WorkspaceKind, remove_container_of};
use super::{Sandbox, Spec};
use crate::config::SandboxSettings;
use crate::domain::Trouble;
use crate::shared::Shared;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone)]
pub struct Sandboxes {
    pub(super) cache: Cache,
    pub(super) command_timeout: Duration,
    runtimes: Arc<Runtimes>,
    helper: Arc<Helper>,
    builds: Shared<Result<Arc<Layer>, Trouble>>,
}

impl Sandboxes {
    /// Touches nothing until it is used.
    pub fn new(settings: &SandboxSettings, cache_dir: &Path) -> Self {
        let cache = Cache::new(cache_dir, settings.cache_mb.saturating_mul(1 << 20));
        Self {
            runtimes: Arc::new(Runtimes::new(settings.clone(), cache.clone())),
            cache,
            command_timeout: settings.command_timeout,
            helper: Arc::new(Helper::new(std::env::current_exe().unwrap_or_default())),
            builds: Shared::default(),
        }
    }

    /// Names the `fullsend` binary, for a program that does not call
    /// [`run_helper_if_asked`](super::run_helper_if_asked) itself.
    #[must_use]
    pub fn with_helper(self, path: impl Into<PathBuf>) -> Self {
        Self { helper: Arc::new(Helper::new(path.into())), ..self }
    }

    /// The limit on one command.
    pub fn command_timeout(&self) -> Duration {
        self.command_timeout
    }

    /// Whether a sandbox for `image` can be given services. One in a virtual machine cannot.
    pub async fn can_serve(&self, image: Option<&str>) -> Result<bool, Trouble> {
        Ok(!self.runtimes.choose(image).await?.in_vm())
    }

    /// The runtime that serves a repository which names `image`, or why none can.
    pub async fn probe(&self, image: Option<&str>) -> Result<RuntimeInfo, Trouble> {
        Ok(self.runtimes.choose(image).await?.info.clone())
    }

    /// Removes what a killed daemon left, and brings the cache under its cap.
    pub async fn sweep(&self) {
        let cache = self.cache.clone();
        let swept = blocking("clean the sandboxes' cache", move || {
            cache.remove_abandoned(remove_container_of)?;
            cache.trim()
        });
        if let Err(trouble) = swept.await {
            tracing::warn!("{trouble}");
        }
    }

    pub async fn start(&self, spec: Spec) -> Result<Sandbox, Trouble> {
        let (runtime, image) = self.runtime_for(&spec).await?;
        let layer = match &spec.environment {
            Some(environment) => environment.layer.clone(),
            None => self.checkout_near(&spec).await?,
        };
        let source = match runtime.info.workspace {
            WorkspaceKind::Overlay => Source::Overlay(layer),
            WorkspaceKind::ReusedCopy => Source::Spare(layer),
            WorkspaceKind::NewCopy => Source::Copy(layer),
        };
        self.start_from(spec, source, runtime, image).await
    }

    /// With the image, which is empty for a runtime that has none.
    pub(super) async fn runtime_for(&self, spec: &Spec) -> Result<(Arc<Runtime>, String), Trouble> {
        let runtime = self.runtimes.choose(spec.image.as_deref()).await?;
        let image = match (&spec.environment, &spec.image) {
            _ if !runtime.uses_images() => String::new(),
            (_, Some(image)) => image.clone(),
            (Some(environment), None) => environment.image.clone(),
            (None, None) => spec.usual_image.clone(),
        };
        Ok((runtime, image))
    }

    pub(super) async fn start_from(
        &self,
        spec: Spec,
        source: Source,
        runtime: Arc<Runtime>,
        image: String,
    ) -> Result<Sandbox, Trouble> {
        let (cache, helper, chosen) = (self.cache.clone(), self.helper.clone(), runtime.clone());
        let (guest, workspace) = blocking("lay out the workspace", move || {
            let workspace = Workspace::create(&cache, &spec, source)?;
            Ok((Guest::new(&spec, image, &chosen, &helper, &workspace)?, workspace))
        })
        .await?;
        Sandbox::start(runtime, guest, workspace).await
    }

    /// A cached checkout that differs little from the commit, or else a new one.
    async fn checkout_near(&self, spec: &Spec) -> Result<Arc<Layer>, Trouble> {
        let (cache, spec) = (self.cache.clone(), spec.clone());
        let name = format!("{} {}", spec.git_dir.display(), spec.commit);
        let find = blocking("check out the commit", move || Layer::near(&cache, &spec));
        self.shared(name, find).await
    }

    /// Callers that want the same layer at once share one `build`, and its outcome.
    pub(super) async fn shared(
        &self,
        name: String,
        build: impl Future<Output = Result<Layer, Trouble>>,
    ) -> Result<Arc<Layer>, Trouble> {
        let cell = self.builds.cell(name);
        cell.get_or_init(|| async { build.await.map(Arc::new) }).await.clone()
    }
}
