//! Everything that a command prints passes through here, so that no text can steer the terminal.

use crate::domain::Timestamp;
use crate::guard::{terminal_line, terminal_text};
use anyhow::{Context, Result};
use std::io::{self, IsTerminal, Write};
use unicode_width::UnicodeWidthStr;

/// The reader has had enough, as `head` does.
#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct Closed;

/// The command has printed its result, which is not a success.
#[derive(Debug, thiserror::Error)]
#[error("it did not succeed")]
pub struct Unsuccessful;

pub fn print(text: &str) -> Result<()> {
    write(terminal_text(text))
}

/// For a command that has more to do than to print.
pub fn print_if_read(text: &str) -> Result<()> {
    print(text).or_else(|error| if error.is::<Closed>() { Ok(()) } else { Err(error) })
}

/// To standard error.
pub fn note(text: &str) {
    // There is nowhere left to report a failure of this.
    let _ = writeln!(io::stderr(), "{}", terminal_text(text).trim_end());
}

pub fn json(value: &impl serde::Serialize) -> Result<()> {
    let json = if io::stdout().is_terminal() {
        serde_json::to_string_pretty(value)
    } else {
        serde_json::to_string(value)
    }?;
    // JSON allows these unescaped, but a terminal obeys them.
    let steers =
        |c| matches!(c, '\u{7f}'..='\u{9f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let mut escaped = String::with_capacity(json.len() + 1);
    for c in json.chars() {
        if steers(c) { escaped += &format!("\\u{:04x}", u32::from(c)) } else { escaped.push(c) }
    }
    write(escaped)
}

fn write(mut text: String) -> Result<()> {
    if !text.ends_with('\n') {
        text.push('\n');
    }
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(Closed.into()),
        written => written.context("Cannot write the output"),
    }
}

/// Indented lines whose columns line up.
pub fn table<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| terminal_line(&cell))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let mut text = String::new();
    for row in rows {
        for (cell, width) in row.iter().zip(widths) {
            text.extend(["  ", cell, &" ".repeat(width - cell.width())]);
        }
        text.truncate(text.trim_end_matches(' ').len());
        text.push('\n');
    }
    text
}

/// A heading over `body`, after a blank line. Nothing for an empty body.
pub fn section(heading: &str, body: &str) -> String {
    if body.is_empty() { String::new() } else { format!("\n{heading}\n{body}") }
}

/// With a prefix on each line, someone's text cannot pass for fullsend's own.
pub fn prefixed(prefix: &str, text: &str) -> String {
    let line = |line| format!("{}\n", format!("{prefix}{line}").trim_end());
    terminal_text(text).trim_end().lines().map(line).collect()
}

pub fn length_of_time(seconds: f64) -> String {
    match seconds.round() as u64 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h {}m", seconds / 3600, seconds / 60 % 60),
        seconds => format!("{}d {}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

pub fn local_time(at: Timestamp, format: &str) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime(format).to_string()
}

/// A value's name in the JSON output.
pub fn name_of(value: impl serde::Serialize) -> String {
    serde_json::to_string(&value).unwrap_or_default().trim_matches('"').to_owned()
}
