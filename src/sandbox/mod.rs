//! Where agents and a project's code run: start at a commit, run, export changes, stop.

mod disk;
mod environment;
mod failure;
mod forwarder;
mod guest;
mod output;
mod own_servers;
mod running;
mod runtime;
mod sandboxes;
mod shell;
mod spec;
mod trust_store;

pub use disk::{MAX_EXPORT_BYTES, MAX_EXPORT_FILES, MAX_FILE_BYTES};
pub use environment::{Environment, FailedStep, SetupStep, StepKind};
pub use forwarder::run_helper_if_asked;
pub use guest::{CERTIFICATE_VARIABLES, certificates_in};
pub(crate) use output::Excerpt;
pub use running::{Exporter, Sandbox};
pub use runtime::{RuntimeInfo, WorkspaceKind};
pub use sandboxes::Sandboxes;
pub use shell::quote;
pub use spec::{HOME, JAVA_TRUST_STORE, PROXY_PORT, SCRATCH, Service, Spec, WORKSPACE};
