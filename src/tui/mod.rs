//! The dashboard. It is only a client of the daemon's socket.
//!
//! [`App`] holds all state. [`App::update`] turns an [`Event`] into [`Effect`]s without any I/O,
//! [`App::draw`] paints a frame, and `runtime` connects both to the terminal and the socket.

mod keymap;
mod runtime;
mod screens;
mod state;
mod theme;
mod update;
mod widgets;

pub use keymap::Keymap;
pub use runtime::{require_terminal, run};
pub use state::App;
pub use theme::Theme;
pub use update::{Effect, Event};

use crate::config::DashboardSettings;
use std::path::PathBuf;

#[derive(Debug, Clone)]
pub struct Options {
    pub socket: PathBuf,
    pub read_only: bool,
    pub settings: DashboardSettings,
    /// Holds the user's `themes/`.
    pub config_dir: PathBuf,
    /// A short notice that stays on every screen.
    pub banner: Option<String>,
    /// Quitting then asks whether to leave the daemon working.
    pub started_daemon: bool,
}

/// A mistake in a key binding or a theme.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct SettingsError(String);

/// The name among `known` that is nearest to a mistyped one.
fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> &'a str {
    known.into_iter().min_by_key(|name| strsim::levenshtein(typed, name)).unwrap_or_default()
}
