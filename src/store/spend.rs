//! What has been spent, and how far each budget has been extended.

use super::columns::Queries;
use super::{ItemId, Result, Store};
use crate::domain::{Charge, Role};
use rusqlite::{Transaction, params};

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct Spent {
    pub run_usd: f64,
    pub run_tokens: f64,
    pub item_usd: f64,
    pub day_usd: f64,
}

impl Store {
    pub fn spent(&self, item: ItemId, run: &str, day: &str) -> Result<Spent> {
        let sql = "SELECT total(usd) FILTER (WHERE run = ?3), total(tokens) FILTER (WHERE run = ?3), total(usd),
                       (SELECT total(usd) FROM spend WHERE day = ?4)
                   FROM spend WHERE repo = ?1 AND number = ?2";
        let spent = self.db().first(sql, params![item.repo, item.number, run, day], |row| {
            Ok(Spent {
                run_usd: row.get(0)?,
                run_tokens: row.get(1)?,
                item_usd: row.get(2)?,
                day_usd: row.get(3)?,
            })
        })?;
        Ok(spent.unwrap_or_default())
    }

    pub fn spent_on(&self, day: &str) -> Result<f64> {
        Ok(self.db().value("SELECT total(usd) FROM spend WHERE day = ?", [day])?)
    }

    /// Counts a call, or counts it anew if `call` is the id that an earlier count returned.
    pub fn count_call(
        &self,
        call: Option<i64>,
        (item, run, role): (ItemId, &str, Role),
        day: &str,
        charge: Charge,
    ) -> Result<i64> {
        let ItemId { repo, number } = item;
        self.transact(|db| {
            let values = params![call, repo, number, run, role.name(), day, charge.usd, charge.usage.total()];
            db.run("REPLACE INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values)?;
            let call = db.last_insert_rowid();
            db.run(
                "UPDATE items SET usd = (SELECT total(usd) FROM spend WHERE repo = ?1 AND number = ?2)
                 WHERE repo = ?1 AND number = ?2",
                params![repo, number],
            )?;
            Ok(call)
        })
    }

    pub fn extensions(&self, budget: &str) -> Result<u32> {
        Ok(self.db().value("SELECT count FROM extensions WHERE budget = ?", [budget])?)
    }

    /// Notes which budget the next go-ahead for this item extends.
    pub fn note_budget_stop(&self, item: ItemId, run: &str, budget: &str) -> Result<()> {
        let sql = "UPDATE runs SET stopped_by = ? WHERE repo = ? AND number = ? AND key = ?";
        self.db().run(sql, params![budget, item.repo, item.number, run])?;
        Ok(())
    }
}

/// A budget that stopped several runs is extended once.
pub(super) fn extend_budgets(db: &Transaction, item: ItemId) -> rusqlite::Result<()> {
    let key = params![item.repo, item.number];
    db.run(
        "INSERT INTO extensions
         SELECT DISTINCT stopped_by, 1 FROM runs
         WHERE repo = ? AND number = ? AND stopped_by IS NOT NULL AND ended_at IS NOT NULL
         ON CONFLICT DO UPDATE SET count = count + 1",
        key,
    )?;
    let sql =
        "UPDATE runs SET stopped_by = NULL WHERE repo = ? AND number = ? AND ended_at IS NOT NULL";
    db.run(sql, key).map(drop)
}
