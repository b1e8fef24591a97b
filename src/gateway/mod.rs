//! All that a sandbox may reach.

mod clients;
mod dial;
mod egress;
mod hosts;
mod model;
mod model_request;
mod model_stream;
mod network;
mod registries;
mod reply;
mod sign_in;

pub use dial::Target;
pub use egress::{Egress, OnRefused};
pub use hosts::{HostRules, is_public, parse_host};
pub use model::ModelGateway;
pub use network::{Network, Reach};
pub use registries::Registries;
pub use sign_in::SignIn;
