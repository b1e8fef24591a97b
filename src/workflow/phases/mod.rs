//! The rules that move an item on, a file for each part of its way.

pub mod bookkeeping;
pub mod checks;
pub mod code;
pub mod decision;
pub mod lifecycle;
pub mod merge;
pub mod push;
pub mod review;
pub mod runs;
pub mod testing;
pub mod triage;
