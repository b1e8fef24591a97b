//! The daemon's Unix socket.

mod message;

pub use message::*;
