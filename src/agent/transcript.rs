//! Where a run's steps go: most often into a file.

use super::text::head_and_tail;
use crate::domain::{Entry, Step, Timestamp};
use crate::guard::redact_secrets;
use std::fs::{DirBuilder, File};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::Path;
use std::sync::Arc;

const STEP_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub struct Transcript(Arc<dyn Fn(Step) + Send + Sync>);

impl Transcript {
    /// Hands each step to `listener`, with its secrets taken out.
    pub fn heard_by(listener: impl Fn(Step) + Send + Sync + 'static) -> Self {
        Self(Arc::new(listener))
    }

    /// Goes on after whatever the file holds already.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        if let Some(folder) = path.parent() {
            DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        }
        let mut file =
            File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
        // A line that a crash cut off must not take the next one with it.
        if let Some(end) = file.metadata()?.len().checked_sub(1) {
            let mut last = [0];
            file.read_exact_at(&mut last, end)?;
            if last != *b"\n" {
                file.write_all(b"\n")?;
            }
        }
        Ok(Self::heard_by(move |step| append(&file, step)))
    }

    pub fn push(&self, mut step: Step) {
        match &mut step {
            Step::Note { text }
            | Step::Prompt { text }
            | Step::Text { text }
            | Step::Output { text, .. }
            | Step::Result { json: text } => clean(text),
            Step::Call { tool, input } => [tool, input].into_iter().for_each(clean),
            Step::Cost { .. } => {}
        }
        (self.0)(step);
    }

    pub fn note(&self, text: impl Into<String>) {
        self.push(Step::Note { text: text.into() });
    }
}

/// A transcript that cannot be written does not stop the run.
fn append(mut file: &File, step: Step) {
    let line = serde_json::to_string(&Entry { at: Timestamp::now(), step });
    let written =
        line.map_err(io::Error::from).and_then(|it| file.write_all((it + "\n").as_bytes()));
    if let Err(error) = written {
        tracing::warn!(%error, "a step could not be added to its transcript");
    }
}

fn clean(text: &mut String) {
    *text = head_and_tail(&redact_secrets(text), STEP_BYTES).into_owned();
}

/// The entries that begin within `max_bytes` of `offset`, and the offset to go on from.
/// A line that is still being written is left for the next call.
pub fn read_transcript(
    path: impl AsRef<Path>,
    offset: u64,
    max_bytes: u64,
) -> io::Result<(Vec<Entry>, u64)> {
    let mut file = BufReader::new(File::open(path)?);
    file.seek(SeekFrom::Start(offset))?;
    let (mut entries, mut next, mut line) = (Vec::new(), offset, Vec::new());
    while next - offset < max_bytes {
        line.clear();
        file.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            break;
        }
        next += line.len() as u64;
        entries.extend(serde_json::from_slice::<Entry>(&line).ok());
    }
    Ok((entries, next))
}
