//! The built-in agent. Its loop runs in the daemon, and only its commands enter the sandbox.

mod account;
mod answer;
mod conversation;
mod edit;
mod opening;
mod progress;
mod session;
mod tools;

pub use answer::answer;
pub use conversation::Conversation;
pub use opening::Opening;
pub use session::Session;
