//! The daemon's Unix socket.

mod client;
mod message;

pub use client::{Client, ClientError};
pub use message::*;
