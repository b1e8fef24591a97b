//! The runtime's process on the host, and its certain end.

use crate::sandbox::disk::{Watch, Workspace};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, io, thread};
use tokio::sync::oneshot;

pub struct Launch {
    pub command: Command,
    pub ending: Ending,
    /// How long a start may take.
    pub patience: Duration,
    /// For a start that fails.
    pub remedy: &'static str,
    /// Kept until the last process is gone.
    pub workspace: Option<Arc<Workspace>>,
}

pub enum Ending {
    /// Kill the process that bubblewrap names in this file.
    KillInit(PathBuf),
    /// Run this script, which removes the container.
    Run(String),
}

/// Dropping it ends the sandbox's processes.
pub struct Process {
    alive: mpsc::Sender<()>,
    ended: oneshot::Receiver<()>,
}

impl Process {
    /// With its stdin, stdout and stderr.
    pub async fn spawn(launch: Launch) -> io::Result<(Self, [OwnedFd; 3])> {
        let Launch { mut command, ending, workspace, .. } = launch;
        let (stdin, stdout, stderr) = (io::pipe()?, io::pipe()?, io::pipe()?);
        // In a group of its own, Ctrl-C reaches the daemon alone, which then stops in order.
        command.stdin(stdin.0).stdout(stdout.1).stderr(stderr.1).process_group(0);
        restore_signals(&mut command);
        let (report, started) = oneshot::channel();
        let (alive, released) = mpsc::channel::<()>();
        let (end, ended) = oneshot::channel::<()>();
        // Bubblewrap dies with the thread that started it, and a pool's threads come and go.
        thread::Builder::new().name("sandbox".into()).spawn(move || {
            match Children::spawn(command, ending) {
                Ok(children) => {
                    let _ = report.send(Ok(()));
                    // Watched from here, since a background process writes between commands too.
                    while released.recv_timeout(Watch::INTERVAL) == Err(RecvTimeoutError::Timeout)
                        && !workspace.as_deref().is_some_and(Workspace::is_too_much)
                    {
                    }
                    children.end();
                }
                Err(error) => drop(report.send(Err(error))),
            }
            drop(workspace);
            drop(end);
        })?;
        started.await.map_err(io::Error::other)??;
        Ok((Self { alive, ended }, [stdin.1.into(), stdout.0.into(), stderr.0.into()]))
    }

    pub async fn stop(self) {
        drop(self.alive);
        let _ = self.ended.await;
    }
}

/// Under `nohup` or a script's `&`, these signals are ignored. Children inherit that, no shell can
/// undo it, and a project's tests of signals would fail.
#[allow(unsafe_code)]
fn restore_signals(command: &mut Command) {
    // SAFETY: `signal` is async-signal-safe, so it may be called between fork and exec.
    unsafe {
        command.pre_exec(|| {
            for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT] {
                libc::signal(signal, libc::SIG_DFL);
            }
            Ok(())
        });
    }
}

enum Children {
    Bubblewrap { runtime: Child, info: PathBuf },
    Engine { client: Child, watchdog: Child },
}

impl Children {
    fn spawn(mut command: Command, ending: Ending) -> io::Result<Self> {
        match ending {
            Ending::KillInit(info) => Ok(Self::Bubblewrap { runtime: command.spawn()?, info }),
            // A container outlives its client. The watchdog is out of an agent's reach, and acts
            // when its stdin closes, which happens however the daemon ends.
            Ending::Run(remove) => {
                let mut watchdog = Command::new("/bin/sh")
                    .args(["-c", &format!("trap '' HUP INT TERM; read -r _; {remove}")])
                    .current_dir("/")
                    .stdin(Stdio::piped())
                    .stdout(Stdio::null())
                    .stderr(Stdio::null())
                    .process_group(0)
                    .spawn()?;
                let client = command.spawn().inspect_err(|_| drop(watchdog.wait()))?;
                Ok(Self::Engine { client, watchdog })
            }
        }
    }

    fn end(self) {
        match self {
            // When process 1 has been waited for, the kernel has ended all the others.
            Self::Bubblewrap { mut runtime, info } => {
                if let Ok(None) = runtime.try_wait() {
                    let init = init_in(&info).unwrap_or(Pid::from_child(&runtime));
                    let _ = kill_process(init, Signal::KILL);
                    let _ = runtime.wait();
                }
            }
            Self::Engine { mut client, mut watchdog } => {
                let _ = watchdog.wait();
                let _ = kill_process_group(Pid::from_child(&client), Signal::KILL);
                let _ = client.wait();
            }
        }
    }
}

pub fn init_in(info: &Path) -> Option<Pid> {
    let info: serde_json::Value = serde_json::from_slice(&fs::read(info).ok()?).ok()?;
    Pid::from_raw(info["child-pid"].as_u64()?.try_into().ok()?)
}
