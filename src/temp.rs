//! Temporary folders that do not outlast the process, however it ends.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::Once;

const PREFIX: &str = "fullsend-";
const RANDOM_DIGITS: usize = 12;

/// Removed when it is dropped. If the process is killed, a small shell removes it. If that is
/// killed too, the next [`sweep`] does.
#[derive(Debug)]
pub struct TempFolder {
    path: PathBuf,
    /// Tells a sweep that the folder is in use.
    _lock: File,
    _cleaner: Cleaner,
}

/// A folder that only this user can enter, with a path short enough for a Unix socket.
pub fn folder() -> io::Result<TempFolder> {
    static SWEPT: Once = Once::new();
    SWEPT.call_once(sweep);
    loop {
        let name =
            format!("{PREFIX}{:0RANDOM_DIGITS$x}", fastrand::u64(..1 << (4 * RANDOM_DIGITS)));
        let path = std::path::absolute(std::env::temp_dir())?.join(name);
        let cleaner = Cleaner::start(&path)?;
        DirBuilder::new().mode(0o700).create(&path)?;
        // Another process's sweep can take the folder before it is locked.
        let lock = match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            opened => opened?,
        };
        lock.lock_shared()?;
        if path.exists() {
            return Ok(TempFolder { path, _lock: lock, _cleaner: cleaner });
        }
    }
}

/// Removes this user's folders whose process is gone.
pub fn sweep() {
    let is_our_name = |name: &str| {
        name.strip_prefix(PREFIX).is_some_and(|random| {
            random.len() == RANDOM_DIGITS && random.bytes().all(|byte| byte.is_ascii_hexdigit())
        })
    };
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_our_name)
            && entry.metadata().is_ok_and(|data| data.is_dir() && data.uid() == user)
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl TempFolder {
    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for TempFolder {
    fn drop(&mut self) {
        // What a failure leaves is the next sweep's.
        let _ = fs::remove_dir_all(&self.path);
    }
}

/// Removes a folder once its input closes, which happens when this process ends.
#[derive(Debug)]
struct Cleaner(Child);

impl Cleaner {
    fn start(path: &Path) -> io::Result<Self> {
        let script = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1""#;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", script, "cleaner"]).arg(path).current_dir("/").process_group(0);
        command.env_clear().env("PATH", "/usr/bin:/bin:/run/current-system/sw/bin");
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        command.spawn().map(Self)
    }
}

impl Drop for Cleaner {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
