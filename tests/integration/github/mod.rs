//! The GitHub client, and the practice GitHub that it is tested against.

mod apps;
mod attachments;
mod changes;
mod checks;
mod conformance;
mod failures;
mod fixtures;
mod limits;
mod merging;
mod moves;
mod odd_answers;
pub mod openapi;
mod people;
mod proxy;
mod smart_http;
mod support;
mod writes;
