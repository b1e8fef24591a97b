//! Hosts that runs were refused, and those that the maintainer has allowed since.

use super::columns::Queries;
use super::{ItemId, RepoId, Result, Store};
use rusqlite::params;

/// An agent can name any number of hosts.
const MAX_REFUSED_PER_ITEM: usize = 20;

impl Store {
    pub fn note_refused_host(&self, item: ItemId, host: &str) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO refused_hosts SELECT ?1, ?2, ?3
                   WHERE (SELECT count(*) FROM refused_hosts WHERE repo = ?1 AND number = ?2) < ?4";
        self.db().run(sql, params![item.repo, item.number, host, MAX_REFUSED_PER_ITEM])?;
        Ok(())
    }

    /// Returns the items that had been refused it.
    pub fn allow_host(&self, repo: RepoId, host: &str) -> Result<Vec<ItemId>> {
        self.transact(|db| {
            let sql = "DELETE FROM refused_hosts WHERE repo = ? AND host = ? RETURNING number";
            let items =
                db.all(sql, params![repo, host], |row| Ok(ItemId { repo, number: row.get(0)? }))?;
            if !items.is_empty() {
                db.run("REPLACE INTO allowed_hosts VALUES (?, ?)", params![repo, host])?;
            }
            Ok(items)
        })
    }

    pub fn allowed_hosts(&self, repo: RepoId) -> Result<Vec<String>> {
        Ok(self.db().column("SELECT host FROM allowed_hosts WHERE repo = ?", [repo])?)
    }
}
