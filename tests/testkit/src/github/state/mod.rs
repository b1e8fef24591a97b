//! What the practice GitHub holds, and the rules by which it changes. The API and the handles
//! both go through here.

mod accounts;
mod checks;
mod commits;
mod items;
mod merging;
mod pulls;
mod repo;

pub use accounts::{Accounts, App, Token};
pub use checks::{CheckReport, CommitStatus, Run};
pub use items::{Departure, Happening, Item};
pub use pulls::PullState;
pub use repo::{Repo, Role, Upload};

use super::message::{Outcome, Refusal};
use super::server::lock;
use fullsend::domain::{Sha, Timestamp};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, ThreadId};

pub struct World {
    dir: PathBuf,
    pub site: Arc<Site>,
    pub accounts: Accounts,
    pub repos: HashMap<u64, Repo>,
    /// Present and former names, in lower case.
    names: HashMap<String, u64>,
    /// Each as `org/slug/login`.
    pub team_members: HashSet<String>,
}

impl World {
    pub fn new(dir: &Path, web: &str) -> Self {
        let site = Arc::new(Site { web: web.into(), ..Site::default() });
        Self {
            dir: dir.into(),
            accounts: Accounts::new(site.clone()),
            site,
            repos: HashMap::new(),
            names: HashMap::new(),
            team_members: HashSet::new(),
        }
    }

    pub fn create_repo(&mut self, name: &str) -> Outcome<&mut Repo> {
        let id = self.site.next_id();
        let repo = Repo::new(self.site.clone(), id, &self.dir.join(format!("{id}.git")))?;
        self.repos.insert(id, repo);
        self.name_repo(id, name)
    }

    /// A name without an owner is the maintainer's. A former name redirects until it is taken.
    pub fn name_repo(&mut self, id: u64, name: &str) -> Outcome<&mut Repo> {
        let name =
            if name.contains('/') { name.into() } else { format!("{}/{name}", super::MAINTAINER) };
        self.names.insert(name.to_lowercase(), id);
        let repo = self.repo(id)?;
        repo.name = name;
        Ok(repo)
    }

    pub fn find(&self, owner: &str, name: &str) -> Outcome<u64> {
        let id = self.names.get(&format!("{owner}/{name}").to_lowercase());
        id.copied().ok_or_else(Refusal::not_found)
    }

    pub fn repo(&mut self, id: u64) -> Outcome<&mut Repo> {
        self.repos.get_mut(&id).ok_or_else(Refusal::not_found)
    }
}

/// What all repositories share.
#[derive(Default)]
pub struct Site {
    pub web: String,
    seconds_ahead: AtomicI64,
    ids_given: AtomicU64,
    moves: Mutex<HashMap<ThreadId, Vec<BranchMove>>>,
}

/// A push that its repository's hook has yet to hear of.
pub struct BranchMove {
    pub repo: u64,
    pub by: String,
    pub branch: String,
    pub head: Sha,
}

impl Site {
    /// In whole seconds, like every time that GitHub gives.
    pub fn now(&self) -> Timestamp {
        let second = Timestamp::now().as_second() + self.seconds_ahead.load(Ordering::Relaxed);
        Timestamp::from_second(second).unwrap_or(Timestamp::MAX)
    }

    pub fn advance(&self, seconds: i64) {
        self.seconds_ahead.fetch_add(seconds, Ordering::Relaxed);
    }

    /// Ids start above 32 bits, as many of GitHub's now are, and are never an item's number.
    pub fn next_id(&self) -> u64 {
        5_000_000_000 + self.ids_given.fetch_add(1, Ordering::Relaxed)
    }

    fn note_move(&self, moved: BranchMove) {
        lock(&self.moves).entry(thread::current().id()).or_default().push(moved);
    }

    /// Only this thread's, so that a hook has finished by the time its own push returns.
    pub fn take_moves(&self) -> Vec<BranchMove> {
        lock(&self.moves).remove(&thread::current().id()).unwrap_or_default()
    }
}

/// `ghost` stands for an account that has been deleted.
fn person(login: &str) -> Option<String> {
    (login != "ghost").then(|| login.into())
}
