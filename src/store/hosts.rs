//! Hosts that runs were refused, and those that the maintainer has allowed since.

use super::columns::Queries;
use super::{ItemId, RepoId, Result, Store};
use crate::domain::{host_means, host_opened_by};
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

    /// Returns the refused entry that `host` means, and the items that were refused what it opens.
    pub fn allow_host(&self, repo: RepoId, host: &str) -> Result<Option<(String, Vec<ItemId>)>> {
        self.transact(|db| {
            let sql = "SELECT DISTINCT host FROM refused_hosts WHERE repo = ? ORDER BY host != ?";
            let refused: Vec<String> = db.column(sql, params![repo, host])?;
            let Some(entry) = refused.iter().find(|entry| host_means(host, entry)) else {
                return Ok(None);
            };
            db.run("REPLACE INTO allowed_hosts VALUES (?, ?)", params![repo, entry])?;
            let mut items = Vec::new();
            for same in refused.iter().filter(|it| host_opened_by(it) == host_opened_by(entry)) {
                let sql = "DELETE FROM refused_hosts WHERE repo = ? AND host = ? RETURNING number";
                let item = |row: &rusqlite::Row| Ok(ItemId { repo, number: row.get(0)? });
                items.extend(db.all(sql, params![repo, same], item)?);
            }
            Ok(Some((entry.clone(), items)))
        })
    }

    /// Returns the grants that `host` means.
    pub fn withdraw_host(&self, repo: RepoId, host: &str) -> Result<Vec<String>> {
        let mut grants = self.allowed_hosts(repo)?;
        grants.retain(|entry| host_means(host, entry));
        for entry in &grants {
            self.db().run(
                "DELETE FROM allowed_hosts WHERE repo = ? AND host = ?",
                params![repo, entry],
            )?;
        }
        Ok(grants)
    }

    pub fn allowed_hosts(&self, repo: RepoId) -> Result<Vec<String>> {
        Ok(self.db().column("SELECT host FROM allowed_hosts WHERE repo = ?", [repo])?)
    }
}
