//! Tests of the guard.

mod commands;
pub mod fuzz;
mod markdown;
mod paths;
mod secrets;
mod text;

/// Built here, so that no scanner finds a token in the source.
fn token(prefix: &str, length: usize) -> String {
    prefix.chars().chain("aB3dE6gH9jK2mN5pQ8sT1vW4yZ7".chars().cycle().take(length)).collect()
}
