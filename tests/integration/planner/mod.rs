//! Tests of the planner.

mod rules;
mod simulation;
mod sizes;
mod world;
