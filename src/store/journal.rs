//! The receipts of writes to a forge.

use super::columns::{Json, Queries, json};
use super::{ItemId, Result, Store};
use crate::domain::{Journal, Receipt};
use rusqlite::params;

impl Store {
    pub fn journal(&self, item: ItemId) -> Result<Journal> {
        let sql = "SELECT key, receipt FROM journal WHERE repo = ? AND number = ?";
        let receipts = self
            .db()
            .all(sql, params![item.repo, item.number], |row| Ok((row.get(0)?, json(row, 1)?)))?;
        Ok(receipts.into_iter().collect())
    }

    /// `None` takes back the receipt of a write that is known not to have landed.
    pub fn save_receipt(&self, item: ItemId, key: &str, receipt: Option<&Receipt>) -> Result<()> {
        let ItemId { repo, number } = item;
        match receipt {
            Some(receipt) => self.db().run(
                "REPLACE INTO journal VALUES (?, ?, ?, ?)",
                params![repo, number, key, Json(receipt)],
            ),
            None => self.db().run(
                "DELETE FROM journal WHERE repo = ? AND number = ? AND key = ?",
                params![repo, number, key],
            ),
        }?;
        Ok(())
    }
}
