//! Characters that are not displayed, or that steer a terminal.

use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\u{1b}';
const BLACK_FLAG: char = '\u{1f3f4}';

/// Text that cannot steer a terminal. Line feeds and tabs stay.
pub fn terminal_text(text: &str) -> String {
    without_invisible(&without_escape_codes(&unix_line_ends(text)))
}

/// [`terminal_text`] on one line.
pub fn terminal_line(text: &str) -> String {
    terminal_text(text).trim_end_matches('\n').replace(['\n', '\t'], " ")
}

pub(super) fn unix_line_ends(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(super) fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// At most `max_chars` characters, the last of which marks a cut.
pub(super) fn cut(text: &str, max_chars: usize) -> String {
    if text.chars().nth(max_chars).is_none() {
        return text.to_owned();
    }
    let Some(room) = max_chars.checked_sub(1) else { return String::new() };
    let head: String = text.chars().take(room).collect();
    format!("{}…", head.trim_end())
}

/// Renders ever less of `text` until the result has at most `max_chars` characters.
pub(super) fn fit(text: &str, max_chars: usize, render: impl Fn(&str) -> String) -> String {
    let mut room = max_chars.min(text.chars().count());
    loop {
        let rendered = render(&cut(text, room));
        let size = rendered.chars().count();
        if size <= max_chars || room == 0 {
            return rendered;
        }
        room = room.saturating_mul(max_chars) / size;
    }
}

/// Drops controls and invisible characters, but for those that spell an emoji or shape a script.
pub(super) fn without_invisible(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        let before = kept.chars().next_back().unwrap_or(' ');
        let after = chars.clone().next().unwrap_or(' ');
        let keep = match c {
            '\n' | '\t' | ' '..='~' => true,
            '\u{2028}' | '\u{2029}' => {
                kept.push(' ');
                false
            }
            BLACK_FLAG => {
                let tags = flag_tags(chars.as_str());
                kept.extend(std::iter::once(c).chain(chars.by_ref().take(tags)));
                false
            }
            '\u{200c}' | '\u{200d}' => {
                let shaped = !before.is_ascii() && !matches!(before, '\u{200c}' | '\u{200d}');
                shaped && !is_invisible(after)
            }
            '\u{fe0e}' | '\u{fe0f}' if before.is_ascii() => after == '\u{20e3}',
            _ if is_variation_selector(c) => !before.is_ascii() && !is_invisible(before),
            _ => !is_invisible(c),
        };
        if keep {
            kept.push(c);
        }
    }
    kept
}

/// How many tag characters at the start of `rest` spell one of the three flags that use them.
fn flag_tags(rest: &str) -> usize {
    let spells = |region: &&str| {
        let tags = region.bytes().map(|letter| 0xe0000 + u32::from(letter));
        rest.chars().map(u32::from).take(region.len()).eq(tags)
    };
    ["gbeng\x7f", "gbsct\x7f", "gbwls\x7f"].into_iter().find(spells).map_or(0, str::len)
}

fn is_variation_selector(c: char) -> bool {
    matches!(c, '\u{180b}'..='\u{180d}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}')
}

/// Controls, and Unicode's default-ignorable code points.
fn is_invisible(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}'
            | '\u{180b}'..='\u{180f}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}'
            | '\u{ffa0}' | '\u{fff0}'..='\u{fffb}' | '\u{1bca0}'..='\u{1bca3}'
            | '\u{1d173}'..='\u{1d17a}' | '\u{e0000}'..='\u{e0fff}')
}

fn without_escape_codes(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c == ESCAPE { skip_escape_code(&mut chars) } else { kept.push(c) }
    }
    kept
}

/// ECMA-48. A string that is never terminated ends with its line, so that it hides little.
fn skip_escape_code(chars: &mut Peekable<Chars>) {
    if chars.next_if(|c| "]PX^_".contains(*c)).is_some() {
        while chars.next_if(|c| !c.is_control()).is_some() {}
        return;
    }
    let last_parameter = if chars.next_if_eq(&'[').is_some() { '?' } else { '/' };
    while chars.next_if(|c| (' '..=last_parameter).contains(c)).is_some() {}
    chars.next_if(|c| ('0'..='~').contains(c));
}
