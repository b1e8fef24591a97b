//! Keeps writes apart, and under GitHub's limits on creating content.

use std::collections::VecDeque;
use std::time::Duration;
use tokio::time::Instant;

const PER_HOUR: usize = 500;
const WINDOWS: [(usize, Duration); 2] =
    [(80, Duration::from_secs(60)), (PER_HOUR, Duration::from_secs(3600))];

pub(super) struct Pacing {
    /// Zero turns all pacing off, for a server without limits.
    interval: Duration,
    last_write: Option<Instant>,
    /// Newest first.
    creations: VecDeque<Instant>,
}

impl Pacing {
    pub fn new(interval: Duration) -> Self {
        Self { interval, last_write: None, creations: VecDeque::new() }
    }

    /// What is left of the interval since the last write.
    pub fn gap(&self) -> Duration {
        self.last_write.map_or(Duration::ZERO, |at| self.interval.saturating_sub(at.elapsed()))
    }

    /// How long until every window has room again.
    pub fn backlog(&self) -> Duration {
        let wait = |&(allowed, window): &(usize, Duration)| {
            Some(window.saturating_sub(self.creations.get(allowed - 1)?.elapsed()))
        };
        WINDOWS.iter().filter_map(wait).max().unwrap_or_default()
    }

    pub fn note_write(&mut self) {
        self.last_write = Some(Instant::now());
    }

    pub fn note_creation(&mut self) {
        if !self.interval.is_zero() {
            self.creations.push_front(Instant::now());
            self.creations.truncate(PER_HOUR);
        }
    }
}
