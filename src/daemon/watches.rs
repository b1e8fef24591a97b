//! The repositories that are watched, and the forges that they are on.

use super::connection::Connection;
use super::repo::Repo;
use super::services::{Change, Services};
use super::{indexer, item, poller};
use crate::config::{Config, RepoSettings};
use crate::forge;
use anyhow::bail;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;
use std::sync::Arc;

pub struct Watches {
    pub services: Arc<Services>,
    connections: Mutex<Vec<Arc<Connection>>>,
    repos: Mutex<Vec<Arc<Repo>>>,
    /// Otherwise the caller polls, as for `--once`.
    keeps_polling: bool,
}

impl Watches {
    pub fn new(services: Arc<Services>, first: Connection, keeps_polling: bool) -> Self {
        let connections = Mutex::new(vec![Arc::new(first)]);
        Self { services, connections, repos: Mutex::default(), keeps_polling }
    }

    pub fn repos(&self) -> Vec<Arc<Repo>> {
        self.repos.lock().clone()
    }

    pub fn connections(&self) -> Vec<Arc<Connection>> {
        self.connections.lock().clone()
    }

    /// Those that `config` asks for: the ones that run already, and new ones that are not started.
    pub async fn open(&self, config: &Config) -> anyhow::Result<Vec<Arc<Repo>>> {
        let mut wanted = Vec::new();
        for settings in &config.repos {
            wanted.push(self.open_one(self.connect(config, settings).await?, settings.clone()));
        }
        let repos: Vec<Arc<Repo>> = futures::stream::iter(wanted).buffered(4).try_collect().await?;
        for (at, repo) in repos.iter().enumerate() {
            if let Some(twin) = repos[..at].iter().find(|known| known.id == repo.id) {
                let (twin, name) = (&twin.name, &repo.name);
                bail!("{twin} and {name} are one repository, which was renamed. Name it once.");
            }
        }
        Ok(repos)
    }

    /// Stops those that are not among `repos` and starts the new ones.
    pub fn replace(&self, repos: &[Arc<Repo>]) {
        let before = std::mem::replace(&mut *self.repos.lock(), repos.to_vec());
        before.iter().filter(|repo| !is_among(repo, repos)).for_each(|repo| repo.stop.cancel());
        for repo in repos.iter().filter(|repo| !is_among(repo, &before)) {
            self.services.spawn(&self.services.stop, item::start_tasks(repo.clone()));
            self.services.spawn(&repo.stop, indexer::keep_indexed(repo.clone()));
            if self.keeps_polling {
                self.services.spawn(&repo.stop, poller::keep_polling(repo.clone()));
            }
        }
        self.services.announce(Change::Everything);
    }

    async fn open_one(
        &self,
        connection: Arc<Connection>,
        settings: RepoSettings,
    ) -> anyhow::Result<Arc<Repo>> {
        let runs = |repo: &Arc<Repo>| {
            repo.name == settings.name
                && Arc::ptr_eq(&repo.connection, &connection)
                && !repo.stop.is_cancelled()
        };
        match self.repos().into_iter().find(runs) {
            Some(repo) => Ok(repo),
            None => Repo::open(self.services.clone(), connection, settings).await,
        }
    }

    async fn connect(
        &self,
        config: &Config,
        repo: &RepoSettings,
    ) -> anyhow::Result<Arc<Connection>> {
        if let Some(known) = self.connections().into_iter().find(|it| it.name == repo.forge) {
            return Ok(known);
        }
        let settings = config.forge(repo.forge.as_deref());
        let forge = forge::connect(settings, &self.services.secrets).await?;
        let connection =
            Arc::new(Connection::sign_in(forge, settings, &self.services.store).await?);
        self.connections.lock().push(connection.clone());
        Ok(connection)
    }
}

pub fn is_among(repo: &Arc<Repo>, repos: &[Arc<Repo>]) -> bool {
    repos.iter().any(|other| Arc::ptr_eq(other, repo))
}
