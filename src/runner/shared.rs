//! Work that several runs need, done once.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use tokio::sync::OnceCell;

#[derive(Clone)]
pub(super) struct Shared<T>(Arc<Mutex<Cells<T>>>);

struct Cells<T> {
    by_key: HashMap<String, Weak<OnceCell<T>>>,
    remembered: VecDeque<Arc<OnceCell<T>>>,
    room: usize,
}

impl<T> Shared<T> {
    pub fn new(room: usize) -> Self {
        let cells = Cells { by_key: HashMap::new(), remembered: VecDeque::new(), room };
        Self(Arc::new(Mutex::new(cells)))
    }

    /// All who ask for `key` get the same cell, for as long as it is held or remembered.
    pub fn cell(&self, key: String) -> Arc<OnceCell<T>> {
        let mut cells = self.lock();
        cells.by_key.retain(|_, cell| cell.strong_count() > 0);
        let cell = cells.by_key.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        cells.by_key.insert(key, Arc::downgrade(&cell));
        cell
    }

    /// Keeps it until newer ones take its room.
    pub fn remember(&self, cell: Arc<OnceCell<T>>) {
        let mut cells = self.lock();
        cells.remembered.retain(|other| !Arc::ptr_eq(other, &cell));
        cells.remembered.push_front(cell);
        let room = cells.room;
        cells.remembered.truncate(room);
    }

    fn lock(&self) -> MutexGuard<'_, Cells<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
