//! The questions asked before an action, and before quitting.

use super::diff::Layout;
use super::{draw_absence, findings, take_bottom, take_top, tests};
use crate::domain::{Row, State, Subject};
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::state::{Dialog, Draft, Overlay};
use crate::tui::widgets::text::{self, Spans, gap, plain, span};
use crate::tui::widgets::{Canvas, Hint, Page, badges};
use ratatui::layout::{Margin, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Widget};

const WIDTHS: (u16, u16) = (76, 100);
const DIFF_WIDTH: u16 = 124;
const NOTE_ROWS: usize = 5;
const MAX_LIST_ROWS: usize = 10;

/// The question, what it leads to, and the word on the Enter key.
fn wording(command: Command) -> (&'static str, &'static str, &'static str) {
    match command {
        Command::Approve => ("Approve?", "This head becomes ready to merge.", "approve"),
        Command::Rework => {
            ("Rework?", "The coder gets the ticked findings and your note.", "send back")
        }
        Command::Reject => {
            ("Reject?", "The pull request is closed. Its issue stays open.", "reject")
        }
        Command::Merge => (
            "Merge?",
            "It is checked once more, tested again if the base has moved, and merged.",
            "merge",
        ),
        Command::Allow => ("Go ahead?", "", "go ahead"),
        Command::AllowHost => {
            ("Allow a host?", "Runs in this repository may then reach it.", "allow")
        }
        Command::WithdrawHost => {
            ("Withdraw a host?", "New runs in this repository are then refused it.", "withdraw")
        }
        Command::Triage => {
            ("Run triage?", "The item starts over from the issue's text.", "run triage")
        }
        Command::Code => ("Run the coder?", "It gets the issue and your note.", "run the coder"),
        Command::Review => ("Run the reviewers?", "A new round starts.", "run the reviewers"),
        Command::Trace => ("Post the flow trace?", "It is one comment, updated in place.", "post"),
        _ => ("Stop?", "Its agents are stopped, and it waits for a new request.", "stop"),
    }
}

pub fn draw(app: &mut App, canvas: &mut Canvas, area: Rect) {
    let (theme, Some(Overlay::Confirm(dialog))) = (canvas.theme, &app.overlay) else { return };
    let is_retry = dialog.command == Command::Allow
        && app.row().is_some_and(|row| row.status.state == State::Blocked);
    let (question, consequence, verb) =
        if is_retry { ("Try again?", "", "try again") } else { wording(dialog.command) };
    let subject = dialog.release.as_ref().and_then(|it| Some(&it.ask.as_ref()?.subject));
    let wanted = match subject {
        Some(Subject::Diff { .. }) => DIFF_WIDTH,
        _ => (area.width / 3 * 2).clamp(WIDTHS.0, WIDTHS.1),
    };
    let width = wanted.min(area.width);
    let mut page = canvas.page(width.saturating_sub(4));
    write_subject(&mut page, dialog, app.row());
    let detail = app.focus.as_ref().and_then(|focus| focus.detail.value.as_ref());
    if matches!(dialog.command, Command::Merge | Command::Approve)
        && let Some(detail) = detail.filter(|detail| detail.row.status.head == dialog.head)
    {
        tests::write_warning(&mut page, detail);
    }
    let obstacle = dialog.obstacle(app);
    match &obstacle {
        Some(obstacle) => page.say(format!("✗ {obstacle}"), theme.bad.bold()),
        None if dialog.command == Command::Allow => write_question(&mut page, dialog, app),
        None => page.say(consequence, theme.muted),
    }
    let list = entries(dialog, app, &page);
    let list_rows = if list.is_empty() { 0 } else { list.len().min(MAX_LIST_ROWS) + 1 };
    let note_rows = if dialog.command.takes_note() { NOTE_ROWS } else { 0 };
    let rows = page.lines.len() + list_rows + note_rows + 2;
    let subject_rows = match subject {
        Some(Subject::Text(words)) => {
            let mut measure = canvas.page(width.saturating_sub(4));
            measure.exact(&words.chars().take(area.area() as usize).collect::<String>());
            measure.lines.len() + 1
        }
        Some(Subject::Diff { .. }) => area.height.into(),
        None => 0,
    };
    let height = (rows + subject_rows).min(area.height.into()) as u16;
    let mut inside = canvas.popup(area, width, height, question);

    let keys = take_bottom(&mut inside, 1);
    canvas.lines(take_top(&mut inside, page.lines.len()), page.lines);
    let note = take_bottom(&mut inside, note_rows);
    take_top(&mut inside, 1);
    let cursor = dialog.cursor;
    let has_findings = !list.is_empty() && dialog.command == Command::Rework;
    canvas.list(inside, list.len(), cursor, |index, _| list[index].clone());
    let mut hints: Vec<Hint> = Vec::new();
    if let Some(draft) = app.drafts.get_mut(&dialog.draft_key()) {
        draw_note(draft, cursor.is_none(), canvas, note);
        hints = match cursor {
            Some(_) => vec![(Command::Toggle, "tick")],
            None => vec![Command::Editor.hint(), Command::Newline.hint()],
        };
    }
    let is_read = draw_release(app, canvas, inside);

    let mut row = keys;
    if obstacle.is_none() {
        let label = if is_read { verb } else { "read on" };
        canvas.button(&mut row, canvas.hint("enter", label), Command::Open);
    }
    canvas.button(&mut row, canvas.hint("esc", "cancel"), Command::Back);
    if has_findings {
        let other = if cursor.is_some() { "note" } else { "findings" };
        canvas.button(&mut row, canvas.hint("tab", other), Command::NextTab);
    }
    if !is_read {
        hints = vec![Command::Down.hint(), (Command::Bottom, "to the end")];
    }
    canvas.hints(row, &hints);
}

fn write_subject(page: &mut Page, dialog: &Dialog, row: Option<&Row>) {
    let theme = page.theme;
    page.line(vec![span(format!("{}  ", dialog.item), Style::new().bold()), plain(&dialog.title)]);
    if let Some(row) =
        row.filter(|row| dialog.command == Command::Allow && row.status.state != State::Blocked)
    {
        page.say(format!("opened by {}", text::login(row.author.as_ref())), theme.muted);
    }
    let Some(pull) = dialog.pull.filter(|_| dialog.command.is_decision()) else { return };
    let mut line = vec![
        span(format!("pull #{pull} at "), theme.muted),
        span(dialog.head.short(), theme.warning.bold()),
    ];
    let mut results = Vec::new();
    if let Some(status) = row.map(|row| &row.status).filter(|status| status.head == dialog.head) {
        line.extend([gap(3), badges::state(status.state, theme).full(), gap(3)]);
        line.extend(status.votes.iter().map(|vote| badges::vote(*vote, theme).short()));
        results.extend(status.tests.map(|tests| ("tests", badges::tests(tests, theme))));
        results.extend(status.checks.map(|state| ("checks", badges::check(state, theme))));
    }
    page.line(line);
    let named =
        results.iter().map(|(name, it)| vec![span(format!("{name}: {}", it.word), it.style)]);
    if !results.is_empty() {
        page.line(named.collect::<Vec<_>>().join(&gap(3)));
    }
}

fn write_question(page: &mut Page, dialog: &Dialog, app: &App) {
    let failure = app.focus.as_ref().and_then(|focus| focus.detail.error.as_deref());
    match dialog.release.as_ref().map(|release| &release.ask) {
        Some(Some(ask)) => page.say(&ask.question, page.theme.warning.bold()),
        Some(None) => {
            let Some(Row { status, .. }) = app.row() else { return };
            page.say(&status.reason, Style::new());
            if status.state == State::Blocked {
                page.say("If a budget is spent, this extends it.", page.theme.muted);
            }
        }
        None => page.say(failure.unwrap_or("Loading…"), page.theme.muted),
    }
}

/// The findings to tick, or the hosts to choose from.
fn entries(dialog: &Dialog, app: &App, page: &Page) -> Vec<Spans> {
    let theme = page.theme;
    let Some((round, draft)) = dialog.round(app).zip(app.drafts.get(&dialog.draft_key())) else {
        return dialog.hosts.iter().map(|host| vec![plain(text::reveal(host))]).collect();
    };
    let entry = |raised: &findings::Raised| {
        let tick = if draft.is_ticked(round, raised.id) { "[x] " } else { "[ ] " };
        [vec![span(tick, theme.accent)], raised.gist(page)].concat()
    };
    findings::of(round).iter().map(entry).collect()
}

fn draw_note(draft: &mut Draft, has_cursor: bool, canvas: &mut Canvas, area: Rect) {
    let theme = canvas.theme;
    let frame = Block::bordered().border_type(BorderType::Rounded);
    let frame = frame.border_style(if has_cursor { theme.muted } else { theme.border });
    frame.title(span(" note, optional ", theme.muted)).render(area, canvas.buffer);
    draft.editor.set_cursor_style(if has_cursor { Style::new().reversed() } else { Style::new() });
    let inside = area.inner(Margin::new(2, 1));
    if !inside.is_empty() {
        draft.editor.render(inside, canvas.buffer);
    }
}

/// Shows what a go-ahead releases. False while some of that is still to be seen.
fn draw_release(app: &mut App, canvas: &mut Canvas, mut area: Rect) -> bool {
    let Some(Overlay::Confirm(dialog)) = &mut app.overlay else { return true };
    let Some(release) = &mut dialog.release else { return true };
    let Some(ask) = &release.ask else {
        release.read = true;
        return true;
    };
    let (Subject::Text(words) | Subject::Diff { text: words, .. }) = &ask.subject;
    take_bottom(&mut area, 1);
    match &mut release.change.view.value {
        Some(view) if !area.is_empty() => {
            let layout =
                Layout { preamble: words, round: None, side_by_side: false, lists_files: true };
            view.draw(canvas, area.outer(Margin::new(1, 0)), &layout);
            release.read |= view.scroll.is_at_end();
        }
        _ => draw_absence(&release.change.view, &app.link, canvas, area),
    }
    release.read
}

pub fn draw_quit(canvas: &mut Canvas, area: Rect) {
    let width = area.width.min(64);
    let mut page = canvas.page(width.saturating_sub(4));
    page.say(
        "It goes on watching, and its agents go on spending, until you run `fullsend shutdown`.",
        Style::new(),
    );
    let mut inside =
        canvas.popup(area, width, page.lines.len() as u16 + 2, "Leave the daemon working?");
    let mut row = take_bottom(&mut inside, 1);
    canvas.lines(inside, page.lines);
    canvas.button(&mut row, canvas.hint("y", "leave it working"), Command::Open);
    canvas.button(&mut row, canvas.hint("n", "stop it"), Command::Quit);
    canvas.button(&mut row, canvas.hint("esc", "stay"), Command::Back);
}
