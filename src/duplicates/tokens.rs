//! Turns an issue into hashes of its words and lines.

use rusqlite::types::{FromSql, FromSqlResult, ToSql, ToSqlOutput, ValueRef};
use rust_stemmers::{Algorithm, Stemmer};

/// The rest of a longer issue is a log, and would only slow every search that meets it.
const MOST_TOKENS: usize = 1500;
const LONGEST_WORD: usize = 80;

/// It is kept in a token's two lowest bits.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A word's stem, or one character of a script without spaces.
    Word,
    /// A whole identifier, or two characters of such a script. It is part of no pair.
    Compound,
    /// Starts a line of the body, and stands for its whole text.
    Line,
    /// Likewise, for a heading or a check box, as issue templates have them.
    FormLine,
}

impl Kind {
    pub fn of(token: u32) -> Self {
        [Self::Word, Self::Compound, Self::Line, Self::FormLine][(token & 3) as usize]
    }
}

/// The title's tokens, then each line's.
pub(super) struct Tokens(pub Vec<u32>);

impl Tokens {
    pub fn of(title: &str, body: &str) -> Self {
        let (mut tokens, stemmer) = (Self(Vec::new()), Stemmer::create(Algorithm::English));
        tokens.add_text(title, &stemmer);
        let lines = outside_comments(body).flat_map(|part| part.split(['\n', '\r'])).map(str::trim);
        for line in lines.filter(|line| line.contains(char::is_alphanumeric)) {
            if tokens.0.len() >= MOST_TOKENS {
                break;
            }
            tokens.add(line, if is_form_line(line) { Kind::FormLine } else { Kind::Line });
            tokens.add_text(line, &stemmer);
        }
        tokens
    }

    /// Each pair of neighbouring words, with the position of its second one.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, u32)> {
        let words = self.0.iter().enumerate().filter(|(_, token)| Kind::of(**token) == Kind::Word);
        words.clone().zip(words.skip(1)).map(|((_, first), (at, second))| {
            (at, mixed(u64::from(*first) << 32 | u64::from(*second)))
        })
    }

    fn add_text(&mut self, text: &str, stemmer: &Stemmer) {
        for run in text.split(|c: char| !c.is_alphanumeric() && c != '_') {
            let mut rest = run;
            while let Some(first) = rest.chars().next().filter(|_| self.0.len() < MOST_TOKENS) {
                let unspaced = is_unspaced(first);
                let end = rest.find(|c| is_unspaced(c) != unspaced).unwrap_or(rest.len());
                match &rest[..end] {
                    characters if unspaced => self.add_characters(characters),
                    word if word.len() <= LONGEST_WORD => self.add_identifier(word, stemmer),
                    _ => {}
                }
                rest = &rest[end..];
            }
        }
    }

    fn add_characters(&mut self, text: &str) {
        let mut before = None;
        for (at, c) in text.char_indices().take(MOST_TOKENS / 2) {
            let end = at + c.len_utf8();
            self.add(&text[at..end], Kind::Word);
            if let Some(start) = before.replace(at) {
                self.add(&text[start..end], Kind::Compound);
            }
        }
    }

    fn add_identifier(&mut self, identifier: &str, stemmer: &Stemmer) {
        let before = self.0.len();
        for part in identifier.split('_').flat_map(case_parts) {
            self.add(&stemmer.stem(&part.to_lowercase()), Kind::Word);
        }
        if self.0.len() > before + 1 {
            self.add(&identifier.to_lowercase().replace('_', ""), Kind::Compound);
        }
    }

    /// FNV-1a: stored hashes must not change with the compiler.
    fn add(&mut self, text: &str, kind: Kind) {
        let hash = text.bytes().fold(0xcbf2_9ce4_8422_2325 ^ kind as u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        self.0.push(mixed(hash) & !3 | kind as u32);
    }
}

fn mixed(value: u64) -> u32 {
    ((value ^ value >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// `parseHTTPHeader` has the parts `parse`, `HTTP` and `Header`.
fn case_parts(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let starts_part = |((at, c), before): &((usize, char), char)| {
            c.is_uppercase()
                && (!before.is_uppercase()
                    || rest[at + c.len_utf8()..].starts_with(char::is_lowercase))
        };
        let next = rest.char_indices().skip(1).zip(rest.chars()).find(starts_part);
        let (part, after) = rest.split_at(next.map_or(rest.len(), |((at, _), _)| at));
        rest = after;
        (!part.is_empty()).then_some(part)
    })
}

/// Thai, Lao, Burmese, Khmer, Japanese and Chinese; and Korean, which joins particles to words.
fn is_unspaced(c: char) -> bool {
    matches!(c,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}'
        | '\u{3040}'..='\u{9fff}' | '\u{ac00}'..='\u{d7ff}' | '\u{f900}'..='\u{faff}'
        | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}')
}

fn outside_comments(body: &str) -> impl Iterator<Item = &str> {
    let mut pieces = body.split("<!--");
    let first = pieces.next();
    first
        .into_iter()
        .chain(pieces.map(|piece| piece.split_once("-->").map_or(piece, |(_, after)| after)))
}

fn is_form_line(line: &str) -> bool {
    let is_heading = line.starts_with("##") && line.trim_start_matches('#').starts_with(' ');
    let is_bold = line.starts_with("**") && line.trim_end_matches(':').ends_with("**");
    let is_box = ["- [ ]", "- [x]", "- [X]"].iter().any(|start| line.starts_with(start));
    is_heading || is_bold || is_box || line == "_No response_"
}

impl ToSql for Tokens {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.iter().flat_map(|token| token.to_le_bytes()).collect::<Vec<_>>().into())
    }
}

impl FromSql for Tokens {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Ok(Self(value.as_blob()?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()))
    }
}
