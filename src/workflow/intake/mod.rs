//! What people ask for, from a comment, a label or a key to its answer.

pub mod dispatch;
pub mod go_ahead;
pub mod label_events;
pub mod requests;
