//! Bubblewrap, Podman and Docker behind one interface.

mod bubblewrap;
mod engine;
mod memory;
mod process;
#[cfg(target_os = "linux")]
mod seccomp;
mod system;
mod toolchains;
mod view;

pub use engine::remove_container_of;
pub use memory::MemoryWatch;
pub use process::{Launch, Process};
pub use toolchains::{on_path, package_root};

use super::disk::{Cache, Workspace};
use super::failure::{self, blocking};
use super::guest::Guest;
use crate::config::{Runtime as Choice, SandboxSettings};
use crate::domain::Trouble;
use bubblewrap::Bubblewrap;
use engine::Engine;
use memory::MemoryLimit;
use std::path::PathBuf;
use std::sync::Arc;
use tokio::sync::OnceCell;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RuntimeInfo {
    /// `bubblewrap`, `podman` or `docker`.
    pub name: &'static str,
    pub version: String,
    pub workspace: WorkspaceKind,
    /// A whole sentence for each limit that this computer cannot enforce.
    pub unenforced: Vec<String>,
}

/// How a run gets its private view of a checkout, the fastest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WorkspaceKind {
    Overlay,
    ReusedCopy,
    NewCopy,
}

#[derive(Clone)]
pub struct Mount {
    pub host: PathBuf,
    pub inside: PathBuf,
    pub access: Access,
}

#[derive(Clone)]
pub enum Access {
    ReadOnly,
    Writable,
    /// Writes go to `upper`. The kernel needs `work` for itself.
    Overlay {
        upper: PathBuf,
        work: PathBuf,
    },
}

impl Mount {
    pub fn read_only(host: impl Into<PathBuf>, inside: impl Into<PathBuf>) -> Self {
        Self { host: host.into(), inside: inside.into(), access: Access::ReadOnly }
    }
}

pub struct Runtime {
    pub info: RuntimeInfo,
    settings: SandboxSettings,
    kind: Kind,
}

enum Kind {
    Bubblewrap(Bubblewrap),
    Engine(Engine),
}

impl Runtime {
    pub fn uses_images(&self) -> bool {
        matches!(self.kind, Kind::Engine(_))
    }

    pub fn in_vm(&self) -> bool {
        matches!(&self.kind, Kind::Engine(engine) if engine.in_vm)
    }

    /// The user and group inside.
    pub fn user(&self) -> (u32, u32) {
        match &self.kind {
            Kind::Bubblewrap(_) => (bubblewrap::USER_ID, bubblewrap::USER_ID),
            Kind::Engine(engine) => engine.user(),
        }
    }

    /// Differs between runtimes whose builds are of no use to each other.
    pub fn tools(&self) -> String {
        match &self.kind {
            Kind::Bubblewrap(bubblewrap) => bubblewrap.toolchains.fingerprint(),
            Kind::Engine(_) => self.info.name.into(),
        }
    }

    /// Script that sets the limits for which no control group stands.
    pub fn ulimits(&self) -> String {
        // One that fails is above the host's own hard limit, which then holds.
        let mut script = String::from("{ ulimit -c 0");
        if !matches!(&self.kind, Kind::Engine(engine) if engine.limits_processes) {
            script += &format!("; ulimit -u {0} || ulimit -p {0}", self.settings.max_processes);
        }
        script + "; } 2>/dev/null"
    }

    pub fn memory_mb(&self) -> u64 {
        self.settings.memory_mb
    }

    /// Whether a control group limits memory. The kernel then kills one process, without a word.
    pub fn has_memory_group(&self) -> bool {
        matches!(&self.kind, Kind::Engine(engine) if engine.limits_memory)
    }

    /// With the limit on memory, if it is fullsend that must watch it.
    pub fn launch(
        &self,
        guest: &Guest,
        workspace: Arc<Workspace>,
    ) -> anyhow::Result<(Launch, Option<MemoryLimit>)> {
        let mounts = [workspace.mounts()?, guest.mounts.clone()].concat();
        let (mut launch, init) = match &self.kind {
            Kind::Bubblewrap(bubblewrap) => bubblewrap.launch(&mounts, workspace.path())?,
            Kind::Engine(engine) => {
                engine.launch(&self.settings, &guest.image, &mounts, workspace.path())?
            }
        };
        let limit = MemoryLimit { megabytes: self.memory_mb(), init, inbox: workspace.inbox() };
        launch.workspace = Some(workspace);
        Ok((launch, (!self.has_memory_group() && !self.in_vm()).then_some(limit)))
    }
}

/// Probes each runtime when it is first wanted. Only a success is remembered.
pub struct Runtimes {
    settings: SandboxSettings,
    cache: Cache,
    bubblewrap: OnceCell<Arc<Runtime>>,
    engine: OnceCell<Arc<Runtime>>,
}

impl Runtimes {
    pub fn new(settings: SandboxSettings, cache: Cache) -> Self {
        Self { settings, cache, bubblewrap: OnceCell::new(), engine: OnceCell::new() }
    }

    pub async fn choose(&self, image: Option<&str>) -> Result<Arc<Runtime>, Trouble> {
        match (self.settings.runtime, image) {
            (Choice::Bubblewrap, _) => self.bubblewrap().await,
            (Choice::Podman | Choice::Docker, _) | (Choice::Auto, Some(_)) => self.engine().await,
            (Choice::Auto, None) => match self.bubblewrap().await {
                Ok(runtime) => Ok(runtime),
                Err(first) => self.engine().await.map_err(|second| {
                    failure::sandbox(
                        format!("No sandbox can run. {} {}", first.problem, second.problem),
                        if cfg!(target_os = "linux") { first.remedy } else { second.remedy },
                    )
                }),
            },
        }
    }

    async fn bubblewrap(&self) -> Result<Arc<Runtime>, Trouble> {
        let probe = async {
            let cache = self.cache.clone();
            let found = blocking("try bubblewrap", move || Bubblewrap::probe(&cache)).await?;
            Ok(self.runtime(found.0, Kind::Bubblewrap(found.1)))
        };
        self.bubblewrap.get_or_try_init(|| probe).await.cloned()
    }

    async fn engine(&self) -> Result<Arc<Runtime>, Trouble> {
        let probe = async {
            let (info, engine) = Engine::probe(self.settings.runtime, &self.cache).await?;
            Ok(self.runtime(info, Kind::Engine(engine)))
        };
        self.engine.get_or_try_init(|| probe).await.cloned()
    }

    fn runtime(&self, info: RuntimeInfo, kind: Kind) -> Arc<Runtime> {
        Arc::new(Runtime { info, settings: self.settings.clone(), kind })
    }
}

/// What is lost where there are no control groups.
fn unenforced(limits_memory: bool, limits_processes: bool, as_root: bool) -> Vec<String> {
    let gaps = [
        (!limits_memory, "`memory_mb` does not hold: the engine has no control group for it."),
        (!limits_processes && as_root, "`max_processes` does not hold when fullsend runs as root."),
    ];
    gaps.into_iter().filter(|(open, _)| *open).map(|(_, gap)| gap.into()).collect()
}
