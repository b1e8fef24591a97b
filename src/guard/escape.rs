//! Writes text and code so that every Markdown parser reads them as just that.

use super::defuse::{self, BREAK, break_at};
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

/// Text within a line.
pub(super) fn text(text: &str) -> String {
    let text = defuse::mentions(text);
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + c.len_utf8()..]);
        let in_word =
            || before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric);
        match c {
            // A bare URL would swallow a backslash, and leave the tag alive.
            '<' => escaped.push_str("&lt;"),
            '&' if starts_entity(after) => escaped.push_str("&amp;"),
            '_' if in_word() => escaped.push(c),
            // Gitea makes a link or an image of `[[address]]`, even if it is escaped.
            '[' if after.is_empty() || after.starts_with('[') => escaped.extend(['\\', c, BREAK]),
            // On Gitea a `$` opens a formula, which could swallow the backtick of a later span.
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

fn starts_entity(after: &str) -> bool {
    after.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#').starts_with(';')
}

/// Keeps escaped text at the start of a line from opening a block or being a command.
pub(super) fn line_start(escaped: &str) -> String {
    let escaped = escaped.trim_start();
    let after_digits = escaped.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &escaped[..escaped.len() - after_digits.len()];
    let ends_marker = |rest: &str| rest.is_empty() || rest.starts_with(char::is_whitespace);
    let opens_block = match after_digits.chars().next() {
        Some('.' | ')') if !digits.is_empty() => ends_marker(&after_digits[1..]),
        _ if !digits.is_empty() => false,
        Some('#') => ends_marker(escaped.trim_start_matches('#')),
        Some('/') => return format!("{BREAK}{escaped}"),
        Some(':') => escaped.starts_with(":-"),
        first => first.is_some_and(|c| ">-+=".contains(c)),
    };
    if opens_block { format!("{digits}\\{after_digits}") } else { escaped.to_owned() }
}

/// A code span. `code` is on one line.
pub(super) fn span(code: &str) -> String {
    if code.trim().is_empty() {
        return String::new();
    }
    let (code, ticks) = with_delimiter(code, 1);
    let pad = if code.starts_with('`') || code.ends_with('`') { " " } else { "" };
    format!("{ticks}{pad}{code}{pad}{ticks}")
}

/// A code span that may stand in a table, where a bar would end the cell even within backticks.
pub(super) fn cell_span(code: &str) -> String {
    if code.contains('|') { format!("<code>{}</code>", text(code)) } else { span(code) }
}

pub(super) fn fence(language: &str, code: &str) -> String {
    let (code, ticks) = with_delimiter(code.trim_end_matches('\n'), 3);
    format!("{ticks}{language}\n{code}\n{ticks}")
}

/// GitHub's parser caps a delimiter's length, so very long runs of backticks are broken up.
fn with_delimiter(code: &str, least: usize) -> (String, String) {
    const LONG_RUN: &str = "````````````````";
    let code = break_at(code, code.match_indices(LONG_RUN).map(|(at, run)| at + run.len()));
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    (code, "`".repeat(least.max(longest + 1)))
}

/// A line of Markdown as HTML, for `<summary>`, where GitHub renders no Markdown.
pub(super) fn html_line(markdown: &str) -> String {
    let quoted = |text: &str| text.replace('&', "&amp;").replace('<', "&lt;").replace('\n', " ");
    // The word in front keeps a leading "1." or "#" from opening a block.
    let source = format!("x {markdown}");
    let mut html = String::new();
    for event in Parser::new(&source) {
        html += &match event {
            Event::Text(text) => quoted(&text),
            Event::Code(code) => format!("<code>{}</code>", quoted(&code)),
            Event::InlineHtml(tag) => tag.to_string(),
            Event::Start(Tag::Strong) => "<b>".into(),
            Event::End(TagEnd::Strong) => "</b>".into(),
            Event::Start(Tag::Link { dest_url, .. }) => {
                format!("<a href=\"{}\">", quoted(&dest_url))
            }
            Event::End(TagEnd::Link) => "</a>".into(),
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::Paragraph) => " ".into(),
            _ => continue,
        };
    }
    html.strip_prefix('x').unwrap_or(&html).trim().to_owned()
}
