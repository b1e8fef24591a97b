//! Takes the terminal over, and gives it back whatever happens.

use crate::tui::Event;
use crossterm::clipboard::CopyToClipboard;
use crossterm::event::{self as input, EventStream, KeyEventKind, MouseEventKind};
use crossterm::terminal::{self, Clear, ClearType};
use crossterm::{cursor, execute, queue};
use futures::StreamExt;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::{Buffer, CellWidth};
use ratatui::layout::Rect;
use std::io::{self, Write};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

const AS_EMOJI: char = '\u{fe0f}';

/// The panic hook reads it too.
static TAKEN: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Terminal {
    /// `None` while another program has the terminal, whose keys it would steal.
    input: Option<EventStream>,
    shown: Buffer,
}

impl Terminal {
    pub fn take() -> io::Result<Self> {
        static HOOK: Once = Once::new();
        HOOK.call_once(|| {
            let (report, dashboard) = (std::panic::take_hook(), std::thread::current().id());
            std::panic::set_hook(Box::new(move |panic| {
                // The message would vanish with the alternate screen.
                if std::thread::current().id() == dashboard {
                    restore();
                }
                report(panic);
            }));
        });
        let mut terminal = Self::default();
        terminal.retake()?;
        Ok(terminal)
    }

    pub fn retake(&mut self) -> io::Result<()> {
        terminal::enable_raw_mode()?;
        TAKEN.store(true, Ordering::SeqCst);
        (self.input, self.shown) = (Some(EventStream::new()), Buffer::default());
        execute!(
            io::stdout(),
            terminal::EnterAlternateScreen,
            input::EnableMouseCapture,
            input::EnableBracketedPaste,
            cursor::Hide
        )
    }

    pub fn release(&mut self) {
        self.input = None;
        restore();
    }

    /// Writes the cells that differ from the last frame, in one piece, or nothing at all.
    pub fn show(&mut self, draw: impl FnOnce(&mut Buffer)) -> io::Result<()> {
        let (columns, rows) = terminal::size()?;
        let mut frame = Buffer::empty(Rect::new(0, 0, columns, rows));
        draw(&mut frame);
        // Terminals disagree on whether this selector makes a sign two cells wide.
        for cell in frame.content.iter_mut().filter(|cell| cell.symbol().contains(AS_EMOJI)) {
            let plain = cell.symbol().replace(AS_EMOJI, "");
            cell.set_symbol(if plain.is_empty() { " " } else { &plain });
        }
        if frame == self.shown {
            return Ok(());
        }
        let mut bytes = Vec::new();
        if frame.area != self.shown.area {
            queue!(bytes, Clear(ClearType::All))?;
            self.shown = Buffer::empty(frame.area);
        }
        // They may also draw a wide cluster in one cell, so its second is cleared first.
        let cells = self.shown.diff(&frame).into_iter().flat_map(|(x, y, cell)| {
            let is_cluster =
                cell.symbol().chars().nth(1).is_some() && cell.symbol().cell_width() > 1;
            let second = frame.cell((x + 1, y)).filter(|_| is_cluster);
            second.map(|second| (x + 1, y, second)).into_iter().chain([(x, y, cell)])
        });
        CrosstermBackend::new(&mut bytes).draw(cells)?;
        self.shown = frame;
        let mut out = io::stdout().lock();
        out.write_all(&bytes)?;
        out.flush()
    }

    pub async fn input(&mut self) -> io::Result<Event> {
        let closed = || io::Error::other("The terminal has closed.");
        loop {
            match self.input.as_mut().ok_or_else(closed)?.next().await.ok_or_else(closed)?? {
                input::Event::Key(key) if key.kind != KeyEventKind::Release => {
                    return Ok(Event::Key(key));
                }
                input::Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => {
                    return Ok(Event::Mouse(mouse));
                }
                input::Event::Paste(text) => return Ok(Event::Paste(text)),
                input::Event::Resize(..) => {
                    // The terminal may have cut or moved what it showed.
                    self.shown = Buffer::default();
                    return Ok(Event::Tick);
                }
                _ => {}
            }
        }
    }

    /// Through the terminal, so that it works over SSH too.
    pub fn copy(&self, text: &str) -> io::Result<()> {
        execute!(io::stdout(), CopyToClipboard::to_clipboard_from(text))
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.release();
    }
}

/// Failures are ignored: a terminal that refuses this is gone.
fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        _ = execute!(
            io::stdout(),
            input::DisableBracketedPaste,
            input::DisableMouseCapture,
            terminal::LeaveAlternateScreen,
            cursor::Show
        );
        _ = terminal::disable_raw_mode();
    }
}
