//! A watched repository: what is known of it, and the way to its items.

use super::item::{Drivers, MergeLine, Poke};
use super::{Change, Daemon, indexer, listing, lock, poller};
use crate::config::{Policy, RepoSettings};
use crate::domain::{Number, RepoName, RepoStatus, Repository, Sha, Timestamp, Trouble};
use crate::forge::github::{self, RepoApi};
use crate::git::{Mirror, Remote};
use crate::store::similar::Index;
use crate::store::{Cursor, RepoId, Standby};
use anyhow::anyhow;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::sync::CancellationToken;

/// Polling stays quick for this long after a change.
const ACTIVE_FOR: Duration = Duration::from_mins(15);
/// Whether it is private or archived, and its default branch, are asked again after this long.
const FACTS_HOLD_FOR: Duration = Duration::from_mins(1);

pub struct Repo {
    pub id: RepoId,
    /// As configured.
    pub name: RepoName,
    pub api: RepoApi,
    pub state: Mutex<RepoState>,
    pub drivers: Drivers,
    /// Makes counting the repository's caps and taking a place under them one step.
    pub planning: Mutex<()>,
    pub merge_line: Mutex<MergeLine>,
    pub synced: watch::Sender<bool>,
    pub has_new_text: Notify,
    pub stop: CancellationToken,
    pub mirror_dir: PathBuf,
    mirror: OnceCell<Mirror>,
    index_file: PathBuf,
}

pub struct RepoState {
    pub policy: Arc<Policy>,
    pub facts: Repository,
    /// When GitHub last gave `facts`. `None` if they are the store's, or in doubt.
    pub verified_at: Option<Timestamp>,
    /// This daemon has taken up what the last one left.
    pub begun: bool,
    pub cursor: Cursor,
    pub listed: u64,
    /// As the store has them.
    pub allowed_hosts: Vec<String>,
    /// This daemon has polled, and the first listing is complete.
    pub caught_up: bool,
    pub problem: Option<String>,
    pub last_change: Timestamp,
    /// When the present unbroken run of polls began, and when it counts as broken.
    pub looking: Option<(Timestamp, Timestamp)>,
}

impl Repo {
    pub async fn open(daemon: Arc<Daemon>, settings: RepoSettings) -> anyhow::Result<Arc<Self>> {
        let RepoSettings { name, policy, .. } = settings;
        let (api, host) = (daemon.github.repo(&name), daemon.host());
        let stored = daemon.store.repo_named(&host, &name)?;
        let verified_at = stored.is_none().then(|| daemon.now());
        let (id, facts, cursor) = match stored {
            Some(stored) => stored,
            None => {
                let facts =
                    api.repository().await.map_err(|error| anyhow!(explain(&name, &error)))?;
                let (id, cursor) = daemon.store.save_repo(&host, &name, &facts)?;
                (id, facts, cursor)
            }
        };
        let file_name = format!("{host}-{}", facts.id);
        Ok(Arc::new(Self {
            id,
            api,
            name,
            drivers: Drivers::default(),
            planning: Mutex::default(),
            merge_line: Mutex::default(),
            synced: watch::Sender::new(false),
            has_new_text: Notify::new(),
            stop: daemon.stop.child_token(),
            mirror_dir: daemon.paths.mirror(&host, facts.id),
            mirror: OnceCell::new(),
            index_file: daemon.paths.cache_dir.join(format!("index/{file_name}.db")),
            state: Mutex::new(RepoState {
                policy: Arc::new(policy),
                listed: daemon.store.count_listed(id)?,
                allowed_hosts: daemon.store.allowed_hosts(id)?,
                caught_up: false,
                problem: None,
                last_change: daemon.now(),
                looking: None,
                facts,
                verified_at,
                begun: false,
                cursor,
            }),
        }))
    }

    pub fn start(self: &Arc<Self>, daemon: &Arc<Daemon>, keep_polling: bool) {
        daemon.spawn(&self.stop, indexer::keep_indexed(daemon.clone(), self.clone()));
        if keep_polling {
            daemon.spawn(&self.stop, poller::keep_polling(daemon.clone(), self.clone()));
        }
    }

    pub fn policy(&self) -> Arc<Policy> {
        lock(&self.state).policy.clone()
    }

    pub fn facts(&self) -> Repository {
        lock(&self.state).facts.clone()
    }

    pub fn cursor(&self) -> Cursor {
        lock(&self.state).cursor.clone()
    }

    pub async fn refresh_if_old(self: &Arc<Self>, daemon: &Arc<Daemon>) -> anyhow::Result<()> {
        let verified_at = lock(&self.state).verified_at;
        let is_fresh = verified_at.is_some_and(|at| daemon.age_of(at) < FACTS_HOLD_FOR);
        if is_fresh && self.facts().name == self.api.name() {
            return Ok(());
        }
        self.refresh(daemon).await
    }

    pub async fn refresh(self: &Arc<Self>, daemon: &Arc<Daemon>) -> anyhow::Result<()> {
        let facts = self.api.repository().await?;
        let known = self.facts();
        if facts != known {
            daemon.store.save_repo(&daemon.host(), &self.name, &facts)?;
        }
        if facts.id != known.id {
            // The configuration's follower opens it again, as a new watch.
            self.stop.cancel();
            anyhow::bail!("{} is now another repository", self.name);
        }
        let is_unarchived = known.archived && !facts.archived;
        let mut state = lock(&self.state);
        (state.facts, state.verified_at) = (facts, Some(daemon.now()));
        drop(state);
        if is_unarchived {
            self.take_up_unfinished(daemon, || Poke::Retry)?;
        }
        Ok(())
    }

    pub async fn mirror(&self) -> Result<&Mirror, Trouble> {
        self.mirror.get_or_try_init(async || Mirror::open(&self.mirror_dir)).await
    }

    pub async fn remote(&self) -> github::Result<Remote> {
        Ok(Remote { url: self.facts().clone_url, token: self.api.git_token().await? })
    }

    /// Uses the network only for a commit that the mirror lacks.
    pub async fn fetch_missing(
        &self,
        base: &Sha,
        branch: &str,
        head: &Sha,
        pull: Number,
    ) -> anyhow::Result<()> {
        let mirror = self.mirror().await?;
        if !mirror.contains(base).await {
            mirror.fetch_branch(&self.remote().await?, branch).await?;
        }
        if !mirror.contains(head).await {
            mirror.fetch_pull(&self.remote().await?, pull).await?;
        }
        Ok(())
    }

    /// Runs `work` on the duplicate index, off the async threads.
    pub async fn with_index<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Index) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let file = self.index_file.clone();
        tokio::task::spawn_blocking(move || work(&mut Index::open(file)?)).await?
    }

    pub fn poll_interval(&self, daemon: &Daemon) -> Duration {
        let active = *daemon.dashboards.borrow() > 0
            || daemon.now() < lock(&self.state).last_change + ACTIVE_FOR;
        let github = &daemon.config().github;
        if active { github.poll_interval } else { github.idle_poll_interval }
    }

    pub fn looking_since(&self, now: Timestamp) -> Timestamp {
        lock(&self.state).looking.filter(|(_, until)| now <= *until).map_or(now, |(since, _)| since)
    }

    /// Why nothing at all is done here for now.
    pub fn standstill(&self) -> Option<String> {
        let state = lock(&self.state);
        match &state.cursor.standby {
            Some(standby) => Some(format!(
                "Another fullsend is working on {} ({}), so this one stands by. Stop the other, then run `fullsend resume`.",
                self.name, standby.url
            )),
            None => state
                .facts
                .archived
                .then(|| format!("{} is archived, so nothing can be written to it.", self.name)),
        }
    }

    pub fn stand_by(
        self: &Arc<Self>,
        daemon: &Arc<Daemon>,
        standby: Standby,
    ) -> anyhow::Result<()> {
        listing::absorb(daemon, self, Vec::new(), |cursor| cursor.standby = Some(standby))?;
        self.standstill().inspect(|why| tracing::warn!("{why}"));
        self.drivers.poke_all(|| Poke::Plan);
        Ok(())
    }

    /// Takes over. What happened during the standby was the other installation's, and is backlog.
    pub fn resume(self: &Arc<Self>, daemon: &Arc<Daemon>) -> anyhow::Result<()> {
        listing::absorb(daemon, self, Vec::new(), |cursor| {
            if let (Some(standby), Some(watch)) = (cursor.standby.take(), &mut cursor.watch) {
                watch.after = cursor.newest.max(standby.at);
                watch.last_number = Number::MAX;
            }
        })?;
        self.take_up_unfinished(daemon, || Poke::Look)
    }

    pub fn take_up_unfinished(
        self: &Arc<Self>,
        daemon: &Arc<Daemon>,
        poke: fn() -> Poke,
    ) -> anyhow::Result<()> {
        for number in daemon.store.unfinished_items(self.id)? {
            self.poke(daemon, number, poke());
        }
        Ok(())
    }

    pub fn set_problem(&self, daemon: &Daemon, error: Option<&anyhow::Error>) {
        let problem = error.map(|error| match error.downcast_ref() {
            Some(error) => explain(&self.name, error),
            None => format!("{}: {error:#}", self.name),
        });
        if std::mem::replace(&mut lock(&self.state).problem, problem.clone()) != problem {
            problem.inspect(|problem| tracing::warn!("{problem}"));
        }
        daemon.announce(Change::Health);
    }

    pub fn status(&self) -> RepoStatus {
        let standstill = self.standstill();
        let state = lock(&self.state);
        RepoStatus {
            name: self.name.clone(),
            synced: *self.synced.borrow(),
            listed: state.listed,
            allowed_hosts: state.allowed_hosts.clone(),
            problem: standstill.or_else(|| state.problem.clone()),
        }
    }
}

impl Daemon {
    fn host(&self) -> String {
        self.config().github.api_host().to_owned()
    }
}

fn explain(name: &RepoName, error: &github::Error) -> String {
    match error {
        github::Error::NotFound | github::Error::Gone => {
            format!(
                "The repository {name} was not found. Check its name, and that the token may see it."
            )
        }
        github::Error::Unavailable(_) => {
            format!("Cannot reach {name}: {error}. Check the network and `api_url`.")
        }
        _ => format!("Cannot read {name}: {error}."),
    }
}
