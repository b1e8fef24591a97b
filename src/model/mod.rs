//! Model providers: prices, metering, errors, and the client of the built-in agent.

mod billing;
pub mod catalog;
mod client;
mod dialect;
mod endpoint;
mod fault;
mod message;
mod profile;
mod warmth;

pub use billing::{Billing, Counted, Tab};
pub use catalog::{Rates, Reasoning};
pub use client::{CallError, Model};
pub use endpoint::Endpoint;
pub use fault::{Fault, Patience};
pub use message::{IMAGE_BYTES, Message, Reply, Request, Tool, ToolCall};
pub use profile::{CacheLife, Pricing, Profile};
