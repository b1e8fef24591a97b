//! Shows on standard error what a run in this process is doing.

use super::output::{self, length_of_time};
use crate::agent::Transcript;
use crate::domain::{Charge, Step};
use crate::guard::terminal_line;
use parking_lot::Mutex;
use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};
use unicode_width::UnicodeWidthChar;

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);
const CLEAR_LINE: &str = "\r\x1b[2K";

/// Each note gets a line. On a terminal, one more line shows the time and the latest output.
pub struct Progress {
    latest: Arc<Mutex<String>>,
    spent: Arc<Mutex<Charge>>,
    is_live: bool,
}

impl Progress {
    pub fn new() -> Self {
        let is_dumb = std::env::var_os("TERM").is_none_or(|term| term == "dumb");
        Self {
            latest: Arc::default(),
            spent: Arc::default(),
            is_live: io::stderr().is_terminal() && !is_dumb,
        }
    }

    pub fn transcript(&self) -> Transcript {
        let (latest, spent, is_live) = (self.latest.clone(), self.spent.clone(), self.is_live);
        Transcript::heard_by(move |step| {
            let mut latest = latest.lock();
            match step {
                Step::Note { text } => {
                    draw(is_live, "");
                    output::note(&text);
                    latest.clear();
                }
                Step::Call { input: text, .. } | Step::Output { text, .. } => {
                    *latest = terminal_line(text.lines().next().unwrap_or_default());
                }
                Step::Cost { charge } => spent.lock().add_cost(charge),
                _ => {}
            }
        })
    }

    pub fn spent(&self) -> Charge {
        *self.spent.lock()
    }

    pub async fn during<T>(&self, work: impl Future<Output = T>) -> T {
        let began = Instant::now();
        let redraw = async {
            loop {
                tokio::time::sleep(REDRAW_INTERVAL).await;
                let latest = self.latest.lock();
                let time = length_of_time(began.elapsed().as_secs_f64());
                draw(self.is_live, &format!("  {time}  {latest}"));
            }
        };
        let done = tokio::select! {
            done = work => done,
            never = redraw => never,
        };
        draw(self.is_live, "");
        done
    }
}

fn draw(is_live: bool, line: &str) {
    if !is_live {
        return;
    }
    let mut room = crossterm::terminal::size().map_or(80, |(columns, _)| usize::from(columns));
    let fits = |c: &char| {
        room = room.saturating_sub(c.width().unwrap_or(0));
        room > 0
    };
    let line: String = line.chars().take_while(fits).collect();
    // Progress that cannot be shown is no reason to stop.
    let _ = write!(io::stderr(), "{CLEAR_LINE}{line}");
}
