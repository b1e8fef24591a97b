//! A watched repository: what is known of it, and the way to its items.

use super::connection::Connection;
use super::mailboxes::{Mailboxes, Message};
use super::services::{Change, Services};
use crate::config::{ForgeSettings, Policy, RepoSettings};
use crate::domain::{Number, RepoName, RepoStatus, Repository, Sha, Timestamp, Trouble};
use crate::driver::{Cause, Error, MergeLine, Result};
use crate::forge::{self, Forge};
use crate::git::{Mirror, Remote};
use crate::store::{Cursor, RepoId};
use anyhow::anyhow;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::Arc;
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
    pub services: Arc<Services>,
    pub connection: Arc<Connection>,
    pub state: Mutex<RepoState>,
    pub items: Mailboxes,
    /// Held for each plan, which makes counting the caps and taking a place under them one step.
    pub merge_line: Mutex<MergeLine>,
    pub synced: watch::Sender<bool>,
    pub has_new_text: Notify,
    pub stop: CancellationToken,
    pub mirror_dir: PathBuf,
    pub index_file: PathBuf,
    mirror: OnceCell<Mirror>,
}

pub struct RepoState {
    pub policy: Arc<Policy>,
    pub facts: Repository,
    /// When the forge last gave `facts`. `None` if they are the store's, or in doubt.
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
    pub polling: Option<(Timestamp, Timestamp)>,
}

impl Repo {
    pub async fn open(
        services: Arc<Services>,
        connection: Arc<Connection>,
        RepoSettings { name, policy, .. }: RepoSettings,
    ) -> anyhow::Result<Arc<Self>> {
        let (store, host, now) = (&services.store, &connection.storage_key, connection.forge.now());
        let stored = store.repo_named(host, &name)?;
        let verified_at = stored.is_none().then_some(now);
        let (id, facts, cursor) = match stored {
            Some(stored) => stored,
            None => {
                let facts = connection.forge.repository(&name).await;
                let facts = facts.map_err(|it| anyhow!(explain(&name, &connection, &it.into())))?;
                let (id, cursor) = store.save_repo(host, &name, &facts)?;
                (id, facts, cursor)
            }
        };
        Ok(Arc::new(Self {
            items: Mailboxes::new(),
            merge_line: Mutex::default(),
            synced: watch::Sender::new(false),
            has_new_text: Notify::new(),
            stop: services.stop.child_token(),
            mirror_dir: services.paths.mirror(host, facts.id),
            mirror: OnceCell::new(),
            index_file: services.paths.cache_dir.join(format!("index/{host}-{}.db", facts.id)),
            state: Mutex::new(RepoState {
                policy: Arc::new(policy),
                listed: store.count_listed(id)?,
                allowed_hosts: store.allowed_hosts(id)?,
                caught_up: false,
                problem: None,
                last_change: now,
                polling: None,
                begun: false,
                facts,
                verified_at,
                cursor,
            }),
            id,
            name,
            services,
            connection,
        }))
    }

    pub fn forge(&self) -> &dyn Forge {
        &*self.connection.forge
    }

    pub fn forge_settings(&self) -> ForgeSettings {
        self.services.config().forge(self.connection.name.as_deref()).clone()
    }

    pub fn now(&self) -> Timestamp {
        self.forge().now()
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.state.lock().policy.clone()
    }

    pub fn facts(&self) -> Repository {
        self.state.lock().facts.clone()
    }

    pub fn cursor(&self) -> Cursor {
        self.state.lock().cursor.clone()
    }

    pub fn has_fresh_facts(&self) -> bool {
        let age =
            self.state.lock().verified_at.map(|at| self.now().duration_since(at).unsigned_abs());
        age.is_some_and(|age| age < FACTS_HOLD_FOR)
            && !self.forge().has_moved(&self.name, &self.facts())
    }

    pub async fn refresh(&self) -> Result<()> {
        let (facts, known) = (self.forge().repository(&self.name).await?, self.facts());
        if facts != known {
            self.services.store.save_repo(&self.connection.storage_key, &self.name, &facts)?;
        }
        if facts.id != known.id {
            // The configuration's follower opens it again, as a new watch.
            self.stop.cancel();
            return Err(format!("{} is now another repository", self.name).as_str().into());
        }
        let is_unarchived = known.archived && !facts.archived;
        let mut state = self.state.lock();
        (state.facts, state.verified_at) = (facts, Some(self.now()));
        drop(state);
        if is_unarchived { self.take_up_unfinished(|| Message::Retry) } else { Ok(()) }
    }

    pub async fn mirror(&self) -> std::result::Result<&Mirror, Trouble> {
        self.mirror.get_or_try_init(async || Mirror::open(&self.mirror_dir)).await
    }

    pub async fn remote(&self) -> forge::Result<Remote> {
        self.forge().remote(&self.name, &self.facts()).await
    }

    /// Uses the network only for a commit that the mirror lacks.
    pub async fn fetch_missing(
        &self,
        base: &Sha,
        branch: &str,
        head: &Sha,
        pull: Number,
    ) -> Result<()> {
        let mirror = self.mirror().await?;
        if !mirror.contains(base).await {
            mirror.fetch_branch(&self.remote().await?, branch).await?;
        }
        if !mirror.contains(head).await {
            mirror.fetch_pull(&self.remote().await?, pull).await?;
        }
        Ok(())
    }

    pub fn poll_interval(&self) -> Duration {
        let active = *self.services.dashboards.borrow() > 0
            || self.now() < self.state.lock().last_change + ACTIVE_FOR;
        let settings = self.forge_settings();
        if active { settings.poll_interval } else { settings.idle_poll_interval }
    }

    /// Waits until the forge's share of polls has room for this many requests.
    pub async fn admit_poll(&self, requests: u32) {
        self.connection.polls.admit(requests, self.forge_settings().requests_per_minute).await;
    }

    pub fn polling_since(&self, now: Timestamp) -> Timestamp {
        self.state.lock().polling.filter(|(_, until)| now <= *until).map_or(now, |(since, _)| since)
    }

    /// Why nothing at all is done here for now.
    pub fn standstill(&self) -> Option<String> {
        let (state, name) = (self.state.lock(), &self.name);
        match &state.cursor.standby {
            Some(standby) => Some(format!(
                "Another fullsend is working on {name} ({}), so this one stands by. Stop the other, then run `fullsend resume`.",
                standby.url
            )),
            None => state
                .facts
                .archived
                .then(|| format!("{name} is archived, so nothing can be written to it.")),
        }
    }

    pub fn take_up_unfinished(&self, message: fn() -> Message) -> Result<()> {
        let unfinished = self.services.store.unfinished_items(self.id)?;
        unfinished.into_iter().for_each(|number| self.items.send(number, message()));
        Ok(())
    }

    pub fn set_problem(&self, error: Option<&Error>) {
        let problem = error.map(|error| explain(&self.name, &self.connection, error));
        if std::mem::replace(&mut self.state.lock().problem, problem.clone()) != problem {
            problem.inspect(|problem| tracing::warn!("{problem}"));
        }
        self.services.announce(Change::Health);
    }

    pub fn status(&self) -> RepoStatus {
        let (standstill, state) = (self.standstill(), self.state.lock());
        RepoStatus {
            name: self.name.clone(),
            synced: *self.synced.borrow(),
            listed: state.listed,
            allowed_hosts: state.allowed_hosts.clone(),
            problem: standstill.or_else(|| state.problem.clone()),
        }
    }
}

fn explain(name: &RepoName, connection: &Connection, error: &Error) -> String {
    let address = if connection.name.is_some() { "url" } else { "api_url" };
    match error.cause {
        Cause::Forge(forge::Error::NotFound | forge::Error::Gone) => {
            format!(
                "The repository {name} was not found. Check its name, and that the token may see it."
            )
        }
        Cause::Forge(forge::Error::Unavailable(_)) => {
            format!("Cannot reach {name}: {error}. Check the network and `{address}`.")
        }
        Cause::Forge(_) => format!("Cannot read {name}: {error}."),
        _ => format!("{name}: {error}"),
    }
}
