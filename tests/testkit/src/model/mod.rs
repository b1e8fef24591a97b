//! A scripted model on loopback, behind the APIs of Anthropic and OpenAI. It refuses what they
//! refuse, and replies in the awkward shapes that they and their imitators use.

mod cache;
mod error;
mod moves;
mod reasoning;
mod rules;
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
