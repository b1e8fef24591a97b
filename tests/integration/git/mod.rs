//! Tests of the git.

mod checkout;
mod commits;
mod diffs;
pub mod support;
mod tls;
mod transfer;
