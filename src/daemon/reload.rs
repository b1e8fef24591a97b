//! Follows the configuration file. An edit is taken whole, or else not at all and with the reason.

use super::mailboxes::Message;
use super::repo::Repo;
use super::startup;
use super::watches::{Watches, is_among};
use crate::config::Config;
use crate::domain::{RepoName, State};
use anyhow::bail;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LOOKS_BETWEEN_RETRIES: u32 = 30;

pub async fn follow_configuration(
    watches: Arc<Watches>,
    named: Vec<RepoName>,
    unless_configured: bool,
) {
    let file = watches
        .services
        .config()
        .path
        .clone()
        .unwrap_or_else(|| watches.services.paths.config_file.clone());
    let stamp = || {
        let found = std::fs::metadata(&file).ok()?;
        Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    };
    let mut follower = Follower { named, unless_configured, listed: None, watches };
    // The first look reads the file again, since it may have been edited during the start.
    let (mut read, mut last) = (None, stamp());
    let mut is_refused = false;
    for look in 1.. {
        tokio::time::sleep(LOOK_EVERY).await;
        // An editor may be halfway through saving, so a change has to last for one look.
        let steady = std::mem::replace(&mut last, stamp()) == last;
        let is_retry = look % LOOKS_BETWEEN_RETRIES == 0;
        if steady && (last != read || (is_refused && is_retry)) {
            read = last;
            let problem = follower.reload().await.err().map(|error| {
                format!("The edited configuration was not taken, so none of it applies. {error:#}")
            });
            is_refused = problem.is_some();
            follower.watches.services.report("configuration", problem);
        }
        if is_retry {
            reopen_replaced(&follower.watches).await;
        }
    }
}

struct Follower {
    watches: Arc<Watches>,
    /// Watched in the place of those that the file lists.
    named: Vec<RepoName>,
    /// `named` count only while the file lists no repository.
    unless_configured: bool,
    /// Those that the file listed when it was first read.
    listed: Option<Vec<RepoName>>,
}

impl Follower {
    /// All that can fail comes before the first change.
    async fn reload(&mut self) -> anyhow::Result<()> {
        let (watches, old) = (self.watches.clone(), self.watches.services.config());
        let whole = Config::load(
            old.path.as_deref(),
            &watches.services.paths,
            &[],
            &watches.services.secrets,
        )?;
        let listed: Vec<_> = whole.repos.iter().map(|repo| repo.name.clone()).collect();
        let gives_way = self.unless_configured && !listed.is_empty();
        let named = if gives_way { Vec::new() } else { self.named.clone() };
        let new = whole.watching(&named, &watches.services.secrets)?;
        let fixed = old.keys_that_need_a_restart(&new);
        if !fixed.is_empty() {
            bail!("A change to {} needs a restart. Restart, or undo that.", fixed.join(", "));
        }
        if new != *old {
            new.check_keys(&watches.services.secrets)?;
            startup::check_sandboxes(&new, &watches.services.sandboxes).await?;
            let repos = watches.open(&new).await?;
            apply(&watches, new, repos)?;
        }
        let at_first = self.listed.get_or_insert_with(|| listed.clone());
        let unwatched = listed
            .iter()
            .find(|name| !(named.is_empty() || named.contains(name) || at_first.contains(name)));
        let notice = match unwatched {
            Some(name) => Some(format!(
                "{name} is not watched, since this daemon was started with the names of others. \
                 Restart it without them."
            )),
            None if watches.services.config().repos.is_empty() => {
                Some("The configuration lists no repository, so none is watched.".into())
            }
            None => None,
        };
        watches.services.report("unwatched", notice);
        self.named = named;
        Ok(())
    }
}

fn apply(watches: &Arc<Watches>, config: Config, repos: Vec<Arc<Repo>>) -> anyhow::Result<()> {
    let held = [State::Blocked, State::ReadyForCoding, State::ReadyForMerge, State::Checking];
    let mut affected = Vec::new();
    for (repo, settings) in repos.iter().zip(&config.repos) {
        let relabelled =
            watches.services.store.note_label_names(repo.id, &settings.policy.labels)?;
        affected.push((watches.services.store.items_in(repo.id, &held)?, relabelled));
    }
    for (repo, settings) in repos.iter().zip(&config.repos) {
        repo.state.lock().policy = Arc::new(settings.policy.clone());
    }
    watches.services.slots.set_capacity(config.sandbox.max_parallel);
    watches.services.config.send_replace(Arc::new(config));
    let before = watches.repos();
    watches.replace(&repos);
    tracing::info!("took the edited configuration");

    for (repo, (held, relabelled)) in repos.iter().zip(affected) {
        if is_among(repo, &before) {
            repo.items.broadcast(|| Message::Replan);
            held.into_iter().for_each(|number| repo.items.send(number, Message::Retry));
            relabelled.into_iter().for_each(|number| repo.items.send(number, Message::Reread));
        }
    }
    Ok(())
}

/// A watch stops by itself when its name passes to another repository.
async fn reopen_replaced(watches: &Arc<Watches>) {
    let mut problem = None;
    if watches.repos().iter().any(|repo| repo.stop.is_cancelled()) {
        match watches.open(&watches.services.config()).await {
            Ok(repos) => watches.replace(&repos),
            Err(error) => problem = Some(format!("{error:#}")),
        }
    }
    watches.services.report("repositories", problem);
}
