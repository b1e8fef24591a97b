//! The line in which a repository's pull requests wait to be merged, one at a time.

use super::{Driver, Poke};
use crate::daemon::lock;
use crate::domain::Number;

#[derive(Default)]
pub struct MergeLine {
    /// The first has the turn.
    waiting: Vec<Number>,
    turns_ended: u64,
}

impl Driver {
    /// Ask and join under the repository's planning lock, so that no two items get one turn.
    pub(super) fn has_merge_turn(&self) -> bool {
        lock(&self.repo.merge_line).waiting.first().is_none_or(|first| *first == self.id.number)
    }

    /// A look from before the end of a turn may have missed that turn's merge.
    pub(super) fn merge_turns_ended(&self) -> u64 {
        lock(&self.repo.merge_line).turns_ended
    }

    pub(super) fn join_merge_line(&self) {
        let waiting = &mut lock(&self.repo.merge_line).waiting;
        if !waiting.contains(&self.id.number) {
            waiting.push(self.id.number);
        }
    }

    pub(super) fn leave_merge_line(&self) {
        let mut line = lock(&self.repo.merge_line);
        let had_turn = line.waiting.first() == Some(&self.id.number);
        line.waiting.retain(|number| *number != self.id.number);
        line.turns_ended += u64::from(had_turn);
        let next = line.waiting.first().copied().filter(|_| had_turn);
        drop(line);
        if let Some(next) = next {
            self.repo.poke(&self.daemon, next, Poke::Look);
        }
    }
}
