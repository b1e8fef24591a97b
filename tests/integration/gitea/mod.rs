//! The Gitea client, against a real Gitea.

pub mod server;
