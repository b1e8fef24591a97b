//! `fullsend status`

use super::context::{Context, unexpected};
use super::output::{self, section, table};
use crate::domain::{Health, Overview, RepoStatus, Row, State, cost};
use crate::guard::terminal_line;
use crate::protocol::{Call, Reply};
use anyhow::Result;

pub async fn run(context: &Context, json: bool) -> Result<()> {
    let Reply::Overview(mut overview) = context.call(Call::Overview).await? else {
        return Err(unexpected());
    };
    overview
        .items
        .sort_unstable_by(|a, b| (a.repo.as_str(), a.number).cmp(&(b.repo.as_str(), b.number)));
    if json { output::json(&overview) } else { output::print(&text(&overview)) }
}

const GROUPS: [&str; 5] =
    ["Needs you", "Running", "Waiting", "Backlog (`fullsend triage ITEM` starts one)", "Done"];

/// An index into [`GROUPS`].
fn group(row: &Row) -> usize {
    match row.status.state {
        _ if row.status.needs_person => 0,
        state if state.is_working() => 1,
        State::Backlog => 3,
        State::Merged | State::Closed | State::Duplicate => 4,
        _ => 2,
    }
}

fn text(Overview { daemon, repos, items }: &Overview) -> String {
    let mut text = health(daemon) + &table(repos.iter().map(repository));
    for (index, heading) in GROUPS.into_iter().enumerate() {
        let rows: Vec<_> = items.iter().filter(|row| group(row) == index).collect();
        let lines = table(rows.iter().map(|row| columns(row)));
        let entry = |(line, row): (&str, &&Row)| match &*row.status.reason {
            reason if reason.is_empty() || index > 2 => format!("{line}\n"),
            reason => format!("{line}\n      {}\n", terminal_line(reason)),
        };
        text += &section(heading, &lines.lines().zip(&rows).map(entry).collect::<String>());
    }
    text += &section(
        "Allowed hosts (`fullsend hosts --withdraw HOST` takes one back)",
        &super::hosts::grants(repos),
    );
    if items.is_empty() {
        text += "\nNo items yet. An issue that you open shows up here.\n";
    }
    text
}

fn health(daemon: &Health) -> String {
    let paused = if daemon.paused { "Paused. `fullsend resume` starts runs again.\n" } else { "" };
    let (spent, budget) =
        (cost(daemon.spent_today_usd, daemon.estimated), cost(daemon.day_budget_usd, false));
    let estimate = match daemon.estimated {
        true => "~ marks an estimate at the dearest listed price. Set `price` for that agent.\n",
        false => "",
    };
    let quota = daemon.quota.map(|quota| format!(", {} GitHub requests left", quota.remaining));
    let problems: String =
        daemon.problems.iter().map(|problem| output::prefixed("! ", problem)).collect();
    format!(
        "Watching as {}: {spent} of {budget} spent today{}\n{estimate}{paused}{problems}",
        daemon.account,
        quota.unwrap_or_default()
    )
}

fn repository(repo: &RepoStatus) -> [String; 2] {
    let state = match &repo.problem {
        Some(problem) => format!("! {problem}"),
        None if repo.synced => "synced".into(),
        None => format!("first sync, {} listed so far", repo.listed),
    };
    [repo.name.to_string(), state]
}

fn columns(row: &Row) -> [String; 4] {
    [
        row.item().to_string(),
        row.status.state.to_string(),
        cost(row.cost_usd, row.estimated),
        row.title.clone(),
    ]
}
