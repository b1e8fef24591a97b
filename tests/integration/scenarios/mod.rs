//! The whole product, in a user's words: the real binary, git, store and sandbox.

mod caps;
pub mod checks;
mod coding;
mod commands;
mod grants;
pub mod main_job;
mod merging;
mod money;
mod operating;
mod real_things;
mod reviews;
mod rights;
mod settings;
mod trace;
mod triage;
pub mod world;
