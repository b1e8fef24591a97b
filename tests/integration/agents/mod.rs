//! The agents, in a real sandbox, against the scripted model.

pub mod bench;
mod builtin;
mod clis;
mod command;
mod gateway;
mod money;
mod prompts;
mod providers;
mod reasoning;
mod refusals;
mod resume;
mod strict;
mod tape;
mod tokens;
mod transcript;
mod turns;
