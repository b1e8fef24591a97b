//! Titles and commit messages, which a forge does not render as Markdown.

use super::characters::{fit, one_line};
use super::defuse::{self, break_at, cleaned};

/// A title or a commit's subject.
pub fn plain_line(text: &str, max_chars: usize) -> String {
    fit(&cleaned(&one_line(&cleaned(text))), max_chars, inert)
}

/// A commit message's body.
pub fn plain_text(text: &str, max_chars: usize) -> String {
    fit(cleaned(text).trim(), max_chars, |text| {
        let lines: Vec<_> = text.lines().map(|line| not_a_divider(line.trim_end())).collect();
        inert(&lines.join("\n"))
    })
}

fn inert(text: &str) -> String {
    let text = defuse::raw_triggers(&defuse::mentions(&without_ci_skips(text)));
    let lines = text.split('\n').map(|line| break_at(line, trailer_colon(line).into_iter()));
    lines.collect::<Vec<_>>().join("\n")
}

/// git takes what follows such a line for a patch, and would miss fullsend's trailers.
fn not_a_divider(line: &str) -> String {
    if line.starts_with("---") { format!(" {line}") } else { line.to_owned() }
}

/// Trailers that act have a hyphen, as `Signed-off-by` has. A subject's `fix:` stays whole.
fn trailer_colon(line: &str) -> Option<usize> {
    let (key, _) = line.split_once(':')?;
    let name = key.trim();
    let is_trailer = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        && name.trim_matches('-').contains('-');
    is_trailer.then_some(key.len())
}

/// `[skip ci]` becomes `(skip ci)`, and likewise its many spellings.
fn without_ci_skips(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    for piece in text.split_inclusive(']') {
        match piece.strip_suffix(']').and_then(|piece| piece.rsplit_once('[')) {
            Some((before, inside)) if skips_ci(inside) => kept.extend([before, "(", inside, ")"]),
            _ => kept.push_str(piece),
        }
    }
    kept.replace("***NO_CI***", "NO_CI")
}

fn skips_ci(inside: &str) -> bool {
    let inside = inside.to_lowercase();
    let words: Vec<_> = inside.split([' ', '-', '_']).filter(|word| !word.is_empty()).collect();
    words == ["no", "ci"] || (words.len() > 1 && words.contains(&"skip"))
}
