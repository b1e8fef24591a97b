//! The one type of text that may be sent to a forge.

use super::characters::{fit, one_line};
use super::defuse::{self, cleaned};
use super::{Marker, escape, prose};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Serialize;
use std::fmt;

/// Markdown in which only fullsend's own words can act.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[serde(transparent)]
pub struct Markdown(String);

/// Like `format!`, for arguments that are [`Markdown`] or integers.
#[macro_export]
macro_rules! md {
    ($template:literal $(, $argument:expr)* $(,)?) => {
        // Through `concat!`, the template cannot capture a variable.
        $crate::guard::Markdown::from_macro(format_args!(
            concat!($template) $(, $crate::guard::Argument::argument(&$argument))*
        ))
    };
}

/// Stands where a fence needs a line end, if there is none. No untrusted text holds it.
const LINE_END: char = '\0';

const NOT_IN_URL: &AsciiSet = &CONTROLS
    .add(b' ')
    .add(b'"')
    .add(b'(')
    .add(b')')
    .add(b'<')
    .add(b'>')
    .add(b'[')
    .add(b']')
    .add(b'\\')
    .add(b'`')
    .add(b'|')
    .add(b'@');

impl Markdown {
    pub fn fixed(text: &'static str) -> Self {
        Self(text.to_owned())
    }

    /// Someone's paragraphs, with their lists, emphasis and code, in at most `max_chars`.
    pub fn prose(text: &str, max_chars: usize) -> Self {
        Self(fit(cleaned(text).trim(), max_chars, prose::paragraphs))
    }

    /// Someone's words on one line of at most `max_chars`, fit for a cell, a label or a summary.
    pub fn line(text: &str, max_chars: usize) -> Self {
        Self(fit(&one_line(&cleaned(text)), max_chars, prose::line))
    }

    pub fn code(text: &str) -> Self {
        let code = cleaned(text).trim().replace('\n', " ");
        Self(defuse::raw_triggers(&escape::cell_span(&code)))
    }

    /// A fence around the head and tail of `text`, about `max_chars` of it.
    pub fn block(language: &'static str, text: &str, max_chars: usize) -> Self {
        let code = head_and_tail(&cleaned(text), max_chars);
        Self(defuse::raw_triggers(&escape::fence(language, &code)))
    }

    /// Just the label, unless `url` is a web address.
    pub fn link(label: Self, url: &str) -> Self {
        if !url.starts_with("https://") && !url.starts_with("http://") {
            return label;
        }
        Self(format!("[{label}]({})", utf8_percent_encode(&cleaned(url), NOT_IN_URL)))
    }

    /// `body`, folded away. A blank line must follow it.
    pub fn details(summary: Self, body: Self) -> Self {
        let (summary, body) = (escape::html_line(&summary.0), body.0.trim_matches('\n'));
        Self(format!("<details>\n<summary>{summary}</summary>\n\n{body}\n\n</details>"))
    }

    /// It counts only as a body's last line.
    pub fn marker(marker: &Marker) -> Self {
        Self(marker.comment())
    }

    pub fn join(parts: impl IntoIterator<Item = Self>, separator: &'static str) -> Self {
        let mut joined = Self::default();
        for (index, part) in parts.into_iter().enumerate() {
            if index > 0 {
                joined.push(Self::fixed(separator));
            }
            joined.push(part);
        }
        joined
    }

    pub fn push(&mut self, more: Self) {
        if self.ends_with_block() || more.starts_with_block() {
            self.end_line_before(&more.0);
        }
        self.0.push_str(&more.0);
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// In bytes, which are never fewer than the characters that GitHub counts.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[doc(hidden)]
    pub fn from_macro(arguments: fmt::Arguments) -> Self {
        let mut whole = Self::default();
        for piece in arguments.to_string().split(LINE_END) {
            whole.end_line_before(piece);
            whole.0.push_str(piece);
        }
        whole
    }

    fn end_line_before(&mut self, next: &str) {
        if !(self.is_empty() || next.is_empty() || self.0.ends_with('\n') || next.starts_with('\n'))
        {
            self.0.push('\n');
        }
    }

    /// A fence that does not start its line is none, and its content would come alive.
    fn starts_with_block(&self) -> bool {
        let first = self.0.lines().next().unwrap_or_default();
        first.starts_with("```") && !first.trim_start_matches('`').contains('`')
    }

    fn ends_with_block(&self) -> bool {
        self.0.ends_with("```") && self.0.trim_end_matches('`').ends_with('\n')
    }
}

impl fmt::Display for Markdown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What [`md!`] accepts.
pub trait Argument {
    fn argument(&self) -> String;
}

impl Argument for Markdown {
    fn argument(&self) -> String {
        let before = self.starts_with_block().then_some(LINE_END);
        let after = self.ends_with_block().then_some(LINE_END);
        before.into_iter().chain(self.0.chars()).chain(after).collect()
    }
}

impl<T: Argument> Argument for &T {
    fn argument(&self) -> String {
        T::argument(self)
    }
}

macro_rules! integer_arguments {
    ($($integer:ty),*) => {$(
        impl Argument for $integer {
            fn argument(&self) -> String {
                self.to_string()
            }
        }
    )*};
}

integer_arguments!(u8, u16, u32, u64, usize, i8, i16, i32, i64);

/// The tail gets more room: that is where a failing command says why.
fn head_and_tail(text: &str, max_chars: usize) -> String {
    const NOTE_CHARS: usize = 40;
    let total = text.chars().count();
    if total <= max_chars {
        return text.to_owned();
    }
    let room = max_chars.saturating_sub(NOTE_CHARS);
    let offset = |chars| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let (head, tail) = (&text[..offset(room / 3)], &text[offset(total - (room - room / 3))..]);
    let head = head.rsplit_once('\n').map_or(head, |(lines, _)| lines);
    let tail = tail.trim_end().split_once('\n').map_or(tail, |(_, lines)| lines);
    let left_out = total - head.chars().count() - tail.chars().count();
    format!("{head}\n… {left_out} characters left out …\n{tail}")
}
