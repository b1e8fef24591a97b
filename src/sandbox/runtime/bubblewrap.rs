//! Namespaces around the host's own system and toolchains.

use super::memory::Init;
use super::process::{Ending, Launch};
use super::toolchains::{Toolchains, on_path};
use super::{Access, Mount, RuntimeInfo, WorkspaceKind, system, unenforced};
use crate::sandbox::disk::{Cache, make_way, remove, shows_every_change, supports_overlay};
use crate::sandbox::{WORKSPACE, failure};
use anyhow::{Result, bail};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

const INSTALL: &str = "Install the `bubblewrap` package, or rootless Podman.";
const ALLOW: &str = "Allow bubblewrap to make user namespaces, or install rootless Podman.";
const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";
const APPARMOR: &str = "AppArmor keeps bubblewrap from making user namespaces. Give it a profile \
    with `sudo apt-get update && sudo apt-get install -y apparmor-profiles && \
    sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && \
    sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`.";
const ISOLATION: &str = "--unshare-all --unshare-user --cap-drop ALL --die-with-parent \
    --new-session --as-pid-1 --hostname sandbox --seccomp 3 --info-fd 4 --proc /proc --dev /dev";
pub const USER_ID: u32 = 1000;

pub struct Bubblewrap {
    program: PathBuf,
    pub toolchains: Toolchains,
}

impl Bubblewrap {
    pub fn probe(cache: &Cache) -> Result<(RuntimeInfo, Self)> {
        let Some(program) = on_path("bwrap") else {
            bail!(failure::sandbox("Bubblewrap is not installed.", INSTALL));
        };
        let version = Command::new(&program).arg("--version").output()?.stdout;
        let bubblewrap = Self { program, toolchains: Toolchains::find() };
        let folder = cache.new_folder()?;
        let attempt = |mounts: &[Mount]| -> Result<_> {
            let mut command = bubblewrap.launch(mounts, folder.path())?.0.command;
            Ok(command.stdin(Stdio::null()).output()?)
        };
        let [host, upper, work] = ["lower", "upper", "work"].map(|name| folder.path().join(name));
        [&host, &upper, &work].into_iter().try_for_each(fs::create_dir)?;
        let layered =
            Mount { host, inside: WORKSPACE.into(), access: Access::Overlay { upper, work } };
        let overlay = supports_overlay(folder.path()) && attempt(&[layered])?.status.success();
        let plain = if overlay { None } else { Some(attempt(&[])?) };
        let workspace = if overlay {
            WorkspaceKind::Overlay
        } else if shows_every_change(folder.path()) {
            WorkspaceKind::ReusedCopy
        } else {
            WorkspaceKind::NewCopy
        };
        folder.remove();
        if let Some(failed) = plain.filter(|output| !output.status.success()) {
            let cause = String::from_utf8_lossy(&failed.stderr);
            let cause = cause.trim().trim_end_matches('.');
            let problem = format!("Bubblewrap cannot run here: {cause}.");
            bail!(failure::sandbox(problem, if is_apparmors(cause) { APPARMOR } else { ALLOW }));
        }
        let info = RuntimeInfo {
            name: "bubblewrap",
            version: String::from_utf8_lossy(&version).replace("bubblewrap", "").trim().into(),
            workspace,
            unenforced: unenforced(true, false, rustix::process::getuid().is_root()),
        };
        Ok((info, bubblewrap))
    }

    /// `folder` takes the files that bubblewrap reads and writes.
    pub fn launch(&self, mounts: &[Mount], folder: &Path) -> Result<(Launch, Init)> {
        let (filter, info) = (folder.join("seccomp"), folder.join("info.json"));
        fs::write(&filter, filter_program()?)?;
        fs::write(&info, "")?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", r#"exec 3<"$1" 4>"$2"; shift 2; exec "$@""#, "bubblewrap"]);
        command.args([&filter, &info, &self.program]).args(ISOLATION.split(' '));
        command.current_dir("/").env_clear().envs(self.toolchains.variables.iter().cloned());
        command.args(["--uid", &USER_ID.to_string(), "--gid", &USER_ID.to_string()]);
        system::show(&mut command, folder)?;
        for Mount { host, inside, access } in mounts {
            match access {
                Access::ReadOnly => command.arg("--ro-bind").arg(host),
                Access::Writable => command.arg("--bind").arg(host),
                Access::Overlay { upper, work } => {
                    command.arg("--overlay-src").arg(host).arg("--overlay").args([upper, work])
                }
            }
            .arg(inside);
        }
        for path in self.toolchains.view.mounts().filter(|path| clear_place(path, mounts)) {
            command.arg("--ro-bind-try").args([path, path]);
        }
        for (link, target) in self.toolchains.view.links().filter(|(at, _)| clear_place(at, mounts))
        {
            command.arg("--symlink").args([target, link]);
        }
        command.args(["--remount-ro", "/dev", "--remount-ro", "/", "/bin/sh"]);
        let launch = Launch {
            command,
            ending: Ending::KillInit(info.clone()),
            patience: Duration::from_mins(1),
            remedy: "Run `fullsend doctor`.",
            workspace: None,
        };
        Ok((launch, Init::NamedIn(info)))
    }
}

/// AppArmor lets the namespace be made, and then denies the first thing that is done in it.
fn is_apparmors(cause: &str) -> bool {
    ["Permission denied", "Operation not permitted"].iter().any(|denial| cause.contains(denial))
        && fs::read_to_string(APPARMOR_SWITCH).is_ok_and(|switch| switch.trim() == "1")
}

/// Whether a toolchain can be shown at `path`. One that lies under `/tmp` lands in a folder that
/// the run could write before a restart, and bubblewrap must find no link to follow there.
fn clear_place(path: &Path, mounts: &[Mount]) -> bool {
    mounts.iter().all(|mount| match path.strip_prefix(&mount.inside) {
        Ok(rest) => {
            mount.inside.ends_with("tmp")
                && make_way(&mount.host, rest).and_then(|place| remove(&place)).is_ok()
        }
        Err(_) => true,
    })
}

fn filter_program() -> Result<Vec<u8>> {
    #[cfg(target_os = "linux")]
    if let Some(program) = super::seccomp::program() {
        return Ok(program);
    }
    let problem = "fullsend has no system call filter for bubblewrap on this kind of computer.";
    bail!(failure::sandbox(problem, "Install rootless Podman."))
}
