//! The practice GitHub: a stateful stand-in on loopback that serves the REST API and git.
//!
//! [`PracticeGitHub`] is the server. [`PracticeRepo`] acts as the people on it would, and reads
//! what became of it. Both are for scripts that the project writes itself, so a request that
//! makes no sense, such as a comment on an issue that was never opened, panics.

mod api;
mod faults;
mod handle;
mod message;
mod render;
mod server;
mod smart_http;
mod state;
mod traffic;

pub use faults::{Fault, RequestInfo};
pub use handle::{PracticeGitHub, PracticeRepo, Push};
pub use state::{CheckReport, CommitStatus, Role};
pub use traffic::{Counters, Exchange, LoggedRequest};

/// The account that administers every repository.
pub const MAINTAINER: &str = "maintainer";
