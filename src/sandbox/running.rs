//! A started sandbox.

use super::disk::Workspace;
use super::failure::{self, blocking};
use super::guest::Guest;
use super::output::{Excerpt, Lines};
use super::runtime::{MemoryWatch, Runtime};
use super::shell::{Channel, Shell, quote};
use super::spec::WORKSPACE;
use crate::domain::{CommandRun, FileChange, Trouble};
use std::io;
use std::sync::Arc;
use std::time::Duration;

const FILE_TIMEOUT: Duration = Duration::from_mins(2);
/// Linux takes 128 KiB in one argument.
const COMMAND_BYTES: usize = 120 << 10;
/// What shells report for a process that was killed, and for one that could not be run.
const KILLED: i32 = 137;
const NOT_RUN: i32 = 126;

/// Dropping it kills its processes and removes its files.
pub struct Sandbox {
    runtime: Arc<Runtime>,
    guest: Guest,
    workspace: Arc<Workspace>,
    shell: Option<Shell>,
    /// Of the latest shell.
    memory: Option<MemoryWatch>,
    /// A request was abandoned halfway, so the shell is still busy with it.
    interrupted: bool,
}

pub struct Exporter(Arc<Workspace>);

impl Exporter {
    pub async fn export(&self) -> Result<Vec<FileChange>, Trouble> {
        let workspace = self.0.clone();
        blocking("collect the changes", move || workspace.export()).await
    }
}

impl Sandbox {
    pub(super) async fn start(
        runtime: Arc<Runtime>,
        guest: Guest,
        workspace: Workspace,
    ) -> Result<Self, Trouble> {
        let workspace = Arc::new(workspace);
        let mut sandbox =
            Self { runtime, guest, workspace, shell: None, memory: None, interrupted: false };
        match sandbox.boot().await {
            Ok(shell) => {
                sandbox.shell = Some(shell);
                Ok(sandbox)
            }
            Err(trouble) => {
                sandbox.stop().await;
                Err(trouble)
            }
        }
    }

    /// Runs `command` in the checkout, with bash where there is one. Files and background
    /// processes last from one command to the next; the directory and variables do not.
    /// At the time limit every process in the sandbox is killed, and the files stay.
    pub async fn run(&mut self, command: &str, timeout: Duration) -> Result<CommandRun, Trouble> {
        self.execute(command, timeout, |_| ()).await
    }

    /// Like [`Self::run`], and hands over each line of stdout and stderr as it comes.
    pub async fn stream(
        &mut self,
        command: &str,
        timeout: Duration,
        mut on_line: impl FnMut(&str) + Send,
    ) -> Result<CommandRun, Trouble> {
        let mut lines = Lines::default();
        let run = self.execute(command, timeout, |bytes| lines.push(bytes, &mut on_line)).await;
        lines.finish(&mut on_line);
        run
    }

    /// Writes a file and any missing folders. A relative path starts at the checkout.
    pub async fn write_file(&mut self, path: &str, bytes: &[u8]) -> Result<(), Trouble> {
        let (file, workspace, bytes) = (resolve(path)?, self.workspace.clone(), bytes.to_vec());
        let parcel = blocking("hand a file in", move || workspace.parcel_of_bytes(&bytes)).await?;
        let script = format!(
            "f={file}; [ -f \"$f\" ] || [ ! -e \"$f\" ] || {{ echo 'not a regular file'; exit 1; }}
             [ -d \"${{f%/*}}/\" ] || mkdir -p \"${{f%/*}}\" && cat {} >\"$f\"",
            parcel.inside
        );
        self.must(&format!("write {path}"), &script).await
    }

    /// `None` if no regular file is there. One over `max_bytes` is a `TroubleKind::Limit`.
    pub async fn read_file(
        &mut self,
        path: &str,
        max_bytes: usize,
    ) -> Result<Option<Vec<u8>>, Trouble> {
        const MISSING: i32 = 3;
        let (file, enough) = (resolve(path)?, max_bytes.min(isize::MAX as usize - 1) + 1);
        let script =
            format!("([ -f {file} ] || exit {MISSING}; exec head -c {enough} {file}) >&3 2>&3");
        let mut bytes = Vec::new();
        let keep =
            |more: &[u8]| bytes.extend_from_slice(&more[..more.len().min(enough - bytes.len())]);
        match self.ask(&script, Channel::Files, FILE_TIMEOUT, keep).await? {
            Some(MISSING) => Ok(None),
            Some(0) if bytes.len() < enough => Ok(Some(bytes)),
            Some(0) => Err(failure::limit(
                format!("{path} is larger than the limit of {max_bytes} bytes."),
                "Make it smaller, or read a part of it with a command.",
            )),
            _ => Err(refused(&format!("read {path}"), &String::from_utf8_lossy(&bytes))),
        }
    }

    /// How the checkout differs from the commit, in order of path.
    pub async fn export(&mut self) -> Result<Vec<FileChange>, Trouble> {
        self.exporter().export().await
    }

    /// For exports while a command runs.
    pub fn exporter(&self) -> Exporter {
        Exporter(self.workspace.clone())
    }

    /// Makes `changes` in the checkout. They are exported even where `.gitignore` names them.
    pub async fn apply(&mut self, changes: &[FileChange]) -> Result<(), Trouble> {
        let (workspace, changes) = (self.workspace.clone(), changes.to_vec());
        let task = "apply the changes";
        let parcel = blocking(task, move || workspace.parcel_of_changes(&changes)).await?;
        let from = &parcel.inside;
        self.must(task, &format!("xargs -0 rm -rf -- <{from}/paths && cp -RP {from}/tree/. ."))
            .await
    }

    /// Returns once its processes and files are gone.
    pub async fn stop(self) {
        let workspace = self.into_workspace().await;
        // What a failure leaves is the next sweep's.
        let _ = tokio::task::spawn_blocking(move || workspace.release()).await;
    }

    /// Kills the processes and keeps the files.
    pub(super) async fn into_workspace(mut self) -> Arc<Workspace> {
        self.kill().await;
        self.workspace
    }

    async fn execute(
        &mut self,
        command: &str,
        timeout: Duration,
        mut sink: impl FnMut(&[u8]),
    ) -> Result<CommandRun, Trouble> {
        let mut output = Excerpt::default();
        let exit = if command.contains('\0') {
            output.push(b"A command cannot hold a NUL byte.");
            Some(NOT_RUN)
        } else if command.len() > COMMAND_BYTES {
            output.push(format!("A command can be {COMMAND_BYTES} bytes at most.").as_bytes());
            Some(NOT_RUN)
        } else {
            let mut keep = |bytes: &[u8]| {
                output.push(bytes);
                sink(bytes);
            };
            let limit =
                format!("the limit of {} MiB of memory (`memory_mb`)", self.runtime.memory_mb());
            if self.memory.as_ref().is_some_and(MemoryWatch::has_killed) {
                keep(
                    format!("[Background processes were killed for passing {limit}.]\n").as_bytes(),
                );
            }
            let script = format!("fullsend_run {}", quote(command));
            let exit = self.ask(&script, Channel::Output, timeout, &mut keep).await?;
            if self.shell.is_none() && self.memory.take().is_some_and(|watch| watch.has_killed()) {
                keep(format!("\n[Killed: the sandbox's processes passed {limit}.]\n").as_bytes());
            } else if exit == Some(KILLED) && self.runtime.has_memory_group() {
                keep(format!("\n[Killed, perhaps for passing {limit}.]\n").as_bytes());
            }
            exit
        };
        Ok(CommandRun { command: command.into(), exit, output: output.into_text() })
    }

    async fn must(&mut self, task: &str, script: &str) -> Result<(), Trouble> {
        let (script, mut said) = (format!("({script}) </dev/null >&3 2>&3"), Excerpt::default());
        let status =
            self.ask(&script, Channel::Files, FILE_TIMEOUT, |more| said.push(more)).await?;
        if status == Some(0) { Ok(()) } else { Err(refused(task, &said.into_text())) }
    }

    /// The exit status, or `None` at the time limit. The files are on the host, so a shell that
    /// is stuck or gone is simply replaced, which also ends every process that it started.
    async fn ask(
        &mut self,
        script: &str,
        channel: Channel,
        timeout: Duration,
        sink: impl FnMut(&[u8]),
    ) -> Result<Option<i32>, Trouble> {
        if self.interrupted || self.memory.as_ref().is_some_and(MemoryWatch::has_killed) {
            self.kill().await;
        }
        self.workspace.check_room()?;
        let shell = match self.shell.take() {
            Some(shell) => shell,
            None => self.boot().await?,
        };
        self.interrupted = true;
        let answer = self.shell.insert(shell).ask(script, channel, timeout, sink).await;
        if answer.is_err() {
            self.kill().await;
        }
        self.interrupted = false;
        self.workspace.check_room()?;
        Ok(match answer {
            Ok(status) => Some(status),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => None,
            Err(_) => Some(KILLED),
        })
    }

    async fn boot(&mut self) -> Result<Shell, Trouble> {
        let failed = |error| failure::explain("start the sandbox", error);
        let launch = self.runtime.launch(&self.guest, self.workspace.clone());
        let (launch, limit) = launch.map_err(failed)?;
        let shell = Shell::start(launch, &self.guest.boot).await;
        let shell = shell.or_else(|trouble| self.workspace.check_room().and(Err(trouble)))?;
        let watch = limit.map(|limit| limit.watch()).transpose();
        self.memory = watch.map_err(|error| failed(error.into()))?;
        Ok(shell)
    }

    async fn kill(&mut self) {
        if let Some(shell) = self.shell.take() {
            shell.stop().await;
        }
    }
}

/// `path` as an absolute shell word.
fn resolve(path: &str) -> Result<String, Trouble> {
    if path.contains('\0') {
        return Err(refused(&format!("use {path:?}"), "a path cannot hold a NUL byte"));
    }
    Ok(if path.starts_with('/') { quote(path) } else { quote(&format!("{WORKSPACE}/{path}")) })
}

fn refused(task: &str, output: &str) -> Trouble {
    let cause = output.lines().next_back().unwrap_or("no answer came in time");
    failure::sandbox(
        format!("Could not {task} in the sandbox: {cause}."),
        "Check the path and its permissions.",
    )
}
