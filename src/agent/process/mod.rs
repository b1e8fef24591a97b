//! Agents that are programs inside the sandbox: Claude Code, Codex, or the user's own command.

mod claude_code;
mod codex;
mod command;
mod launch;
mod locate;
mod program;

pub use program::Program;
