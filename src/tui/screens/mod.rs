//! Painting: a file for each screen, and the frame around them.

mod confirm;
mod decision;
mod diff;
pub mod findings;
mod footer;
mod header;
mod help;
mod inbox;
mod item;
mod preview;
mod runs;
mod standing;
mod stats;
mod tests;

pub use diff::{Coloured, DiffView, Excerpt};

use super::App;
use super::state::{Link, Overlay, Remote, Screen};
use super::widgets::Canvas;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

const SMALLEST: (u16, u16) = (40, 12);

impl App {
    /// Paints a whole frame, and notes what is where for scrolling and clicks.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let (theme, keys) = (self.theme.clone(), self.keys.clone());
        let query = if self.overlay.is_none() { self.query.clone() } else { String::new() };
        let (mut area, now) = (buffer.area, self.now);
        let canvas =
            &mut Canvas { buffer, theme: &theme, keys: &keys, now, query: &query, targets: vec![] };
        canvas.fill(area, theme.text);
        self.is_cramped = area.width < SMALLEST.0 || area.height < SMALLEST.1;
        if self.is_cramped {
            canvas.message(area, "Too small", "Make the window at least 40 by 12.");
        } else {
            header::draw(self, canvas, &mut area);
            footer::draw(self, canvas, &mut area);
            self.draw_screen(canvas, area);
            match &mut self.overlay {
                Some(Overlay::Help(pane)) => help::draw(pane, canvas, area),
                Some(Overlay::Confirm(_)) => confirm::draw(self, canvas, area),
                Some(Overlay::Quit) => confirm::draw_quit(canvas, area),
                None => {}
            }
        }
        self.targets = std::mem::take(&mut canvas.targets);
    }

    fn draw_screen(&mut self, canvas: &mut Canvas, mut area: Rect) {
        match self.screen {
            Screen::Inbox => return inbox::draw(self, canvas, area),
            Screen::Stats => return stats::draw(self, canvas, area),
            _ => header::draw_tabs(self, canvas, &mut area),
        }
        let Some(focus) = &mut self.focus else { return };
        let Some(detail) = &focus.detail.value else {
            return draw_absence(&focus.detail, &self.link, canvas, area);
        };
        let expanded = focus.expanded;
        match self.screen {
            Screen::Diff => diff::draw(focus, self.side_by_side, &self.link, canvas, area),
            Screen::Runs => runs::draw(focus, canvas, area),
            Screen::Item => {
                focus.issue.draw(canvas, area, |page| item::write(page, detail, expanded))
            }
            _ => focus.decision.draw(canvas, area, |page| decision::write(page, detail, expanded)),
        }
    }
}

/// In place of something that has not been fetched.
fn draw_absence<T>(remote: &Remote<T>, link: &Link, canvas: &mut Canvas, area: Rect) {
    match (link, &remote.error) {
        (Link::Down(_), _) => {
            canvas.message(area, "Not loaded", "It comes when the daemon is back.")
        }
        (_, Some(cause)) => canvas.message(area, "This could not be loaded", cause),
        _ => canvas.message(area, "", "Loading…"),
    }
}

/// Cuts rows off the top of `area`.
fn take_top(area: &mut Rect, rows: usize) -> Rect {
    let height = u16::try_from(rows).unwrap_or(u16::MAX).min(area.height);
    let top = Rect { height, ..*area };
    *area = Rect { y: area.y + height, height: area.height - height, ..*area };
    top
}

fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let rest = take_top(area, usize::from(area.height).saturating_sub(rows));
    std::mem::replace(area, rest)
}

/// Cuts a side list off `area`, with a divider after it.
fn take_left(canvas: &mut Canvas, area: &mut Rect, width: u16) -> Rect {
    let width = width.min(area.width.saturating_sub(1));
    let left = Rect { width, ..*area };
    canvas.divider(Rect { x: left.right(), width: 1, ..*area });
    *area = Rect { x: left.right() + 1, width: area.width.saturating_sub(width + 1), ..*area };
    left
}

/// Without its first and last column.
fn padded(area: Rect) -> Rect {
    area.inner(ratatui::layout::Margin::new(1, 0))
}
