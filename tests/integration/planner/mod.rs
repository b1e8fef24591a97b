//! Tests of the planner.

mod diagram;
mod rules;
mod simulation;
mod sizes;
mod world;
