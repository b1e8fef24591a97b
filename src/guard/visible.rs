//! An issue's text as a maintainer sees it on GitHub.

use super::characters::{unix_line_ends, without_invisible};
use super::regions::Regions;
use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};
use sha2::{Digest, Sha256};
use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

/// A part of the text, and what takes its place.
type Edit = (Range<usize>, String);

/// Without what GitHub does not display. Code stays as it is, but for invisible characters.
pub fn visible_text(text: &str) -> String {
    let text = unix_line_ends(text);
    let mut edits = definitions(&text);
    let regions = Regions::of(&text);
    edits.extend(regions.hidden.into_iter().map(|range| (range, String::new())));
    edits.extend(regions.tags.into_iter().map(|tag| (tag.clone(), bare_tag(&text[tag]))));
    edits.extend(
        Parser::new(&text)
            .into_offset_iter()
            .filter_map(|(event, range)| aside(&text, event, range)),
    );
    edits.sort_by_key(|(range, _)| range.start);
    let (mut visible, mut copied) = (String::with_capacity(text.len()), 0);
    for (range, replacement) in edits {
        if range.start >= copied {
            visible.extend([&text[copied..range.start], &replacement]);
        }
        copied = copied.max(range.end);
    }
    // Last, because an invisible character can decide what is code and what is a comment.
    without_invisible(&(visible + &text[copied..]))
}

/// Changes when the visible words do, but not for white space or a ticked box.
pub fn text_hash(title: &str, body: &str) -> String {
    let mut hash = Sha256::new();
    // GitHub shows a title as it is, even if it looks like a comment.
    for part in [without_invisible(title), visible_text(body)] {
        for line in part.lines() {
            unticked(line).split_whitespace().for_each(|word| hash.update(word));
        }
        hash.update([0]);
    }
    hex::encode(&hash.finalize()[..16])
}

fn unticked(line: &str) -> String {
    let item = line.trim_start_matches(|c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c));
    let bullet = &line[..line.len() - item.len()];
    match item.strip_prefix("[x]").or_else(|| item.strip_prefix("[X]")) {
        Some(rest) if !bullet.trim().is_empty() => format!("{bullet}[ ]{rest}"),
        _ => line.to_owned(),
    }
}

/// An HTML tag without its attributes, but for the address of an attachment or a link.
fn bare_tag(tag: &str) -> String {
    let mut words = tag.trim_end_matches('>').split_whitespace();
    let name = words.next().unwrap_or_default();
    let address = words.find(|word| word.starts_with("src=") || word.starts_with("href="));
    address.map_or(format!("{name}>"), |address| format!("{name} {address}>"))
}

/// A link's title, an image's description, or the words after a fence's language.
fn aside(text: &str, event: Event, range: Range<usize>) -> Option<Edit> {
    let source = &text[range.clone()];
    match event {
        Event::Start(Tag::Image { dest_url, .. }) => Some((range, format!("![image]({dest_url})"))),
        Event::Start(Tag::Link { link_type: LinkType::Inline, dest_url, title, .. })
            if !title.is_empty() =>
        {
            let label = source.find("](")?;
            Some((range.start + label..range.end, format!("]({dest_url})")))
        }
        Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(info))) => {
            let language = info.split_whitespace().next()?;
            let first_line = source.lines().next()?;
            let ticks = first_line.len() - first_line.trim_start_matches(['`', '~']).len();
            Some((range.start + ticks..range.start + first_line.len(), language.to_owned()))
        }
        _ => None,
    }
}

/// Drops the link definitions and footnotes that nothing refers to, and definitions' titles.
fn definitions(text: &str) -> Vec<Edit> {
    let mut parser = Parser::new_ext(text, Options::ENABLE_FOOTNOTES).into_offset_iter();
    let events: Vec<_> = parser.by_ref().collect();
    let mut used = BTreeMap::new();
    let mut cited = HashSet::new();
    for (event, _) in &events {
        match event {
            Event::Start(Tag::Link { id, .. } | Tag::Image { id, .. }) => {
                if let Some(link) = parser.reference_definitions().get(id) {
                    used.insert(link.span.start, format!("[{id}]: {}", link.dest));
                }
            }
            Event::FootnoteReference(name) => drop(cited.insert(name.to_lowercase())),
            _ => {}
        }
    }
    // A definition makes no event, so it is what lies between them.
    let (mut edits, mut covered) = (Vec::new(), 0);
    let end = (Event::Rule, text.len()..text.len());
    for (event, range) in events.into_iter().chain([end]) {
        let range = match event {
            Event::End(_) => continue,
            Event::Start(Tag::FootnoteDefinition(name))
                if !cited.contains(&name.to_lowercase()) =>
            {
                edits.push((range.clone(), String::new()));
                range
            }
            Event::Start(Tag::List(_) | Tag::Item | Tag::BlockQuote(_)) => range.start..range.start,
            _ => range,
        };
        let gap = text.get(covered..range.start).unwrap_or_default();
        if let Some(open) = gap.find('[') {
            let unseen = covered + open..covered + gap.trim_end().len();
            let kept: Vec<_> = used.range(covered..unseen.end).map(|(_, link)| &**link).collect();
            edits.push((unseen, kept.join("\n")));
        }
        covered = covered.max(range.end);
    }
    edits
}
