//! The line in which a repository's pull requests wait to be merged, one at a time.

use crate::domain::Number;

#[derive(Clone, Default)]
pub struct MergeLine {
    /// The first has the turn.
    waiting: Vec<Number>,
    turns_ended: u64,
}

impl MergeLine {
    pub fn has_turn(&self, item: Number) -> bool {
        self.waiting.first().is_none_or(|first| *first == item)
    }

    pub fn turns_ended(&self) -> u64 {
        self.turns_ended
    }

    /// Joins or leaves the line. Returns the item whose turn has come by that.
    pub fn set(&mut self, item: Number, waits: bool) -> Option<Number> {
        let ends_turn = !waits && self.waiting.first() == Some(&item);
        self.waiting.retain(|other| waits || *other != item);
        self.waiting.extend((waits && !self.waiting.contains(&item)).then_some(item));
        self.turns_ended += u64::from(ends_turn);
        self.waiting.first().copied().filter(|_| ends_turn)
    }
}
