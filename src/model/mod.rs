//! Model providers: prices, metering, errors, and the client of the built-in agent.

mod api;
mod billing;
pub mod catalog;
mod client;
mod effort;
mod endpoint;
mod fault;
mod json;
mod keep_alive;
mod message;
mod patience;
mod profile;
mod refusal;
mod stream;
mod warmth;

pub use api::Api;
pub use billing::{Billing, CallCost, Counted};
pub use catalog::{Rates, Reasoning};
pub use client::{CallError, CallErrorKind, Model};
pub use effort::{Thinking, Wish};
pub use endpoint::Endpoint;
pub use fault::Fault;
pub use json::Json;
pub use keep_alive::{KeepAlive, Sent};
pub use message::{IMAGE_BYTES, Message, Reply, Request, Tool, ToolCall};
pub use patience::Patience;
pub use profile::{CacheLife, Pricing, Profile};
pub use stream::{Ending, Incoming};
