//! The vocabulary that every other module shares. No I/O.

mod facts;
mod file_change;
mod history;
mod hosts;
mod ids;
mod journal;
mod money;
mod record;
mod report;
mod request;
mod result;
mod state;
mod task;
mod test_result;
mod transcript;
mod view;
mod watch;

pub use facts::*;
pub use file_change::*;
pub use history::*;
pub use hosts::*;
pub use ids::*;
pub use jiff::Timestamp;
pub use journal::*;
pub use money::*;
pub use record::*;
pub use report::*;
pub use request::*;
pub use result::*;
pub use state::*;
pub use task::*;
pub use test_result::*;
pub use transcript::*;
pub use view::*;
pub use watch::*;
