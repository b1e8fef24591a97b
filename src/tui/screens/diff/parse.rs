//! Reads git's unified format.

use crate::tui::widgets::text::reveal;
use std::ops::Range;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Context,
    Added,
    Removed,
    /// The `@@` line.
    Hunk,
    /// A mode, a rename, a binary file or a missing last line end.
    Remark,
}

pub struct Line {
    pub kind: Kind,
    /// With hidden characters spelled out.
    pub text: String,
    pub old: Option<u64>,
    pub new: Option<u64>,
    /// The line that this one replaces, or is replaced by.
    pub partner: Option<usize>,
}

#[derive(Default)]
pub struct File {
    pub path: String,
    pub lines: Range<usize>,
    pub added: usize,
    pub removed: usize,
}

#[derive(Default)]
pub struct Diff {
    pub files: Vec<File>,
    pub lines: Vec<Line>,
}

impl Diff {
    pub fn parse(patch: &str) -> Self {
        let mut diff = Self::default();
        // The next line numbers, inside a hunk.
        let mut numbers: Option<(u64, u64)> = None;
        for raw in patch.split_terminator('\n') {
            let at = diff.lines.len();
            if let Some(paths) = raw.strip_prefix("diff --git ") {
                // Both paths are the same but in a rename, which names the new one again.
                let path = path(paths.get(paths.len() / 2 + 1..).unwrap_or(paths), "b/");
                diff.files.push(File { path, lines: at..at, ..File::default() });
                numbers = None;
                continue;
            }
            let Some(file) = diff.files.last_mut() else { continue };
            let (sign, rest) = raw.split_at_checked(1).unwrap_or((" ", raw));
            let advance =
                |number: &mut u64| Some(std::mem::replace(number, number.saturating_add(1)));
            let (kind, text, old, new) = match (&mut numbers, sign) {
                (_, "@") => {
                    numbers = Some(hunk_starts(raw).unwrap_or_default());
                    (Kind::Hunk, raw, None, None)
                }
                (Some((_, new)), "+") => (Kind::Added, rest, None, advance(new)),
                (Some((old, _)), "-") => (Kind::Removed, rest, advance(old), None),
                (Some((old, new)), " ") => (Kind::Context, rest, advance(old), advance(new)),
                (None, _) if is_routine(raw) => continue,
                _ => {
                    if let Some(name) =
                        raw.strip_prefix("rename to ").or(raw.strip_prefix("copy to "))
                    {
                        file.path = path(name, "");
                        continue;
                    }
                    (
                        Kind::Remark,
                        raw.strip_suffix(" mode 100644")
                            .filter(|it| it.ends_with("file"))
                            .unwrap_or(raw),
                        None,
                        None,
                    )
                }
            };
            file.added += usize::from(kind == Kind::Added);
            file.removed += usize::from(kind == Kind::Removed);
            file.lines.end = at + 1;
            diff.lines.push(Line { kind, text: reveal(text), old, new, partner: None });
        }
        diff.pair_lines();
        diff
    }

    /// Pairs each run of removed lines with the added ones that follow it.
    fn pair_lines(&mut self) {
        let mut removed = 0..0;
        for at in 0..self.lines.len() {
            match self.lines[at].kind {
                Kind::Removed if removed.end == at => removed.end += 1,
                Kind::Removed => removed = at..at + 1,
                Kind::Added => {
                    if let Some(partner) = removed.next() {
                        (self.lines[partner].partner, self.lines[at].partner) =
                            (Some(at), Some(partner));
                    }
                }
                _ => removed = 0..0,
            }
        }
    }

    /// The bytes in which a line differs from its partner, if the two have much in common.
    pub fn changed_part(&self, line: &Line) -> Option<Range<usize>> {
        let (ours, theirs) = (line.text.as_str(), self.lines[line.partner?].text.as_str());
        let same = |(a, b): (char, char)| (a == b).then_some(a.len_utf8());
        let start: usize = ours.chars().zip(theirs.chars()).map_while(same).sum();
        let ends = ours[start..].chars().rev().zip(theirs[start..].chars().rev());
        let end: usize = ends.map_while(same).sum();
        let indent = ours.len() - ours.trim_start().len();
        let shared = (start + end).saturating_sub(indent);
        (shared * 3 >= ours.len().min(theirs.len()).saturating_sub(indent))
            .then_some(start..ours.len() - end)
    }
}

fn is_routine(header: &str) -> bool {
    ["index ", "--- ", "+++ ", "similarity "].iter().any(|start| header.starts_with(start))
}

fn hunk_starts(header: &str) -> Option<(u64, u64)> {
    let mut starts =
        header.split(' ').skip(1).map(|range| range.get(1..)?.split(',').next()?.parse().ok());
    starts.next()?.zip(starts.next()?)
}

/// git quotes an unusual path, and writes its bytes past ASCII in octal.
fn path(written: &str, prefix: &str) -> String {
    let mut rest =
        written.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(written).as_bytes();
    let mut bytes = Vec::new();
    loop {
        let byte;
        (byte, rest) = match rest {
            [b'\\', a @ b'0'..=b'3', b @ b'0'..=b'7', c @ b'0'..=b'7', rest @ ..] => {
                ((a - b'0') * 64 + (b - b'0') * 8 + (c - b'0'), rest)
            }
            [b'\\', byte @ (b'\\' | b'"'), rest @ ..] | [byte, rest @ ..] => (*byte, rest),
            [] => break,
        };
        bytes.push(byte);
    }
    let path = String::from_utf8_lossy(&bytes);
    reveal(path.strip_prefix(prefix).unwrap_or(&path))
}
