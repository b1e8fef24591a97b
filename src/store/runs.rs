//! Runs. An outcome is stored before the planner hears of it, so none is ever paid for twice.

use super::columns::{Json, Millis, Queries, json, time_or_null};
use super::{ItemId, Result, Store, day_of};
use crate::domain::{
    RunError, RunKey, RunOrder, RunOutcome, RunState, RunSummary, Timestamp, TroubleKind,
};
use rusqlite::params;

impl Store {
    pub fn start_run(&self, item: ItemId, order: &RunOrder, at: Timestamp) -> Result<()> {
        self.db().run(
            "INSERT INTO runs (repo, number, key, role, agent, state, day, started_at)
             VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
             ON CONFLICT DO UPDATE SET agent = ?5, state = ?6, day = ?7, ended_at = NULL, stopped_by = NULL",
            params![
                item.repo,
                item.number,
                order.key,
                Json(order.task.role()),
                order.agent,
                Json(RunState::Running),
                day_of(at),
                Millis(at)
            ],
        )?;
        Ok(())
    }

    /// Without an outcome, the run was cancelled.
    pub fn end_run(
        &self,
        item: ItemId,
        key: &str,
        outcome: Option<&RunOutcome>,
        at: Timestamp,
    ) -> Result<()> {
        let (state, trouble) = match outcome {
            Some(Ok(_)) => (RunState::Succeeded, None),
            Some(Err(RunError::Failed(_))) => (RunState::Failed, None),
            Some(Err(RunError::Trouble(trouble))) => (RunState::Interrupted, Some(trouble.kind)),
            None => (RunState::Interrupted, None),
        };
        // A budget that only shortened a reply has not stopped the run.
        self.db().run(
            "UPDATE runs SET state = ?, ended_at = ?, outcome = ?, outages = outages + ?,
                             stopped_by = iif(?, stopped_by, NULL)
             WHERE repo = ? AND number = ? AND key = ?",
            params![
                Json(state),
                Millis(at),
                outcome.map(Json),
                trouble == Some(TroubleKind::Outage),
                trouble == Some(TroubleKind::Budget),
                item.repo,
                item.number,
                key
            ],
        )?;
        Ok(())
    }

    /// For the runs of a daemon that was killed.
    pub fn interrupt_runs(&self) -> Result<()> {
        let states = [Json(RunState::Interrupted), Json(RunState::Running)];
        self.db().run("UPDATE runs SET state = ? WHERE state = ?", states)?;
        Ok(())
    }

    pub fn outages(&self, item: ItemId, key: &str) -> Result<u32> {
        let sql = "SELECT outages FROM runs WHERE repo = ? AND number = ? AND key = ?";
        Ok(self.db().value(sql, params![item.repo, item.number, key])?)
    }

    pub fn untaken_outcomes(&self, item: ItemId) -> Result<Vec<(RunKey, RunOutcome)>> {
        let sql =
            "SELECT key, outcome FROM runs WHERE repo = ? AND number = ? AND outcome IS NOT NULL";
        Ok(self
            .db()
            .all(sql, params![item.repo, item.number], |row| Ok((row.get(0)?, json(row, 1)?)))?)
    }

    /// The runs that began on that day, but for this one, tests, and those that a budget stopped.
    pub fn other_runs_on(&self, day: &str, item: ItemId, key: &str) -> Result<u64> {
        let sql = "SELECT count(*) + (SELECT count(DISTINCT run) FROM spend WHERE day = ?1 AND number = 0)
                   FROM runs WHERE day = ?1 AND (repo, number, key) != (?2, ?3, ?4)
                   AND role != 'test' AND (stopped_by IS NULL OR EXISTS (SELECT 1 FROM spend
                       WHERE (spend.repo, spend.number, run, spend.day) = (runs.repo, runs.number, key, ?1)))";
        Ok(self.db().value(sql, params![day, item.repo, item.number, key])?)
    }

    pub fn runs(&self, item: ItemId) -> Result<Vec<RunSummary>> {
        let sql = "SELECT key, runs.role, agent, state, started_at, ended_at, total(usd), coalesce(sum(tokens), 0),
                       coalesce(max(estimated), 0)
                   FROM runs LEFT JOIN spend ON (spend.repo, spend.number, run) = (runs.repo, runs.number, key)
                   WHERE runs.repo = ? AND runs.number = ? GROUP BY runs.rowid ORDER BY runs.rowid";
        Ok(self.db().all(sql, params![item.repo, item.number], |row| {
            Ok(RunSummary {
                key: row.get(0)?,
                role: json(row, 1)?,
                agent: row.get(2)?,
                state: json(row, 3)?,
                started_at: row.get::<_, Millis>(4)?.0,
                ended_at: time_or_null(row, 5)?,
                cost_usd: row.get(6)?,
                tokens: row.get(7)?,
                estimated: row.get(8)?,
            })
        })?)
    }
}
