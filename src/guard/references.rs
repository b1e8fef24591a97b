//! Closing keywords, as in "fixes #12".

use super::characters::unix_line_ends;
use super::regions::Regions;
use crate::domain::{ItemRef, Number, RepoName};

const KEYWORDS: [&str; 9] =
    ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"];
/// Only Gitea acts on these.
const REOPENING: [&str; 3] = ["reopen", "reopens", "reopened"];

/// The issues of `repo` that a pull request with this body closes, each once.
pub fn closing_references(body: &str, repo: &RepoName) -> Vec<Number> {
    let body = unix_line_ends(body);
    let regions = Regions::of(&body);
    let mut numbers = Vec::new();
    for (at, rest) in find_words(&body, KEYWORDS.iter()) {
        let target = rest.strip_prefix(':').unwrap_or(rest).trim_start_matches([' ', '\t']);
        let closed = reference(target).filter(|item| item.repo.as_ref().is_none_or(|r| r == repo));
        if let Some(ItemRef { number, .. }) = closed
            && target.len() < rest.len()
            && !regions.is_code_or_hidden(at)
            && !numbers.contains(&number)
        {
            numbers.push(number);
        }
    }
    numbers
}

/// Where each keyword that some forge acts on starts, and the text after it.
pub(super) fn keywords(text: &str) -> impl Iterator<Item = (usize, &str)> {
    find_words(text, KEYWORDS.iter().chain(&REOPENING))
}

fn find_words(
    text: &str,
    words: impl Iterator<Item = &'static &'static str> + Clone,
) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    text.split_inclusive(|c: char| !c.is_ascii_alphabetic()).filter_map(move |piece| {
        let start = at;
        at += piece.len();
        let word = piece.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
        let known = words.clone().any(|keyword| word.eq_ignore_ascii_case(keyword));
        known.then(|| (start, &text[start + word.len()..]))
    })
}

/// The word at the start of `text`, as far as it could be a reference.
pub(super) fn first_word(text: &str) -> &str {
    const LONGEST: usize = 300;
    let belongs = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_./:#\\".contains(byte);
    &text[..text.bytes().take(LONGEST).take_while(belongs).count()]
}

fn reference(text: &str) -> Option<ItemRef> {
    let word = first_word(text).trim_end_matches(['.', ':', '/']).to_ascii_lowercase();
    match word.strip_prefix("gh-").and_then(|number| number.parse().ok()) {
        Some(number) => Some(ItemRef { repo: None, number }),
        None => word.parse().ok().filter(|_| word.contains(['#', '/'])),
    }
}
