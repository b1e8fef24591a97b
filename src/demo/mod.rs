//! The practice GitHub and the scripted model, shared by the demo, the tests and the benchmarks.

pub mod github;
mod headless;
pub mod model;
mod script;
mod stage;
mod story;

pub use headless::play_through;
pub use stage::Stage;
