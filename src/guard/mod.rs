//! Pure checks on untrusted text and diffs.

mod characters;
mod codeowners;
mod commands;
mod defuse;
mod escape;
mod gitea;
mod markdown;
mod marker;
mod patterns;
mod plain;
mod prose;
mod references;
mod regions;
mod secrets;
mod visible;

pub use crate::md;
pub use characters::{terminal_line, terminal_text};
pub use codeowners::CodeOwners;
pub use commands::commands;
pub use gitea::without_hidden_by_gitea;
pub use markdown::{Argument, Markdown};
pub use marker::Marker;
pub use patterns::{check_pattern, matching_paths};
pub use plain::{plain_line, plain_text};
pub use references::closing_references;
pub use secrets::{SecretFound, find_secrets, redact_secrets};
pub use visible::{text_hash, visible_text};
