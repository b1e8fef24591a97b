//! Drives the dashboard's update and draw functions, with no terminal and no socket.

use super::world::{World, now};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use fullsend::config::DashboardSettings;
use fullsend::protocol::Reply;
use fullsend::tui::{App, Effect, Event, Keymap, Options, Theme};
use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

pub struct Dashboard {
    pub app: App,
    pub world: World,
    pub buffer: Buffer,
    /// The effects that are neither calls nor colouring.
    pub effects: Vec<Effect>,
    /// Off by default, as grammars compile slowly in a debug build.
    pub colours: bool,
}

impl Dashboard {
    pub fn busy() -> Self {
        Self::of(World::busy())
    }

    pub fn of(world: World) -> Self {
        Self::with(world, |_| {})
    }

    pub fn with(world: World, adjust: impl FnOnce(&mut Options)) -> Self {
        let mut dashboard = Self::unconnected(world, adjust);
        dashboard.connect();
        dashboard
    }

    pub fn unconnected(world: World, adjust: impl FnOnce(&mut Options)) -> Self {
        let mut options = Options {
            socket: "unused".into(),
            read_only: false,
            settings: DashboardSettings::default(),
            config_dir: "unused".into(),
            banner: None,
            started_daemon: false,
        };
        adjust(&mut options);
        let keys = Keymap::new(&options.settings.keys).unwrap();
        let app = App::new(options, Theme::built_in("dark").unwrap(), keys);
        let buffer = Buffer::empty(Rect::new(0, 0, 80, 24));
        Self { app, world, buffer, effects: Vec::new(), colours: false }
    }

    pub fn connect(&mut self) -> &mut Self {
        self.send(Event::Watched(self.world.overview()))
    }

    pub fn disconnect(&mut self) -> &mut Self {
        self.send(Event::Lost(fullsend::protocol::ClientError::NoDaemon.to_string()))
    }

    /// Handles an event and all that follows from it, as the event loop does.
    pub fn send(&mut self, event: Event) -> &mut Self {
        let mut events = std::collections::VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            let effect = self.app.update(event, now());
            self.buffer.reset();
            self.app.draw(&mut self.buffer);
            for effect in effect.into_iter().chain(self.app.needs()) {
                match effect {
                    Effect::Call(call) => {
                        let result = match self.world.answer(&call) {
                            Reply::Refused(reason) => Err(reason),
                            reply => Ok(reply),
                        };
                        events.push_back(Event::Answered(call, result));
                    }
                    Effect::Colour(excerpt) => {
                        events.extend(self.colours.then(|| Event::Coloured(excerpt.colour())));
                    }
                    other => self.effects.push(other),
                }
            }
        }
        self
    }

    pub fn change(&mut self, change: impl FnOnce(&mut World)) -> &mut Self {
        let reply = self.world.change(change);
        self.send(Event::Watched(reply))
    }

    /// Each character is a key, as a terminal would send it.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        for character in keys.chars() {
            let key = match character {
                '\r' => KeyCode::Enter.into(),
                '\t' => KeyCode::Tab.into(),
                '\x1b' => KeyCode::Esc.into(),
                '\x7f' => KeyCode::Backspace.into(),
                '\x01'..='\x1a' => {
                    let letter = char::from(character as u8 - 1 + b'a');
                    KeyEvent::new(KeyCode::Char(letter), KeyModifiers::CONTROL)
                }
                _ => KeyCode::Char(character).into(),
            };
            self.send(Event::Key(key));
        }
        self
    }

    pub fn mouse(&mut self, kind: MouseEventKind, (column, row): (u16, u16)) -> &mut Self {
        self.send(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    pub fn click(&mut self, text: &str) -> &mut Self {
        self.mouse(MouseEventKind::Down(MouseButton::Left), self.position(text))
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.buffer = Buffer::empty(Rect::new(0, 0, columns, rows));
        self.send(Event::Tick)
    }

    pub fn screen(&self) -> String {
        let line = |y| {
            let (mut line, mut x) = (String::new(), 0);
            while let Some(cell) = self.buffer.cell((x, y)) {
                line.push_str(cell.symbol());
                x += cell.symbol().width().max(1) as u16;
            }
            format!("{}\n", line.trim_end())
        };
        (0..self.buffer.area.height).map(line).collect()
    }

    /// The column and the row where `text` first is.
    #[track_caller]
    pub fn position(&self, text: &str) -> (u16, u16) {
        let screen = self.screen();
        let mut lines = screen.lines().zip(0..);
        let found = lines.find_map(|(line, y)| Some((line[..line.find(text)?].width() as u16, y)));
        found.unwrap_or_else(|| panic!("{text:?} is not on the screen:\n{screen}"))
    }

    pub fn cell(&self, text: &str) -> &Cell {
        &self.buffer[self.position(text)]
    }

    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        self.position(text);
        self
    }

    #[track_caller]
    pub fn hides(&mut self, text: &str) -> &mut Self {
        assert!(!self.screen().contains(text), "{text:?} is on the screen:\n{}", self.screen());
        self
    }

    #[track_caller]
    pub fn has_selected(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let is_selected = screen.lines().any(|line| line.contains('▌') && line.contains(text));
        assert!(is_selected, "{text:?} is not selected:\n{screen}");
        self
    }
}
