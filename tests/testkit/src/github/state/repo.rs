//! A repository: its settings, and who may do what in it.

use super::{CommitStatus, Departure, Item, Run, Site, Token};
use crate::github::MAINTAINER;
use crate::github::message::{Outcome, Refusal};
use bytes::Bytes;
use fullsend::domain::{BranchRules, MergeMethod, Number, Rights, Sha, Timestamp};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Read,
    Triage,
    Write,
    Maintain,
    Admin,
    /// An organisation's own role, with the rights that it is based on.
    Custom(&'static str, Rights),
}

impl Role {
    pub(in crate::github) fn rights(self) -> Rights {
        match self {
            Self::Read => Rights::Read,
            Self::Triage => Rights::Triage,
            Self::Write | Self::Maintain | Self::Admin => Rights::Write,
            Self::Custom(_, rights) => rights,
        }
    }
}

impl From<Rights> for Role {
    fn from(rights: Rights) -> Self {
        match rights {
            Rights::Read => Self::Read,
            Rights::Triage => Self::Triage,
            Rights::Write => Self::Write,
        }
    }
}

pub struct Upload {
    /// The path that an issue links to.
    pub path: String,
    /// The path and query that work for a private repository too.
    pub signed: String,
    pub media_type: String,
    pub bytes: Bytes,
}

pub struct Repo {
    pub site: Arc<Site>,
    pub id: u64,
    pub name: String,
    pub git: git2::Repository,
    pub created_at: Timestamp,
    pub default_branch: String,
    pub private: bool,
    pub archived: bool,
    /// By login, in lower case.
    pub roles: HashMap<String, Role>,
    pub merge_methods: Vec<MergeMethod>,
    /// Classic protection by branch, which administrators can bypass.
    pub protection: HashMap<String, BranchRules>,
    pub rulesets: Vec<(String, BranchRules)>,
    pub plan_has_rulesets: bool,
    /// The first look at each new head gets `mergeable: null`.
    pub slow_mergeability: bool,
    pub items: BTreeMap<Number, Item>,
    pub departed: HashMap<Number, Departure>,
    pub by_update: BTreeSet<(i64, Number)>,
    pub pull_numbers: BTreeSet<Number>,
    pub comment_homes: HashMap<u64, Number>,
    /// By comment: who reacted, and how.
    pub reactions: HashMap<u64, Vec<(String, String)>>,
    pub runs: HashMap<Sha, Vec<Run>>,
    pub statuses: HashMap<Sha, Vec<CommitStatus>>,
    pub uploads: Vec<Upload>,
}

impl Repo {
    pub fn new(site: Arc<Site>, id: u64, dir: &Path) -> Outcome<Self> {
        let mut options = git2::RepositoryInitOptions::new();
        options.bare(true).no_reinit(true).external_template(false).initial_head("main")?;
        Ok(Self {
            git: git2::Repository::init_opts(dir, &options)?,
            created_at: site.now(),
            site,
            id,
            name: String::new(),
            default_branch: "main".into(),
            private: false,
            archived: false,
            roles: HashMap::from([(MAINTAINER.into(), Role::Admin)]),
            merge_methods: vec![MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase],
            protection: HashMap::new(),
            rulesets: Vec::new(),
            plan_has_rulesets: true,
            slow_mergeability: false,
            items: BTreeMap::new(),
            departed: HashMap::new(),
            by_update: BTreeSet::new(),
            pull_numbers: BTreeSet::new(),
            comment_homes: HashMap::new(),
            reactions: HashMap::new(),
            runs: HashMap::new(),
            statuses: HashMap::new(),
            uploads: Vec::new(),
        })
    }

    pub fn owner(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn web_url(&self) -> String {
        format!("{}/{}", self.site.web, self.name)
    }

    /// Everyone may read a public repository.
    pub fn role(&self, login: &str) -> Option<Role> {
        self.roles.get(&login.to_lowercase()).copied().or((!self.private).then_some(Role::Read))
    }

    /// A private repository does not admit to strangers that it exists.
    pub fn access(&self, token: &Token) -> Outcome<Role> {
        match token.grant {
            Some(grant) if grant.repo == self.id => Ok(Role::Write),
            _ => self.role(&token.login).ok_or_else(Refusal::not_found),
        }
    }

    pub fn rulesets_of(&self, branch: &str) -> impl Iterator<Item = &BranchRules> {
        self.rulesets.iter().filter(move |(target, _)| target == branch).map(|(_, rules)| rules)
    }

    pub fn is_protected(&self, branch: &str) -> bool {
        self.protection.contains_key(branch) || self.rulesets_of(branch).next().is_some()
    }
}
