//! `fullsend stats`

use super::context::{Context, unexpected};
use super::output::{self, length_of_time, section, table};
use crate::domain::{Spend, Stats, cost};
use crate::protocol::{Call, Reply};
use anyhow::Result;

/// Of the days and the items. The JSON has them all.
const MOST_LISTED: usize = 14;

pub async fn run(context: &Context, json: bool) -> Result<()> {
    let Reply::Stats(stats) = context.call(Call::Stats).await? else { return Err(unexpected()) };
    if json { output::json(&stats) } else { output::print(&text(&stats)) }
}

fn text(stats: &Stats) -> String {
    let each = stats
        .usd_per_merged_pull
        .map(|usd| format!(", at {} each", cost(usd, stats.has_estimates())));
    let stages = stats.stages.iter().map(|stage| {
        [
            stage.state.to_string(),
            length_of_time(stage.median_seconds),
            format!("median of {}", stage.visits),
        ]
    });
    let reviewers = stats.reviewers.iter().map(|record| {
        [
            record.agent.clone(),
            record.lens.name().into(),
            format!("approved {} of {}", record.approvals, record.reviews),
            format!(
                "sided with you on {} of {} splits",
                record.sided_with_maintainer, record.splits
            ),
        ]
    });
    [
        format!(
            "Spent: {}. Pull requests merged: {}{}.\n",
            cost(stats.total_usd, stats.has_estimates()),
            stats.merged_pulls,
            each.unwrap_or_default()
        ),
        section("Latest days", &spend(stats.by_day.iter().rev().take(MOST_LISTED))),
        section("Repositories", &spend(stats.by_repo.iter())),
        section("Roles", &spend(stats.by_role.iter())),
        section("Dearest items", &spend(stats.by_item.iter().take(MOST_LISTED))),
        section("Time per stage", &table(stages)),
        section("Reviewers", &table(reviewers)),
    ]
    .concat()
}

fn spend<'a>(list: impl Iterator<Item = &'a Spend>) -> String {
    table(list.map(|spend| {
        [
            spend.name.clone(),
            format!("{:>8}", cost(spend.usd, spend.estimated)),
            format!("{:>10} tokens", spend.tokens),
        ]
    }))
}
