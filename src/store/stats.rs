//! Figures for `fullsend stats`.

use super::columns::{Json, Queries, json};
use super::{Result, Store};
use crate::domain::{
    Choice, ReviewerRecord, Round, Spend, StageTime, State, Stats, Tally, Verdict,
};
use rusqlite::{Connection, params};

const STAGES: [State; 8] = [
    State::NeedsGoAhead,
    State::Queued,
    State::Triaging,
    State::Coding,
    State::Checking,
    State::Reviewing,
    State::RequiresManualReview,
    State::ReadyForMerge,
];

impl Store {
    pub fn stats(&self) -> Result<Stats> {
        let db = self.db();
        let by_day = spend_by(&db, "day", "1")?;
        let total_usd = by_day.iter().fold(0.0, |total, day| total + day.usd);
        let sql = "SELECT sum(json_array_length(record, '$.merges')) FROM items WHERE handled";
        let merged_pulls: u64 = db.value(sql, [])?;
        let mut reviewers = Vec::new();
        db.all("SELECT record -> '$.rounds' FROM items WHERE handled", [], |row| {
            json::<Vec<Round>>(row, 0)?.iter().for_each(|round| score(&mut reviewers, round));
            Ok(())
        })?;
        Ok(Stats {
            total_usd,
            merged_pulls,
            usd_per_merged_pull: (merged_pulls > 0).then(|| total_usd / merged_pulls as f64),
            by_day,
            by_repo: spend_by(&db, "repo_name", "2 DESC")?,
            by_item: spend_by(
                &db,
                "repo_name || iif(number, '#' || number, ' (no item)')",
                "2 DESC",
            )?,
            by_role: spend_by(&db, "role", "2 DESC")?,
            stages: stage_times(&db)?,
            reviewers,
        })
    }
}

fn spend_by(
    db: &Connection,
    name: &'static str,
    order: &'static str,
) -> rusqlite::Result<Vec<Spend>> {
    let sql = format!(
        "WITH named AS MATERIALIZED (SELECT id AS repo, facts ->> '$.name' AS name FROM repos),
              calls AS (SELECT spend.*, coalesce(name, substr(run, 1, instr(run, ' ') - 1)) AS repo_name
                        FROM spend LEFT JOIN named USING (repo))
         SELECT {name}, total(usd), sum(tokens), max(estimated) FROM calls GROUP BY 1 ORDER BY {order}"
    );
    db.all(&sql, [], |row| {
        Ok(Spend {
            name: row.get(0)?,
            usd: row.get(1)?,
            tokens: row.get(2)?,
            estimated: row.get(3)?,
        })
    })
}

fn stage_times(db: &Connection) -> rusqlite::Result<Vec<StageTime>> {
    let mut stages = Vec::new();
    for state in STAGES {
        let sql = "SELECT seconds FROM visits WHERE state = (? ->> '$') ORDER BY seconds";
        let seconds: Vec<f64> = db.column(sql, params![Json(state)])?;
        if !seconds.is_empty() {
            let median_seconds =
                f64::midpoint(seconds[(seconds.len() - 1) / 2], seconds[seconds.len() / 2]);
            stages.push(StageTime { state, visits: seconds.len() as u64, median_seconds });
        }
    }
    Ok(stages)
}

fn score(reviewers: &mut Vec<ReviewerRecord>, round: &Round) {
    let settled = round.decisions.iter().rfind(|made| made.choice != Choice::Hold);
    let wanted =
        settled.filter(|_| round.tally == Some(Tally::Manual)).map(|made| match made.choice {
            Choice::Approve => Verdict::Approve,
            _ => Verdict::RequestChanges,
        });
    for seat in &round.seats {
        let Some(verdict) = seat.progress.done().map(|report| report.result.verdict) else {
            continue;
        };
        let place =
            reviewers.iter().position(|known| known.agent == seat.agent && known.lens == seat.lens);
        let place = place.unwrap_or_else(|| {
            let (agent, lens) = (seat.agent.clone(), seat.lens);
            reviewers.push(ReviewerRecord {
                agent,
                lens,
                reviews: 0,
                approvals: 0,
                splits: 0,
                sided_with_maintainer: 0,
            });
            reviewers.len() - 1
        });
        let record = &mut reviewers[place];
        record.reviews += 1;
        record.approvals += u64::from(verdict == Verdict::Approve);
        record.splits += u64::from(wanted.is_some());
        record.sided_with_maintainer += u64::from(wanted == Some(verdict));
    }
}
