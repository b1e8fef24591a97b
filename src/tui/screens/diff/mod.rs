//! The change, with each finding under its line.

mod colour;
mod layout;
mod parse;
mod view;

pub use colour::{Coloured, Excerpt};
pub use layout::Layout;
pub use view::DiffView;

use super::{draw_absence, padded, take_left, take_top};
use crate::tui::state::{Focus, Link, round_on};
use crate::tui::widgets::Canvas;
use crate::tui::widgets::text::{self, plain, span};
use layout::counts;
use ratatui::layout::Rect;

/// From this width on, the files are listed beside a unified diff.
const WIDE: u16 = 120;
const LIST_COLUMNS: u16 = 32;

pub fn draw(
    focus: &mut Focus,
    side_by_side: bool,
    link: &Link,
    canvas: &mut Canvas,
    mut area: Rect,
) {
    let theme = canvas.theme;
    let Some(change) = &mut focus.change else {
        return canvas.message(
            area,
            "No change yet",
            "The diff will be here once there is a commit.",
        );
    };
    let Some(view) = &mut change.view.value else {
        return draw_absence(&change.view, link, canvas, area);
    };
    let scope = match &change.since {
        Some(since) => span(format!("only since {}", since.short()), theme.warning),
        None => span("whole change", theme.muted),
    };
    if view.diff.files.is_empty() {
        return canvas.message(area, "No file differs", &scope.content);
    }
    let has_list = area.width >= WIDE + if side_by_side { 60 } else { 0 };
    let list = has_list.then(|| take_left(canvas, &mut area, LIST_COLUMNS));
    let status = padded(take_top(&mut area, 1));
    let round = focus.detail.value.as_ref().and_then(|detail| round_on(detail, &change.head));
    view.draw(canvas, area, &Layout { preamble: "", round, side_by_side, lists_files: !has_list });

    let (files, present) = (&view.diff.files, view.file());
    let place = format!("file {} of {}  ", present + 1, files.len());
    let findings = text::plural(view.rows.findings.len(), "finding");
    let mut totals = vec![scope, span(format!(" · {findings} · "), theme.muted)];
    let (added, removed) =
        files.iter().fold((0, 0), |sum, it| (sum.0 + it.added, sum.1 + it.removed));
    totals.extend(counts(added, removed, theme));
    let name = vec![span(place, theme.muted), plain(&files[present].path)];
    canvas.put(status, text::spread(name, totals, status.width.into()));
    canvas.list(list.unwrap_or_default(), files.len(), Some(present), |index, columns| {
        let file = &files[index];
        let (folder, name) = file.path.rsplit_once('/').unwrap_or(("", &file.path));
        let name = vec![plain(name), span(format!(" {folder}"), theme.muted)];
        text::spread(name, counts(file.added, file.removed, theme), columns)
    });
}
