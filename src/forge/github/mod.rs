//! GitHub's REST API.

mod attachments;
mod auth;
mod branches;
mod cache;
mod checks;
mod client;
mod download;
mod forge;
mod issues;
mod limits;
mod logs;
mod namesakes;
mod pacing;
mod people;
mod pulls;
mod queue;
mod reads;
mod repo;
mod transport;
mod wire;

pub use super::{Account, Error, IssuePage, Result};
pub use auth::Credentials;
pub use branches::Branch;
pub use client::GitHub;
pub use forge::{GitHubForge, credentials};
pub use repo::RepoApi;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is whole after every statement, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
