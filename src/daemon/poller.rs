//! Finds out what has changed in a repository, with one conditional request when nothing has.

use super::item::Poke;
use super::repo::Repo;
use super::{Daemon, listing, lock, retry_time};
use crate::domain::{State, Timestamp, Watch};
use crate::forge::github;
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The list is not in exact order of what has been committed, so each poll reaches a little back.
const OVERLAP: Duration = Duration::from_secs(2);
const SWEEP_EVERY: Duration = Duration::from_mins(30);
/// About what one whole observation of an item takes.
const REQUESTS_PER_LOOK: u32 = 12;

pub async fn keep_polling(daemon: Arc<Daemon>, repo: Arc<Repo>) {
    let (mut failures, mut is_sweeping, mut lost_token) = (0, false, false);
    let mut dashboards = daemon.dashboards.subscribe();
    loop {
        let began = Instant::now();
        let result = async {
            // The token may be another account's by now.
            if failures > 0 {
                daemon.refresh_account().await?;
            }
            poll(&daemon, &repo).await
        }
        .await;
        repo.set_problem(&daemon, result.as_ref().err());
        if let Err(error) = result {
            failures += 1;
            daemon.sleep_until(retry_time(&error, failures, daemon.now())).await;
            if error.downcast_ref() == Some(&github::Error::Unauthorized) {
                daemon.renew_token().await.ok();
                lost_token = true;
            }
            lock(&repo.state).verified_at = None;
        } else {
            if !std::mem::replace(&mut is_sweeping, true) {
                daemon.spawn(&repo.stop, keep_sweeping(daemon.clone(), repo.clone()));
            }
            if std::mem::take(&mut lost_token) {
                // Git may have been refused the old token too.
                repo.take_up_unfinished(&daemon, || Poke::Retry).ok();
            } else if failures > 0 {
                repo.drivers.poke_all(|| Poke::Look);
            }
            failures = 0;
            // A dashboard that opens shortens the wait.
            while tokio::time::timeout_at(began + repo.poll_interval(&daemon), dashboards.changed())
                .await
                .is_ok()
            {}
        }
        daemon.polls.admit(1, daemon.config().github.requests_per_minute).await;
    }
}

/// Returns how many items it poked.
pub async fn poll(daemon: &Arc<Daemon>, repo: &Arc<Repo>) -> anyhow::Result<usize> {
    if repo.facts().archived || lock(&repo.state).verified_at.is_none() {
        repo.refresh(daemon).await?;
    }
    let poked = read_changes(daemon, repo).await?;
    note_looking(daemon, repo);
    if !lock(&repo.state).begun {
        repo.take_up_unfinished(daemon, || Poke::Retry)?;
        repo.offer_coding(daemon)?;
        lock(&repo.state).begun = true;
        daemon.spawn(&repo.stop, listing::list_backlog(daemon.clone(), repo.clone()));
    }
    Ok(poked)
}

async fn read_changes(daemon: &Arc<Daemon>, repo: &Arc<Repo>) -> anyhow::Result<usize> {
    let known = repo.cursor();
    let Some(mut page) = repo.api.probe(known.etag.as_deref()).await? else { return Ok(0) };
    let etag = page.etag.take();
    let newest = page.issues.iter().map(|issue| issue.updated_at).max().unwrap_or_default();
    if known.watch.is_none() {
        let last_number = page.issues.iter().map(|issue| issue.number).max().unwrap_or_default();
        let watch = Watch { after: newest, last_number };
        return listing::absorb(daemon, repo, page.issues, |cursor| {
            (cursor.watch, cursor.etag, cursor.newest) = (Some(watch), etag, newest);
            cursor.listed = page.next.is_none();
        });
    }
    let mut poked = 0;
    while let Some(next) = page.next.take() {
        if page.issues.iter().any(|issue| issue.updated_at + OVERLAP < known.newest) {
            break;
        }
        poked += listing::absorb(daemon, repo, page.issues, |_| {})?;
        daemon.listings.admit(1, listing::PAGES_PER_MINUTE).await;
        page = repo.api.next_page(&next).await?;
    }
    // Only now has everything that this ETag stands for been stored.
    poked += listing::absorb(daemon, repo, page.issues, |cursor| {
        (cursor.etag, cursor.newest) = (etag, newest.max(cursor.newest));
    })?;
    Ok(poked)
}

fn note_looking(daemon: &Daemon, repo: &Repo) {
    let (now, github) = (daemon.now(), daemon.config().github.clone());
    let round =
        Duration::from_mins(1) * daemon.repos().len() as u32 / github.requests_per_minute.max(1);
    let gap =
        github.idle_poll_interval.max(github.poll_interval).max(round) * 2 + Duration::from_secs(5);
    let since = repo.looking_since(now);
    lock(&repo.state).looking = Some((since, now.checked_add(gap).unwrap_or(Timestamp::MAX)));
}

/// Some changes never show in the issue list, so every open item is looked at now and then.
async fn keep_sweeping(daemon: Arc<Daemon>, repo: Arc<Repo>) {
    const WAITING: &[State] = &[
        State::NeedsGoAhead,
        State::Blocked,
        State::ReadyForCoding,
        State::Checking,
        State::RequiresManualReview,
        State::ReadyForMerge,
        State::NeedsHuman,
    ];
    loop {
        daemon.sleep_until(daemon.now() + SWEEP_EVERY).await;
        let per_minute = daemon.config().github.requests_per_minute;
        daemon.polls.admit(1, per_minute).await;
        if repo.refresh(&daemon).await.is_err() {
            continue;
        }
        for number in daemon.store.items_in(repo.id, WAITING).unwrap_or_default() {
            for _ in 0..REQUESTS_PER_LOOK {
                daemon.polls.admit(1, per_minute).await;
            }
            repo.poke(&daemon, number, Poke::Look);
        }
    }
}
