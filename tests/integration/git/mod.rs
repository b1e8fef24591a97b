//! Tests of the git.

mod checkout;
mod commits;
mod diffs;
mod prune;
pub mod support;
mod tls;
mod transfer;
