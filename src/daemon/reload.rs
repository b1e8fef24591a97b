//! Follows the configuration file. An edit is taken whole, or else not at all and with the reason.

use super::item::Poke;
use super::repo::Repo;
use super::{Change, Daemon, lock, startup};
use crate::config::Config;
use crate::domain::{RepoName, State};
use anyhow::bail;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LOOKS_BETWEEN_RETRIES: u32 = 30;

pub async fn follow_configuration(daemon: Arc<Daemon>) {
    let file = daemon.config().path.clone().unwrap_or_else(|| daemon.paths.config_file.clone());
    let stamp = || {
        let found = std::fs::metadata(&file).ok()?;
        Some((found.ino(), found.len(), found.ctime(), found.ctime_nsec()))
    };
    let mut follower = Follower { named: daemon.named.clone(), listed: None, daemon };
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
            follower.daemon.report("configuration", problem);
        }
        if is_retry {
            reopen_replaced(&follower.daemon).await;
        }
    }
}

struct Follower {
    daemon: Arc<Daemon>,
    /// Watched in the place of those that the file lists.
    named: Vec<RepoName>,
    /// Those that the file listed when it was first read.
    listed: Option<Vec<RepoName>>,
}

impl Follower {
    /// All that can fail comes before the first change.
    async fn reload(&mut self) -> anyhow::Result<()> {
        let (daemon, old) = (self.daemon.clone(), self.daemon.config());
        let whole = Config::load(old.path.as_deref(), &daemon.paths, &[], &daemon.secrets)?;
        let listed: Vec<_> = whole.repos.iter().map(|repo| repo.name.clone()).collect();
        let gives_way = daemon.unless_configured && !listed.is_empty();
        let named = if gives_way { Vec::new() } else { self.named.clone() };
        let new = whole.watching(&named, &daemon.secrets)?;
        let fixed = old.keys_that_need_a_restart(&new);
        if !fixed.is_empty() {
            bail!("A change to {} needs a restart. Restart, or undo that.", fixed.join(", "));
        }
        if new != *old {
            new.check_keys(&daemon.secrets)?;
            startup::check_sandboxes(&new, &daemon.sandboxes).await?;
            let repos = open_repositories(&daemon, &new).await?;
            apply(&daemon, new, repos)?;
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
            None if daemon.config().repos.is_empty() => {
                Some("The configuration lists no repository, so none is watched.".into())
            }
            None => None,
        };
        daemon.report("unwatched", notice);
        self.named = named;
        Ok(())
    }
}

/// The watches that `config` asks for: those that run already, and new ones that are not started.
async fn open_repositories(
    daemon: &Arc<Daemon>,
    config: &Config,
) -> anyhow::Result<Vec<Arc<Repo>>> {
    let mut repos = Vec::new();
    for settings in &config.repos {
        let runs = |repo: &Arc<Repo>| repo.name == settings.name && !repo.stop.is_cancelled();
        repos.push(match daemon.repos().into_iter().find(runs) {
            Some(repo) => repo,
            None => Repo::open(daemon.clone(), settings.clone()).await?,
        });
    }
    startup::check_distinct(&repos)?;
    Ok(repos)
}

fn apply(daemon: &Arc<Daemon>, config: Config, repos: Vec<Arc<Repo>>) -> anyhow::Result<()> {
    let held = [State::Blocked, State::ReadyForCoding, State::ReadyForMerge, State::Checking];
    let mut affected = Vec::new();
    for (repo, settings) in repos.iter().zip(&config.repos) {
        let relabelled = daemon.store.note_label_names(repo.id, &settings.policy.labels)?;
        affected.push((daemon.store.items_in(repo.id, &held)?, relabelled));
    }
    for (repo, settings) in repos.iter().zip(&config.repos) {
        lock(&repo.state).policy = Arc::new(settings.policy.clone());
    }
    daemon.slots.set_capacity(config.sandbox.max_parallel);
    daemon.config.send_replace(Arc::new(config));
    let before = daemon.repos();
    replace_watches(daemon, &repos);
    tracing::info!("took the edited configuration");

    for (repo, (held, relabelled)) in repos.iter().zip(affected) {
        if is_among(repo, &before) {
            repo.drivers.poke_all(|| Poke::Plan);
            held.into_iter().for_each(|number| repo.poke(daemon, number, Poke::Retry));
            relabelled.into_iter().for_each(|number| repo.poke(daemon, number, Poke::Look));
        }
    }
    Ok(())
}

fn replace_watches(daemon: &Arc<Daemon>, repos: &[Arc<Repo>]) {
    let before = std::mem::replace(&mut *lock(&daemon.repos), repos.to_vec());
    before.iter().filter(|repo| !is_among(repo, repos)).for_each(|repo| repo.stop.cancel());
    repos.iter().filter(|repo| !is_among(repo, &before)).for_each(|repo| repo.start(daemon, true));
    daemon.announce(Change::Everything);
}

fn is_among(repo: &Arc<Repo>, repos: &[Arc<Repo>]) -> bool {
    repos.iter().any(|other| Arc::ptr_eq(other, repo))
}

/// A watch stops by itself when its name passes to another repository.
async fn reopen_replaced(daemon: &Arc<Daemon>) {
    let mut problem = None;
    if daemon.repos().iter().any(|repo| repo.stop.is_cancelled()) {
        match open_repositories(daemon, &daemon.config()).await {
            Ok(repos) => replace_watches(daemon, &repos),
            Err(error) => problem = Some(format!("{error:#}")),
        }
    }
    daemon.report("repositories", problem);
}
