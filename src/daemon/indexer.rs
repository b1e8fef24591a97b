//! Keeps the duplicate index in step with the stored issue list, in the background.

use super::repo::Repo;
use super::services::Change;
use crate::domain::{Candidate, Number};
use crate::driver::{Error, Result};
use crate::duplicates::Index;
use std::sync::Arc;

const BATCH: usize = 500;

pub async fn keep_indexed(repo: Arc<Repo>) {
    let topic = format!("index of {}", repo.name);
    let (mut failures, mut checked) = (0, false);
    loop {
        let caught_up = repo.state.lock().caught_up;
        let result = index_new_text(&repo, !checked).await;
        checked = result.is_ok();
        repo.services.report(&topic, result.as_ref().err().map(|error| error.to_string()));
        if let Err(error) = result {
            failures += 1;
            repo.connection.back_off(&error, failures).await;
            continue;
        }
        failures = 0;
        if caught_up && !repo.synced.send_replace(true) {
            repo.services.announce(Change::Health);
        }
        repo.has_new_text.notified().await;
    }
}

async fn index_new_text(repo: &Repo, check_first: bool) -> Result<()> {
    let (store, id) = (repo.services.store.clone(), repo.id);
    if !check_first && store.issues_to_index(id, 1)?.is_empty() {
        return Ok(());
    }
    let stop = repo.stop.clone();
    with_index(repo, move |index| {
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
    repo: &Repo,
    (number, title, body): (Number, String, String),
    limit: usize,
) -> Result<Vec<Candidate>> {
    // The cache may have been cleared, and the issue just before this one may be a moment old.
    if *repo.synced.borrow() {
        let in_index = with_index(repo, |index| Ok(index.count()?)).await?;
        index_new_text(repo, in_index == 0).await?;
    }
    let scores =
        with_index(repo, move |index| Ok(index.similar(number, &title, &body, limit)?)).await?;
    let mut candidates = Vec::new();
    for (number, score) in scores {
        if let Some(issue) = repo.services.store.issue(repo.id, number)? {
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

pub async fn remove(repo: &Repo, number: Number) -> Result<()> {
    with_index(repo, move |index| Ok(index.remove(number)?)).await
}

/// Runs `work` off the async threads.
async fn with_index<T: Send + 'static>(
    repo: &Repo,
    work: impl FnOnce(&mut Index) -> anyhow::Result<T> + Send + 'static,
) -> Result<T> {
    let file = repo.index_file.clone();
    let done = async { tokio::task::spawn_blocking(move || work(&mut Index::open(file)?)).await? };
    done.await.map_err(|error| Error::from(format!("{error:#}").as_str()))
}
