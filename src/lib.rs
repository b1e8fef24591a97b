//! fullsend takes an issue to a merged pull request: triage, code, review, trace.
//!
//! The library exists for the binary, its tests and its benchmarks. It is not a stable API.

pub mod agent;
pub mod budget;
pub mod cli;
pub mod config;
pub mod daemon;
mod demo;
pub mod domain;
pub mod driver;
pub mod duplicates;
pub mod evidence;
pub mod forge;
pub mod gateway;
pub mod git;
pub mod guard;
pub mod model;
pub mod project;
pub mod protocol;
pub mod runner;
pub mod sandbox;
mod shared;
pub mod store;
pub mod temp;
pub mod tui;
pub mod workbench;
pub mod workflow;
