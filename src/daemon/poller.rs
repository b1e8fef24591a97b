//! Finds out what has changed in a repository, with one request when nothing has.

use super::listing::{self, offer_coding};
use super::mailboxes::Message;
use super::repo::Repo;
use crate::domain::{Issue, State, Timestamp, Watch};
use crate::driver::{Cause, Result};
use crate::forge::{self, ListQuery};
use std::sync::Arc;
use std::time::Duration;
use tokio::time::Instant;

/// The list is not in exact order of what has been committed, so each poll reaches a little back.
const OVERLAP: Duration = Duration::from_secs(2);
const SWEEP_EVERY: Duration = Duration::from_mins(30);
/// About what one whole observation of an item takes.
const REQUESTS_PER_ITEM: u32 = 12;

pub async fn keep_polling(repo: Arc<Repo>) {
    let (mut failures, mut is_sweeping, mut lost_token) = (0, false, false);
    let mut dashboards = repo.services.dashboards.subscribe();
    loop {
        let began = Instant::now();
        let result = async {
            // The token may be another account's by now.
            if failures > 0 {
                repo.connection.refresh_account(&repo.services.store).await?;
            }
            poll(&repo).await
        }
        .await;
        repo.set_problem(result.as_ref().err());
        if let Err(error) = result {
            failures += 1;
            repo.connection.back_off(&error, failures).await;
            if matches!(error.cause, Cause::Forge(forge::Error::Unauthorized)) {
                repo.forge().renew_token().await;
                lost_token = true;
            }
            repo.state.lock().verified_at = None;
        } else {
            if !std::mem::replace(&mut is_sweeping, true) {
                repo.services.spawn(&repo.stop, keep_sweeping(repo.clone()));
            }
            if std::mem::take(&mut lost_token) {
                // Git may have been refused the old token too.
                repo.take_up_unfinished(|| Message::Retry).ok();
            } else if failures > 0 {
                repo.items.broadcast(|| Message::Reread);
            }
            failures = 0;
            // A dashboard that opens shortens the wait.
            while tokio::time::timeout_at(began + repo.poll_interval(), dashboards.changed())
                .await
                .is_ok()
            {}
        }
        repo.admit_poll(1).await;
    }
}

/// Returns how many items changed.
pub async fn poll(repo: &Arc<Repo>) -> Result<usize> {
    if repo.facts().archived || repo.state.lock().verified_at.is_none() {
        repo.refresh().await?;
    }
    let changed = read_changes(repo).await?;
    note_polling(repo);
    if !repo.state.lock().begun {
        repo.take_up_unfinished(|| Message::Retry)?;
        offer_coding(repo)?;
        repo.state.lock().begun = true;
        repo.services.spawn(&repo.stop, listing::list_backlog(repo.clone()));
    }
    Ok(changed)
}

async fn read_changes(repo: &Repo) -> Result<usize> {
    let known = repo.cursor();
    let since = known.watch.map(|_| known.newest - OVERLAP);
    let query = ListQuery::Changes { etag: known.etag.as_deref(), since };
    let Some(mut page) = repo.forge().list(&repo.name, query).await? else { return Ok(0) };
    let etag = page.etag.take();
    let newest_of =
        |issues: &[Issue]| issues.iter().map(|it| it.updated_at).max().unwrap_or_default();
    let mut newest = newest_of(&page.issues);
    if known.watch.is_none() {
        let last_number = page.issues.iter().map(|issue| issue.number).max().unwrap_or_default();
        let watch = Watch { after: newest, last_number };
        return listing::absorb(repo, page.issues, |cursor| {
            (cursor.watch, cursor.etag, cursor.newest) = (Some(watch), etag, newest);
            cursor.listed = page.next.is_none();
        });
    }
    let mut changed = 0;
    while let Some(next) = page.next.take() {
        changed += listing::absorb(repo, page.issues, |_| {})?;
        repo.connection.listings.admit(1, listing::PAGES_PER_MINUTE).await;
        page = repo.forge().list(&repo.name, ListQuery::Next(&next)).await?.unwrap_or_default();
        newest = newest.max(newest_of(&page.issues));
    }
    // Only now has everything that this ETag stands for been stored.
    changed += listing::absorb(repo, page.issues, |cursor| {
        (cursor.etag, cursor.newest) = (etag, newest.max(cursor.newest));
    })?;
    Ok(changed)
}

fn note_polling(repo: &Repo) {
    let (now, settings) = (repo.now(), repo.forge_settings());
    let repos = repo.services.config().repos.iter().filter(|it| it.forge == settings.name).count();
    let round = Duration::from_mins(1) * repos as u32 / settings.requests_per_minute.max(1);
    let longest = settings.idle_poll_interval.max(settings.poll_interval).max(round);
    let broken_at = now.checked_add(longest * 2 + Duration::from_secs(5)).unwrap_or(Timestamp::MAX);
    let since = repo.polling_since(now);
    repo.state.lock().polling = Some((since, broken_at));
}

/// Some changes never show in the issue list, so every open item is looked at now and then.
async fn keep_sweeping(repo: Arc<Repo>) {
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
        repo.connection.sleep_until(repo.now() + SWEEP_EVERY).await;
        repo.admit_poll(1).await;
        if repo.refresh().await.is_err() {
            continue;
        }
        for number in repo.services.store.items_in(repo.id, WAITING).unwrap_or_default() {
            for _ in 0..REQUESTS_PER_ITEM {
                repo.admit_poll(1).await;
            }
            repo.items.send(number, Message::Reread);
        }
    }
}
