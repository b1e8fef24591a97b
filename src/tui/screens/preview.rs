//! The selected item at a glance: why it waits, each verdict, and the keys that act.

use super::{decision, padded, standing, take_bottom, take_top, tests};
use crate::domain::{Detail, Lens, Progress, Row, Subject};
use crate::tui::App;
use crate::tui::state::round_on;
use crate::tui::widgets::text::{self, gap, span};
use crate::tui::widgets::{Canvas, Page, badges};
use ratatui::layout::Rect;
use ratatui::style::Style;

/// Of an issue, enough to fill any preview.
const BODY_CHARACTERS: usize = 4000;

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (theme, Some(row)) = (canvas.theme, app.row()) else { return };
    let detail = app.focus.as_ref().and_then(|focus| focus.detail.value.as_ref());
    let mut area = padded(area);
    let columns = usize::from(area.width);

    let name =
        vec![span(format!("{}  ", row.item()), theme.muted), span(&row.title, theme.accent.bold())];
    let mut title = text::fit(name, columns);
    let rule = "─".repeat(columns.saturating_sub(text::width(&title) + 1));
    title.extend([gap(usize::from(!rule.is_empty())), span(rule, theme.border)]);
    canvas.put(take_top(&mut area, 1), title);

    let actions = if app.options.read_only { Vec::new() } else { standing::actions(row) };
    let room = usize::from(area.height).saturating_sub(usize::from(!actions.is_empty()));
    let mut page = canvas.page(area.width);
    standing::write(&mut page, row);
    if let Some(detail) = detail {
        standing::write_trouble(&mut page, detail, false);
        tests::write_warning(&mut page, detail);
    }
    // However long the reason, every verdict has its line.
    page.lines.truncate(room.saturating_sub(row.status.votes.len()).max(2));
    if page.lines.len() + row.status.votes.len() < room {
        page.blank();
    }
    match detail {
        _ if !row.status.votes.is_empty() => verdicts(&mut page, row, detail, room),
        Some(detail) => subject(&mut page, detail),
        None => {}
    }
    page.blank();
    if page.lines.len() > room + 1 {
        page.lines.truncate(room);
        if let Some(last) = page.lines.last_mut().filter(|line| !line.is_empty()) {
            *last = text::fit([last.clone(), vec![span(" …", theme.muted)]].concat(), columns);
        }
    }
    let mut used =
        take_top(&mut area, page.lines.len().min(room) + usize::from(!actions.is_empty()));
    if !actions.is_empty() {
        canvas.hints(take_bottom(&mut used, 1), &actions);
    }
    canvas.lines(used, page.lines);
}

/// Side by side where all of that fits, and otherwise a line each.
fn verdicts(page: &mut Page, row: &Row, detail: Option<&Detail>, room: usize) {
    let round = detail.and_then(|detail| round_on(detail, &row.status.head));
    if let Some(round) = round {
        let before = page.lines.len();
        decision::write_seats(page, round);
        if page.lines.len() < room {
            return decision::write_worst_findings(page, round, room);
        }
        page.lines.truncate(before);
    }
    for (index, vote) in row.status.votes.iter().enumerate() {
        let seat = round.and_then(|round| round.seats.get(index));
        let lens = seat.map_or(Lens::of_seat(index), |seat| seat.lens);
        let words = match seat.map(|seat| &seat.progress) {
            Some(Progress::Done(report)) => &report.result.summary,
            Some(Progress::Failed(cause)) => cause,
            _ => "",
        };
        let mut line = text::cell(vec![badges::vote(*vote, page.theme).full()], 19);
        line.push(span(format!("{:13}", lens.name()), page.theme.muted));
        page.line([line, page.gist(words)].concat());
    }
    round.into_iter().for_each(|round| decision::write_worst_findings(page, round, room));
}

fn subject(page: &mut Page, detail: &Detail) {
    let start = |words: &str| words.chars().take(BODY_CHARACTERS).collect::<String>();
    let triage = detail.passes.last().and_then(|pass| pass.progress.done());
    match (&detail.ask, triage) {
        (Some(ask), _) => {
            let (Subject::Text(words) | Subject::Diff { text: words, .. }) = &ask.subject;
            page.say(&ask.question, Style::new().bold());
            page.barred(page.theme.border, |page| page.exact(&start(words)));
        }
        _ if detail.trouble.is_some() => {}
        (_, Some(report)) => page.markdown(&start(&report.result.summary)),
        _ => page.barred(page.theme.border, |page| page.markdown(&start(&detail.body))),
    }
}
