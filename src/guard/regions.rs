//! Which parts of a Markdown text are code, quoted or hidden.

use pulldown_cmark::{Event, Options, Parser, Tag};
use std::ops::Range;

/// Byte ranges. Each list is in order, without overlaps.
#[derive(Default)]
pub(super) struct Regions {
    code: Vec<Range<usize>>,
    quoted: Vec<Range<usize>>,
    /// HTML comments, and what a browser takes for one.
    pub hidden: Vec<Range<usize>>,
    /// Every other HTML tag.
    pub tags: Vec<Range<usize>>,
    /// Text that is displayed, unlike a link's title or definition.
    shown: Vec<Range<usize>>,
}

impl Regions {
    pub fn of(text: &str) -> Self {
        let mut regions = Self::default();
        for (event, range) in Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter() {
            if matches!(event, Event::Text(_) | Event::Html(_)) {
                regions.shown.push(range.clone());
            }
            match event {
                Event::Code(_) | Event::Start(Tag::CodeBlock(_)) => regions.code.push(range),
                Event::Start(Tag::BlockQuote(_)) => regions.quoted.push(range),
                Event::InlineHtml(_) | Event::Start(Tag::HtmlBlock) => {
                    regions.read_html(text, range)
                }
                _ => {}
            }
        }
        let elements = |names| elements(text, &regions.tags, names);
        regions.code = merged([regions.code, elements(&["pre", "code"])].concat());
        regions.quoted = merged([regions.quoted, elements(&["blockquote"])].concat());
        regions
    }

    pub fn is_code_or_hidden(&self, at: usize) -> bool {
        !covers(&self.shown, at)
            || [&self.code, &self.hidden, &self.tags].iter().any(|ranges| covers(ranges, at))
    }

    pub fn is_quoted(&self, at: usize) -> bool {
        covers(&self.quoted, at)
    }

    fn read_html(&mut self, text: &str, html: Range<usize>) {
        let mut at = html.start;
        while let Some(offset) = text[at..html.end].find('<') {
            let start = at + offset;
            let rest = &text[start + 1..html.end];
            let (list, length) = if rest.starts_with("!--") {
                (&mut self.hidden, rest.find("-->").map(|end| end + 3))
            } else if rest.starts_with(['!', '?']) {
                (&mut self.hidden, rest.find('>').map(|end| end + 1))
            } else if rest.starts_with(|c: char| c.is_ascii_alphabetic() || c == '/') {
                (&mut self.tags, tag_length(rest))
            } else {
                at = start + 1;
                continue;
            };
            at = start + 1 + length.unwrap_or(rest.len());
            list.push(start..at);
        }
    }
}

/// Up to the first `>` outside a quoted value.
fn tag_length(tag: &str) -> Option<usize> {
    let (mut quote, mut before) = (None, ' ');
    for (at, c) in tag.char_indices() {
        match (quote, c) {
            (None, '>') => return Some(at + 1),
            (None, '"' | '\'') if before == '=' => quote = Some(c),
            (Some(open), _) if open == c => quote = None,
            _ => {}
        }
        if !c.is_whitespace() {
            before = c;
        }
    }
    None
}

/// The extent of each outermost HTML element of these names.
fn elements(text: &str, tags: &[Range<usize>], names: &[&str]) -> Vec<Range<usize>> {
    let (mut open, mut found) = (Vec::new(), Vec::new());
    for tag in tags {
        let inside = &text[tag.start + 1..tag.end];
        let name = inside.trim_start_matches('/').split(|c: char| !c.is_alphanumeric()).next();
        if names.iter().any(|known| name.is_some_and(|name| name.eq_ignore_ascii_case(known))) {
            if inside.starts_with('/') {
                found.extend(open.pop().map(|start| start..tag.end));
            } else {
                open.push(tag.start);
            }
        }
    }
    found.extend(open.first().map(|start| *start..text.len()));
    found
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    ranges
}

fn covers(ranges: &[Range<usize>], at: usize) -> bool {
    ranges.get(ranges.partition_point(|range| range.end <= at)).is_some_and(|r| r.start <= at)
}
