//! What the forges' HTTP APIs have in common.

mod client;
mod limits;
mod pacing;
mod transport;

pub use client::Client;
pub use transport::{Request, Response, Stream, header_text};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use std::fmt::Display;
use std::time::Duration;

/// What one kind of forge expects of a client.
pub struct Profile {
    pub json_type: &'static str,
    pub concurrent_reads: usize,
    /// How long the server may be silent.
    pub read_timeout: Duration,
    /// How many things may be created within each length of time.
    pub creation_limits: &'static [(usize, Duration)],
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const RESERVED_BUT_SLASH: &AsciiSet = &RESERVED.remove(b'/');

/// Text as one segment of a path, or as a value in a query.
pub fn escape(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

pub fn escape_branch(name: &str) -> impl Display {
    utf8_percent_encode(name, RESERVED_BUT_SLASH)
}
