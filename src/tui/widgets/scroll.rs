//! A window onto many lines.

use super::text::{self, Spans};
use super::{Canvas, Page};
use crate::tui::keymap::Command;
use ratatui::layout::{Margin, Rect};
use std::ops::Range;

/// Lines kept above the target of a jump.
const CONTEXT: usize = 3;

#[derive(Debug, Default)]
pub struct Scroll {
    pub top: usize,
    height: usize,
    length: usize,
    /// Where the last jump went. Near the end, that is not the top line.
    target: Option<usize>,
}

impl Scroll {
    pub fn at(top: usize) -> Self {
        Self { top, ..Self::default() }
    }

    pub fn resize(&mut self, length: usize, height: u16) {
        (self.length, self.height) = (length, height.into());
        self.top = self.top.min(self.last_top());
    }

    fn last_top(&self) -> usize {
        self.length.saturating_sub(self.height)
    }

    pub fn visible(&self) -> Range<usize> {
        self.top..self.length.min(self.top + self.height)
    }

    pub fn is_at_end(&self) -> bool {
        self.top >= self.last_top()
    }

    /// The line that the reader is at.
    pub fn place(&self) -> usize {
        self.target.unwrap_or(self.top)
    }

    /// How far `command` moves, if it is a movement.
    pub fn distance(&self, command: Command) -> Option<isize> {
        let page = self.height.saturating_sub(1).max(1) as isize;
        Some(match command {
            Command::Down => 1,
            Command::Up => -1,
            Command::HalfDown => (page + 1) / 2,
            Command::HalfUp => -(page + 1) / 2,
            Command::PageDown => page,
            Command::PageUp => -page,
            Command::Top => isize::MIN,
            Command::Bottom => isize::MAX,
            _ => return None,
        })
    }

    pub fn apply(&mut self, command: Command) {
        if let Some(distance) = self.distance(command) {
            self.top = self.top.saturating_add_signed(distance).min(self.last_top());
            self.target = None;
        }
    }

    /// Moves as little as it takes to show `lines`.
    pub fn reveal(&mut self, lines: Range<usize>) {
        let lowest = lines.end.saturating_sub(self.height);
        self.top = self.top.min(lines.start).max(lowest).min(self.last_top());
    }

    pub fn jump(&mut self, line: usize, context: usize) {
        self.target = Some(line);
        self.top = line.saturating_sub(context).min(self.last_top());
    }

    /// Jumps to the next line that is `wanted`, going round at the end. False if there is none.
    pub fn seek(&mut self, forward: bool, wanted: impl Fn(usize) -> bool) -> bool {
        let found = self.find(forward, wanted);
        found.inspect(|line| self.jump(*line, CONTEXT.min(self.height / 3))).is_some()
    }

    fn find(&self, forward: bool, wanted: impl Fn(usize) -> bool) -> Option<usize> {
        let start = (self.place() + usize::from(forward && self.target.is_some())).min(self.length);
        let mut round = (start..self.length).chain(0..start);
        if forward { round.find(|line| wanted(*line)) } else { round.rfind(|line| wanted(*line)) }
    }

    pub fn thumb(&self) -> Option<Range<usize>> {
        let size = (self.height * self.height).checked_div(self.length)?.max(1);
        let start = (self.top * self.height.saturating_sub(size)).checked_div(self.last_top())?;
        Some(start..start + size)
    }
}

/// A scrolling page, laid out again only when its content, its width or the minute changes.
#[derive(Default)]
pub struct Pane {
    pub scroll: Scroll,
    pub lines: Vec<Spans>,
    marks: Vec<usize>,
    laid_out_for: Option<(u16, i64)>,
}

impl Pane {
    pub fn invalidate(&mut self) {
        self.laid_out_for = None;
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, write: impl FnOnce(&mut Page)) {
        let width = area.width.saturating_sub(2);
        let wanted = Some((width, canvas.now.as_second() / 60));
        if self.laid_out_for != wanted {
            let mut page = canvas.page(width);
            write(&mut page);
            (self.lines, self.marks, self.laid_out_for) = (page.lines, page.marks, wanted);
        }
        self.paint(canvas, area);
    }

    pub fn paint(&mut self, canvas: &mut Canvas, area: Rect) {
        self.scroll.resize(self.lines.len(), area.height);
        let visible = self.lines[self.scroll.visible()].iter().cloned();
        canvas.lines(area.inner(Margin::new(1, 0)), visible);
        canvas.scrollbar(area, &self.scroll);
    }

    /// To the next match of `query`, or without one to the next mark.
    pub fn seek(&mut self, query: &str, forward: bool) -> bool {
        let has_match = |line: &Spans| !text::matches(&text::joined(line), query).is_empty();
        self.scroll.seek(forward, |line| match query {
            "" => self.marks.binary_search(&line).is_ok(),
            _ => self.lines.get(line).is_some_and(has_match),
        })
    }
}
