//! The built-in agent. Its loop runs in the daemon, and only its commands enter the sandbox.

mod answer;
mod conversation;
mod edit;
mod progress;
mod session;
mod tools;

pub use answer::answer;
pub use conversation::Conversation;
pub use session::Session;
