//! What the daemon remembers, in SQLite.

mod columns;
mod hosts;
mod issues;
mod items;
mod journal;
mod labels;
mod live;
mod open;
mod repos;
mod rows;
mod runs;
mod spend;
mod stats;

pub use issues::{Listed, Listing};
pub use items::{Commit, Stored, View};
pub use repos::{Cursor, RepoId, Standby};
pub use rows::Summary;
pub use spend::Spent;

use crate::domain::{Number, Timestamp};
use parking_lot::{Mutex, MutexGuard};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior};
use std::sync::Arc;

pub type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
#[error("fullsend cannot use its store: {0}")]
pub struct StoreError(#[from] rusqlite::Error);

/// An item, by its issue's number or that of its lone pull request.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ItemId {
    pub repo: RepoId,
    pub number: Number,
}

impl ItemId {
    /// False for the number 0, under which runs that belong to no item are counted.
    pub fn is_item(self) -> bool {
        self.number != 0
    }
}

/// Calls are short and block. A call that changes anything is on disk when it returns.
#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

impl Store {
    fn db(&self) -> MutexGuard<'_, Connection> {
        // A panic rolls its transaction back, so the connection stays sound.
        self.0.lock()
    }

    fn transact<T>(&self, work: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T> {
        let mut db = self.db();
        // A command may be counting its spend. Only a transaction that writes at once waits for it.
        let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let result = work(&transaction)?;
        transaction.commit()?;
        Ok(result)
    }

    /// Drops the page cache. The system's own still has the file.
    pub fn release_memory(&self) {
        self.db().release_memory().ok();
    }

    pub fn setting(&self, key: &str) -> Result<Option<String>> {
        let sql = "SELECT value FROM meta WHERE key = ?";
        Ok(self.db().query_row(sql, [key], |row| row.get(0)).optional()?)
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        self.db().execute("REPLACE INTO meta VALUES (?, ?)", [key, value])?;
        Ok(())
    }
}

/// The local date, by which budgets and caps are counted.
pub fn day_of(at: Timestamp) -> String {
    at.to_zoned_datetime(jiff::tz::TimeZone::system()).date().to_string()
}
