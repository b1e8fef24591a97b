//! The item list, whole and as a stream of changes.

use super::send;
use crate::daemon::repo::Repo;
use crate::daemon::services::Change;
use crate::daemon::watches::Watches;
use crate::domain::{
    Health, ItemRef, Kind, Overview, RepoStatus, Row, State, Status, host_opened_by,
};
use crate::protocol::Reply;
use crate::store::{Summary, day_of};
use crate::workflow::backlog_status;
use std::collections::BTreeSet;
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use tokio::net::unix::OwnedWriteHalf;
use tokio::sync::broadcast::error::TryRecvError;

const ROWS_AT_A_TIME: usize = 500;
const PREVIEW_ROWS: usize = 100;
const FIRST_FRAME: Duration = Duration::from_millis(5);

/// Writes a [`Reply::Overview`] in pieces, so that its size costs the daemon no memory.
pub async fn send_overview(watches: &Watches, writer: &mut OwnedWriteHalf) -> anyhow::Result<()> {
    let (health, repos) = health(watches)?;
    let (health, repos) = (serde_json::to_string(&health)?, serde_json::to_string(&repos)?);
    let mut piece =
        format!(r#"{{"overview":{{"daemon":{health},"repos":{repos},"items":["#).into_bytes();
    let mut separator = "";
    for repo in watches.repos() {
        let mut after = Some(0);
        while let Some(number) = after {
            let summaries = watches.services.store.summaries(repo.id, number, ROWS_AT_A_TIME)?;
            after = summaries.get(ROWS_AT_A_TIME - 1).map(|last| last.number);
            for summary in summaries {
                piece.extend(std::mem::replace(&mut separator, ",").as_bytes());
                serde_json::to_writer(&mut piece, &row(&repo, summary))?;
            }
            writer.write_all(&piece).await?;
            piece.clear();
        }
    }
    piece.extend(b"]}}\n");
    Ok(writer.write_all(&piece).await?)
}

pub async fn send_changes(watches: &Watches, writer: &mut OwnedWriteHalf) -> anyhow::Result<()> {
    let mut changes = watches.services.changes.subscribe();
    let _open = OpenDashboard::count(watches);
    let mut told = health(watches)?;
    if told.1.iter().map(|repo| repo.listed).sum::<u64>() > ROWS_AT_A_TIME as u64 {
        send(writer, &Reply::Preview(preview(watches, told.clone())?)).await?;
        // The dashboard gets the processor to itself for its first frame.
        tokio::time::sleep(FIRST_FRAME).await;
    }
    send_overview(watches, writer).await?;
    loop {
        let mut batch = BTreeSet::from([changes.recv().await.unwrap_or(Change::Everything)]);
        loop {
            match changes.try_recv() {
                Ok(change) => batch.insert(change),
                Err(TryRecvError::Lagged(_)) => batch.insert(Change::Everything),
                Err(_) => break,
            };
        }
        let before = std::mem::replace(&mut told, health(watches)?);
        if batch.contains(&Change::Everything) {
            send_overview(watches, writer).await?;
            continue;
        }
        let (repos, mut items, mut gone) = (watches.repos(), Vec::new(), Vec::new());
        for change in batch {
            let Change::Item(item) = change else { continue };
            let Some(repo) = repos.iter().find(|repo| repo.id == item.repo) else { continue };
            match watches.services.store.summary(item)?.filter(|summary| summary.is_listed) {
                Some(summary) => items.push(row(repo, summary)),
                None => gone.push(ItemRef { repo: Some(repo.name.clone()), number: item.number }),
            }
        }
        if before != told || !items.is_empty() || !gone.is_empty() {
            let (daemon, repos) = told.clone();
            send(writer, &Reply::Changed { daemon, repos, items, gone }).await?;
        }
    }
}

/// What is under way or waits, and the newest of the rest.
fn preview(
    watches: &Watches,
    (health, statuses): (Health, Vec<RepoStatus>),
) -> anyhow::Result<Overview> {
    let (repos, mut items) = (watches.repos(), Vec::new());
    for repo in &repos {
        let newest = PREVIEW_ROWS.div_ceil(repos.len());
        items.extend(
            watches
                .services
                .store
                .foremost(repo.id, newest)?
                .into_iter()
                .map(|summary| row(repo, summary)),
        );
    }
    Ok(Overview { daemon: health, repos: statuses, items })
}

fn health(watches: &Watches) -> anyhow::Result<(Health, Vec<RepoStatus>)> {
    let connections = watches.connections();
    let accounts = BTreeSet::from_iter(connections.iter().map(|it| it.account()));
    let health = Health {
        pid: std::process::id(),
        account: Vec::from_iter(accounts).join(", "),
        paused: watches.services.slots.is_paused(),
        quota: connections.iter().find_map(|it| it.forge.quota()),
        spent_today_usd: watches.services.store.spent_on(&day_of(watches.services.now()))?,
        estimated: watches.services.store.has_estimates_on(&day_of(watches.services.now()))?,
        day_budget_usd: watches.services.config().budget.day_usd,
        running: watches.services.slots.running(),
        problems: watches.services.problems.lock().values().cloned().collect(),
    };
    Ok((health, watches.repos().iter().map(|repo| repo.status()).collect()))
}

pub fn row(repo: &Repo, summary: Summary) -> Row {
    let Summary { number, is_pull, open, title, author, url, since, .. } = summary;
    let status = summary.status.unwrap_or_else(|| match summary.dirty && open {
        true => Status {
            state: State::Queued,
            reason: "fullsend is about to look at it.".into(),
            ..Status::default()
        },
        false => backlog_status(open, Kind::of(is_pull)),
    });
    let mut refused_hosts = summary.refused_hosts;
    let is_allowed =
        |host: &str| repo.policy().allow_hosts.iter().any(|it| it == host_opened_by(host));
    refused_hosts.retain(|host| open && !is_allowed(host));
    Row {
        repo: repo.name.clone(),
        pull: summary.pull.or(is_pull.then_some(number)),
        cost_usd: summary.usd,
        estimated: summary.estimated,
        number,
        title,
        url,
        author,
        status,
        refused_hosts,
        since,
    }
}

struct OpenDashboard<'a>(&'a Watches);

impl<'a> OpenDashboard<'a> {
    fn count(watches: &'a Watches) -> Self {
        watches.services.dashboards.send_modify(|open| *open += 1);
        Self(watches)
    }
}

impl Drop for OpenDashboard<'_> {
    fn drop(&mut self) {
        self.0.services.dashboards.send_modify(|open| *open -= 1);
    }
}
