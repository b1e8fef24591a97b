//! The practice GitHub and the scripted model, shared by the demo, the tests and the benchmarks.

pub mod github;

pub mod model;
