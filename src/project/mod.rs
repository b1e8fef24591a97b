//! What a repository is made of, and the commands that set it up and test it.

mod files;
mod language;
mod offline;
pub mod orphans;
mod paths;
pub mod pip;
mod recognise;
mod systems;

pub use language::Language;
pub use offline::OFFLINE;
pub use paths::{is_dependency_file, is_dependency_store, is_in_test_folder, is_source, is_test};
pub use recognise::{Part, Project};
pub mod reports;
