//! What the items that are still open may come back to.

use super::columns::{Json, Queries, time_or_null};
use super::{RepoId, Result, Store};
use crate::domain::{RunState, Timestamp};

/// Those that have had a run, and that are open, have an open pull request or are being worked on.
const LIVE: &str = "FROM (SELECT DISTINCT repo, number FROM runs) JOIN items USING (repo, number)
    LEFT JOIN issues USING (repo, number)
    WHERE (busy OR coalesce(open, 0) OR (repo, pull) IN (SELECT repo, number FROM issues WHERE open)
           OR (repo, number) IN (SELECT repo, number FROM runs WHERE state = ?1))";

impl Store {
    /// Their traces, each with its repository.
    pub fn live_traces(&self) -> Result<Vec<(RepoId, String)>> {
        let sql = format!("SELECT repo, coalesce(record ->> 'trace_id', '') {LIVE}");
        Ok(self.db().all(&sql, [Json(RunState::Running)], |row| Ok((row.get(0)?, row.get(1)?)))?)
    }

    /// Shows `read` their records, and the outcomes that no record has taken yet, as JSON.
    pub fn read_live_records(&self, repo: RepoId, mut read: impl FnMut(&str)) -> Result<()> {
        let sql = format!(
            "SELECT record || coalesce(view, '') {LIVE} AND repo = ?2
             UNION ALL SELECT outcome FROM runs WHERE repo = ?2 AND outcome IS NOT NULL"
        );
        self.db().all(&sql, (Json(RunState::Running), repo), |row| {
            read(&row.get::<_, String>(0)?);
            Ok(())
        })?;
        Ok(())
    }

    /// When the oldest run that is still going began.
    pub fn running_since(&self, repo: RepoId) -> Result<Option<Timestamp>> {
        let sql = "SELECT min(started_at) FROM runs WHERE repo = ? AND state = ?";
        let params = (repo, Json(RunState::Running));
        Ok(self.db().first(sql, params, |row| time_or_null(row, 0))?.flatten())
    }
}
