//! Keeping the stored issue list: each page that comes in, and the first full listing.

use super::mailboxes::Message;
use super::repo::Repo;
use super::services::{Change, random_id};
use crate::domain::{Issue, Number, Pull, Record, Seen, State, Timestamp};
use crate::driver::Result;
use crate::forge::{self, ListQuery};
use crate::store::{Cursor, ItemId, Listed, Standby};
use crate::{guard, workflow};
use std::sync::Arc;
use std::time::Duration;

/// With the polls' own ceiling, this stays under GitHub's 900 requests a minute.
pub const PAGES_PER_MINUTE: u32 = 600;
/// A first listing leaves this share of the hourly quota to the user's other tools.
const QUOTA_RESERVE: u64 = 5;

/// Stores a page and the cursor's `advance` together, and tells the items that changed.
pub fn absorb(repo: &Repo, issues: Vec<Issue>, advance: impl FnOnce(&mut Cursor)) -> Result<usize> {
    let account = repo.connection.account();
    let mut state = repo.state.lock();
    let mut cursor = state.cursor.clone();
    advance(&mut cursor);
    let watch = cursor.watch;
    let read = |issue: Issue| Listed {
        parent: workflow::issue_of_pull(&issue, &account),
        closes: match issue.is_pull && issue.open {
            true => guard::closing_references(&issue.body, &state.facts.name),
            false => Vec::new(),
        },
        is_live: watch.is_some_and(|watch| issue.updated_at > watch.after || watch.is_new(&issue)),
        issue,
    };
    let page: Vec<Listed> = issues.into_iter().map(read).collect();
    let listing = repo
        .services
        .store
        .absorb(repo.id, &page, &cursor, |earlier| first_record(earlier, None))?;
    state.cursor = cursor;
    state.listed += listing.added;
    if !listing.dirty.is_empty() {
        state.last_change = repo.now();
    }
    drop(state);

    repo.has_new_text.notify_one();
    repo.services.announce(Change::Health);
    for number in listing.changed {
        repo.services.announce(Change::Item(ItemId { repo: repo.id, number }));
    }
    for number in &listing.dirty {
        repo.items.send(*number, Message::Reread);
    }
    if listing.has_changed_pull {
        offer_coding(repo)?;
    }
    Ok(listing.dirty.len())
}

/// Stops all work on the repository, since another installation is at it.
pub fn stand_by(repo: &Repo, standby: Standby) -> Result<()> {
    absorb(repo, Vec::new(), |cursor| cursor.standby = Some(standby))?;
    repo.standstill().inspect(|why| tracing::warn!("{why}"));
    repo.items.broadcast(|| Message::Replan);
    Ok(())
}

/// Takes over. What happened during a standby was the other installation's, and is backlog.
pub fn resume(repo: &Repo) -> Result<()> {
    absorb(repo, Vec::new(), |cursor| {
        if let (Some(standby), Some(watch)) = (cursor.standby.take(), &mut cursor.watch) {
            (watch.after, watch.last_number) = (cursor.newest.max(standby.at), Number::MAX);
        }
    })?;
    repo.take_up_unfinished(|| Message::Reread)
}

/// A pull request has come or gone, which may free the items that wait to be coded.
pub fn offer_coding(repo: &Repo) -> Result<()> {
    let (store, policy) = (&repo.services.store, repo.policy());
    let mut waiting = store.items_in(repo.id, &[State::ReadyForCoding])?;
    waiting.sort_unstable();
    // No more than this many can start, and each offer costs an observation.
    let mut offers = policy.max_open_pulls;
    for number in waiting {
        let item = ItemId { repo: repo.id, number };
        let Some(issue) = store.issue(repo.id, number)?.filter(|_| offers > 0) else { continue };
        let (rival, others) = (store.rival_pull(item)?, store.other_open_pulls(item)?);
        if workflow::new_pull_hold(&policy, &issue, rival, others).is_none() {
            offers -= 1;
            repo.items.send(number, Message::Reread);
        }
    }
    Ok(())
}

/// It starts from what was listed before, so that a first command can be pinned to that.
pub fn first_record(issue: Option<&Issue>, pull: Option<&Pull>) -> Record {
    let seen = Seen {
        text: issue.map(|issue| guard::text_hash(&issue.title, &issue.body)),
        head: pull.map(|pull| pull.head.clone()),
        base_branch: pull.map(|pull| pull.base_branch.clone()),
        ..Seen::default()
    };
    Record::new(random_id(), seen)
}

pub async fn list_backlog(repo: Arc<Repo>) {
    let mut failures = 0;
    while let Err(error) = list_rest(&repo).await {
        failures += 1;
        repo.set_problem(Some(&error));
        repo.connection.back_off(&error, failures).await;
    }
}

async fn list_rest(repo: &Repo) -> Result<()> {
    while !repo.cursor().listed {
        if let Some(quota) = repo.forge().quota().filter(|q| q.remaining < q.limit / QUOTA_RESERVE)
        {
            repo.connection.sleep_until(quota.resets_at).await;
        }
        repo.connection.listings.admit(1, PAGES_PER_MINUTE).await;
        let link = repo.cursor().next_page;
        let query = link.as_deref().map_or(ListQuery::All, ListQuery::Next);
        let page = repo.forge().list(&repo.name, query).await;
        // A stored link may have gone stale.
        if matches!(page, Err(forge::Error::Rejected { .. } | forge::Error::NotFound)) {
            absorb(repo, Vec::new(), |cursor| cursor.next_page = None)?;
        }
        let page = page?.unwrap_or_default();
        absorb(repo, page.issues, |cursor| {
            (cursor.listed, cursor.next_page) = (page.next.is_none(), page.next);
        })?;
    }
    note_backlog_heads(repo).await?;
    // Commands count from the second after the watch began, so that second is waited out.
    let after = repo.cursor().watch.map_or(Timestamp::UNIX_EPOCH, |watch| watch.after);
    repo.connection.sleep_until(after.min(repo.now()) + Duration::from_secs(1)).await;
    repo.state.lock().caught_up = true;
    repo.has_new_text.notify_one();
    Ok(())
}

/// A go-ahead for a pull request covers a head that fullsend had seen by then.
async fn note_backlog_heads(repo: &Repo) -> Result<()> {
    if !repo.services.store.has_unseeded_pull(repo.id)? {
        return Ok(());
    }
    let mut records = Vec::new();
    for pull in repo.forge().pulls(&repo.name, None).await? {
        let is_own_item = repo
            .services
            .store
            .item_of(repo.id, pull.number)?
            .is_some_and(|item| item.number == pull.number);
        if let Some(issue) =
            repo.services.store.issue(repo.id, pull.number)?.filter(|_| is_own_item)
        {
            records.push((pull.number, first_record(Some(&issue), Some(&pull))));
        }
    }
    Ok(repo.services.store.seed(repo.id, &records)?)
}
