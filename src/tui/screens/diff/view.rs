//! A diff that can be scrolled, searched and painted.

use super::colour::{Coloured, Colours, Excerpt};
use super::layout::{Layout, Piece, Row, Rows};
use super::parse::{Diff, Kind};
use crate::tui::keymap::Command;
use crate::tui::screens::padded;
use crate::tui::widgets::text::{self, Spans, span};
use crate::tui::widgets::{Canvas, Scroll};
use ratatui::layout::Rect;
use ratatui::style::Style;

pub struct DiffView {
    pub(super) diff: Diff,
    pub(super) rows: Rows,
    pub scroll: Scroll,
    colours: Colours,
    laid_out_for: Option<(u16, bool)>,
}

impl DiffView {
    pub fn new(patch: &str) -> Self {
        Self {
            diff: Diff::parse(patch),
            rows: Rows::default(),
            scroll: Scroll::default(),
            colours: Colours::default(),
            laid_out_for: None,
        }
    }

    pub fn invalidate(&mut self) {
        self.laid_out_for = None;
    }

    pub fn next_excerpt(&mut self) -> Option<Excerpt> {
        let visible = self.rows.all[self.scroll.visible()].iter().flat_map(Row::pieces);
        self.colours.next(&self.diff, visible.map(|piece| piece.line))
    }

    pub fn colour(&mut self, coloured: &Coloured) {
        self.colours.receive(coloured);
    }

    /// The file that the reader is at.
    pub(super) fn file(&self) -> usize {
        self.rows.files.partition_point(|row| *row <= self.scroll.place()).saturating_sub(1)
    }

    pub fn show_file(&mut self, index: usize) {
        if let Some(row) = self.rows.files.get(index) {
            self.scroll.jump(*row, 0);
        }
    }

    /// False if a jump found no target.
    pub fn apply(&mut self, command: Command, query: &str) -> bool {
        use Command as C;
        let forward = matches!(command, C::NextMark | C::NextPart | C::NextFile);
        let Self { diff, rows, scroll, .. } = self;
        let among = |starts: &[usize], row| starts.binary_search(&row).is_ok();
        let holds = |text: &str| !text::matches(text, query).is_empty();
        match command {
            C::NextPart | C::PreviousPart => scroll.seek(forward, |row| among(&rows.hunks, row)),
            C::NextMark | C::PreviousMark if query.is_empty() => {
                scroll.seek(forward, |row| among(&rows.findings, row))
            }
            C::NextMark | C::PreviousMark => scroll.seek(forward, |row| match &rows.all[row] {
                Row::Text(spans) => holds(&text::joined(spans)),
                code => {
                    code.pieces().any(|it| it.bytes.start == 0 && holds(&diff.lines[it.line].text))
                }
            }),
            C::NextFile | C::PreviousFile => {
                let passed =
                    rows.files.partition_point(|row| *row < scroll.place() + usize::from(forward));
                self.show_file(if forward { passed } else { passed.saturating_sub(1) });
                true
            }
            _ => {
                scroll.apply(command);
                true
            }
        }
    }

    /// Keeps the first visible line of code where it is on screen.
    fn lay_out(&mut self, canvas: &Canvas, width: u16, layout: &Layout) {
        let mut visible = self.rows.all[self.scroll.visible()].iter().enumerate();
        let anchor = visible.find_map(|(below, row)| Some((below, row.pieces().next()?.line)));
        self.rows = Rows::of(&self.diff, layout, canvas.page(width));
        if let Some((below, line)) = anchor.filter(|_| self.scroll.top > 0) {
            let row = self.rows.all.iter().position(|row| row.pieces().any(|it| it.line == line));
            self.scroll = Scroll::at(row.unwrap_or_default().saturating_sub(below));
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, layout: &Layout) {
        let inside = padded(area);
        let wanted = Some((inside.width, layout.side_by_side));
        if std::mem::replace(&mut self.laid_out_for, wanted) != wanted {
            self.lay_out(canvas, inside.width, layout);
        }
        self.scroll.resize(self.rows.all.len(), area.height);
        for (line, row) in inside.rows().zip(&self.rows.all[self.scroll.visible()]) {
            match row {
                Row::Text(spans) => canvas.lines(line, [spans.clone()]),
                Row::Unified(piece) => self.draw_piece(canvas, line, piece, &[0, 1]),
                Row::Sides(pieces) => {
                    let half = line.width / 2;
                    for (side, piece) in pieces.iter().enumerate() {
                        let x = line.x + half * side as u16;
                        let cell = Rect { x, width: half.saturating_sub(1), ..line };
                        piece.iter().for_each(|it| self.draw_piece(canvas, cell, it, &[side]));
                    }
                    canvas.divider(Rect { x: line.x + half.saturating_sub(1), width: 1, ..line });
                }
            }
        }
        canvas.scrollbar(area, &self.scroll);
    }

    /// With the line's numbers on `sides`: 0 is the old one, and 1 the new.
    fn draw_piece(&self, canvas: &mut Canvas, area: Rect, piece: &Piece, sides: &[usize]) {
        let (theme, line) = (canvas.theme, &self.diff.lines[piece.line]);
        let (sign, sign_style, ground, changed) = match line.kind {
            Kind::Added => ("+ ", theme.good, theme.added, theme.added_word),
            Kind::Removed => ("- ", theme.bad, theme.removed, theme.removed_word),
            _ => ("  ", theme.muted, Style::new(), Style::new()),
        };
        let Piece { bytes, .. } = piece;
        let mut code = vec![text::plain(&line.text[bytes.clone()])];
        let tokens = self.colours.of(piece.line).into_iter().flatten();
        let styles = tokens.map(|(range, token)| (range.clone(), token.style(theme)));
        for (range, style) in styles.chain(self.diff.changed_part(line).map(|it| (it, changed))) {
            let [start, end] = [range.start, range.end].map(|at| at.saturating_sub(bytes.start));
            code = text::restyle(code, start..end, style);
        }
        for hidden in text::revealed(&line.text[bytes.clone()]) {
            code = text::restyle(code, hidden, theme.found);
        }
        let number = |side: &usize| {
            let number = [line.old, line.new][*side].filter(|_| bytes.start == 0);
            let digits = number.map(|number| number.to_string()).unwrap_or_default();
            span(format!("{digits:>0$} ", self.rows.digits), theme.muted)
        };
        let mut spans: Spans = sides.iter().map(number).collect();
        spans.push(if bytes.start == 0 {
            span(sign, sign_style.bold())
        } else {
            span("↳ ", sign_style)
        });
        canvas.fill(area, ground);
        canvas.lines(area, [[spans, code].concat()]);
    }
}
