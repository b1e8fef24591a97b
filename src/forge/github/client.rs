//! The connection that all repositories share: the credentials and the cache.

use super::auth::{Credentials, Identity};
use super::cache::Cache;
use super::repo::{RepoApi, RepoState};
use crate::config::ForgeSettings;
use crate::domain::{Quota, RepoName, Timestamp};
use crate::forge::http::{Client, Profile};
use crate::forge::{Result, lock};
use secrecy::SecretString;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use url::Url;

const PROFILE: Profile = Profile {
    json_type: "application/vnd.github+json",
    // Far below GitHub's 100, yet enough for several repositories' shares.
    concurrent_reads: 32,
    // GitHub ends a request itself after ten seconds of work.
    read_timeout: Duration::from_secs(15),
    creation_limits: &[(80, Duration::from_mins(1)), (500, Duration::from_hours(1))],
};

#[derive(Clone)]
pub struct GitHub(pub(super) Arc<Shared>);

pub(super) struct Shared {
    pub http: Client,
    pub identity: Mutex<Identity>,
    pub cache: Mutex<Cache>,
    repos: Mutex<HashMap<RepoName, Arc<RepoState>>>,
}

impl GitHub {
    /// Sends nothing yet.
    pub fn new(settings: &ForgeSettings, credentials: Credentials) -> Result<Self> {
        Ok(Self(Arc::new(Shared {
            http: Client::new(settings, &PROFILE),
            identity: Mutex::new(Identity::new(credentials)?),
            cache: Mutex::default(),
            repos: Mutex::default(),
        })))
    }

    pub fn repo(&self, name: &RepoName) -> RepoApi {
        let mut repos = lock(&self.0.repos);
        let state = repos.entry(name.clone()).or_insert_with(|| RepoState::new(self, name));
        RepoApi { github: self.clone(), state: state.clone() }
    }

    /// The new token may be another account's, so the old one's limits and ETags are dropped.
    pub fn replace_token(&self, token: SecretString) {
        *lock(&self.0.identity) = Identity::token(&token);
        *lock(&self.0.cache) = Cache::default();
        self.0.http.forget_account();
    }

    pub fn quota(&self) -> Option<Quota> {
        self.0.http.quota()
    }

    pub fn now(&self) -> Timestamp {
        self.0.http.now()
    }

    pub fn requests_sent(&self) -> u64 {
        self.0.http.requests_sent()
    }

    pub async fn write_turn(&self) {
        self.0.http.write_turn().await;
    }

    /// The site that people use, which on Enterprise Server is also the API's host.
    pub(super) fn web_url(&self) -> Url {
        let api = &self.0.http.api;
        let origin = api.origin().ascii_serialization();
        let has_own_host = api.path() == "/";
        let origin = if has_own_host { origin.replacen("://api.", "://", 1) } else { origin };
        Url::parse(&origin).unwrap_or_else(|_| api.clone())
    }
}
