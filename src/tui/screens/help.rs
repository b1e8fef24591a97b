//! Every key, from the keymap, and what the signs mean.

use crate::domain::{Phase, Verdict, Vote};
use crate::tui::keymap::BINDINGS;
use crate::tui::widgets::text::{self, gap, plain, span};
use crate::tui::widgets::{Canvas, Page, Pane, badges};
use ratatui::layout::{Margin, Rect};

const GROUP_COLUMNS: usize = 36;

pub fn draw(pane: &mut Pane, canvas: &mut Canvas, area: Rect) {
    let width = area.width.min(132);
    let mut page = canvas.page(width.saturating_sub(4));
    write(&mut page);
    pane.lines = page.lines;
    let inside = canvas.popup(area, width, pane.lines.len() as u16, "Keys");
    pane.paint(canvas, inside.outer(Margin::new(1, 0)));
}

fn write(page: &mut Page) {
    let theme = page.theme;
    let groups: Vec<_> = BINDINGS.chunk_by(|a, b| a.group == b.group).collect();
    page.columns(groups.len(), GROUP_COLUMNS, |page, index| {
        page.heading(groups[index][0].group, "");
        let keys: Vec<String> = (groups[index].iter())
            .map(|binding| page.keys.keys(binding.command).collect::<Vec<_>>().join(" "))
            .collect();
        let columns = keys.iter().map(String::len).max().unwrap_or_default().min(16) + 2;
        for (binding, keys) in groups[index].iter().zip(keys) {
            let keys = text::cell(vec![span(keys, theme.accent.bold())], columns);
            page.hanging(keys, |page| page.wrapped(&[plain(binding.help)]));
        }
    });
    page.heading("Signs", "");
    let verdicts = [Verdict::Approve, Verdict::RequestChanges, Verdict::Comment].map(Vote::Cast);
    let votes = verdicts.into_iter().chain([Vote::Failed, Vote::Pending]);
    let votes: Vec<_> = votes.map(|vote| vec![badges::vote(vote, theme).full()]).collect();
    page.wrapped(&[vec![span("votes  ", theme.muted)], votes.join(&gap(2))].concat());
    let stage = badges::named_pipeline(Phase::Checks, theme);
    page.wrapped(&[vec![span("stage  ", theme.muted)], stage].concat());
}
