//! The whole product, in a user's words: the real binary, git, store and sandbox.

mod as_merged;
mod caps;
pub mod checks;
mod coding;
mod commands;
mod estimates;
mod grants;
pub mod main_job;
mod merging;
mod money;
mod operating;
mod real_things;
mod reviews;
mod rights;
mod settings;
mod test_results;
mod trace;
mod triage;
pub mod world;
