//! Keeps writes apart, and under the forge's limits on creating content.

use std::collections::VecDeque;
use std::time::Duration;
use tokio::time::Instant;

pub struct Pacing {
    /// Zero turns all pacing off, for a server without limits.
    interval: Duration,
    windows: &'static [(usize, Duration)],
    last_write: Option<Instant>,
    last_turn: Option<Instant>,
    /// Newest first.
    creations: VecDeque<Instant>,
}

impl Pacing {
    pub fn new(interval: Duration, windows: &'static [(usize, Duration)]) -> Self {
        Self { interval, windows, last_write: None, last_turn: None, creations: VecDeque::new() }
    }

    /// What is left of the interval since the last write.
    pub fn gap(&self) -> Duration {
        self.rest_of_interval(self.last_write)
    }

    /// How long to wait before asking again, or zero for a turn. Turns are as far apart as writes,
    /// so that those who check a precondition first do not all come back at once.
    pub fn take_turn(&mut self) -> Duration {
        let wait = self.rest_of_interval(self.last_write.max(self.last_turn)).max(self.backlog());
        if wait.is_zero() {
            self.last_turn = Some(Instant::now());
        }
        wait
    }

    fn rest_of_interval(&self, since: Option<Instant>) -> Duration {
        since.map_or(Duration::ZERO, |at| self.interval.saturating_sub(at.elapsed()))
    }

    /// How long until every window has room again.
    pub fn backlog(&self) -> Duration {
        let wait = |&(allowed, window): &(usize, Duration)| {
            Some(window.saturating_sub(self.creations.get(allowed - 1)?.elapsed()))
        };
        self.windows.iter().filter_map(wait).max().unwrap_or_default()
    }

    pub fn note_write(&mut self) {
        self.last_write = Some(Instant::now());
    }

    pub fn note_creation(&mut self) {
        if !self.interval.is_zero() {
            self.creations.push_front(Instant::now());
            self.creations.truncate(self.windows.iter().map(|it| it.0).max().unwrap_or(0));
        }
    }
}
