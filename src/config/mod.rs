//! The configuration file, its defaults, fullsend's folders and its secrets.

mod agents;
mod edit;
mod forges;
mod load;
mod origin;
mod paths;
mod policy;
mod restart;
mod secrets;
mod sections;
mod settings;
mod table;
mod values;

pub use edit::{save_commands, with_commands};
pub use forges::{AppSettings, ForgeSettings};
pub use load::ConfigError;
pub use paths::Paths;
pub use secrets::Secrets;
pub use settings::*;
pub(crate) use values::is_loopback;
