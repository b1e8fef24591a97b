//! The configuration file, its defaults, fullsend's folders and its secrets.

mod settings;

pub use settings::*;
