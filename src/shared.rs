//! Work that several tasks need at the same time, done once.

use parking_lot::Mutex;
use std::collections::HashMap;
use std::sync::{Arc, Weak};
use tokio::sync::OnceCell;

#[derive(Clone)]
pub struct Shared<T>(Arc<Mutex<HashMap<String, Weak<OnceCell<T>>>>>);

impl<T> Default for Shared<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Shared<T> {
    /// All who ask for `key` get the same cell, for as long as one of them holds it.
    pub fn cell(&self, key: String) -> Arc<OnceCell<T>> {
        let mut cells = self.0.lock();
        cells.retain(|_, cell| cell.strong_count() > 0);
        let cell = cells.get(&key).and_then(Weak::upgrade).unwrap_or_default();
        cells.insert(key, Arc::downgrade(&cell));
        cell
    }
}
