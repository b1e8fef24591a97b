//! Spend, time per stage and each reviewer's record, as charts.

use super::draw_absence;
use crate::domain::{ReviewerRecord, Spend, Stats, cost};
use crate::tui::App;
use crate::tui::widgets::text::{self, Spans, gap, plain, span};
use crate::tui::widgets::{Canvas, Page};
use jiff::civil::Date;
use ratatui::layout::Rect;
use ratatui::style::Style;

const CHART_ROWS: usize = 6;
const AXIS_COLUMNS: usize = 9;
const MIN_DAYS: usize = 14;
const MAX_DAYS: usize = 30;
const MAX_BARS: usize = 6;

pub fn draw(app: &mut App, canvas: &mut Canvas, area: Rect) {
    match &app.stats.value {
        None => draw_absence(&app.stats, &app.link, canvas, area),
        Some(stats) if *stats == Stats::default() => {
            canvas.message(area, "No figures yet", "They start with the first agent's run.");
        }
        Some(stats) => app.stats_pane.draw(canvas, area, |page| write(page, stats)),
    }
}

/// A name, a length and the length in words.
type Bar = (String, f64, String);

fn write(page: &mut Page, stats: &Stats) {
    let mut total = format!(
        "{} in all · {} merged",
        cost(stats.total_usd, stats.has_estimates()),
        stats.merged_pulls
    );
    if let Some(each) = stats.usd_per_merged_pull {
        total += &format!(" · {} for each merge", cost(each, stats.has_estimates()));
    }
    page.heading("Spend", &total);
    write_days(page, &stats.by_day);

    let spend = |list: &[Spend]| -> Vec<Bar> {
        list.iter()
            .take(MAX_BARS)
            .map(|it| (it.name.clone(), it.usd, cost(it.usd, it.estimated)))
            .collect()
    };
    let stages = stats.stages.iter().map(|stage| {
        let seconds = stage.median_seconds;
        (stage.state.name().into(), seconds, text::duration(seconds.round() as i64))
    });
    let mut charts = vec![
        ("Time per stage", "median", stages.collect()),
        ("By role", "", spend(&stats.by_role)),
        ("By repository", "", spend(&stats.by_repo)),
        ("Dearest items", "", spend(&stats.by_item)),
    ];
    charts.retain(|(.., bars)| !bars.is_empty());
    for pair in charts.chunks(2) {
        page.blank();
        page.columns(pair.len(), 50, |page, index| {
            let (title, note, bars) = &pair[index];
            page.heading(title, note);
            write_bars(page, bars);
        });
    }
    if !stats.reviewers.is_empty() {
        page.heading("Reviewers", "");
        write_reviewers(page, &stats.reviewers);
    }
}

/// A column for each day up to the latest, also for those on which nothing was spent.
fn write_days(page: &mut Page, by_day: &[Spend]) {
    let Some(last) = by_day.last().and_then(|day| day.name.parse::<Date>().ok()) else { return };
    let (theme, room) = (page.theme, page.width.saturating_sub(AXIS_COLUMNS));
    let most_days = MAX_DAYS.min(room / 2);
    let earlier = std::iter::successors(Some(last), |day| day.yesterday().ok());
    let earlier = earlier.map(|day| day.to_string()).take(most_days).enumerate();
    let is_shown = |(back, day): &(usize, String)| {
        *back < MIN_DAYS || by_day.first().is_some_and(|first| first.name <= *day)
    };
    let mut days: Vec<String> = earlier.take_while(is_shown).map(|(_, day)| day).collect();
    let step = (room / days.len().max(1)).clamp(2, 9);
    days.reverse();
    let spent = |day: &String| by_day.iter().rfind(|it| it.name == *day).map_or(0.0, |it| it.usd);
    let amounts: Vec<f64> = days.iter().map(spent).collect();
    let most = amounts.iter().copied().fold(0.0, f64::max);
    page.blank();
    for row in (0..CHART_ROWS).rev() {
        let column = |usd: &f64| {
            let eighths = (usd / most * (CHART_ROWS * 8) as f64).ceil() as usize;
            let block = [" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"]
                [eighths.saturating_sub(row * 8).min(8)];
            block.repeat(step - 1) + " "
        };
        let label = if row + 1 == CHART_ROWS {
            cost(most, by_day.iter().any(|day| day.estimated && day.usd == most))
        } else {
            String::new()
        };
        page.line(vec![
            span(format!("{label:>7} "), theme.muted),
            span("│", theme.border),
            span(amounts.iter().map(column).collect::<String>(), theme.accent),
        ]);
    }
    let length = days.len() * step;
    page.line(vec![gap(AXIS_COLUMNS - 1), span(format!("└{}", "─".repeat(length)), theme.border)]);
    let [first, last] =
        [days.first(), days.last()].map(|day| span(day.map_or("", |it| it), theme.muted));
    page.line([vec![gap(AXIS_COLUMNS)], text::spread(vec![first], vec![last], length)].concat());
}

fn bar(page: &Page, share: f64, columns: usize, style: Style) -> Spans {
    let filled = ((share * columns as f64).ceil() as usize).min(columns);
    vec![span("━".repeat(filled), style), span("─".repeat(columns - filled), page.theme.border)]
}

fn write_bars(page: &mut Page, bars: &[Bar]) {
    let most = bars.iter().map(|(_, length, _)| *length).fold(0.0, f64::max);
    let names = 24.min(page.width / 2);
    for (name, length, words) in bars {
        let mut line = text::cell(vec![plain(name)], names - 1);
        line.push(gap(1));
        line.extend(bar(
            page,
            length / most,
            page.width.saturating_sub(names + 9),
            page.theme.accent,
        ));
        line.push(span(format!("{words:>9}"), page.theme.muted));
        page.line(line);
    }
}

fn write_reviewers(page: &mut Page, reviewers: &[ReviewerRecord]) {
    let (theme, names) = (page.theme, 24.min(page.width / 3));
    let half = (page.width - names) / 2;
    let titles = ["approved", "sided with you in splits"]
        .map(|it| text::cell(vec![span(it, theme.muted)], half));
    page.line([vec![gap(names)], titles.concat()].concat());
    for record in reviewers {
        let share = |part: u64, whole: u64, style: Style| {
            let mut spans = bar(page, part as f64 / whole as f64, half.saturating_sub(12), style);
            spans.push(span(format!(" {part} of {whole}"), theme.muted));
            text::cell(spans, half)
        };
        let name =
            vec![plain(record.lens.name()), span(format!(" · {}", record.agent), theme.muted)];
        let line = [
            text::cell(name, names - 1),
            vec![gap(1)],
            share(record.approvals, record.reviews, theme.good),
            share(record.sided_with_maintainer, record.splits, theme.info),
        ];
        page.line(line.concat());
    }
}
