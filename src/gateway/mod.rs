//! All that a sandbox may reach.

mod dial;
mod egress;
mod hosts;

pub use egress::{Egress, OnRefused};
pub use hosts::{HostRules, is_public, parse_host};
