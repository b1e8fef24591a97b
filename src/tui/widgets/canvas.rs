//! A frame being painted, and what a click on it means.

use super::text::{self, Spans, gap, span};
use super::{Page, Scroll};
use crate::domain::Timestamp;
use crate::tui::keymap::Command;
use crate::tui::{Keymap, Theme};
use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Widget};

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Target {
    Command(Command),
    /// An entry of the list on screen: an item, a file, a run, a finding or a host.
    Entry(usize),
}

/// A command on offer, and its word.
pub type Hint = (Command, &'static str);

pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub theme: &'a Theme,
    pub keys: &'a Keymap,
    pub now: Timestamp,
    /// What is searched for.
    pub query: &'a str,
    pub targets: Vec<(Rect, Target)>,
}

impl<'a> Canvas<'a> {
    pub fn page(&self, width: u16) -> Page<'a> {
        Page::new(self.theme, self.keys, self.now, width.into())
    }

    /// Paints on the first row of `area`.
    pub fn put(&mut self, area: Rect, spans: Spans) {
        let area = area.intersection(self.buffer.area);
        if !area.is_empty() {
            let line = Line::from(text::fit(spans, area.width.into()));
            self.buffer.set_line(area.x, area.y, &line, area.width);
        }
    }

    pub fn fill(&mut self, area: Rect, style: Style) {
        self.buffer.set_style(area, style);
    }

    /// Paints a line on each row, and marks what is searched for.
    pub fn lines(&mut self, area: Rect, lines: impl IntoIterator<Item = Spans>) {
        for (row, mut spans) in area.rows().zip(lines) {
            if !self.query.is_empty() {
                for found in text::matches(&text::joined(&spans), self.query) {
                    spans = text::restyle(spans, found, self.theme.found);
                }
            }
            self.put(row, spans);
        }
    }

    /// One entry of a list.
    pub fn entry(&mut self, row: Rect, index: usize, selected: bool, spans: Spans) {
        if selected {
            self.fill(row, self.theme.selection);
        }
        let marker = if selected { span("▌", self.theme.accent) } else { gap(1) };
        self.put(row, [vec![marker], spans].concat());
        self.targets.push((row, Target::Entry(index)));
    }

    /// The entries around `selected` that fit. `entry` is given the columns that it may fill.
    pub fn list(
        &mut self,
        area: Rect,
        count: usize,
        selected: Option<usize>,
        entry: impl Fn(usize, usize) -> Spans,
    ) {
        let columns = area.width.saturating_sub(2).into();
        let centred = selected.unwrap_or_default().saturating_sub(usize::from(area.height / 2));
        let mut scroll = Scroll::at(centred);
        scroll.resize(count, area.height);
        for (row, index) in area.rows().zip(scroll.visible()) {
            self.entry(row, index, selected == Some(index), entry(index, columns));
        }
        self.scrollbar(area, &scroll);
    }

    /// As many of `hints` as fit.
    pub fn hints(&mut self, mut row: Rect, hints: &[Hint]) {
        for (command, label) in hints {
            let Some(key) = self.keys.keys(*command).next() else { continue };
            let spans = self.hint(&key, label);
            if text::width(&spans) > usize::from(row.width) + 2 {
                break;
            }
            self.button(&mut row, spans, *command);
        }
    }

    pub fn width_of(&self, hints: &[Hint]) -> u16 {
        let each = hints.iter().map(|(command, label)| self.hint(&self.keys.key(*command), label));
        each.map(|spans| text::width(&spans) as u16).sum::<u16>().saturating_sub(2)
    }

    pub fn hint(&self, key: &str, label: &str) -> Spans {
        vec![span(key, self.theme.accent.bold()), span(format!(" {label}  "), self.theme.muted)]
    }

    /// Paints something clickable at the start of `row`, and leaves the rest in `row`.
    pub fn button(&mut self, row: &mut Rect, spans: Spans, command: Command) {
        let width = u16::try_from(text::width(&spans)).unwrap_or(u16::MAX);
        let used = width.min(row.width);
        if !row.is_empty() {
            let line = Line::from(text::fit(spans, width.into()));
            self.buffer.set_line(row.x, row.y, &line, used);
        }
        self.targets.push((Rect { width: used, ..*row }, Target::Command(command)));
        *row = Rect { x: row.x + used, width: row.width - used, ..*row };
    }

    /// A few lines in the middle of an otherwise empty area.
    pub fn message(&mut self, area: Rect, title: &str, advice: &str) {
        let columns = usize::from(area.width.saturating_sub(4).min(64));
        let mut lines = text::wrap(&[span(title, Style::new().bold())], columns);
        lines.push(Vec::new());
        lines.extend(text::wrap(&[span(advice, self.theme.muted)], columns));
        let above = usize::from(area.height).saturating_sub(lines.len()) / 2;
        for (row, line) in area.rows().skip(above).zip(lines) {
            let margin = usize::from(area.width).saturating_sub(text::width(&line)) / 2;
            self.put(row, [vec![gap(margin)], line].concat());
        }
    }

    pub fn divider(&mut self, column: Rect) {
        for row in column.rows() {
            self.put(row, vec![span("│", self.theme.border)]);
        }
    }

    /// In the last column of `area`, if there is more than fits.
    pub fn scrollbar(&mut self, area: Rect, scroll: &Scroll) {
        let (Some(column), Some(thumb)) = (area.columns().next_back(), scroll.thumb()) else {
            return;
        };
        for row in column.rows().skip(thumb.start).take(thumb.len()) {
            self.put(row, vec![span("┃", self.theme.muted)]);
        }
    }

    /// Opens a box in the middle of `area`, and returns the room inside it.
    pub fn popup(&mut self, area: Rect, width: u16, height: u16, title: &str) -> Rect {
        let width = width.min(area.width);
        let height = height.saturating_add(2).min(area.height);
        let (x, y) = (area.x + (area.width - width) / 2, area.y + (area.height - height) / 2);
        let frame = Rect { x, y, width, height };
        self.fill(area, self.theme.border.not_bold().not_reversed());
        self.targets.clear();
        // The margin takes the second half of any wide character beside the frame.
        let cleared = frame.outer(Margin::new(1, 0)).intersection(area);
        Clear.render(cleared, self.buffer);
        self.fill(cleared, self.theme.text);
        let block = Block::bordered().border_type(BorderType::Rounded);
        block.border_style(self.theme.accent).render(frame, self.buffer);
        let title = span(format!(" {title} "), self.theme.accent.bold());
        self.put(frame.inner(Margin::new(2, 0)), vec![title]);
        frame.inner(Margin::new(2, 1))
    }
}
