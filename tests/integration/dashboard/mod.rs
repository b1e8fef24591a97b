//! The dashboard and the socket client.

mod binary;
mod client;
mod decisions;
mod harness;
mod properties;
mod reading;
mod screens;
mod server;
mod settings;
mod split;
mod world;
