//! What the daemon remembers, in SQLite.

pub mod similar;
