//! The stored issue list.

use super::columns::{Json, Millis, Queries, json};
use super::{Cursor, ItemId, RepoId, Result, Store};
use crate::domain::{Issue, Number, Record};
use rusqlite::{Transaction, params};

/// An entry of the issue list, with what the daemon has read out of it.
pub struct Listed {
    pub issue: Issue,
    /// The issue that it belongs to, if it is one of fullsend's pull requests.
    pub parent: Option<Number>,
    pub closes: Vec<Number>,
    /// Whether a change to it concerns the planner.
    pub is_live: bool,
}

/// The items that a page of the list changed.
#[derive(Debug, Default)]
pub struct Listing {
    pub added: u64,
    pub changed: Vec<Number>,
    pub dirty: Vec<Number>,
    pub has_changed_pull: bool,
}

impl Store {
    /// Stores a page together with the cursor that leads past it. An item's first record comes from
    /// `seed`, which is given its entry as it stood before.
    pub fn absorb(
        &self,
        repo: RepoId,
        page: &[Listed],
        cursor: &Cursor,
        seed: impl Fn(Option<&Issue>) -> Record,
    ) -> Result<Listing> {
        self.transact(|db| {
            let mut listing = Listing::default();
            for listed in page {
                let issue = &listed.issue;
                let before = stored_issue(db, repo, issue.number)?;
                if before
                    .as_ref()
                    .is_some_and(|known| known == issue || known.updated_at > issue.updated_at)
                {
                    continue;
                }
                let sql = "SELECT number FROM items WHERE repo = ? AND pull = ? AND number != pull";
                let linked = db.first(sql, params![repo, issue.number], |row| row.get(0))?;
                // A pull request that has lost its issue still has its marker.
                let sql = "SELECT 1 FROM issues WHERE repo = ? AND number = ? AND parent IS NULL";
                let is_orphan =
                    listed.parent.is_some() && db.value(sql, params![repo, issue.number])?;
                let parent = linked.or(listed.parent.filter(|_| !is_orphan));
                let number = parent.unwrap_or(issue.number);
                let earlier =
                    if parent.is_some() { stored_issue(db, repo, number)? } else { before.clone() };
                save_issue(db, repo, listed, parent, before.as_ref())?;
                listing.added += u64::from(before.is_none());
                listing.changed.push(number);
                listing.has_changed_pull |= issue.is_pull;
                if listed.is_live || (parent.is_some() && issue.open) {
                    db.run(
                        "INSERT INTO items (repo, number, dirty, record) VALUES (?, ?, 1, ?)
                         ON CONFLICT DO UPDATE SET dirty = dirty + 1",
                        params![repo, number, Json(seed(earlier.as_ref()))],
                    )?;
                    listing.dirty.push(number);
                }
            }
            db.run("UPDATE repos SET cursor = ? WHERE id = ?", params![Json(cursor), repo])?;
            Ok(listing)
        })
    }

    pub fn issue(&self, repo: RepoId, number: Number) -> Result<Option<Issue>> {
        Ok(stored_issue(&self.db(), repo, number)?)
    }

    pub fn count_listed(&self, repo: RepoId) -> Result<u64> {
        Ok(self.db().value("SELECT count(*) FROM issues WHERE repo = ?", [repo])?)
    }

    /// The item that an issue's or a pull request's number belongs to.
    pub fn item_of(&self, repo: RepoId, number: Number) -> Result<Option<ItemId>> {
        let sql = "SELECT number FROM items WHERE repo = ?1 AND pull = ?2
                   UNION ALL SELECT coalesce(parent, number) FROM issues WHERE repo = ?1 AND number = ?2";
        Ok(self
            .db()
            .first(sql, params![repo, number], |row| Ok(ItemId { repo, number: row.get(0)? }))?)
    }

    /// Whether someone's open pull request has no record yet.
    pub fn has_unseeded_pull(&self, repo: RepoId) -> Result<bool> {
        let sql = "SELECT 1 FROM issues LEFT JOIN items USING (repo, number)
                   WHERE repo = ? AND open AND parent IS NULL AND is_pull AND record IS NULL";
        Ok(self.db().value(sql, [repo])?)
    }

    /// The newest open pull request that carries this issue's marker.
    pub fn marked_pull(&self, item: ItemId) -> Result<Option<Number>> {
        let sql =
            "SELECT number FROM issues WHERE repo = ? AND parent = ? AND open ORDER BY number DESC";
        Ok(self.db().first(sql, params![item.repo, item.number], |row| row.get(0))?)
    }

    pub fn rival_pull(&self, item: ItemId) -> Result<Option<Number>> {
        let sql = "SELECT pull FROM closings WHERE repo = ?1 AND issue = ?2
                   AND pull IS NOT (SELECT pull FROM items WHERE repo = ?1 AND number = ?2)";
        Ok(self.db().first(sql, params![item.repo, item.number], |row| row.get(0))?)
    }

    /// Takes an entry off the list. Its history stays, and its open pull request, the `orphan`,
    /// becomes an item of its own.
    pub fn drop_issue(
        &self,
        repo: RepoId,
        number: Number,
        orphan: Option<&(Number, Record)>,
    ) -> Result<()> {
        self.transact(|db| {
            if let Some((pull, record)) = orphan {
                db.run("UPDATE items SET pull = NULL, handled = 0 WHERE repo = ? AND number = ?", params![repo, number])?;
                db.run("UPDATE issues SET parent = NULL WHERE repo = ? AND number = ?", params![repo, pull])?;
                let sql = "REPLACE INTO items (repo, number, dirty, record) VALUES (?, ?, 1, ?)";
                db.run(sql, params![repo, pull, Json(record)])?;
            }
            db.run("DELETE FROM issues WHERE repo = ? AND number = ?", params![repo, number])?;
            db.run("DELETE FROM closings WHERE repo = ? AND pull = ?", params![repo, number])?;
            let sql = "UPDATE items SET dirty = 0, busy = 0, opening = 0, state = NULL WHERE repo = ? AND number = ?";
            db.run(sql, params![repo, number]).map(drop)
        })
    }

    pub fn issues_to_index(&self, repo: RepoId, limit: usize) -> Result<Vec<Issue>> {
        let sql = "SELECT facts FROM issues INDEXED BY issues_to_index
                   WHERE repo = ? AND NOT indexed AND NOT is_pull LIMIT ?";
        Ok(self.db().all(sql, params![repo, limit], |row| json(row, 0))?)
    }

    /// An issue that has changed since it was read stays on the list to index.
    pub fn mark_indexed(&self, repo: RepoId, issues: &[Issue]) -> Result<()> {
        self.transact(|db| {
            let sql = "UPDATE issues SET indexed = 1 WHERE repo = ? AND number = ? AND facts = ?";
            issues.iter().try_for_each(|issue| {
                db.run(sql, params![repo, issue.number, Json(issue)]).map(drop)
            })
        })
    }

    /// Starts the indexing over if the index holds fewer issues than it was given.
    pub fn check_index(&self, repo: RepoId, in_index: u64) -> Result<()> {
        let sql = "UPDATE issues SET indexed = 0 WHERE repo = ?1
                   AND ?2 < (SELECT count(*) FROM issues WHERE repo = ?1 AND indexed)";
        self.db().run(sql, params![repo, in_index])?;
        Ok(())
    }
}

fn stored_issue(
    db: &rusqlite::Connection,
    repo: RepoId,
    number: Number,
) -> rusqlite::Result<Option<Issue>> {
    db.first(
        "SELECT facts FROM issues WHERE repo = ? AND number = ?",
        params![repo, number],
        |row| json(row, 0),
    )
}

fn save_issue(
    db: &Transaction,
    repo: RepoId,
    listed: &Listed,
    parent: Option<Number>,
    before: Option<&Issue>,
) -> rusqlite::Result<()> {
    let issue = &listed.issue;
    let same_text =
        before.is_some_and(|known| known.title == issue.title && known.body == issue.body);
    db.run(
        "INSERT INTO issues VALUES (?1, ?2, ?3, ?4, ?5, 0, ?6, ?7, ?8, ?9, ?10)
         ON CONFLICT DO UPDATE SET open = ?4, parent = coalesce(?5, parent), indexed = indexed AND ?11,
             updated_at = ?6, title = ?7, author = ?8, url = ?9, facts = ?10",
        params![
            repo,
            issue.number,
            issue.is_pull,
            issue.open,
            parent,
            Millis(issue.updated_at),
            issue.title,
            issue.author,
            issue.url,
            Json(issue),
            same_text
        ],
    )?;
    if issue.is_pull {
        db.run("DELETE FROM closings WHERE repo = ? AND pull = ?", params![repo, issue.number])?;
        for closed in listed.closes.iter().filter(|_| issue.open && parent.is_none()) {
            db.run("REPLACE INTO closings VALUES (?, ?, ?)", params![repo, issue.number, closed])?;
        }
    }
    Ok(())
}
