//! Tests of the runner.

mod code;
mod conflicts;
mod dependencies;
mod environment;
mod projects;
mod resume;
mod review;
mod support;
mod triage;
