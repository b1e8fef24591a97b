//! The list of items: its order, its filter and its selection.

use crate::domain::{ItemRef, Number, Row, State, Timestamp};
use crate::tui::widgets::{Scroll, badges};
use std::cmp::Reverse;
use std::collections::HashSet;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    NeedsYou,
    Running,
    Rest,
}

impl Section {
    pub fn of(row: &Row) -> Self {
        let is_over = matches!(row.status.state, State::Merged | State::Closed);
        if row.status.needs_person || !(row.refused_hosts.is_empty() || is_over) {
            Self::NeedsYou
        } else if row.status.state.is_working() {
            Self::Running
        } else {
            Self::Rest
        }
    }
}

fn place(row: &Row) -> (Section, u8, Reverse<(Timestamp, Number)>) {
    let section = Section::of(row);
    let rank = match (section, row.status.state) {
        (Section::NeedsYou, State::RequiresManualReview) => 0,
        (Section::NeedsYou, State::ReadyForMerge) => 1,
        (Section::NeedsYou, State::NeedsGoAhead) => 2,
        (Section::NeedsYou, State::Blocked | State::NeedsHuman) => 3,
        (_, State::Queued | State::Backlog) => 5,
        _ => 4,
    };
    (section, rank, Reverse((row.since, row.number)))
}

fn is(row: &Row, item: &ItemRef) -> bool {
    row.number == item.number && item.repo.as_ref() == Some(&row.repo)
}

/// A line of the list.
#[derive(Debug, Clone, Copy)]
pub enum Slot {
    /// With the number of items under it.
    Heading(Section, usize),
    /// An index into the rows.
    Item(usize),
}

#[derive(Default)]
pub struct Inbox {
    rows: Vec<Row>,
    pub slots: Vec<Slot>,
    /// An index into the slots.
    pub cursor: usize,
    /// Until the user picks an item, the most urgent one is selected.
    pub picked: bool,
    pub filter: String,
    pub scroll: Scroll,
    /// How many items need a person, whatever the filter.
    pub waiting: usize,
}

impl Inbox {
    pub fn find(&self, item: &ItemRef) -> Option<&Row> {
        self.selected().into_iter().chain(&self.rows).find(|row| is(row, item))
    }

    pub fn row_at(&self, slot: usize) -> Option<&Row> {
        match self.slots.get(slot)? {
            Slot::Item(index) => self.rows.get(*index),
            Slot::Heading(..) => None,
        }
    }

    pub fn selected(&self) -> Option<&Row> {
        self.row_at(self.cursor)
    }

    /// Rows are kept nearly in order, which makes every later sort a single pass.
    pub fn replace(&mut self, mut rows: Vec<Row>) {
        rows.sort_by_cached_key(place);
        self.rearrange(|inbox| inbox.rows = rows);
    }

    pub fn apply(&mut self, changed: Vec<Row>, gone: Vec<ItemRef>) {
        if changed.is_empty() && gone.is_empty() {
            return;
        }
        let outdated: HashSet<ItemRef> = changed.iter().map(Row::item).chain(gone).collect();
        // The numbers rule out nearly every row without building its name.
        let numbers: HashSet<_> = outdated.iter().map(|item| item.number).collect();
        self.rearrange(|inbox| {
            inbox
                .rows
                .retain(|row| !numbers.contains(&row.number) || !outdated.contains(&row.item()));
            inbox.rows.extend(changed);
        });
    }

    pub fn set_filter(&mut self, filter: String) {
        self.rearrange(|inbox| inbox.filter = filter);
        if !self.filter.is_empty() {
            self.select(0);
        }
    }

    /// Makes a change, sorts again, and keeps the selection on its item.
    fn rearrange(&mut self, change: impl FnOnce(&mut Self)) {
        let selected = self.selected().map(Row::item);
        change(self);
        self.waiting = self.rows.iter().filter(|row| Section::of(row) == Section::NeedsYou).count();
        let filter = self.filter.to_lowercase();
        let mut order: Vec<_> = (self.rows.iter().enumerate())
            .filter(|(_, row)| filter.is_empty() || passes(row, &filter))
            .map(|(index, row)| (place(row), row.repo.as_str(), index))
            .collect();
        order.sort();
        self.slots.clear();
        for section in order.chunk_by(|a, b| a.0.0 == b.0.0) {
            self.slots.push(Slot::Heading(section[0].0.0, section.len()));
            self.slots.extend(section.iter().map(|(.., index)| Slot::Item(*index)));
        }
        let kept = selected.and_then(|item| self.slot_of(&item)).unwrap_or(self.cursor);
        self.land_on(if self.picked { kept } else { 0 }, true);
    }

    fn slot_of(&self, item: &ItemRef) -> Option<usize> {
        let mut slots = std::iter::once(self.cursor).chain(0..self.slots.len());
        slots.find(|slot| self.row_at(*slot).is_some_and(|row| is(row, item)))
    }

    /// Steps over a heading.
    fn land_on(&mut self, slot: usize, forward: bool) {
        let slot = slot.min(self.slots.len().saturating_sub(1));
        self.cursor = match self.row_at(slot) {
            Some(_) => slot,
            None if forward || slot == 0 => slot + 1,
            None => slot - 1,
        };
    }

    pub fn select(&mut self, slot: usize) {
        self.picked = true;
        self.land_on(slot, slot >= self.cursor);
    }

    /// To the first item of the next or the previous section.
    pub fn step_section(&mut self, forward: bool) {
        let headings = 0..self.slots.len();
        let headings: Vec<_> = headings.filter(|slot| self.row_at(*slot).is_none()).collect();
        let present = headings.partition_point(|heading| *heading < self.cursor);
        let next = if forward { present } else { (present + headings.len()).saturating_sub(2) };
        if let Some(heading) = next.checked_rem(headings.len()).map(|at| headings[at]) {
            self.select(heading + 1);
        }
    }

    /// The first item after `item` that is `wanted`, going round at the end.
    pub fn next_after(&self, item: &ItemRef, wanted: impl Fn(&Row) -> bool) -> Option<ItemRef> {
        let start = self.slot_of(item).unwrap_or_default();
        let round = (start + 1..self.slots.len()).chain(0..start);
        round.filter_map(|slot| self.row_at(slot)).find(|row| wanted(row)).map(Row::item)
    }

    pub fn select_item(&mut self, item: &ItemRef) {
        if let Some(slot) = self.slot_of(item) {
            self.select(slot);
        }
    }
}

/// Whether every word of `filter`, which is in lower case, is somewhere in the row.
fn passes(row: &Row, filter: &str) -> bool {
    let Row { repo, number, title, .. } = row;
    let (state, author) = (row.status.state, row.author.as_deref().unwrap_or_default());
    let (word, pull) = (badges::state_word(state), row.pull.unwrap_or(*number));
    let text = format!("{repo}#{number} #{pull} {title} {state} {word} @{author}").to_lowercase();
    filter.split_whitespace().all(|word| text.contains(word))
}
