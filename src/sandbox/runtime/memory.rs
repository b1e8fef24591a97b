//! Limits the memory that a sandbox's processes use together, where no control group does.

use super::process::init_in;
use crate::sandbox::spec::INBOX;
use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{io, thread};

/// What a process holds that no file on disk backs. Pages that it shares are counted in full.
const RESIDENT: [&str; 3] = ["RssAnon:", "RssShmem:", "VmSwap:"];
/// The same with shared pages divided among their users, which takes far longer to read.
const PROPORTIONAL: [&str; 3] = ["Pss_Anon:", "Pss_Shmem:", "SwapPss:"];
/// The next look comes before the room that is left could be filled at this speed.
const KIB_PER_MILLISECOND: u64 = 4 << 10;
const LEAST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_millis(500);
/// Looking gets at most this part of the time.
const LOOKING_SHARE: u32 = 10;

/// Where the host's number for the sandbox's process 1 is found.
pub enum Init {
    /// Bubblewrap's information file.
    NamedIn(PathBuf),
    PrintedBy(Command),
}

pub struct MemoryLimit {
    pub megabytes: u64,
    pub init: Init,
    /// The sandbox's inbox on the host, by which its process 1 is recognised.
    pub inbox: PathBuf,
}

/// Kills the sandbox when it passes the limit. Dropping it ends the watch.
pub struct MemoryWatch {
    has_killed: Arc<AtomicBool>,
    _alive: mpsc::Sender<()>,
}

impl MemoryLimit {
    /// For a sandbox that has started.
    pub fn watch(self) -> io::Result<MemoryWatch> {
        let (_alive, released) = mpsc::channel();
        let has_killed = Arc::new(AtomicBool::new(false));
        let killing = has_killed.clone();
        thread::Builder::new().name("memory".into()).spawn(move || {
            let max_kib = self.megabytes.saturating_mul(1024);
            match Processes::find(self.init, &self.inbox) {
                Ok(processes) if processes.watch_until_over(max_kib, &released) => {
                    killing.store(true, Ordering::SeqCst);
                    let _ = kill_process(processes.init, Signal::KILL);
                }
                Err(error) if wait(&released, LONGEST_PAUSE) => {
                    tracing::warn!("`memory_mb` does not hold for a sandbox: {error:#}");
                }
                _ => {}
            }
        })?;
        Ok(MemoryWatch { has_killed, _alive })
    }
}

impl MemoryWatch {
    pub fn has_killed(&self) -> bool {
        self.has_killed.load(Ordering::SeqCst)
    }
}

/// Whether the watch is still wanted after `pause`.
fn wait(released: &Receiver<()>, pause: Duration) -> bool {
    released.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
}

struct Processes {
    init: Pid,
    /// The sandbox's own `/proc`, which lists all of its processes and no others.
    proc: File,
}

impl Processes {
    fn find(init: Init, inbox: &Path) -> Result<Self> {
        let init = match init {
            Init::NamedIn(info) => init_in(&info),
            Init::PrintedBy(mut command) => {
                let printed = command.stdin(Stdio::null()).output()?.stdout;
                let number = String::from_utf8_lossy(&printed).trim().parse::<u32>()?;
                Pid::from_raw(number.try_into()?)
            }
        };
        let init = init.context("its first process is not known")?;
        let root = format!("/proc/{}/root", init.as_raw_nonzero());
        let proc = File::open(format!("{root}/proc"))?;
        let identity = |path: &Path| path.metadata().map(|data| (data.dev(), data.ino()));
        let is_ours = identity(Path::new(&format!("{root}{INBOX}")))? == identity(inbox)?;
        ensure!(is_ours, "its processes are not on this computer");
        Ok(Self { init, proc })
    }

    /// Gives `false` if the watch is released first.
    fn watch_until_over(&self, max_kib: u64, released: &Receiver<()>) -> bool {
        let mut was_over = false;
        loop {
            let began = Instant::now();
            let used = match self.sum(resident) {
                rough if rough <= max_kib => rough,
                _ => self.sum(|process| proportional(process).or_else(|| resident(process))),
            };
            // Between `vfork` and `exec` a child shows all of its parent's memory as its own.
            if used > max_kib && was_over {
                return true;
            }
            was_over = used > max_kib;
            let safe = Duration::from_millis(max_kib.saturating_sub(used) / KIB_PER_MILLISECOND);
            let cheap = if was_over { Duration::ZERO } else { began.elapsed() * LOOKING_SHARE };
            if !wait(released, safe.max(cheap).clamp(LEAST_PAUSE, LONGEST_PAUSE)) {
                return false;
            }
        }
    }

    fn sum(&self, kib_of: impl Fn(&Path) -> Option<u64>) -> u64 {
        let of_process = |process: PathBuf| {
            // When its first thread has ended, only the others show a process's memory.
            kib_of(&process).or_else(|| numbered(&process.join("task")).find_map(|it| kib_of(&it)))
        };
        let proc = format!("/proc/self/fd/{}", self.proc.as_raw_fd());
        numbered(Path::new(&proc)).filter_map(of_process).sum()
    }
}

fn numbered(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit))
        .map(|entry| entry.path())
}

fn resident(process: &Path) -> Option<u64> {
    total(&process.join("status"), RESIDENT)
}

fn proportional(process: &Path) -> Option<u64> {
    total(&process.join("smaps_rollup"), PROPORTIONAL)
}

/// `None` unless `file` has all the fields.
fn total(file: &Path, fields: [&str; 3]) -> Option<u64> {
    // A process chooses its name, which need not be text.
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let kib = |field: &str| {
        let value = text.lines().find_map(|line| line.strip_prefix(field))?;
        value.trim_end_matches("kB").trim().parse::<u64>().ok()
    };
    fields.into_iter().map(kib).sum()
}
