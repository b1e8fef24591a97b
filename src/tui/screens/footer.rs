//! The bottom of every screen: the last notice, and the keys that matter here.

use super::{padded, standing, take_bottom};
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::state::{Notice, Overlay, Screen};
use crate::tui::widgets::text::{plain, span};
use crate::tui::widgets::{Canvas, Hint};
use ratatui::layout::Rect;

const MAX_NOTICE_LINES: usize = 4;

pub fn draw(app: &App, canvas: &mut Canvas, area: &mut Rect) {
    let theme = canvas.theme;
    let bar = take_bottom(area, 1);
    canvas.fill(bar, theme.bar);
    let mut row = padded(bar);
    let search = if app.screen == Screen::Inbox { &app.inbox.filter } else { &app.query };
    if app.typing {
        let prompt = vec![span("/", theme.accent.bold()), plain(search), span("▏", theme.accent)];
        let advice = [canvas.hint("  enter", "keep"), canvas.hint("esc", "clear")].concat();
        canvas.put(row, [prompt, advice].concat());
    } else if let Some(Overlay::Help(_)) = app.overlay {
        canvas.hints(row, &[(Command::Down, "scroll"), (Command::Back, "close")]);
    } else if app.overlay.is_none() {
        if !search.is_empty() {
            canvas.button(
                &mut row,
                vec![span(format!("/{search}  "), theme.warning)],
                Command::Search,
            );
        }
        let always = [Command::Help, Command::Quit].map(Command::hint);
        let width = canvas.width_of(&always).min(row.width);
        row.width -= width;
        canvas.hints(Rect { x: row.right(), width, ..row }, &always);
        row.width = row.width.saturating_sub(2);
        canvas.hints(row, &hints(app, !search.is_empty()));
    }

    let (sign, words, style) = match &app.notice {
        Some(Notice::Info(words)) => ("· ", words, theme.info),
        Some(Notice::Done(words, _)) => ("✓ ", words, theme.good),
        Some(Notice::Failed(words)) => ("✗ ", words, theme.bad),
        None => return,
    };
    let mut page = canvas.page(padded(bar).width);
    page.hanging(vec![span(sign, style)], |page| page.say(words, style));
    let rows = take_bottom(area, page.lines.len().min(MAX_NOTICE_LINES));
    canvas.fill(rows, theme.bar);
    canvas.lines(padded(rows), page.lines);
}

/// The most useful first, as the last ones give way on a narrow screen.
fn hints(app: &App, is_searching: bool) -> Vec<Hint> {
    use Command as C;
    let plainly = |commands: &[Command]| commands.iter().map(|it| it.hint()).collect::<Vec<_>>();
    let actions = app.row().filter(|_| !app.options.read_only).map(standing::actions);
    let actions = actions.unwrap_or_default();
    let focus = app.focus.as_ref();
    let pause = (C::Pause, if app.health.paused { "resume" } else { "pause" });
    let mut hints = match app.screen {
        Screen::Inbox if focus.is_none() => vec![C::Stats.hint(), pause],
        Screen::Inbox => {
            let mut hints = plainly(&[C::Open, C::Diff, C::Runs, C::Item, C::Stats]);
            hints.insert(if app.health.paused { 0 } else { hints.len() }, pause);
            hints.insert(5, (C::Search, "filter"));
            if app.row().is_some_and(|row| !app.allowed_hosts(row).is_empty()) {
                hints.insert(5, C::WithdrawHost.hint());
            }
            [hints, plainly(&[C::Browse, C::Copy])].concat()
        }
        Screen::Decision => {
            [actions, plainly(&[C::Diff, C::Back, C::NextMark, C::Toggle, C::Browse])].concat()
        }
        Screen::Diff if focus.is_some_and(|focus| focus.change.is_some()) => {
            let jumps = plainly(&[C::NextMark, C::NextFile, C::NextPart]);
            [actions, jumps, plainly(&[C::SideBySide, C::SinceRound, C::Back])].concat()
        }
        Screen::Runs if focus.is_some_and(|focus| focus.transcript.is_some()) => {
            let stop = actions.into_iter().filter(|(command, _)| *command == C::Stop).collect();
            let reading = plainly(&[C::Search, C::Toggle, C::Bottom]);
            [vec![(C::NextPart, "next run")], reading, stop, plainly(&[C::Back])].concat()
        }
        Screen::Item => [actions, plainly(&[C::Back, C::Search, C::Browse, C::Copy])].concat(),
        Screen::Diff | Screen::Runs => [actions, plainly(&[C::Back])].concat(),
        Screen::Stats => plainly(&[C::Back]),
    };
    if is_searching {
        hints.retain(|(command, _)| ![C::NextMark, C::Back, C::Search].contains(command));
        hints.insert(0, (C::Back, "clear"));
        if app.screen != Screen::Inbox {
            hints.insert(0, (C::NextMark, "next match"));
        }
    }
    hints
}
