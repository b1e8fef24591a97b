//! Writes a document as lines of one width.

use super::text::{self, Spans, gap, plain, span};
use crate::domain::Timestamp;
use crate::tui::keymap::Command;
use crate::tui::{Keymap, Theme};
use ratatui::style::Style;
use ratatui::text::Span;

/// Longer lines of prose are hard to read.
const PROSE_COLUMNS: usize = 110;
const COLUMN_GAP: usize = 3;

pub struct Page<'a> {
    pub theme: &'a Theme,
    pub keys: &'a Keymap,
    pub now: Timestamp,
    pub width: usize,
    pub lines: Vec<Spans>,
    /// The lines that "next finding" stops at.
    pub marks: Vec<usize>,
}

impl<'a> Page<'a> {
    pub fn new(theme: &'a Theme, keys: &'a Keymap, now: Timestamp, width: usize) -> Self {
        Self { theme, keys, now, width, lines: Vec::new(), marks: Vec::new() }
    }

    fn part(&self, width: usize, write: impl FnOnce(&mut Self)) -> Vec<Spans> {
        let mut part = Self::new(self.theme, self.keys, self.now, width.max(1));
        write(&mut part);
        part.lines
    }

    /// One line, cut if it is too long.
    pub fn line(&mut self, spans: Spans) {
        self.lines.push(text::fit(spans, self.width));
    }

    /// Never the first line, and never two in a row.
    pub fn blank(&mut self) {
        if self.lines.last().is_some_and(|line| !line.is_empty()) {
            self.lines.push(Vec::new());
        }
    }

    pub fn mark(&mut self) {
        self.marks.push(self.lines.len());
    }

    pub fn heading(&mut self, title: &str, note: &str) {
        self.blank();
        let mut spans = vec![span(format!("{title} "), self.theme.accent.bold())];
        if !note.is_empty() {
            spans.push(span(format!(" {note} "), self.theme.muted));
        }
        let rule = "─".repeat(self.width.saturating_sub(text::width(&spans)));
        spans.push(span(rule, self.theme.border));
        self.line(spans);
    }

    pub fn wrapped(&mut self, spans: &[Span]) {
        self.lines.extend(text::wrap(spans, self.width.min(PROSE_COLUMNS)));
    }

    pub fn say(&mut self, words: impl Into<String>, style: Style) {
        self.wrapped(&[span(words, style)]);
    }

    /// Writes beside `first`, and beside `rest` from the second line on.
    pub fn beside(&mut self, first: Spans, rest: Spans, write: impl FnOnce(&mut Self)) {
        let lines = self.part(self.width.saturating_sub(text::width(&first)), write);
        let prefixes = std::iter::once(first).chain(std::iter::repeat(rest));
        self.lines.extend(prefixes.zip(lines).map(|(mut prefix, line)| {
            prefix.extend(line);
            prefix
        }));
    }

    pub fn hanging(&mut self, label: Spans, write: impl FnOnce(&mut Self)) {
        let rest = vec![gap(text::width(&label))];
        self.beside(label, rest, write);
    }

    pub fn indented(&mut self, write: impl FnOnce(&mut Self)) {
        self.hanging(vec![gap(2)], write);
    }

    pub fn barred(&mut self, style: Style, write: impl FnOnce(&mut Self)) {
        self.beside(vec![span("│ ", style)], vec![span("│ ", style)], write);
    }

    /// `count` parts side by side, in as many rows as it takes to give each `least` columns.
    pub fn columns(&mut self, count: usize, least: usize, write: impl Fn(&mut Self, usize)) {
        let across = ((self.width + COLUMN_GAP) / (least + COLUMN_GAP)).clamp(1, count.max(1));
        let width = ((self.width + COLUMN_GAP) / across).saturating_sub(COLUMN_GAP);
        let parts: Vec<_> = (0..count).map(|at| self.part(width, |page| write(page, at))).collect();
        for (position, row) in parts.chunks(across).enumerate() {
            if position > 0 {
                self.blank();
            }
            for at in 0..row.iter().map(Vec::len).max().unwrap_or_default() {
                let cell = |part: &Vec<Spans>| {
                    text::cell(part.get(at).cloned().unwrap_or_default(), width)
                };
                self.lines.push(row.iter().map(cell).collect::<Vec<_>>().join(&gap(COLUMN_GAP)));
            }
        }
    }

    /// Text whose spacing matters.
    pub fn verbatim(&mut self, content: &str, style: Style) {
        for line in text::safe(content).lines() {
            let pieces = text::pieces(line, self.width);
            self.lines.extend(pieces.map(|piece| vec![span(&line[piece], style)]));
        }
    }

    /// Text that is being judged: all of it, with nothing interpreted or hidden.
    pub fn exact(&mut self, content: &str) {
        for line in content.lines() {
            self.wrapped(&[plain(text::reveal(line))]);
        }
    }

    /// Verbatim text. With a `limit`, only that many lines from its start and end.
    pub fn excerpt(&mut self, content: &str, style: Style, limit: Option<usize>) {
        self.folded(limit, |page| page.verbatim(content.trim_end(), style));
    }

    /// With a `limit`, only that many lines from the start and the end of what is written.
    pub fn folded(&mut self, limit: Option<usize>, write: impl FnOnce(&mut Self)) {
        let mut lines = self.part(self.width, write);
        if let Some(limit) = limit.filter(|limit| lines.len() > limit + 1) {
            let (hidden, key) = (lines.len() - limit, self.keys.key(Command::Toggle));
            let note = span(format!("… {hidden} more lines ({key} expands)"), self.theme.muted);
            lines.splice(limit / 2..limit / 2 + hidden, [vec![note]]);
        }
        self.lines.extend(lines);
    }

    pub fn command(&mut self, command: &str) {
        let style = self.theme.info;
        self.hanging(vec![span("$ ", self.theme.muted)], |page| page.verbatim(command, style));
    }
}
