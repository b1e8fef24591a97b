//! Breaks up what a forge and other bots would act on, without changing how it reads.

use super::characters::terminal_text;
use super::marker::MARKER_START;
use super::references::{first_word, keywords};
use super::secrets::redact_secrets;

/// A zero-width space.
pub(super) const BREAK: char = '\u{200b}';

/// Text without controls, invisible characters and secrets. It comes before any cut, which could
/// leave a part of a secret that is no longer recognised.
pub(super) fn cleaned(text: &str) -> String {
    redact_secrets(&terminal_text(text)).into_owned()
}

/// `places` are in order.
pub(super) fn break_at(text: &str, places: impl Iterator<Item = usize>) -> String {
    let (mut broken, mut copied) = (String::with_capacity(text.len()), 0);
    for at in places {
        broken.push_str(&text[copied..at]);
        broken.push(BREAK);
        copied = at;
    }
    broken + &text[copied..]
}

/// Leaves e-mail addresses whole.
pub(super) fn mentions(text: &str) -> String {
    let places = text.match_indices('@').map(|(at, _)| at).filter(|at| {
        !text[..*at].ends_with(|c: char| c.is_ascii_alphanumeric())
            && !text[at + 1..].starts_with(char::is_whitespace)
    });
    break_at(text, places.map(|at| at + 1))
}

/// What acts even in code: a body can become a commit message, and bots match raw lines.
pub(super) fn raw_triggers(text: &str) -> String {
    let text =
        break_at(text, keywords(text).filter(|(_, rest)| refers(rest)).map(|(at, _)| at + 1));
    let text = break_at(&text, text.match_indices(MARKER_START).map(|(at, _)| at + 1));
    let commands = text.match_indices('/').map(|(at, _)| at).filter(|at| {
        let (before, after) = (text[..*at].trim_end_matches([' ', '\t']), &text[at + 1..]);
        let is_path = || first_word(after).contains('/');
        (before.is_empty() || before.ends_with('\n'))
            && after.starts_with(|c: char| c.is_ascii_alphabetic())
            && !is_path()
    });
    break_at(&text, commands)
}

/// Whether a reference may come next, whatever markup lies between.
fn refers(rest: &str) -> bool {
    let target = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let word = first_word(target).to_ascii_lowercase();
    let lead = &rest[..rest.len() - target.len()];
    // Gitea also writes a pull request as `!12` or `owner/repo!12`.
    let is_pull = |text: &str| {
        text.strip_prefix('!').is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()))
    };
    lead.contains('#')
        || (lead.contains('!') && word.starts_with(|c: char| c.is_ascii_digit()))
        || is_pull(&target[word.len()..])
        || word.starts_with("gh-")
        || ["#", "/issues/", "/pull/", "/pulls/"].iter().any(|sign| word.contains(sign))
}
