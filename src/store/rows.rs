//! The item list: every open item, and every closed one that fullsend handled.

use super::columns::{Millis, Queries, json_or_null};
use super::{ItemId, RepoId, Result, Store};
use crate::domain::{Number, Status, Timestamp};
use rusqlite::{Row, params};

pub struct Summary {
    pub number: Number,
    pub is_pull: bool,
    pub open: bool,
    pub title: String,
    pub author: Option<String>,
    pub url: String,
    pub since: Timestamp,
    pub pull: Option<Number>,
    pub status: Option<Status>,
    pub dirty: bool,
    pub usd: f64,
    pub estimated: bool,
    pub refused_hosts: Vec<String>,
    pub is_listed: bool,
}

macro_rules! select {
    ($rest:literal) => {
        concat!(
            "SELECT number, is_pull, open, title, author, url, coalesce(since, updated_at), pull, status,
                 coalesce(dirty, 0), coalesce(usd, 0.0),
                 CASE WHEN handled THEN (SELECT json_group_array(host) FROM refused_hosts AS refused
                     WHERE (refused.repo, refused.number) = (issues.repo, issues.number)) END,
                 parent IS NULL AND (open OR coalesce(handled, 0)),
                 CASE WHEN usd > 0 THEN EXISTS (SELECT 1 FROM spend WHERE estimated
                     AND (spend.repo, spend.number) = (issues.repo, issues.number)) ELSE 0 END
             FROM issues LEFT JOIN items USING (repo, number) WHERE repo = ?1 AND ",
            $rest
        )
    };
}

impl Store {
    /// Up to `limit` of the listed items after `after`, by number.
    pub fn summaries(&self, repo: RepoId, after: Number, limit: usize) -> Result<Vec<Summary>> {
        let sql = select!(
            "number IN (
                 SELECT number FROM issues WHERE repo = ?1 AND number > ?2 AND open AND parent IS NULL
                 UNION SELECT number FROM items JOIN issues USING (repo, number)
                     WHERE repo = ?1 AND number > ?2 AND handled
                 ORDER BY number LIMIT ?3
             ) ORDER BY number"
        );
        Ok(self.db().all(sql, params![repo, after, limit], summary)?)
    }

    /// The open items that fullsend has a word on, and the `newest` open ones.
    pub fn foremost(&self, repo: RepoId, newest: usize) -> Result<Vec<Summary>> {
        let sql = select!(
            "number IN (
                 SELECT number FROM items WHERE repo = ?1 AND state NOT IN ('backlog', 'merged', 'closed', 'duplicate')
                 UNION SELECT * FROM (
                     SELECT number FROM issues WHERE repo = ?1 AND open AND parent IS NULL ORDER BY number DESC LIMIT ?2
                 )
             )"
        );
        let mut found = self.db().all(sql, params![repo, newest], summary)?;
        found.retain(|summary| summary.is_listed);
        Ok(found)
    }

    pub fn summary(&self, item: ItemId) -> Result<Option<Summary>> {
        Ok(self.db().first(select!("number = ?2"), params![item.repo, item.number], summary)?)
    }
}

fn summary(row: &Row) -> rusqlite::Result<Summary> {
    Ok(Summary {
        number: row.get(0)?,
        is_pull: row.get(1)?,
        open: row.get(2)?,
        title: row.get(3)?,
        author: row.get(4)?,
        url: row.get(5)?,
        since: row.get::<_, Millis>(6)?.0,
        pull: row.get(7)?,
        status: json_or_null(row, 8)?,
        dirty: row.get(9)?,
        usd: row.get(10)?,
        refused_hosts: json_or_null(row, 11)?.unwrap_or_default(),
        is_listed: row.get(12)?,
        estimated: row.get(13)?,
    })
}
