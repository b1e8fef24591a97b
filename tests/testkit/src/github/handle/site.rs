//! The server as a whole: accounts, the clock, faults and traffic.

use super::PracticeRepo;
use crate::github::message::{ENTERPRISE_PREFIX, Refusal};
use crate::github::server::{Server, lock};
use crate::github::state::{App, Token};
use crate::github::{Counters, Exchange, Fault, LoggedRequest, MAINTAINER, RequestInfo};
use fullsend::domain::Timestamp;
use openssl::pkey::PKey;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use url::Url;

/// It serves until the last clone, and the last of its repositories' handles, is dropped.
#[derive(Clone)]
pub struct PracticeGitHub(pub(in crate::github) Arc<Server>);

impl PracticeGitHub {
    /// Listens on a free port of 127.0.0.1, and keeps its git repositories in `dir`.
    pub async fn start(dir: &Path) -> std::io::Result<Self> {
        Server::start(dir).await.map(Self)
    }

    pub fn api_url(&self) -> Url {
        Url::parse(&self.0.web).expect("a socket address makes a URL")
    }

    /// The same API, where Enterprise Server has it.
    pub fn enterprise_api_url(&self) -> Url {
        let mut url = self.api_url();
        url.set_path(ENTERPRISE_PREFIX);
        url
    }

    /// `name` is `owner/repo`, or just `repo` for the maintainer's own. It is public, with `files`
    /// on `main`; with no files it is empty.
    pub fn create_repo(&self, name: &str, files: &[(&str, &str)]) -> PracticeRepo {
        let id = self.act(|world| Ok(world.create_repo(name)?.id));
        let repo = PracticeRepo { github: self.clone(), id };
        if !files.is_empty() {
            repo.push(MAINTAINER, "main", files);
        }
        repo
    }

    /// A classic token with the scopes `repo` and `workflow`.
    pub fn token_for(&self, login: &str) -> String {
        self.token_with_scopes(login, "repo, workflow")
    }

    pub fn token_with_scopes(&self, login: &str, scopes: &str) -> String {
        self.issue(Token { login: login.into(), scopes: Some(scopes.into()), grant: None })
    }

    /// It has no scopes, and is denied check runs.
    pub fn fine_grained_token_for(&self, login: &str) -> String {
        self.issue(Token { login: login.into(), ..Token::default() })
    }

    fn issue(&self, token: Token) -> String {
        lock(&self.0.world).accounts.issue(token)
    }

    pub fn revoke_tokens(&self, login: &str) {
        lock(&self.0.world).accounts.revoke_all_of(login);
    }

    /// Installs an App on every repository. It posts as `slug[bot]`.
    pub fn install_app(&self, id: u64, slug: &str, public_key_pem: &[u8]) {
        self.act(|world| {
            let key = PKey::public_key_from_pem(public_key_pem)
                .map_err(|error| Refusal::new(422, error.to_string()))?;
            world.accounts.app = Some(App { id, slug: slug.into(), key });
            Ok(())
        });
    }

    pub fn add_team_member(&self, org: &str, slug: &str, login: &str) {
        lock(&self.0.world).team_members.insert(format!("{org}/{slug}/{login}").to_lowercase());
    }

    /// Each account has 5,000 requests an hour unless this says otherwise.
    pub fn set_hourly_limit(&self, requests: u64) {
        lock(&self.0.world).accounts.hourly_limit = requests;
    }

    pub fn now(&self) -> Timestamp {
        lock(&self.0.world).site.now()
    }

    /// Puts the server's clock ahead, by whole seconds.
    pub fn advance_clock(&self, by: Duration) {
        lock(&self.0.world).site.advance(by.as_secs().cast_signed());
        self.0.settle();
    }

    /// Delays every request.
    pub fn set_latency(&self, latency: Duration) {
        *lock(&self.0.latency) = latency;
    }

    /// Asks `choose` before each request is served, in place of any earlier hook. It may act on
    /// repositories, to win a race with the request, but must not call `intercept` itself.
    pub fn intercept(&self, choose: impl FnMut(&RequestInfo) -> Option<Fault> + Send + 'static) {
        *lock(&self.0.interceptor) = Some(Box::new(choose));
    }

    /// Wakes after every change and every request.
    pub fn changed(&self) -> watch::Receiver<u64> {
        self.0.changes.subscribe()
    }

    /// The latest 20,000, oldest first.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        lock(&self.0.traffic).log.iter().cloned().collect()
    }

    pub fn counters(&self) -> Counters {
        lock(&self.0.traffic).counters
    }

    /// From now on, keeps every API exchange in full.
    pub fn record_exchanges(&self) {
        lock(&self.0.traffic).exchanges.get_or_insert_default();
    }

    pub fn exchanges(&self) -> Vec<Exchange> {
        lock(&self.0.traffic).exchanges.clone().unwrap_or_default()
    }
}
