//! Items' records, and what the planner last said of each.

use super::columns::{Json, Millis, Queries, json, json_or_null, time_or_null};
use super::{ItemId, RepoId, Result, Store, day_of};
use crate::domain::{
    Ask, Audit, Check, Comment, Number, Record, RunKey, Sha, State, Status, Timestamp, Trouble,
};
use rusqlite::{Transaction, params};
use serde::{Deserialize, Serialize};

#[derive(Default, PartialEq)]
pub struct Stored {
    pub record: Record,
    /// `None` until the planner has looked at it.
    pub status: Option<Status>,
    pub view: View,
    pub busy: bool,
}

/// What the dashboard shows beyond the record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub ask: Option<Ask>,
    pub trouble: Option<Trouble>,
    pub head_checks: Vec<Check>,
    pub pull_url: Option<String>,
    pub base: Option<Sha>,
}

/// A plan's changes, which are stored all together or not at all.
pub struct Commit<'a> {
    pub at: Timestamp,
    pub record: &'a Record,
    pub status: &'a Status,
    pub view: &'a View,
    pub busy: bool,
    pub audit: &'a [Audit],
    pub taken_runs: &'a [RunKey],
    pub forgotten_receipts: &'a [String],
    pub extend_budget: Option<&'a str>,
    pub outsider_triages: usize,
}

impl Store {
    pub fn item(&self, item: ItemId) -> Result<Option<Stored>> {
        let sql = "SELECT record, status, view, busy FROM items WHERE repo = ? AND number = ?";
        Ok(self.db().first(sql, params![item.repo, item.number], |row| {
            let view = json_or_null(row, 2)?.unwrap_or_default();
            Ok(Stored {
                record: json(row, 0)?,
                status: json_or_null(row, 1)?,
                view,
                busy: row.get(3)?,
            })
        })?)
    }

    /// Gives each item its first record, unless it has one.
    pub fn seed(&self, repo: RepoId, records: &[(Number, Record)]) -> Result<()> {
        self.transact(|db| {
            records.iter().try_for_each(|(number, record)| {
                let sql = "INSERT OR IGNORE INTO items (repo, number, record) VALUES (?, ?, ?)";
                db.run(sql, params![repo, number, Json(record)]).map(drop)
            })
        })
    }

    pub fn commit(&self, item: ItemId, commit: &Commit) -> Result<()> {
        let ItemId { repo, number } = item;
        let record = commit.record;
        let has_no_pull_yet = record.attempts.last().is_some_and(|attempt| attempt.pull.is_none());
        let opening = has_no_pull_yet && record.stage().is_coding();
        self.transact(|db| {
            save_status(db, item, commit.status, commit.at)?;
            db.run(
                "UPDATE items SET pull = ?, busy = ?, handled = ?, opening = ?, record = ?, view = ?
                 WHERE repo = ? AND number = ?",
                params![record.pull, commit.busy, record.is_handled(), opening, Json(record), Json(commit.view), repo, number],
            )?;
            if let Some(pull) = record.pull.filter(|pull| *pull != number) {
                let sql = "UPDATE issues SET parent = ?1 WHERE repo = ?2 AND number = ?3 AND parent IS NOT ?1";
                db.run(sql, params![number, repo, pull])?;
            }
            for entry in commit.audit {
                db.run("INSERT INTO audit VALUES (?, ?, ?)", params![repo, number, Json(entry)])?;
            }
            for key in commit.taken_runs {
                let sql = "UPDATE runs SET outcome = NULL WHERE repo = ? AND number = ? AND key = ?";
                db.run(sql, params![repo, number, key])?;
            }
            for key in commit.forgotten_receipts {
                db.run("DELETE FROM journal WHERE repo = ? AND number = ? AND key = ?", params![repo, number, key])?;
            }
            if let Some(run) = commit.extend_budget {
                super::spend::extend_budget(db, item, run)?;
            }
            if commit.outsider_triages > 0 {
                db.run(
                    "INSERT INTO outsider_triages VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET count = count + ?3",
                    params![repo, day_of(commit.at), commit.outsider_triages],
                )?;
            }
            Ok(())
        })
    }

    /// For what the daemon has to say when the planner cannot run. A new daemon takes the item up.
    pub fn set_status(&self, item: ItemId, status: &Status, at: Timestamp) -> Result<()> {
        self.transact(|db| {
            let sql = "UPDATE items SET busy = 1 WHERE repo = ? AND number = ?";
            db.run(sql, params![item.repo, item.number])?;
            save_status(db, item, status, at)
        })
    }

    pub fn dirtiness(&self, item: ItemId) -> Result<u64> {
        let sql = "SELECT dirty FROM items WHERE repo = ? AND number = ?";
        Ok(self.db().value(sql, params![item.repo, item.number])?)
    }

    /// Does nothing if the item has changed again since `dirtiness` was read.
    pub fn mark_clean(&self, item: ItemId, dirtiness: u64) -> Result<()> {
        let sql =
            "UPDATE items SET dirty = 0 WHERE repo = ? AND number = ? AND dirty = ? AND dirty > 0";
        self.db().run(sql, params![item.repo, item.number, dirtiness])?;
        Ok(())
    }

    /// What a daemon that starts has to take up.
    pub fn unfinished_items(&self, repo: RepoId) -> Result<Vec<Number>> {
        Ok(self
            .db()
            .column("SELECT number FROM items WHERE repo = ? AND (dirty OR busy)", [repo])?)
    }

    pub fn items_in(&self, repo: RepoId, states: &[State]) -> Result<Vec<Number>> {
        let sql =
            "SELECT number FROM items WHERE repo = ? AND state IN (SELECT value FROM json_each(?))";
        Ok(self.db().column(sql, params![repo, Json(states)])?)
    }

    /// fullsend's open pull requests and those on their way, but for this item's.
    pub fn other_open_pulls(&self, item: ItemId) -> Result<usize> {
        let sql = "SELECT count(*) FROM (
                       SELECT parent AS number FROM issues WHERE repo = ?1 AND open AND parent IS NOT NULL
                       UNION SELECT number FROM items WHERE repo = ?1 AND opening
                   ) WHERE number != ?2";
        Ok(self.db().value(sql, params![item.repo, item.number])?)
    }

    pub fn outsider_triages(&self, repo: RepoId, at: Timestamp) -> Result<u32> {
        let sql = "SELECT count FROM outsider_triages WHERE repo = ? AND day = ?";
        Ok(self.db().value(sql, params![repo, day_of(at)])?)
    }

    pub fn audit(&self, item: ItemId) -> Result<Vec<Audit>> {
        let sql = "SELECT entry FROM audit WHERE repo = ? AND number = ? ORDER BY rowid";
        Ok(self.db().all(sql, params![item.repo, item.number], |row| json(row, 0))?)
    }

    pub fn thread(&self, item: ItemId) -> Result<Option<Vec<Comment>>> {
        let sql = "SELECT comments FROM threads WHERE repo = ? AND number = ?";
        Ok(self.db().first(sql, params![item.repo, item.number], |row| json(row, 0))?)
    }

    pub fn save_thread(&self, item: ItemId, comments: &[Comment]) -> Result<()> {
        let sql = "INSERT INTO threads VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET comments = ?3 WHERE comments != ?3";
        self.db().run(sql, params![item.repo, item.number, Json(comments)])?;
        Ok(())
    }
}

fn save_status(
    db: &Transaction,
    item: ItemId,
    status: &Status,
    at: Timestamp,
) -> rusqlite::Result<()> {
    let (state, key) = (status.state.name(), params![item.repo, item.number]);
    let sql = "SELECT state, since FROM items WHERE repo = ? AND number = ? AND state IS NOT NULL";
    let before = db.first(sql, key, |row| Ok((row.get::<_, String>(0)?, time_or_null(row, 1)?)))?;
    let since = match before {
        Some((earlier, Some(since))) if earlier == state => since,
        Some((earlier, Some(since))) => {
            let seconds = at.duration_since(since).as_secs_f64().max(0.0);
            db.run("INSERT INTO visits VALUES (?, ?)", params![earlier, seconds])?;
            at
        }
        _ => at,
    };
    let sql = "UPDATE items SET state = ?, since = ?, status = ? WHERE repo = ? AND number = ?";
    db.run(sql, params![state, Millis(since), Json(status), item.repo, item.number]).map(drop)
}
