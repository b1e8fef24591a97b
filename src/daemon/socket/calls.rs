//! The calls that have one answer.

use super::{detail, hosts};
use crate::agent::read_transcript;
use crate::daemon::mailboxes::Message;
use crate::daemon::repo::Repo;
use crate::daemon::services::Change;
use crate::daemon::watches::Watches;
use crate::daemon::{indexer, listing};
use crate::domain::{Action, ItemRef, RepoName};
use crate::forge;
use crate::protocol::{Call, Reply};
use crate::store::ItemId;
use anyhow::{Context, anyhow, bail};
use std::sync::Arc;

const TRANSCRIPT_BYTES_AT_A_TIME: u64 = 1 << 20;
const MAX_SIMILAR: usize = 1000;

pub async fn answer(watches: &Arc<Watches>, call: Call) -> anyhow::Result<Reply> {
    let store = &watches.services.store;
    Ok(match call {
        Call::Act { item, action } => Reply::Done(act(watches, &item, action).await?),
        Call::Detail { item } => {
            let (repo, id) = resolve(watches, &item).await?;
            Reply::Detail(Box::new(detail::detail(&repo, id).await?))
        }
        Call::Diff { item, head, since } => {
            let (repo, id) = resolve(watches, &item).await?;
            Reply::Diff(detail::diff(&repo, id, &head, since).await?)
        }
        Call::Locate { item } => {
            let (repo, id) = resolve(watches, &item).await?;
            detail::locate(&repo, id).await?
        }
        Call::Similar { item, limit } => {
            let (repo, id) = resolve(watches, &item).await?;
            let issue =
                store.issue(id.repo, id.number)?.with_context(|| format!("{item} is gone."))?;
            let text = (issue.number, issue.title, issue.body);
            let mut found = indexer::similar(&repo, text, limit.min(MAX_SIMILAR)).await?;
            found.iter_mut().for_each(|candidate| candidate.body.clear());
            Reply::Similar(found)
        }
        Call::Transcript { item, run, offset } => {
            let (_, id) = resolve(watches, &item).await?;
            let is_known = store.runs(id)?.iter().any(|known| known.key == run);
            let stored = store
                .item(id)?
                .filter(|_| is_known)
                .with_context(|| format!("{item} has no run {run:?}."))?;
            let file = watches
                .services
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
            Reply::Done(hosts::allow(&resolve(watches, &item).await?.0, &host)?)
        }
        Call::WithdrawHost { repo, host } => {
            Reply::Done(hosts::withdraw(&watched(watches, repo.as_ref())?, &host)?)
        }
        Call::Stats => {
            let store = store.clone();
            Reply::Stats(tokio::task::spawn_blocking(move || store.stats()).await??)
        }
        Call::Pause => {
            set_paused(watches, true)?;
            Reply::Done(
                "Paused. Running agents finish; no new one starts, and nothing merges by itself."
                    .into(),
            )
        }
        Call::Resume => {
            set_paused(watches, false)?;
            watches.repos().iter().try_for_each(|repo| listing::resume(repo))?;
            Reply::Done("Resumed.".into())
        }
        Call::Overview | Call::Watch | Call::Shutdown => {
            bail!("That call belongs to the connection.")
        }
    })
}

fn set_paused(watches: &Watches, paused: bool) -> anyhow::Result<()> {
    watches.services.store.set("paused", &paused.to_string())?;
    watches.services.slots.set_paused(paused);
    watches.repos().iter().for_each(|repo| repo.items.broadcast(|| Message::Replan));
    watches.services.announce(Change::Health);
    Ok(())
}

async fn act(watches: &Arc<Watches>, item: &ItemRef, action: Action) -> anyhow::Result<String> {
    let (repo, id) = resolve(watches, item).await?;
    let (responder, answer) = tokio::sync::oneshot::channel();
    repo.items.send(id.number, Message::Request(action, responder));
    let lost =
        || format!("The daemon dropped the request. See where {item} stands with `fullsend show`.");
    answer.await.with_context(lost)?.map_err(|why| anyhow!(why))
}

/// The repository of that name, or else all.
fn watched(watches: &Watches, name: Option<&RepoName>) -> anyhow::Result<Vec<Arc<Repo>>> {
    let mut repos = watches.repos();
    if let Some(name) = name {
        let name = &watches
            .services
            .config()
            .own_repo(name, &watches.services.secrets)
            .map_err(|why| anyhow!("{why}."))?;
        repos.retain(|repo| repo.name == *name || repo.facts().name == *name);
        if repos.is_empty() {
            bail!(
                "{name} is not watched. Add it to the configuration, or name it when the daemon starts."
            );
        }
    }
    Ok(repos)
}

async fn resolve(watches: &Arc<Watches>, item: &ItemRef) -> anyhow::Result<(Arc<Repo>, ItemId)> {
    let repos = watched(watches, item.repo.as_ref())?;
    let mut found = Vec::new();
    for repo in &repos {
        found.extend(
            watches.services.store.item_of(repo.id, item.number)?.map(|id| (repo.clone(), id)),
        );
    }
    // It may be newer than the last poll.
    if let ([repo], true) = (repos.as_slice(), found.is_empty()) {
        match repo.forge().issue(&repo.name, item.number).await {
            Err(forge::Error::NotFound | forge::Error::Gone) => {}
            issue => drop(listing::absorb(repo, vec![issue?], |_| {})?),
        }
        found.extend(
            watches.services.store.item_of(repo.id, item.number)?.map(|id| (repo.clone(), id)),
        );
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
