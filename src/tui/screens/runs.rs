//! Each agent's transcript, live.

use super::{padded, take_left, take_top};
use crate::domain::{Entry, RunState, Step, Timestamp, cost};
use crate::tui::keymap::Command;
use crate::tui::state::Focus;
use crate::tui::widgets::text::{self, gap, plain, span};
use crate::tui::widgets::{Canvas, Page, badges};
use ratatui::layout::Rect;
use ratatui::style::Style;
use serde_json::Value;

/// From this width on, the runs are listed beside the transcript.
const WIDE: u16 = 110;
const LIST_COLUMNS: u16 = 36;
const LIST_ROWS: usize = 3;
const FOLDED_LINES: usize = 8;

pub fn draw(focus: &mut Focus, canvas: &mut Canvas, mut area: Rect) {
    let theme = canvas.theme;
    let (Some(selected), Some(detail)) = (focus.run_index(), &focus.detail.value) else {
        return canvas.message(area, "No agent has run yet", "Its transcript will be here, live.");
    };
    let runs = &detail.runs;
    let list = match area.width {
        WIDE.. => take_left(canvas, &mut area, LIST_COLUMNS),
        _ => take_top(&mut area, runs.len().min(LIST_ROWS)),
    };
    canvas.list(list, runs.len(), Some(selected), |index, columns| {
        let run = &runs[index];
        let name = vec![badges::run(run.state, theme).short(), gap(1), plain(detail.name_of(run))];
        text::spread(name, vec![span(cost(run.cost_usd, run.estimated), theme.muted)], columns)
    });

    let run = &runs[selected];
    let seconds = run.ended_at.unwrap_or(canvas.now).as_second() - run.started_at.as_second();
    let facts = format!(
        "{} · {} · {} · {} · {} of {}",
        badges::run(run.state, theme).word,
        if run.agent.is_empty() { "no agent" } else { &run.agent },
        text::duration(seconds),
        text::tokens(run.tokens),
        selected + 1,
        runs.len(),
    );
    let mut page = canvas.page(padded(area).width);
    page.heading(&detail.name_of(run), &facts);
    canvas.lines(padded(take_top(&mut area, 1)), page.lines);

    let (is_running, started_at) = (run.state == RunState::Running, run.started_at);
    let (expanded, Some(transcript)) = (focus.expanded, &mut focus.transcript) else { return };
    let page = canvas.page(padded(area).width);
    transcript.lay_out(page, expanded, |page, entry| write(page, entry, started_at, expanded));
    let pane = &mut transcript.pane;
    pane.scroll.resize(pane.lines.len(), area.height);
    if transcript.following {
        pane.scroll.apply(Command::Bottom);
    }
    transcript.seeking = transcript.seeking && !pane.seek(canvas.query, true);
    pane.paint(canvas, area);
    match &transcript.error {
        _ if !pane.lines.is_empty() => {}
        Some(cause) => canvas.message(area, "This could not be loaded", cause),
        None if is_running => canvas.message(area, "", "Waiting for its first words…"),
        None => canvas.message(area, "", "Nothing is recorded."),
    }
}

fn write(page: &mut Page, entry: &Entry, started_at: Timestamp, expanded: bool) {
    let (theme, limit) = (page.theme, (!expanded).then_some(FOLDED_LINES));
    let seconds = (entry.at.as_second() - started_at.as_second()).max(0);
    let mut clock = span(format!("{:>2}:{:02}  ", seconds / 60, seconds % 60), theme.muted);
    match entry.step {
        Step::Output { .. } | Step::Cost { .. } => clock = gap(clock.width()),
        _ => page.blank(),
    }
    let quoted = |page: &mut Page, content: &str, bar: Style| {
        page.barred(bar, |page| page.excerpt(content, theme.muted, limit));
    };
    page.hanging(vec![clock], |page| match &entry.step {
        Step::Note { text } => page.say(text, theme.muted.italic()),
        Step::Text { text } => page.markdown(text),
        Step::Prompt { text } => {
            page.say("Prompt", Style::new().bold());
            page.barred(theme.border, |page| {
                page.folded(limit, |page| page.say(text.trim_end(), theme.muted));
            });
        }
        Step::Call { tool, input } => {
            let label = span(format!("{tool} › "), theme.accent.bold());
            page.hanging(text::fit(vec![label], 24), |page| page.excerpt(input, theme.info, limit));
        }
        Step::Output { text, failed: false } => quoted(page, text, theme.border),
        Step::Output { text, failed: true } => {
            quoted(page, text, theme.bad);
            page.say("✗ failed", theme.bad);
        }
        Step::Cost { charge } => {
            let about = if charge.estimated { "~" } else { "" };
            let cost =
                format!("{about}${:.4} · {}", charge.usd, text::tokens(charge.usage.total()));
            page.line(text::spread(Vec::new(), vec![span(cost, theme.muted)], page.width));
        }
        Step::Result { json } => {
            page.say("Result", theme.good.bold());
            page.barred(theme.good, |page| match serde_json::from_str(json) {
                Ok(result) => write_value(page, &result),
                Err(_) => page.verbatim(json, Style::new()),
            });
        }
    });
}

/// JSON as an outline, without its quotes and escapes.
fn write_value(page: &mut Page, value: &Value) {
    let labelled = |page: &mut Page, label: String, value: &Value| {
        let label = text::fit(vec![span(label, page.theme.muted)], page.width / 2);
        page.hanging(label, |page| write_value(page, value));
    };
    match value {
        Value::Null => {}
        Value::String(words) => page.say(words, Style::new()),
        Value::Array(values) => values.iter().for_each(|it| labelled(page, "- ".into(), it)),
        Value::Object(fields) => {
            fields.iter().for_each(|(name, it)| labelled(page, format!("{name}: "), it));
        }
        Value::Bool(_) | Value::Number(_) => page.say(value.to_string(), Style::new()),
    }
}
