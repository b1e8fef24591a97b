//! The log: JSON lines in a file, and plain lines for whoever watches the daemon.

use crate::config::Paths;
use parking_lot::Mutex;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Arc;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// One earlier file of this size is kept.
const MAX_LOG_BYTES: u64 = 16 << 20;

pub fn init_logging(paths: &Paths, to_stderr: bool) {
    let file =
        Arc::new(LogFile { path: paths.log_dir.join("daemon.jsonl"), open: Mutex::default() });
    let json = tracing_subscriber::fmt::layer().json().flatten_event(true).with_span_list(false);
    let plain = tracing_subscriber::fmt::layer().with_target(false).with_writer(|| Terminal);
    tracing_subscriber::registry()
        .with(Targets::new().with_target("fullsend", Level::INFO))
        .with(json.with_writer(file).log_internal_errors(false))
        .with(to_stderr.then_some(plain.log_internal_errors(false)))
        .try_init()
        .ok();
}

/// Log lines quote people and agents.
struct Terminal;

impl Write for Terminal {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let text = crate::guard::terminal_text(&String::from_utf8_lossy(line));
        io::stderr().write_all(text.as_bytes()).map(|()| line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stderr().flush()
    }
}

struct LogFile {
    path: PathBuf,
    open: Mutex<Option<File>>,
}

impl Write for &LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        let mut open = self.open.lock();
        let mut file = match open.take() {
            Some(file) => file,
            None => File::options().create(true).append(true).mode(0o600).open(&self.path)?,
        };
        file.write_all(line)?;
        if file.metadata()?.len() > MAX_LOG_BYTES {
            std::fs::rename(&self.path, self.path.with_extension("1.jsonl"))?;
        } else {
            *open = Some(file);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
