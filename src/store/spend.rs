//! What has been spent, and how far each budget has been extended.

use super::columns::Queries;
use super::{ItemId, Result, Store};
use crate::domain::{Charge, RepoName, Role, RunKey};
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

    pub fn has_estimates_on(&self, day: &str) -> Result<bool> {
        let sql = "SELECT EXISTS (SELECT 1 FROM spend WHERE estimated AND day = ?)";
        Ok(self.db().value(sql, [day])?)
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
            let values = params![call, repo, number, run, role.name(), day, charge.usd, charge.usage.total(), charge.estimated];
            db.run("REPLACE INTO spend VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
            let call = db.last_insert_rowid();
            db.run(
                "UPDATE items SET usd = (SELECT total(usd) FROM spend WHERE repo = ?1 AND number = ?2)
                 WHERE repo = ?1 AND number = ?2",
                params![repo, number],
            )?;
            Ok(call)
        })
    }

    /// Where to count a run that belongs to no item. Its key starts with the repository's name,
    /// since one that no daemon has watched has no id.
    pub fn name_run_without_item(&self, host: &str, repo: &RepoName) -> Result<(ItemId, RunKey)> {
        let sql = "SELECT id FROM repos WHERE host = ? AND name = ?";
        let id = self.db().value(sql, [host, repo.as_str()])?;
        Ok((ItemId { repo: id, number: 0 }, format!("{repo} {:x}", fastrand::u64(..))))
    }

    /// How many go-aheads a cap has had. Those of the first release name only the scope.
    pub fn extensions(&self, cap: &str, scope: &str) -> Result<u32> {
        let sql = "SELECT sum(count) FROM extensions WHERE budget IN (?1 || ' ' || ?2, ?2)";
        Ok(self.db().value(sql, [cap, scope])?)
    }

    /// Notes what a go-ahead for this run would extend.
    pub fn note_budget_stop(&self, item: ItemId, run: &str, cap: &str, scope: &str) -> Result<()> {
        let sql = "UPDATE runs SET stopped_by = ? WHERE repo = ? AND number = ? AND key = ?";
        self.db().run(sql, params![format!("{cap} {scope}"), item.repo, item.number, run])?;
        Ok(())
    }
}

/// Extends the cap that stopped `run`, for all of the item's runs that it stopped. A budget that
/// several of them share is extended once.
pub(super) fn extend_budget(db: &Transaction, item: ItemId, run: &str) -> rusqlite::Result<()> {
    let key = params![item.repo, item.number];
    db.run(
        "WITH stops AS (
             SELECT key, stopped_by, substr(stopped_by, 1, instr(stopped_by, ' ')) AS cap FROM runs
             WHERE repo = ? AND number = ? AND ended_at IS NOT NULL
         )
         INSERT INTO extensions
         SELECT DISTINCT stopped_by, 1 FROM stops WHERE cap = (SELECT cap FROM stops WHERE key = ?)
         ON CONFLICT DO UPDATE SET count = count + 1",
        params![item.repo, item.number, run],
    )?;
    let sql =
        "UPDATE runs SET stopped_by = NULL WHERE repo = ? AND number = ? AND ended_at IS NOT NULL";
    db.run(sql, key).map(drop)
}
