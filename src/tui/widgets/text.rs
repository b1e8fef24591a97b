//! Measuring, cutting and wrapping. Every span passes the guard on its way to the screen.

use crate::domain::Timestamp;
use crate::guard;
use ratatui::style::Style;
use ratatui::text::Span;
use regex::{Captures, Regex};
use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;
use unicode_segmentation::UnicodeSegmentation;
use unicode_width::UnicodeWidthStr;

pub type Spans = Vec<Span<'static>>;

const TAB: &str = "    ";

pub fn span(text: impl Into<String>, style: Style) -> Span<'static> {
    Span::styled(text.into(), style)
}

pub fn plain(text: impl Into<String>) -> Span<'static> {
    Span::raw(text.into())
}

pub fn gap(columns: usize) -> Span<'static> {
    plain(" ".repeat(columns))
}

/// As ratatui lays it out, where the two half-width voicing marks take a cell each.
fn columns_of(text: &str) -> usize {
    text.width() + if text.is_ascii() { 0 } else { text.matches(['\u{ff9e}', '\u{ff9f}']).count() }
}

pub fn width(spans: &[Span]) -> usize {
    spans.iter().map(|span| columns_of(&span.content)).sum()
}

pub fn joined(spans: &[Span]) -> String {
    spans.iter().map(|span| span.content.as_ref()).collect()
}

fn is_simple(text: &str) -> bool {
    text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
}

/// Without anything that a terminal would act on.
pub fn safe(text: &str) -> Cow<'_, str> {
    if is_simple(text) { text.into() } else { guard::terminal_text(text).replace('\t', TAB).into() }
}

/// One line with its control and invisible characters spelled out, for text that is being judged.
pub fn reveal(line: &str) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]")
            .expect("a fixed pattern")
    });
    if is_simple(line) {
        return line.to_owned();
    }
    let spelled = |found: &Captures| match found[0].chars().next().unwrap_or_default() {
        '\t' => TAB.to_owned(),
        '\r' => "‹CR›".to_owned(),
        hidden => format!("‹U+{:04X}›", u32::from(hidden)),
    };
    HIDDEN.replace_all(line, spelled).into_owned()
}

/// Where [`reveal`] spelled something out.
pub fn revealed(line: &str) -> impl Iterator<Item = Range<usize>> {
    let end = |start: usize| Some(start + line[start..].find('›')? + '›'.len_utf8());
    let starts = line.match_indices("‹U+").chain(line.match_indices("‹CR"));
    starts.filter_map(move |(start, _)| Some(start..end(start)?))
}

/// How many bytes of `text` fit in `columns`.
fn fitting(text: &str, columns: usize) -> usize {
    if text.as_bytes().iter().take(columns + 1).all(u8::is_ascii) {
        return text.len().min(columns);
    }
    let mut used = 0;
    let overflows = |(_, grapheme): &(usize, &str)| {
        used += columns_of(grapheme);
        used > columns
    };
    text.grapheme_indices(true).find(overflows).map_or(text.len(), |(at, _)| at)
}

/// Breaks a line wherever it reaches `columns`. An empty line is one empty piece.
pub fn pieces(line: &str, columns: usize) -> impl Iterator<Item = Range<usize>> {
    let piece_at = move |start: usize| {
        let rest = &line[start..];
        let least = rest.chars().next().map_or(0, char::len_utf8);
        start..start + fitting(rest, columns).max(least)
    };
    std::iter::successors(Some(piece_at(0)), move |last| {
        (last.end < line.len()).then(|| piece_at(last.end))
    })
}

/// Cuts to `columns`, with an ellipsis where something is lost.
pub fn fit(mut spans: Spans, columns: usize) -> Spans {
    for span in spans.iter_mut().filter(|span| !is_simple(&span.content)) {
        span.content = guard::terminal_line(&span.content).into();
    }
    if width(&spans) <= columns {
        return spans;
    }
    let Some(mut room) = columns.checked_sub(1) else { return Vec::new() };
    let mut kept = Vec::new();
    for whole in spans {
        if columns_of(&whole.content) > room {
            let part = &whole.content[..fitting(&whole.content, room)];
            kept.push(span(format!("{part}…"), whole.style));
            break;
        }
        room -= columns_of(&whole.content);
        kept.push(whole);
    }
    kept
}

/// Exactly `columns` wide.
pub fn cell(spans: Spans, columns: usize) -> Spans {
    let mut spans = fit(spans, columns);
    spans.push(gap(columns.saturating_sub(width(&spans))));
    spans
}

/// `left` and `right` at the two ends of a line. `left` gives way.
pub fn spread(left: Spans, right: Spans, columns: usize) -> Spans {
    [cell(left, columns.saturating_sub(width(&right) + 1)), vec![gap(1)], right].concat()
}

/// Breaks at spaces and line ends, and inside a word only if it is wider than a line.
pub fn wrap(spans: &[Span], columns: usize) -> Vec<Spans> {
    let (mut lines, mut line, mut used) = (Vec::new(), Spans::new(), 0);
    for whole in spans {
        for word in safe(&whole.content).split_inclusive([' ', '\n']) {
            let letters = word.trim_end_matches([' ', '\n']);
            for piece in pieces(letters, columns) {
                let is_last = piece.end == letters.len();
                let mut text = &letters[piece.clone()];
                if used > 0 && !text.is_empty() && used + columns_of(text) > columns {
                    lines.push(std::mem::take(&mut line));
                    used = 0;
                }
                if is_last && used + columns_of(text) < columns {
                    text = word[piece.start..].trim_end_matches('\n');
                }
                used += columns_of(text);
                match line.last_mut() {
                    Some(last) if last.style == whole.style => last.content.to_mut().push_str(text),
                    _ => line.push(span(text, whole.style)),
                }
            }
            if word.ends_with('\n') {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
        }
    }
    if used > 0 || lines.is_empty() {
        lines.push(line);
    }
    lines
}

/// Lays `style` over some bytes of the spans' joined text.
pub fn restyle(spans: Spans, bytes: Range<usize>, style: Style) -> Spans {
    let (mut styled, mut start) = (Vec::new(), 0);
    for whole in spans {
        let length = whole.content.len();
        let [from, to] = [bytes.start, bytes.end].map(|at| at.saturating_sub(start).min(length));
        start += length;
        if from >= to {
            styled.push(whole);
            continue;
        }
        let parts = [(0..from, Style::new()), (from..to, style), (to..length, Style::new())];
        styled.extend(parts.into_iter().filter_map(|(part, over)| {
            let text = whole.content.get(part).filter(|text| !text.is_empty())?;
            Some(span(text, whole.style.patch(over)))
        }));
    }
    styled
}

/// Where `query` is in `text`, whatever the case of their ASCII letters.
pub fn matches(text: &str, query: &str) -> Vec<Range<usize>> {
    let (text, query) = (text.to_ascii_lowercase(), query.to_ascii_lowercase());
    text.match_indices(&query).map(|(at, found)| at..at + found.len()).collect()
}

/// At most three columns for anything under a century.
pub fn age(since: Timestamp, now: Timestamp) -> String {
    match (now.as_second() - since.as_second()) / 60 {
        ..1 => "now".into(),
        minutes @ ..60 => format!("{minutes}m"),
        minutes @ ..1440 => format!("{}h", minutes / 60),
        minutes @ ..144_000 => format!("{}d", minutes / 1440),
        minutes @ ..525_600 => format!("{}w", minutes / 10_080),
        minutes => format!("{}y", minutes / 525_600),
    }
}

pub fn ago(since: Timestamp, now: Timestamp) -> String {
    match age(since, now) {
        age if age == "now" => "just now".into(),
        age => format!("{age} ago"),
    }
}

pub fn duration(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn tokens(count: u64) -> String {
    match count {
        ..1000 => format!("{count} tokens"),
        1000..1_000_000 => format!("{:.1}k tokens", count as f64 / 1e3),
        _ => format!("{:.1}M tokens", count as f64 / 1e6),
    }
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub fn login(author: Option<&String>) -> String {
    author.map_or("a deleted account".into(), |login| format!("@{login}"))
}
