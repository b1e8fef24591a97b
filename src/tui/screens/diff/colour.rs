//! Colours a diff a little at a time, as its lines come into view.

use super::parse::{Diff, Kind};
use crate::tui::widgets::highlight::{self, Tokens};
use std::collections::HashMap;

/// A longer hunk is coloured in parts, each read as if the file began there.
const MAX_EXCERPT_LINES: usize = 300;

/// Consecutive lines of one hunk.
#[derive(Debug, Clone, PartialEq)]
pub struct Excerpt {
    path: String,
    first: usize,
    lines: Vec<(Kind, String)>,
}

#[derive(Debug)]
pub struct Coloured {
    excerpt: Excerpt,
    tokens: Vec<Tokens>,
}

impl Excerpt {
    /// Reads the old and the new text apart, since mixed they are not a program.
    pub fn colour(self) -> Coloured {
        let mut tokens = vec![Tokens::new(); self.lines.len()];
        for other_side in [Kind::Added, Kind::Removed] {
            let side = || self.lines.iter().enumerate().filter(|(_, line)| line.0 != other_side);
            let found = highlight::tokens(&self.path, side().map(|(_, line)| line.1.as_str()));
            side().zip(found).for_each(|((at, _), found)| tokens[at] = found);
        }
        Coloured { excerpt: self, tokens }
    }
}

#[derive(Default)]
pub struct Colours {
    by_line: HashMap<usize, Tokens>,
    awaited: Option<Excerpt>,
}

impl Colours {
    pub fn of(&self, line: usize) -> Option<&Tokens> {
        self.by_line.get(&line)
    }

    /// What to colour next for the sake of `visible` lines, unless something is under way.
    pub fn next(
        &mut self,
        diff: &Diff,
        mut visible: impl Iterator<Item = usize>,
    ) -> Option<Excerpt> {
        let line =
            visible.find(|line| self.awaited.is_none() && !self.by_line.contains_key(line))?;
        let hunk = diff.lines[..line].iter().rposition(|line| line.kind == Kind::Hunk)? + 1;
        let first = line - (line - hunk) % MAX_EXCERPT_LINES;
        let file = diff.files.iter().find(|file| file.lines.contains(&line))?;
        let lines = diff.lines[first..file.lines.end].iter().take(MAX_EXCERPT_LINES);
        let lines = lines.take_while(|line| line.kind != Kind::Hunk);
        let lines = lines.map(|line| (line.kind, line.text.clone())).collect();
        self.awaited = Some(Excerpt { path: file.path.clone(), first, lines });
        self.awaited.clone()
    }

    pub fn receive(&mut self, coloured: &Coloured) {
        if let Some(excerpt) = self.awaited.take_if(|awaited| *awaited == coloured.excerpt) {
            self.by_line.extend((excerpt.first..).zip(coloured.tokens.iter().cloned()));
        }
    }
}
