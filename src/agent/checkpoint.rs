//! An interrupted run's conversation and changed files, kept in one file so that they match.

use super::builtin::Conversation;
use crate::domain::{FileChange, FileContent};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{self, Write};
use std::path::Path;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The task, the commit and the model that it belongs to.
    pub id: String,
    /// `None` where the workspace was not saved.
    pub files: Option<Vec<SavedFile>>,
    pub conversation: Conversation,
    /// The agent had finished.
    pub result: Option<Value>,
}

impl Checkpoint {
    /// A file that cannot be read, is another task's or holds no work is as good as none.
    pub fn load(path: &Path, id: &str) -> Option<Self> {
        let mut saved: Self = serde_json::from_slice(&std::fs::read(path).ok()?).ok()?;
        saved.conversation.upgrade();
        let has_work = saved.result.is_some()
            || !saved.conversation.turns.is_empty()
            || saved.files.as_ref().is_some_and(|files| !files.is_empty());
        (saved.id == id && has_work).then_some(saved)
    }
}

/// A crash leaves the old file or the new one.
pub fn write_whole(path: &Path, value: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    std::fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec(value)?)?;
    file.persist(path)?;
    Ok(())
}

/// A [`FileChange`], with its bytes in base64.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct SavedFile {
    path: String,
    kind: Kind,
    bytes: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Kind {
    File,
    Executable,
    Link,
    Deleted,
}

impl SavedFile {
    pub fn of(change: &FileChange) -> Self {
        let (kind, bytes) = match &change.content {
            FileContent::File { bytes, executable: false } => (Kind::File, bytes.as_slice()),
            FileContent::File { bytes, executable: true } => (Kind::Executable, bytes.as_slice()),
            FileContent::Link(target) => (Kind::Link, target.as_slice()),
            FileContent::Deleted => (Kind::Deleted, [].as_slice()),
        };
        Self { path: BASE64.encode(&change.path), kind, bytes: BASE64.encode(bytes) }
    }

    pub fn plain(path: &str, bytes: &[u8]) -> Self {
        Self { path: BASE64.encode(path), kind: Kind::File, bytes: BASE64.encode(bytes) }
    }

    pub fn change(&self) -> Option<FileChange> {
        let bytes = BASE64.decode(&self.bytes).ok()?;
        let content = match self.kind {
            Kind::File | Kind::Executable => {
                FileContent::File { bytes, executable: self.kind == Kind::Executable }
            }
            Kind::Link => FileContent::Link(bytes),
            Kind::Deleted => FileContent::Deleted,
        };
        Some(FileChange { path: BASE64.decode(&self.path).ok()?, content })
    }
}
