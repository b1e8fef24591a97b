//! GitHub's REST API.

mod attachments;
mod auth;
mod branches;
mod cache;
mod checks;
mod client;
mod dedup;
mod events;
mod forge;
mod issues;
mod logs;
mod people;
mod pulls;
mod queue;
mod reads;
mod repo;

pub use super::{Account, Error, IssuePage, Result};
pub use auth::Credentials;
pub use branches::Branch;
pub use client::GitHub;
pub use forge::GitHubForge;
pub use repo::RepoApi;

use super::{lock, wire};
