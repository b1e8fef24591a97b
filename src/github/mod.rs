//! GitHub's REST API.
//!
//! Three promises hold for every call. A write that may have landed is never sent again. The
//! token goes to the API's origin only. A fact that could not be read is an error, never an empty
//! answer.

mod attachments;
mod auth;
mod branches;
mod cache;
mod checks;
mod client;
mod download;
mod error;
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

pub use auth::Credentials;
pub use branches::Branch;
pub use client::GitHub;
pub use error::{Error, Result};
pub use issues::IssuePage;
pub use people::Account;
pub use repo::RepoApi;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// What these locks guard is whole after every statement, so a panic elsewhere does not spoil it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
