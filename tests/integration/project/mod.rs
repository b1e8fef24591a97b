//! What a repository is made of.

mod layout;
mod node;
mod paths;
mod python;
mod robustness;
mod support;
mod systems;
mod tools;
