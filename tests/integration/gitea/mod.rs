//! The Gitea client, against a real Gitea.

mod checks;
mod cli;
mod issues;
mod markdown;
mod people;
mod pulls;
pub mod server;
mod site;
