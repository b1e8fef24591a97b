//! `fullsend demo`: the real daemon, with a forge in memory and a scripted model.

mod forge;
mod headless;
mod model;
mod script;
mod stage;
mod story;

pub use headless::play_through;
pub use stage::Stage;
