//! Routes keys, pastes and the mouse to whatever is in front.

use super::Effect;
use crate::guard;
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::state::{Overlay, Screen};
use crate::tui::widgets::{Target, text};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

const WHEEL_LINES: usize = 3;

/// The character that a key would write.
pub(super) fn typed(key: KeyEvent) -> Option<char> {
    key.code
        .as_char()
        .filter(|_| !key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT))
}

impl App {
    pub(super) fn on_key(&mut self, key: KeyEvent) -> Option<Effect> {
        self.notice = None;
        match self.overlay {
            Some(Overlay::Confirm(_)) => self.on_dialog_key(key),
            Some(Overlay::Quit) => match (key.code, self.keys.command(key)) {
                (KeyCode::Enter | KeyCode::Char('y'), _) => self.on_command(Command::Open),
                (KeyCode::Char('n'), _) => self.on_command(Command::Quit),
                (KeyCode::Esc, _) => self.on_command(Command::Back),
                (_, command) => self.on_command(command?),
            },
            None if self.typing => self.on_search_key(key),
            _ => self.on_command(self.keys.command(key)?),
        }
    }

    fn on_command(&mut self, command: Command) -> Option<Effect> {
        match (&mut self.overlay, command) {
            (None, _) => return self.navigate(command),
            (Some(Overlay::Confirm(_)), _) => return self.on_dialog_command(command),
            (Some(Overlay::Quit), Command::Open | Command::Quit) => {
                return Some(Effect::Quit { stop_daemon: command == Command::Quit });
            }
            (Some(Overlay::Help(_)), Command::Help | Command::Open | Command::Quit)
            | (Some(_), Command::Back) => self.overlay = None,
            (Some(Overlay::Help(pane)), _) => pane.scroll.apply(command),
            (Some(Overlay::Quit), _) => {}
        }
        None
    }

    fn on_search_key(&mut self, key: KeyEvent) -> Option<Effect> {
        match (key.code, typed(key)) {
            (_, Some(character)) => self.edit_search(|text| text.push(character)),
            (KeyCode::Backspace, _) => self.edit_search(|text| _ = text.pop()),
            (KeyCode::Char('u'), _) => self.edit_search(String::clear),
            (KeyCode::Esc, _) => {
                self.typing = false;
                self.edit_search(String::clear);
            }
            (KeyCode::Enter, _) => {
                self.typing = false;
                if !self.query.is_empty() {
                    return self.navigate(Command::NextMark);
                }
            }
            _ => {
                let passes =
                    |it: &Command| matches!(it, Command::Up | Command::Down | Command::Quit);
                return self.navigate(self.keys.command(key).filter(passes)?);
            }
        }
        None
    }

    fn edit_search(&mut self, edit: impl FnOnce(&mut String)) {
        if self.screen == Screen::Inbox {
            let mut filter = self.inbox.filter.clone();
            edit(&mut filter);
            self.inbox.set_filter(filter);
        } else {
            edit(&mut self.query);
        }
    }

    /// Pasted text is never taken for keys.
    pub(super) fn on_paste(&mut self, pasted: &str) {
        if let Some(draft) = self.open_draft() {
            draft.editor.insert_str(text::safe(pasted));
        } else if self.typing {
            self.edit_search(|search| search.push_str(&guard::terminal_line(pasted)));
        }
    }

    pub(super) fn on_mouse(&mut self, mouse: MouseEvent) -> Option<Effect> {
        let turn = match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => {
                return self.on_click(Position::new(mouse.column, mouse.row));
            }
            MouseEventKind::ScrollDown => Command::Down,
            MouseEventKind::ScrollUp => Command::Up,
            _ => return None,
        };
        let in_list = match &self.overlay {
            Some(Overlay::Confirm(dialog)) => dialog.release.is_none(),
            Some(_) => false,
            None => self.screen == Screen::Inbox,
        };
        (0..if in_list { 1 } else { WHEEL_LINES }).find_map(|_| self.on_command(turn))
    }

    fn on_click(&mut self, position: Position) -> Option<Effect> {
        let (_, target) = *self.targets.iter().rfind(|(area, _)| area.contains(position))?;
        (self.notice, self.typing) = (None, false);
        match (target, &mut self.overlay) {
            (Target::Command(command), _) => self.on_command(command),
            (Target::Entry(index), Some(Overlay::Confirm(dialog))) => {
                dialog.cursor = Some(index);
                self.on_dialog_command(Command::Toggle)
            }
            (Target::Entry(index), _) => self.choose(index),
        }
    }
}
