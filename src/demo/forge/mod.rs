//! A forge in memory with one repository, whose commits are in a bare git repository.

mod code;
mod items;

use crate::domain::{
    Attachment, BranchRules, Check, CheckLog, CheckSource, CheckState, Checks, ForgeKind, Issue,
    MergeMethod, Number, Pull, Quota, RepoName, Repository, Rights, Sha, Timestamp,
};
use crate::forge::{
    Account, Applied, Conversation, ConversationQuery, Error, Forge, IssuePage, ListQuery, Result,
    Write,
};
use crate::git::Remote;
use async_trait::async_trait;
use code::Code;
use items::Items;
use parking_lot::{Mutex, MutexGuard};
use std::path::Path;

/// The user's own account, and the only one with write access.
pub const MAINTAINER: &str = "maintainer";
/// No such host can exist.
pub const URL: &str = "https://forge.invalid";

/// Gives the text at a path of one commit.
pub type ReadFile<'a> = dyn Fn(&str) -> Option<String> + 'a;

/// The repository's one required check.
pub struct Ci {
    pub name: &'static str,
    /// Gives the log of a failure.
    pub run: fn(&ReadFile) -> Option<String>,
}

pub struct DemoForge {
    items: Mutex<Items>,
    remote: Remote,
    ci: Ci,
}

impl DemoForge {
    /// The repository is made in `folder`, with `files` on `main`.
    pub fn new(folder: &Path, name: &str, files: &[(&str, &str)], ci: Ci) -> Result<Self> {
        let items = Items::new(format!("{URL}/{name}"), Code::create(folder, files)?);
        Ok(Self { items: Mutex::new(items), remote: Remote::folder(folder), ci })
    }

    pub fn open_issue(&self, by: &str, title: &str, body: &str) {
        self.items.lock().open(by, title, body);
    }

    pub fn file_on_main(&self, path: &str) -> Option<String> {
        let code = &self.items.lock().code;
        code.file(&code.tip("main").ok()?, path)
    }

    pub fn comments(&self, on: Number) -> Result<Vec<String>> {
        Ok(self.items()?.get(on)?.comments.iter().map(|comment| comment.body.clone()).collect())
    }

    /// A push goes straight to git, so each look first catches up with it.
    fn items(&self) -> Result<MutexGuard<'_, Items>> {
        let mut items = self.items.lock();
        items.follow_branches()?;
        Ok(items)
    }

    fn check(&self, commit: &Sha) -> Vec<Check> {
        let code = &self.items.lock().code;
        let failure = (self.ci.run)(&|path| code.file(commit, path));
        vec![Check {
            name: self.ci.name.into(),
            state: if failure.is_some() { CheckState::Failed } else { CheckState::Passed },
            url: None,
            source: CheckSource::Status,
            description: failure.unwrap_or_default(),
        }]
    }
}

#[async_trait]
impl Forge for DemoForge {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn quota(&self) -> Option<Quota> {
        None
    }

    async fn account(&self) -> Result<Account> {
        Ok(Account { login: MAINTAINER.into(), scopes: None })
    }

    async fn renew_token(&self) {}

    async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        Ok(Repository {
            forge: ForgeKind::GitHub,
            id: 1,
            name: repo.clone(),
            url: format!("{URL}/{repo}"),
            clone_url: self.remote.url.clone(),
            default_branch: "main".into(),
            private: false,
            archived: false,
            rights: Rights::Write,
            merge_methods: vec![MergeMethod::Squash],
        })
    }

    async fn remote(&self, _: &RepoName, _: &Repository) -> Result<Remote> {
        Ok(self.remote.clone())
    }

    async fn list(&self, _: &RepoName, query: ListQuery<'_>) -> Result<Option<IssuePage>> {
        let items = self.items()?;
        let version = Some(items.changes.to_string());
        if matches!(query, ListQuery::Changes { etag, .. } if etag == version.as_deref()) {
            return Ok(None);
        }
        let issues = items.all.iter().map(|item| item.issue.clone()).collect();
        Ok(Some(IssuePage { issues, etag: version, next: None }))
    }

    async fn issue(&self, _: &RepoName, number: Number) -> Result<Issue> {
        Ok(self.items()?.get(number)?.issue.clone())
    }

    async fn pull(&self, _: &RepoName, number: Number) -> Result<Pull> {
        self.items()?.pull(number)
    }

    async fn pulls(&self, _: &RepoName, from_branch: Option<&str>) -> Result<Vec<Pull>> {
        let is_wanted = |pull: &Pull| from_branch.map_or(pull.open, |it| pull.head_branch == it);
        Ok(self.items()?.all.iter().rev().filter_map(|it| it.pull()).filter(is_wanted).collect())
    }

    async fn conversation(&self, _: &RepoName, query: &ConversationQuery) -> Result<Conversation> {
        let (items, mut found) = (self.items()?, Conversation::default());
        for on in &query.comments {
            found.comments.extend_from_slice(&items.get(*on)?.comments);
        }
        for on in &query.events {
            found.events.extend_from_slice(&items.get(*on)?.events);
        }
        Ok(found)
    }

    async fn rights(&self, _: &RepoName, login: &str) -> Result<Rights> {
        Ok(if login == MAINTAINER { Rights::Write } else { Rights::Read })
    }

    async fn is_team_member(&self, _: &RepoName, _team: &str, _login: &str) -> Result<bool> {
        Ok(false)
    }

    async fn checks(&self, _: &RepoName, pull: &Pull) -> Result<Checks> {
        let base_tip = self.items()?.code.tip(&pull.base_branch)?;
        let rules =
            BranchRules { required_checks: vec![self.ci.name.into()], ..Default::default() };
        let (head, base) = (self.check(&pull.head), self.check(&base_tip));
        Ok(Checks { head, base, base_tip, rules, ..Checks::default() })
    }

    async fn checks_differ(&self, _: &RepoName, head: &Sha, known: &Checks) -> Result<bool> {
        Ok(self.check(head) != known.head)
    }

    async fn write_turn(&self) {}

    async fn apply(&self, _: &RepoName, write: &Write) -> Result<Applied> {
        self.items()?.apply(write)
    }

    async fn attachments(&self, _: &RepoName, _: Number, _body: &str) -> Result<Vec<Attachment>> {
        Ok(Vec::new())
    }

    async fn check_log(&self, _: &RepoName, check: &Check) -> Result<CheckLog> {
        let (name, tail) = (check.name.clone(), check.description.clone());
        Ok(CheckLog { name, tail, annotations: Vec::new() })
    }
}

fn refusal(why: impl ToString) -> Error {
    Error::Rejected { status: 422, message: why.to_string() }
}
