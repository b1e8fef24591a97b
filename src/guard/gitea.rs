//! What Gitea's Markdown hides and GitHub's shows. [`super::visible_text`] removes the rest.

use super::characters::unix_line_ends;
use super::regions::Regions;
use pulldown_cmark::{Event, Parser, Tag};
use std::ops::Range;

/// Gitea drops these with all that they hold, or a browser does not draw their text.
const HIDING_ELEMENTS: [&str; 10] = [
    "iframe", "noembed", "noframes", "noscript", "nostyle", "object", "rp", "svg", "title", "video",
];

/// The text itself, unless it has such a part.
pub fn without_hidden_by_gitea(text: &str) -> String {
    let original = unix_line_ends(text);
    let shown = without_swallowed_backticks(after_front_matter(&original));
    let mut hidden = hiding_elements(&shown);
    hidden.extend(heading_attributes(&shown));
    hidden.sort_by_key(|range| range.start);
    let (mut kept, mut copied) = (String::new(), 0);
    for range in hidden {
        kept += shown.get(copied..range.start).unwrap_or_default();
        copied = copied.max(range.end);
    }
    kept += &shown[copied..];
    if kept == *original { text.to_owned() } else { kept }
}

/// YAML between two rules at the very start is folded away, or left out altogether.
fn after_front_matter(text: &str) -> &str {
    let is_rule = |line: &str| line.trim().len() >= 3 && line.trim().bytes().all(|it| it == b'-');
    let mut lines = text.split_inclusive('\n');
    let Some(first) = lines.next().filter(|line| is_rule(line)) else { return text };
    let mut end = first.len();
    for line in lines {
        end += line.len();
        if is_rule(line) {
            let may_be_yaml = text[..end].contains([':', '#', '?', '{', '!', '&']);
            return if may_be_yaml { &text[end..] } else { text };
        }
    }
    text
}

/// A formula between two `$` can hold the backtick that elsewhere opens code. What looks like code
/// from there to the paragraph's end may then be a comment or a tag, so it is made plain text.
fn without_swallowed_backticks(text: &str) -> String {
    let mut plain = text.to_owned();
    let (mut has_dollar, mut is_swallowed) = (false, false);
    for (event, range) in Parser::new(text).into_offset_iter() {
        let source = &text[range.clone()];
        match event {
            Event::Text(_) => {
                let is_escaped = |at: usize| {
                    text[..at].bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1
                };
                has_dollar |=
                    source.match_indices('$').any(|(at, _)| !is_escaped(range.start + at));
            }
            Event::Code(_) => {
                is_swallowed |= has_dollar && source.contains('$');
                if is_swallowed {
                    plain.replace_range(range, &source.replace('`', "'"));
                }
            }
            Event::SoftBreak | Event::HardBreak => has_dollar = false,
            Event::Start(Tag::Paragraph | Tag::Item | Tag::Heading { .. }) => {
                (has_dollar, is_swallowed) = (false, false);
            }
            _ => {}
        }
    }
    plain
}

/// Also those with a colour of their own, which may be that of the page.
fn hiding_elements(text: &str) -> Vec<Range<usize>> {
    let (mut found, mut open) = (Vec::new(), None::<(String, usize, usize)>);
    for tag in Regions::of(text).tags {
        let inside = text[tag.start + 1..tag.end].to_ascii_lowercase();
        let closes = inside.starts_with('/');
        let name = inside.trim_start_matches('/').split(|c: char| !c.is_alphanumeric()).next();
        let name = name.unwrap_or_default();
        let is_styled = ["span", "p", "th", "td"].contains(&name) && inside.contains("style");
        match &mut open {
            Some((outer, start, depth)) if outer == name => {
                *depth = if closes { *depth - 1 } else { *depth + 1 };
                if *depth == 0 {
                    found.push(*start..tag.end);
                    open = None;
                }
            }
            None if !closes && (is_styled || HIDING_ELEMENTS.contains(&name)) => {
                open = Some((name.into(), tag.start, 1));
            }
            _ => {}
        }
    }
    found.extend(open.map(|(_, start, _)| start..text.len()));
    found
}

/// As in `# Heading {title="..."}`.
fn heading_attributes(text: &str) -> impl Iterator<Item = Range<usize>> {
    Parser::new(text).into_offset_iter().filter_map(|(event, range)| {
        let Event::Start(Tag::Heading { .. }) = event else { return None };
        let source = &text[range.clone()];
        let (open, close) = (source.find('{')?, source.rfind('}')?);
        let is_last = source[close + 1..].chars().all(|c| c.is_whitespace() || "=->".contains(c));
        (is_last && source.get(open..close)?.contains(['=', '#', '.']))
            .then(|| range.start + open..range.start + close + 1)
    })
}
