//! The calls that have one answer.

use super::{detail, hosts};
use crate::agent::read_transcript;
use crate::daemon::item::Poke;
use crate::daemon::repo::Repo;
use crate::daemon::{Change, Daemon, indexer, listing};
use crate::domain::{Action, ItemRef, RepoName};
use crate::forge::github;
use crate::protocol::{Call, Reply};
use crate::store::ItemId;
use anyhow::{Context, anyhow, bail};
use std::sync::Arc;

const TRANSCRIPT_BYTES_AT_A_TIME: u64 = 1 << 20;
const MAX_SIMILAR: usize = 1000;

pub async fn answer(daemon: &Arc<Daemon>, call: Call) -> anyhow::Result<Reply> {
    let store = &daemon.store;
    Ok(match call {
        Call::Act { item, action } => Reply::Done(act(daemon, &item, action).await?),
        Call::Detail { item } => {
            let (repo, id) = resolve(daemon, &item).await?;
            Reply::Detail(Box::new(detail::detail(daemon, &repo, id).await?))
        }
        Call::Diff { item, head, since } => {
            let (repo, id) = resolve(daemon, &item).await?;
            Reply::Diff(detail::diff(daemon, &repo, id, &head, since).await?)
        }
        Call::Locate { item } => {
            let (repo, id) = resolve(daemon, &item).await?;
            detail::locate(daemon, &repo, id).await?
        }
        Call::Similar { item, limit } => {
            let (repo, id) = resolve(daemon, &item).await?;
            let issue =
                store.issue(id.repo, id.number)?.with_context(|| format!("{item} is gone."))?;
            let text = (issue.number, issue.title, issue.body);
            let mut found = indexer::similar(daemon, &repo, text, limit.min(MAX_SIMILAR)).await?;
            found.iter_mut().for_each(|candidate| candidate.body.clear());
            Reply::Similar(found)
        }
        Call::Transcript { item, run, offset } => {
            let (_, id) = resolve(daemon, &item).await?;
            let is_known = store.runs(id)?.iter().any(|known| known.key == run);
            let stored = store
                .item(id)?
                .filter(|_| is_known)
                .with_context(|| format!("{item} has no run {run:?}."))?;
            let file = daemon
                .runs_dir
                .join(stored.record.trace_id)
                .join(run)
                .join(crate::runner::TRANSCRIPT_FILE);
            let read = tokio::task::spawn_blocking(move || {
                read_transcript(&file, offset, TRANSCRIPT_BYTES_AT_A_TIME)
            });
            let (entries, next_offset) = match read.await? {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => (Vec::new(), offset),
                read => read?,
            };
            Reply::Transcript { entries, next_offset }
        }
        Call::AllowHost { item, host } => {
            Reply::Done(hosts::allow(daemon, &resolve(daemon, &item).await?.0, &host)?)
        }
        Call::WithdrawHost { repo, host } => {
            Reply::Done(hosts::withdraw(daemon, &watched(daemon, repo.as_ref())?, &host)?)
        }
        Call::Stats => {
            let store = store.clone();
            Reply::Stats(tokio::task::spawn_blocking(move || store.stats()).await??)
        }
        Call::Pause => {
            set_paused(daemon, true)?;
            Reply::Done(
                "Paused. Running agents finish; no new one starts, and nothing merges by itself."
                    .into(),
            )
        }
        Call::Resume => {
            set_paused(daemon, false)?;
            daemon.repos().iter().try_for_each(|repo| repo.resume(daemon))?;
            Reply::Done("Resumed.".into())
        }
        Call::Overview | Call::Watch | Call::Shutdown => {
            bail!("That call belongs to the connection.")
        }
    })
}

fn set_paused(daemon: &Daemon, paused: bool) -> anyhow::Result<()> {
    daemon.store.set("paused", &paused.to_string())?;
    daemon.slots.set_paused(paused);
    daemon.repos().iter().for_each(|repo| repo.drivers.poke_all(|| Poke::Plan));
    daemon.announce(Change::Health);
    Ok(())
}

async fn act(daemon: &Arc<Daemon>, item: &ItemRef, action: Action) -> anyhow::Result<String> {
    let (repo, id) = resolve(daemon, item).await?;
    let (responder, answer) = tokio::sync::oneshot::channel();
    repo.poke(daemon, id.number, Poke::Request(action, responder));
    let lost =
        || format!("The daemon dropped the request. See where {item} stands with `fullsend show`.");
    answer.await.with_context(lost)?.map_err(|why| anyhow!(why))
}

/// The repository of that name, or else all.
fn watched(daemon: &Daemon, name: Option<&RepoName>) -> anyhow::Result<Vec<Arc<Repo>>> {
    let mut repos = daemon.repos();
    if let Some(name) = name {
        daemon.config().own_repo(name, &daemon.secrets).map_err(|why| anyhow!("{why}."))?;
        repos.retain(|repo| repo.name == *name || repo.facts().name == *name);
        if repos.is_empty() {
            bail!(
                "{name} is not watched. Add it to the configuration, or name it when the daemon starts."
            );
        }
    }
    Ok(repos)
}

async fn resolve(daemon: &Arc<Daemon>, item: &ItemRef) -> anyhow::Result<(Arc<Repo>, ItemId)> {
    let repos = watched(daemon, item.repo.as_ref())?;
    let mut found = Vec::new();
    for repo in &repos {
        found.extend(daemon.store.item_of(repo.id, item.number)?.map(|id| (repo.clone(), id)));
    }
    // It may be newer than the last poll.
    if let ([repo], true) = (repos.as_slice(), found.is_empty()) {
        match repo.api.issue(item.number).await {
            Err(github::Error::NotFound | github::Error::Gone) => {}
            issue => drop(listing::absorb(daemon, repo, vec![issue?], |_| {})?),
        }
        found.extend(daemon.store.item_of(repo.id, item.number)?.map(|id| (repo.clone(), id)));
    }
    match found.as_slice() {
        [] => bail!("There is no issue or pull request {item}. `fullsend status` lists them."),
        [one] => Ok(one.clone()),
        [(first, _), (second, _), ..] => {
            let number = item.number;
            bail!(
                "{item} is in several repositories. Say which, such as {}#{number} or {}#{number}.",
                first.name,
                second.name
            )
        }
    }
}
