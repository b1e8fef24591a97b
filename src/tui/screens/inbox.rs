//! The first screen: every item, the ones that need a person on top.

use super::{preview, take_left, take_top};
use crate::domain::{Row, cost};
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::state::{Inbox, Link, Section, Slot};
use crate::tui::widgets::text::{self, Spans, gap, plain, span};
use crate::tui::widgets::{Canvas, badges};
use ratatui::layout::Rect;
use ratatui::style::Style;
use std::collections::HashSet;

/// From this width on, the preview is beside the list.
const WIDE: u16 = 180;
const STATE_COLUMNS: usize = 13;
const MAX_VOTES: usize = 5;
const FIGURES: &str = " stage votes test ci age    cost";

pub fn draw(app: &mut App, canvas: &mut Canvas, mut area: Rect) {
    if app.inbox.slots.is_empty() {
        let (title, advice) = emptiness(app, canvas);
        return canvas.message(area, title, &advice);
    }
    let list = if area.width >= WIDE {
        let width = area.width / 5 * 3;
        take_left(canvas, &mut area, width)
    } else {
        let height = usize::from(area.height);
        let most = height - (height * 2 / 5).max(9).min(height / 2);
        let needed = app.inbox.slots.len() + gaps(&app.inbox, most).unwrap_or_default();
        let list = take_top(&mut area, most.min(needed + 1) - 1);
        take_top(&mut area, 1);
        list
    };
    preview::draw(app, canvas, area);

    let inbox = &mut app.inbox;
    inbox.scroll.resize(inbox.slots.len(), list.height);
    inbox.scroll.reveal(inbox.cursor.saturating_sub(1)..inbox.cursor + 1);
    let names = Names::of(app, list.width);
    let inbox = &app.inbox;
    let columns = usize::from(list.width.saturating_sub(2));
    let (mut rest, is_airy) = (list, gaps(inbox, usize::from(list.height) + 1).is_some());
    for slot in inbox.scroll.visible() {
        take_top(&mut rest, usize::from(is_airy && slot > 0 && inbox.row_at(slot).is_none()));
        let line = take_top(&mut rest, 1);
        if let Slot::Heading(section, count) = inbox.slots[slot] {
            canvas.put(line, heading(canvas, section, count, slot == 0, columns));
        } else if let Some(row) = inbox.row_at(slot) {
            let selected = slot == inbox.cursor;
            canvas.entry(line, slot, selected, entry(canvas, row, &names, selected, columns));
        }
    }
    canvas.scrollbar(list, &inbox.scroll);
}

/// How many blank rows go between the sections, if the list then still has fewer than `rows`.
fn gaps(inbox: &Inbox, rows: usize) -> Option<usize> {
    let headings = inbox.slots.iter().take(rows).filter(|slot| matches!(slot, Slot::Heading(..)));
    Some(headings.skip(1).count()).filter(|gaps| inbox.slots.len() + gaps < rows)
}

/// How items are named: with as much of the repository as it takes to tell them apart.
struct Names {
    with_repo: bool,
    with_owner: bool,
    columns: usize,
}

impl Names {
    fn of(app: &App, width: u16) -> Self {
        let mut seen = HashSet::new();
        let with_owner =
            !app.repos.iter().all(|repo| seen.insert(repo.name.as_str().rsplit('/').next()));
        let mut names = Self { with_repo: app.repos.len() != 1, with_owner, columns: usize::MAX };
        let shown = app.inbox.scroll.visible().filter_map(|slot| app.inbox.row_at(slot));
        let widest = shown.map(|row| text::width(&names.name(row, Style::new()))).max();
        names.columns = widest.unwrap_or_default().min(usize::from(width / 5));
        names
    }

    fn name(&self, row: &Row, style: Style) -> Spans {
        let repo = match row.repo.as_str().split_once('/') {
            _ if !self.with_repo => "",
            Some((_, name)) if !self.with_owner => name,
            _ => row.repo.as_str(),
        };
        let number = format!("#{}", row.number);
        let mut spans =
            text::fit(vec![span(repo, style)], self.columns.saturating_sub(number.len()));
        spans.push(span(number, style));
        spans
    }
}

fn has_figures(columns: usize) -> bool {
    columns >= 70
}

fn heading(
    canvas: &Canvas,
    section: Section,
    count: usize,
    is_first: bool,
    columns: usize,
) -> Spans {
    let theme = canvas.theme;
    let name = match section {
        Section::NeedsYou => "Needs you",
        Section::Running => "Running",
        Section::Rest => "The rest",
    };
    let figures = if is_first && has_figures(columns) { FIGURES } else { "" };
    let mut spans = vec![
        span(format!(" {name} "), Style::new().bold()),
        span(format!("{count} "), theme.muted),
    ];
    let rule = (columns + 1).saturating_sub(text::width(&spans) + figures.len());
    spans.extend([span("─".repeat(rule), theme.border), span(figures, theme.muted)]);
    spans
}

fn entry(canvas: &Canvas, row: &Row, names: &Names, selected: bool, columns: usize) -> Spans {
    let (theme, status) = (canvas.theme, &row.status);
    let mut state = badges::state(status.state, theme);
    if Section::of(row) == Section::NeedsYou && !status.needs_person {
        (state.sign, state.style) = ("!", theme.warning);
    }
    let title = if selected { span(&row.title, Style::new().bold()) } else { plain(&row.title) };
    let left = [
        text::cell(vec![state.full()], STATE_COLUMNS),
        text::cell(names.name(row, theme.muted), names.columns),
        vec![gap(2), title],
    ];
    if !has_figures(columns) {
        return text::fit(left.concat(), columns);
    }
    let stage = status.phase.map(|phase| badges::pipeline(phase, theme)).unwrap_or_default();
    let votes = status.votes.iter().map(|vote| badges::vote(*vote, theme).short()).collect();
    let checks = status.checks.map(|state| badges::check(state, theme).short());
    let tests = status.tests.map(|tests| badges::tests(tests, theme).short());
    let cost = if row.cost_usd > 0.0 { cost(row.cost_usd, row.estimated) } else { String::new() };
    let figures = [
        text::cell(stage, 5),
        text::cell(votes, MAX_VOTES),
        text::cell(tests.into_iter().collect(), 4),
        text::cell(checks.into_iter().collect(), 2),
        vec![span(format!("{:>3} {cost:>7}", text::age(row.since, canvas.now)), theme.muted)],
    ];
    text::spread(left.concat(), figures.join(&gap(1)), columns)
}

fn emptiness(app: &App, canvas: &Canvas) -> (&'static str, String) {
    let watched = match app.repos.as_slice() {
        [only] => only.name.to_string(),
        many => format!("any of the {} repositories", many.len()),
    };
    match &app.link {
        Link::Connecting => ("", "Connecting to the daemon…".into()),
        Link::Down(cause) => {
            ("Waiting for a daemon", format!("{cause}\nThe dashboard connects by itself."))
        }
        Link::Up if !app.inbox.filter.is_empty() => {
            ("Nothing matches", format!("{} clears the filter.", canvas.keys.key(Command::Back)))
        }
        Link::Up if app.repos.is_empty() => (
            "No repository is watched",
            "Add one to the configuration, which `fullsend init` writes.".into(),
        ),
        Link::Up if app.repos.iter().any(|repo| !repo.synced) => {
            ("Reading the forge for the first time", "Items appear here as they are listed.".into())
        }
        Link::Up => (
            "Nothing needs you",
            format!("Open an issue in {watched}, or comment /triage on one, and it appears here."),
        ),
    }
}
