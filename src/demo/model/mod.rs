//! A scripted model on loopback, behind the APIs of Anthropic and OpenAI.

mod cache;
mod moves;
mod server;
mod stream;
mod turn;

pub use moves::{Gate, Move};
pub use server::{Logged, ScriptedModel};
pub use turn::{Job, Turn};

/// The three APIs that it speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Api {
    Messages,
    ChatCompletions,
    Responses,
}
