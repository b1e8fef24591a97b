//! The top of every screen: the daemon's health, standing notices, and an item's tabs.

use super::{padded, take_top};
use crate::domain::cost;
use crate::tui::App;
use crate::tui::state::{Link, Screen, TABS};
use crate::tui::widgets::text::{self, Spans, gap, plain, span};
use crate::tui::widgets::{Canvas, badges};
use ratatui::layout::Rect;
use ratatui::style::Style;

const MAX_PROBLEM_LINES: usize = 3;
/// From this height on, a row can be spared for air.
const TALL: u16 = 28;

pub fn draw(app: &App, canvas: &mut Canvas, area: &mut Rect) {
    let theme = canvas.theme;
    let bar = take_top(area, 1);
    let columns = usize::from(padded(bar).width);
    let mut left = vec![span("fullsend", theme.accent.bold()), gap(2), health(app, canvas)];
    if app.options.read_only {
        left.push(span("  read-only", theme.warning));
    }
    let mut figures = figures(app, canvas);
    let divider = span("  ·  ", theme.border);
    while !figures.is_empty()
        && text::width(&left) + text::width(&figures.join(&divider)) >= columns
    {
        figures.remove(0);
    }
    let figures = figures.join(&divider);
    let mut page = canvas.page(padded(bar).width);
    if let Some(banner) = &app.options.banner {
        let banner = span(banner, theme.info.italic());
        if text::width(&left) + banner.width() + text::width(&figures) + 8 <= columns {
            left.extend([gap(4), banner]);
        } else {
            page.wrapped(&[banner]);
        }
    }
    canvas.fill(bar, theme.bar);
    canvas.put(padded(bar), text::spread(left, figures, columns));

    let banner_lines = page.lines.len();
    let problems = problems(app);
    if let Some(first) = problems.first() {
        let more =
            if problems.len() > 1 { format!("(1 of {}) ", problems.len()) } else { "".into() };
        page.hanging(vec![span(format!("! {more}"), theme.bad)], |page| page.say(first, theme.bad));
    }
    page.lines.truncate(banner_lines + MAX_PROBLEM_LINES);
    let rows = page.lines.len() + usize::from(area.height >= TALL);
    canvas.lines(padded(take_top(area, rows)), page.lines);
}

fn health(app: &App, canvas: &Canvas) -> ratatui::text::Span<'static> {
    let theme = canvas.theme;
    let syncing = || app.repos.iter().filter(|repo| !repo.synced && repo.problem.is_none());
    match &app.link {
        Link::Connecting => span("○ connecting", theme.muted),
        Link::Down(_) => span("✗ disconnected, retrying", theme.bad),
        Link::Up if app.health.paused => span("‖ paused", theme.warning),
        Link::Up if syncing().next().is_some() => {
            let listed: u64 = syncing().map(|repo| repo.listed).sum();
            span(format!("○ syncing, {listed} listed"), theme.info)
        }
        Link::Up if app.health.running > 0 => {
            span(format!("● {} running", text::plural(app.health.running, "agent")), theme.good)
        }
        Link::Up => span("● watching", theme.good),
    }
}

/// The least important first, as those give way on a narrow screen.
fn figures(app: &App, canvas: &Canvas) -> Vec<Spans> {
    let (theme, health) = (canvas.theme, &app.health);
    if app.link != Link::Up {
        return Vec::new();
    }
    let level = |is_low: bool| if is_low { theme.warning.bold() } else { Style::new() };
    let mut figures = vec![vec![span(format!("@{}", health.account), theme.muted)]];
    let waiting = app.inbox.waiting;
    if app.screen != Screen::Inbox && waiting > 0 {
        figures.push(vec![plain(waiting.to_string()), span(" waiting", theme.muted)]);
    }
    if let Some(quota) = health.quota {
        figures.push(vec![
            span("GitHub ", theme.muted),
            span(quota.remaining.to_string(), level(quota.remaining < quota.limit / 10)),
            span(format!("/{}", quota.limit), theme.muted),
        ]);
    }
    let (spent, budget) = (health.spent_today_usd, health.day_budget_usd);
    figures.push(vec![
        span(cost(spent, health.estimated), level(spent > budget * 0.8)),
        span(format!(" of ${budget} today"), theme.muted),
    ]);
    figures
}

fn problems(app: &App) -> Vec<String> {
    if let Link::Down(cause) = &app.link {
        return if app.inbox.slots.is_empty() { Vec::new() } else { vec![cause.clone()] };
    }
    let of_repos = app.repos.iter().filter_map(|repo| {
        repo.problem.as_ref().map(|problem| format!("{}: {problem}", repo.name))
    });
    app.health.problems.iter().cloned().chain(of_repos).collect()
}

pub fn draw_tabs(app: &App, canvas: &mut Canvas, area: &mut Rect) {
    let (theme, Some(focus)) = (canvas.theme, &app.focus) else { return };
    let row = app.row().or(focus.detail.value.as_ref().map(|detail| &detail.row));
    let [title, tabs, rule] = [(); 3].map(|()| take_top(area, 1));
    let columns = usize::from(padded(title).width);
    let mut name = vec![span(format!("{}  ", focus.item), theme.muted)];
    name.extend(row.map(|row| span(&row.title, Style::new().bold())));
    let state = row.map(|row| badges::state(row.status.state, theme).full());
    canvas.put(padded(title), text::spread(name, state.into_iter().collect(), columns));

    canvas.put(rule, vec![span("─".repeat(rule.width.into()), theme.border)]);
    let mut rest = tabs;
    for (screen, command, name) in TABS {
        let style = if screen == app.screen { theme.accent.bold() } else { theme.muted };
        if screen == app.screen {
            let underline = span("━".repeat(name.len() + 2), theme.accent);
            canvas.put(Rect { y: rule.y, ..rest }, vec![underline]);
        }
        canvas.button(&mut rest, vec![span(format!(" {name}  "), style)], command);
    }
    if let Some((row, head)) = row.zip(app.shown_head()).filter(|(_, head)| !head.0.is_empty()) {
        let latest = &row.status.head;
        let words = match row.pull {
            Some(_) if head != latest => span(
                format!("! {} is outdated by {} ", head.short(), latest.short()),
                theme.warning,
            ),
            Some(pull) => span(format!("pull #{pull} at {} ", head.short()), theme.muted),
            None => span(format!("{}, not pushed ", head.short()), theme.muted),
        };
        canvas.put(rest, text::spread(Vec::new(), vec![words], rest.width.into()));
    }
}
