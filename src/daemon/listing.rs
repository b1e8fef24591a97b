//! Keeping the stored issue list: each page that comes in, and the first full listing.

use super::item::Poke;
use super::repo::Repo;
use super::{Change, Daemon, lock, random_id, retry_time};
use crate::domain::{Issue, Pull, Record, Seen, State, Timestamp};
use crate::store::{Cursor, ItemId, Listed};
use crate::{guard, workflow};
use std::sync::Arc;
use std::time::Duration;

/// With the polls' own ceiling, this stays under GitHub's 900 requests a minute.
pub const PAGES_PER_MINUTE: u32 = 600;
/// A first listing leaves this share of the hourly quota to the user's other tools.
const QUOTA_RESERVE: u64 = 5;

/// Stores a page and the cursor's `advance` together, and pokes the items that changed.
pub fn absorb(
    daemon: &Arc<Daemon>,
    repo: &Arc<Repo>,
    issues: Vec<Issue>,
    advance: impl FnOnce(&mut Cursor),
) -> anyhow::Result<usize> {
    let account = daemon.account();
    let mut state = lock(&repo.state);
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
    let listing =
        daemon.store.absorb(repo.id, &page, &cursor, |earlier| first_record(earlier, None))?;
    state.cursor = cursor;
    state.listed += listing.added;
    if !listing.dirty.is_empty() {
        state.last_change = daemon.now();
    }
    drop(state);

    repo.has_new_text.notify_one();
    daemon.announce(Change::Health);
    for number in listing.changed {
        daemon.announce(Change::Item(ItemId { repo: repo.id, number }));
    }
    for number in &listing.dirty {
        repo.poke(daemon, *number, Poke::Look);
    }
    if listing.has_changed_pull {
        repo.offer_coding(daemon)?;
    }
    Ok(listing.dirty.len())
}

impl Repo {
    /// A pull request has come or gone, which may free the items that wait to be coded.
    pub fn offer_coding(self: &Arc<Self>, daemon: &Arc<Daemon>) -> anyhow::Result<()> {
        let (store, policy) = (&daemon.store, self.policy());
        let mut waiting = store.items_in(self.id, &[State::ReadyForCoding])?;
        waiting.sort_unstable();
        // No more than this many can start, and each offer costs a look.
        let mut offers = 0;
        for number in waiting {
            let item = ItemId { repo: self.id, number };
            let unassigned =
                store.issue(self.id, number)?.is_some_and(|issue| issue.assignees.is_empty());
            if policy.auto_code
                && offers < policy.max_open_pulls
                && unassigned
                && store.rival_pull(item)?.is_none()
                && store.other_open_pulls(item)? < policy.max_open_pulls
            {
                offers += 1;
                self.poke(daemon, number, Poke::Look);
            }
        }
        Ok(())
    }
}

/// It starts from what was listed before, so that a first command can be pinned to that.
pub fn first_record(issue: Option<&Issue>, pull: Option<&Pull>) -> Record {
    let seen = Seen {
        text: issue.map(|issue| guard::text_hash(&issue.title, &issue.body)),
        head: pull.map(|pull| pull.head.clone()),
        base_branch: pull.map(|pull| pull.base_branch.clone()),
        ..Seen::default()
    };
    Record { trace_id: random_id(), seen, ..Record::default() }
}

pub async fn list_backlog(daemon: Arc<Daemon>, repo: Arc<Repo>) {
    let mut failures = 0;
    while let Err(error) = list_rest(&daemon, &repo).await {
        failures += 1;
        repo.set_problem(&daemon, Some(&error));
        daemon.sleep_until(retry_time(&error, failures, daemon.now())).await;
    }
}

async fn list_rest(daemon: &Arc<Daemon>, repo: &Arc<Repo>) -> anyhow::Result<()> {
    while !repo.cursor().listed {
        if let Some(quota) = daemon.github.quota().filter(|q| q.remaining < q.limit / QUOTA_RESERVE)
        {
            daemon.sleep_until(quota.resets_at).await;
        }
        daemon.listings.admit(1, PAGES_PER_MINUTE).await;
        let page = match repo.cursor().next_page {
            None => repo.api.first_page_by_creation().await,
            Some(link) => repo.api.next_page(&link).await,
        };
        // A stored link may have gone stale.
        if matches!(
            page,
            Err(crate::forge::github::Error::Rejected { .. }
                | crate::forge::github::Error::NotFound)
        ) {
            absorb(daemon, repo, Vec::new(), |cursor| cursor.next_page = None)?;
        }
        let page = page?;
        absorb(daemon, repo, page.issues, |cursor| {
            (cursor.listed, cursor.next_page) = (page.next.is_none(), page.next);
        })?;
    }
    note_backlog_heads(daemon, repo).await?;
    // Commands count from the second after the watch began, so that second is waited out.
    let after = repo.cursor().watch.map_or(Timestamp::UNIX_EPOCH, |watch| watch.after);
    daemon.sleep_until(after.min(daemon.now()) + Duration::from_secs(1)).await;
    lock(&repo.state).caught_up = true;
    repo.has_new_text.notify_one();
    Ok(())
}

/// A go-ahead for a pull request covers a head that fullsend had seen by then.
async fn note_backlog_heads(daemon: &Daemon, repo: &Repo) -> anyhow::Result<()> {
    if !daemon.store.has_unseeded_pull(repo.id)? {
        return Ok(());
    }
    let mut records = Vec::new();
    for pull in repo.api.open_pulls().await? {
        let is_own_item = daemon
            .store
            .item_of(repo.id, pull.number)?
            .is_some_and(|item| item.number == pull.number);
        if let Some(issue) = daemon.store.issue(repo.id, pull.number)?.filter(|_| is_own_item) {
            records.push((pull.number, first_record(Some(&issue), Some(&pull))));
        }
    }
    Ok(daemon.store.seed(repo.id, &records)?)
}
