//! Admits runs: at most `max_parallel` at once, and while paused only those for a merge.

use crate::domain::{Phase, Role};
use std::collections::BTreeSet;
use tokio::sync::watch;

type Ticket = (u8, u64);

/// A pause calls off automatic merges, so a run of this rank serves a person's own decision.
const MERGE_RANK: u8 = 0;

pub struct Slots(watch::Sender<Queue>);

#[derive(Default)]
struct Queue {
    capacity: usize,
    paused: bool,
    issued: u64,
    waiting: BTreeSet<Ticket>,
    running: BTreeSet<Ticket>,
}

/// A place in the queue, and then the slot itself, until it is dropped.
pub struct Slot {
    queue: watch::Sender<Queue>,
    ticket: Ticket,
}

impl Slots {
    pub fn new(capacity: usize, paused: bool) -> Self {
        Self(watch::Sender::new(Queue { capacity, paused, ..Queue::default() }))
    }

    /// Later phases go first, so that what was begun gets finished.
    pub async fn take(&self, role: Role, phase: Option<Phase>) -> Slot {
        let rank = match role {
            _ if phase == Some(Phase::Merge) => MERGE_RANK,
            Role::Coordinate | Role::Test => 1,
            Role::Review => 2,
            Role::Code => 3,
            Role::Triage | Role::Setup => 4,
        };
        let mut ticket = (rank, 0);
        change(&self.0, |queue| {
            queue.issued += 1;
            ticket.1 = queue.issued;
            queue.waiting.insert(ticket);
        });
        let slot = Slot { queue: self.0.clone(), ticket };
        self.0.subscribe().wait_for(|queue| queue.running.contains(&ticket)).await.ok();
        slot
    }

    pub fn set_capacity(&self, capacity: usize) {
        change(&self.0, |queue| queue.capacity = capacity);
    }

    pub fn set_paused(&self, paused: bool) {
        change(&self.0, |queue| queue.paused = paused);
    }

    pub fn is_paused(&self) -> bool {
        self.0.borrow().paused
    }

    pub fn is_full(&self) -> bool {
        let queue = self.0.borrow();
        queue.running.len() >= queue.capacity
    }

    pub fn running(&self) -> usize {
        self.0.borrow().running.len()
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        change(&self.queue, |queue| {
            queue.waiting.remove(&self.ticket);
            queue.running.remove(&self.ticket);
        });
    }
}

fn change(queue: &watch::Sender<Queue>, edit: impl FnOnce(&mut Queue)) {
    queue.send_modify(|queue| {
        edit(queue);
        while queue.running.len() < queue.capacity
            && let Some(&next) = queue.waiting.first()
            && (!queue.paused || next.0 == MERGE_RANK)
        {
            queue.waiting.remove(&next);
            queue.running.insert(next);
        }
    });
}
