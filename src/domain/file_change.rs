//! A change to one file, as it travels between a sandbox and a commit.

/// What one path holds after a change. It is untrusted until a commit accepts it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct FileChange {
    /// Relative to the repository's root, with `/` between components. Need not be UTF-8.
    pub path: Vec<u8>,
    pub content: FileContent,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileContent {
    File {
        bytes: Vec<u8>,
        executable: bool,
    },
    /// A symbolic link and its target, which is never followed.
    Link(Vec<u8>),
    Deleted,
}
