//! Tests of the real binary's command line.

mod acting;
mod doctor;
mod models;
pub mod practice;
mod reading;
mod scripted;
mod setup;
mod starting;
pub mod user;
