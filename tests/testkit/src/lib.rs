//! Stand-ins for GitHub and for the models' providers, for fullsend's tests and benchmarks.

pub mod github;
pub mod model;
