//! Keeps the duplicate index in step with the stored issue list, in the background.

use super::repo::Repo;
use super::{Change, Daemon, lock, retry_time};
use crate::domain::{Candidate, Number};
use std::sync::Arc;

const BATCH: usize = 500;

pub async fn keep_indexed(daemon: Arc<Daemon>, repo: Arc<Repo>) {
    let topic = format!("index of {}", repo.name);
    let (mut failures, mut checked) = (0, false);
    loop {
        let caught_up = lock(&repo.state).caught_up;
        let result = index_new_text(&daemon, &repo, !checked).await;
        checked = result.is_ok();
        daemon.report(&topic, result.as_ref().err().map(|error| format!("{error:#}")));
        if let Err(error) = result {
            failures += 1;
            daemon.sleep_until(retry_time(&error, failures, daemon.now())).await;
            continue;
        }
        failures = 0;
        if caught_up && !repo.synced.send_replace(true) {
            daemon.announce(Change::Health);
        }
        repo.has_new_text.notified().await;
    }
}

async fn index_new_text(daemon: &Daemon, repo: &Repo, check_first: bool) -> anyhow::Result<()> {
    let (store, id) = (daemon.store.clone(), repo.id);
    if !check_first && store.issues_to_index(id, 1)?.is_empty() {
        return Ok(());
    }
    let stop = repo.stop.clone();
    repo.with_index(move |index| {
        if check_first {
            store.check_index(id, index.count()?)?;
        }
        while !stop.is_cancelled() {
            let issues = store.issues_to_index(id, BATCH)?;
            if issues.is_empty() {
                break;
            }
            let texts: Vec<_> =
                issues.iter().map(|issue| (issue.number, &*issue.title, &*issue.body)).collect();
            index.upsert(&texts)?;
            store.mark_indexed(id, &issues)?;
        }
        Ok(())
    })
    .await
}

/// The older issues that are most like this text, best first.
pub async fn similar(
    daemon: &Daemon,
    repo: &Repo,
    (number, title, body): (Number, String, String),
    limit: usize,
) -> anyhow::Result<Vec<Candidate>> {
    // The cache may have been cleared, and the issue just before this one may be a moment old.
    if *repo.synced.borrow() {
        let in_index = repo.with_index(|index| Ok(index.count()?)).await?;
        index_new_text(daemon, repo, in_index == 0).await?;
    }
    let scores =
        repo.with_index(move |index| Ok(index.similar(number, &title, &body, limit)?)).await?;
    let mut candidates = Vec::new();
    for (number, score) in scores {
        if let Some(issue) = daemon.store.issue(repo.id, number)? {
            candidates.push(Candidate {
                number,
                title: issue.title,
                body: issue.body,
                open: issue.open,
                score,
            });
        }
    }
    Ok(candidates)
}
