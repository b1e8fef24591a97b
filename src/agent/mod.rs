//! The agents: their prompts, the built-in loop, and the programs that run inside a sandbox.

mod builtin;
mod checkpoint;
mod outcome;
mod process;
mod prompt;
mod render;
mod run;
mod text;
mod transcript;
mod work;

pub use outcome::{DuplicateJudgement, Outcome};
pub use prompt::{Context, HandBack, Prompt};
pub use run::Agent;
pub use transcript::{Transcript, read_transcript};
