//! Podman and Docker.

use super::memory::Init;
use super::process::{Ending, Launch};
use super::toolchains::on_path;
use super::{Access, Mount, RuntimeInfo, WorkspaceKind, unenforced};
use crate::config::{Runtime as Choice, SandboxSettings};
use crate::domain::Trouble;
use crate::sandbox::disk::{Cache, supports_overlay};
use crate::sandbox::failure::{self, blocking};
use crate::sandbox::quote;
use anyhow::{Result, bail};
use rustix::process::{getgid, getuid};
use serde_json::Value;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// SELinux would refuse the host's sockets and programs, which cannot be relabelled.
const ISOLATION: &str = "run --rm --interactive --network=none --read-only --cap-drop=all \
    --security-opt=no-new-privileges --security-opt=label=disable --log-driver=none \
    --hostname=sandbox --no-healthcheck --init=false --stop-signal=KILL --workdir=/ \
    --entrypoint=/bin/sh";
const PODMAN_ISOLATION: &str =
    "--http-proxy=false --env-host=false --image-volume=ignore --read-only-tmpfs=false";
/// In a run's folder: the script that removes its container. No sandbox sees it.
const REMOVAL: &str = "removal.sh";

pub struct Engine {
    program: String,
    podman: bool,
    rootless: bool,
    pub in_vm: bool,
    pub limits_memory: bool,
    pub limits_processes: bool,
}

impl Engine {
    pub async fn probe(choice: Choice, cache: &Cache) -> Result<(RuntimeInfo, Self), Trouble> {
        let podman = choice != Choice::Docker;
        let (name, title) = if podman { ("podman", "Podman") } else { ("docker", "Docker") };
        let program = on_path(name).map(|path| path.display().to_string()).ok_or_else(|| {
            let remedy =
                format!("Install {title}, or change `runtime` or the repository's `image`.");
            failure::sandbox(format!("{title} is not installed."), remedy)
        })?;
        let facts = ask_about_itself(&program).await.map_err(|cause| {
            let cause = cause.to_string();
            failure::sandbox(
                format!("{title} cannot run here: {}.", cause.trim().trim_end_matches('.')),
                format!("Start or mend it until `{name} info` works."),
            )
        })?;
        let (host, store) = (&facts["host"], &facts["store"]);
        let lists = |list: &Value, word: &str| list.to_string().contains(word);
        let rootless =
            host["security"]["rootless"] == true || lists(&facts["SecurityOptions"], "rootless");
        if !rootless && choice == Choice::Auto {
            return Err(failure::sandbox(
                "Podman runs as root here.",
                "Run fullsend as an ordinary user, or accept that with `runtime = \"podman\"`.",
            ));
        }
        let filtered = host["security"]["seccompEnabled"] == true
            || lists(&facts["SecurityOptions"], "seccomp");
        if !filtered || lists(&facts["SecurityOptions"], "unconfined") {
            return Err(failure::sandbox(
                format!("{title} filters no system calls here."),
                "Turn its seccomp profile on, or use bubblewrap.",
            ));
        }
        let controls = |controller: &str, docker_name: &str| {
            let delegated = !rootless || host["cgroupVersion"] == "v2";
            (delegated && lists(&host["cgroupControllers"], controller))
                || facts[docker_name] == true
        };
        let engine = Self {
            program,
            podman,
            rootless,
            in_vm: !cfg!(target_os = "linux") || facts["OperatingSystem"] == "Docker Desktop",
            limits_memory: controls("memory", "MemoryLimit"),
            limits_processes: controls("pids", "PidsLimit"),
        };
        // Only the kernel's own overlay, mounted without privileges, writes what `export` reads.
        let native = rootless
            && host["serviceIsRemote"] != true
            && store["graphStatus"]["Native Overlay Diff"] == "true";
        let cache = cache.clone();
        let overlay = blocking("try an overlay", move || {
            let folder = cache.new_folder()?;
            let works = native && supports_overlay(folder.path());
            folder.remove();
            Ok(works)
        });
        let version = facts["version"]["Version"].as_str().or(facts["ServerVersion"].as_str());
        let info = RuntimeInfo {
            name,
            version: version.unwrap_or_default().into(),
            // A container that would not be removed could still write to a reused copy.
            workspace: if overlay.await? { WorkspaceKind::Overlay } else { WorkspaceKind::NewCopy },
            unenforced: unenforced(
                engine.limits_memory || !(engine.in_vm || host["serviceIsRemote"] == true),
                engine.limits_processes,
                getuid().is_root(),
            ),
        };
        Ok((info, engine))
    }

    /// In each case, the user inside is the owner of the workspace.
    pub fn user(&self) -> (u32, u32) {
        match (self.podman, self.rootless) {
            (false, true) => (0, 0),
            _ => (getuid().as_raw(), getgid().as_raw()),
        }
    }

    pub fn launch(
        &self,
        settings: &SandboxSettings,
        image: &str,
        mounts: &[Mount],
        folder: &Path,
    ) -> Result<(Launch, Init)> {
        let name = format!("fullsend-{:016x}", fastrand::u64(..));
        let mut command = Command::new(&self.program);
        command.current_dir("/").args(ISOLATION.split(' ')).args(["--name", &name]);
        if self.podman {
            command.args(PODMAN_ISOLATION.split(' '));
        }
        let (uid, gid) = self.user();
        command.arg(format!("--user={uid}:{gid}"));
        if self.podman && self.rootless {
            command.arg("--userns=keep-id");
        }
        if self.limits_memory {
            let memory = settings.memory_mb;
            command.args([format!("--memory={memory}m"), format!("--memory-swap={memory}m")]);
        }
        if self.limits_processes {
            command.arg(format!("--pids-limit={}", settings.max_processes));
        }
        for mount in mounts {
            command.arg("--volume").arg(volume(mount)?);
        }
        command.args(["--", image]);
        let removal = self.removal(&name, mounts);
        fs::write(folder.join(REMOVAL), &removal)?;
        let mut inspect = Command::new(&self.program);
        inspect.args(["inspect", "--format", "{{.State.Pid}}", &name]).current_dir("/");
        let launch = Launch {
            command,
            ending: Ending::Run(removal),
            // The first start pulls the image.
            patience: Duration::from_mins(20),
            remedy: "Give the repository an `image`, by its full name, that can be pulled and has \
                     `/bin/sh`.",
            workspace: None,
        };
        Ok((launch, Init::PrintedBy(inspect)))
    }

    fn removal(&self, container: &str, mounts: &[Mount]) -> String {
        let program = quote(&self.program);
        // The kernel leaves these to the container's root, which on the host is another user.
        let work: String = (mounts.iter())
            .filter_map(|mount| match &mount.access {
                Access::Overlay { work, .. } => Some(format!(" {}", quote(work.to_str()?))),
                _ => None,
            })
            .collect();
        let mut script = format!("{program} rm --force --volumes {container}\n");
        if !work.is_empty() {
            script += &format!("{program} unshare rm -rf --{work}\n");
        }
        script
    }
}

/// For a run's folder that was abandoned, as by a power cut.
pub fn remove_container_of(folder: &Path) {
    let script = folder.join(REMOVAL);
    if script.is_file() {
        // Most often the container is gone already.
        let _ = Command::new("/bin/sh").arg(script).current_dir("/").output();
    }
}

async fn ask_about_itself(program: &str) -> Result<Value> {
    let mut command = tokio::process::Command::new(program);
    command.args(["info", "--format", "{{json .}}"]).current_dir("/");
    let answer = command.stdin(Stdio::null()).kill_on_drop(true).output();
    let output = tokio::time::timeout(Duration::from_mins(1), answer).await??;
    let facts = serde_json::from_slice::<Value>(&output.stdout);
    if let Some(error) = facts.as_ref().ok().and_then(|facts| facts["ServerErrors"][0].as_str()) {
        bail!("{error}");
    }
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        bail!("{}", said.trim().lines().next_back().unwrap_or("it failed without a word"));
    }
    Ok(facts?)
}

fn volume(mount: &Mount) -> Result<String, Trouble> {
    let text = |path: &Path| {
        path.to_str().filter(|text| !text.contains([':', ','])).map(String::from).ok_or_else(|| {
            failure::sandbox(
                format!("A container cannot mount {}.", path.display()),
                "Move it to a path in UTF-8 without a colon or a comma.",
            )
        })
    };
    let options = match &mount.access {
        Access::ReadOnly => "ro".into(),
        Access::Writable => "rw".into(),
        Access::Overlay { upper, work } => {
            format!("O,upperdir={},workdir={}", text(upper)?, text(work)?)
        }
    };
    Ok(format!("{}:{}:{options}", text(&mount.host)?, text(&mount.inside)?))
}
