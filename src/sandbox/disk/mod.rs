//! A sandbox's files on the host.
//!
//! A layer is a checkout that no longer changes, with or without what a set-up added. A workspace
//! is one run's private view of a layer, moved on to the run's commit.

mod cache;
mod checkout;
mod dot_git;
mod export;
mod files;
mod layer;
mod litter;
mod overlay;
mod reads;
mod restore;
mod spares;
mod staged;
mod stamps;
mod watch;
mod workspace;

pub use cache::{Cache, digest};
pub use export::{MAX_EXPORT_BYTES, MAX_EXPORT_FILES, MAX_FILE_BYTES};
pub use files::{make_way, remove};
pub use layer::Layer;
pub use overlay::supports_overlay;
pub use reads::trace_git;
pub use stamps::shows_every_change;
pub use watch::Watch;
pub use workspace::{Source, Workspace};
