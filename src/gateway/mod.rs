//! All that a sandbox may reach.

mod dial;
mod egress;
mod hosts;
mod model;
mod model_request;
mod model_stream;
mod network;

pub use egress::{Egress, OnRefused};
pub use hosts::{HostRules, is_public, parse_host};
pub use model::ModelGateway;
pub use network::{Network, Reach};
