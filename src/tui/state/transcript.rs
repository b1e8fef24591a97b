//! One run's transcript, fetched as it is read and held in bounded memory.

use crate::domain::{Entry, ItemRef, RunKey};
use crate::protocol::Call;
use crate::tui::widgets::{Page, Pane};
use std::collections::VecDeque;

/// Past this, the oldest part is let go. Going to the top fetches it again.
const MAX_KEPT_BYTES: u64 = 16 << 20;

/// One reply of the daemon.
struct Batch {
    offset: u64,
    entries: Vec<Entry>,
    /// How many lines it takes, once it is laid out.
    lines: Option<usize>,
}

pub struct Transcript {
    pub run: RunKey,
    batches: VecDeque<Batch>,
    next_offset: u64,
    /// The daemon may have more.
    pub stale: bool,
    pub error: Option<String>,
    /// The view keeps to the end.
    pub following: bool,
    /// A search has found nothing so far, and goes on in what arrives.
    pub seeking: bool,
    pub pane: Pane,
    laid_out_for: (usize, bool),
}

impl Transcript {
    pub fn new(run: RunKey, following: bool) -> Self {
        Self {
            run,
            batches: VecDeque::new(),
            next_offset: 0,
            stale: true,
            error: None,
            following,
            seeking: false,
            pane: Pane::default(),
            laid_out_for: (0, false),
        }
    }

    pub fn call(&self, item: &ItemRef) -> Call {
        Call::Transcript { item: item.clone(), run: self.run.clone(), offset: self.next_offset }
    }

    pub fn wants_more(&self) -> bool {
        self.following || self.seeking || self.pane.scroll.is_at_end()
    }

    pub fn has_its_start(&self) -> bool {
        self.batches.front().is_none_or(|batch| batch.offset == 0)
    }

    pub fn append(&mut self, entries: Vec<Entry>, next_offset: u64) {
        self.error = None;
        if next_offset <= self.next_offset {
            self.seeking = false;
            return;
        }
        let too_old = |batch: &mut Batch| next_offset - batch.offset > MAX_KEPT_BYTES;
        while let Some(oldest) = self.batches.pop_front_if(too_old) {
            let lines = oldest.lines.unwrap_or_default();
            self.pane.lines.drain(..lines);
            self.pane.scroll.top = self.pane.scroll.top.saturating_sub(lines);
        }
        self.batches.push_back(Batch { offset: self.next_offset, entries, lines: None });
        (self.next_offset, self.stale) = (next_offset, true);
    }

    /// Lays out what is new, or everything if the width or the folding has changed.
    pub fn lay_out(&mut self, mut page: Page, expanded: bool, write: impl Fn(&mut Page, &Entry)) {
        let wanted = (page.width, expanded);
        if std::mem::replace(&mut self.laid_out_for, wanted) != wanted {
            self.pane.lines.clear();
            self.batches.iter_mut().for_each(|batch| batch.lines = None);
        }
        page.lines = std::mem::take(&mut self.pane.lines);
        for batch in self.batches.iter_mut().filter(|batch| batch.lines.is_none()) {
            let before = page.lines.len();
            batch.entries.iter().for_each(|entry| write(&mut page, entry));
            batch.lines = Some(page.lines.len() - before);
        }
        self.pane.lines = page.lines;
    }
}
