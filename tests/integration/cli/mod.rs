//! Tests of the real binary's command line.

mod acting;
mod reading;
mod scripted;
mod setup;
mod user;
