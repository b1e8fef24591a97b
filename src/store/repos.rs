//! Watched repositories, and how far each has been read.

use super::columns::{Json, Queries, json};
use super::{Result, Store};
use crate::domain::{RepoName, Repository, Timestamp, Watch};
use rusqlite::params;
use serde::{Deserialize, Serialize};

pub type RepoId = i64;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    /// `None` until the first poll.
    pub watch: Option<Watch>,
    pub etag: Option<String>,
    /// The latest change that has been stored.
    pub newest: Timestamp,
    pub listed: bool,
    /// Where an unfinished first listing goes on.
    pub next_page: Option<String>,
    pub standby: Option<Standby>,
}

/// Another installation's post, because of which this one keeps still.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Standby {
    pub at: Timestamp,
    pub url: String,
}

impl Store {
    pub fn repo_named(
        &self,
        host: &str,
        name: &RepoName,
    ) -> Result<Option<(RepoId, Repository, Cursor)>> {
        let sql = "SELECT id, facts, cursor FROM repos WHERE host = ? AND name = ?";
        Ok(self.db().first(sql, [host, name.as_str()], |row| {
            Ok((row.get(0)?, json(row, 1)?, json(row, 2)?))
        })?)
    }

    /// The forge's id tells a renamed repository, which keeps its watch, from a new one of an old name.
    pub fn save_repo(
        &self,
        host: &str,
        name: &RepoName,
        facts: &Repository,
    ) -> Result<(RepoId, Cursor)> {
        self.transact(|db| {
            let sql = "UPDATE repos SET name = NULL WHERE host = ? AND name = ? AND github_id != ?";
            db.run(sql, params![host, name.as_str(), facts.id])?;
            db.query_row(
                "INSERT INTO repos (host, github_id, name, facts, cursor) VALUES (?, ?, ?, ?, ?)
                 ON CONFLICT DO UPDATE SET name = excluded.name, facts = excluded.facts
                 RETURNING id, cursor",
                params![host, facts.id, name.as_str(), Json(facts), Json(Cursor::default())],
                |row| Ok((row.get(0)?, json(row, 1)?)),
            )
        })
    }
}
