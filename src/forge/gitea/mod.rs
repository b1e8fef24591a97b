//! The API of Gitea, which Forgejo shares. It is written for an account that may only write.

mod attachments;
mod checks;
mod client;
mod issues;
mod labels;
mod listing;
mod logs;
mod merging;
mod people;
mod pulls;

pub use client::{Gitea, detect};

use super::{
    Account, Applied, Conversation, ConversationQuery, Forge, Inspection, IssuePage, ListQuery,
    Result, Write, gather,
};
use crate::domain::{
    Attachment, Check, CheckLog, Checks, Issue, Number, Pull, Quota, RepoName, Repository, Rights,
    Sha, Timestamp,
};
use crate::git::Remote;
use async_trait::async_trait;

#[async_trait]
impl Forge for Gitea {
    fn now(&self) -> Timestamp {
        self.http.now()
    }

    fn quota(&self) -> Option<Quota> {
        None
    }

    async fn account(&self) -> Result<Account> {
        Ok(Account { login: self.login().await?, scopes: None })
    }

    /// The token comes from the environment, which does not change.
    async fn renew_token(&self) {}

    async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.repo(repo).repository().await
    }

    fn has_moved(&self, repo: &RepoName, known: &Repository) -> bool {
        self.repo(repo).name() != known.name
    }

    async fn inspect(&self, repo: &RepoName, branch: &str) -> Result<Inspection> {
        let api = self.repo(repo);
        let branch = api.branch(branch).await?;
        let mut warnings = api.team_warnings().await?;
        warnings.extend(api.settings_warnings(&branch).await?);
        Ok(Inspection { rules: branch.rules(&[]), warnings })
    }

    async fn remote(&self, _: &RepoName, known: &Repository) -> Result<Remote> {
        // Not a stored URL, which may be of an earlier configuration.
        Ok(Remote::new(self.clone_url(&known.name), self.token.clone()))
    }

    async fn list(&self, repo: &RepoName, query: ListQuery<'_>) -> Result<Option<IssuePage>> {
        self.repo(repo).list_issues(query).await
    }

    async fn issue(&self, repo: &RepoName, number: Number) -> Result<Issue> {
        self.repo(repo).issue(number).await
    }

    async fn pull(&self, repo: &RepoName, number: Number) -> Result<Pull> {
        self.repo(repo).pull(number).await
    }

    async fn pulls(&self, repo: &RepoName, from_branch: Option<&str>) -> Result<Vec<Pull>> {
        match from_branch {
            Some(branch) => self.repo(repo).pulls_from_branch(branch).await,
            None => self.repo(repo).open_pulls().await,
        }
    }

    async fn conversation(
        &self,
        repo: &RepoName,
        query: &ConversationQuery,
    ) -> Result<Conversation> {
        let api = &self.repo(repo);
        let (comments, events, reviews, inline_comments) = tokio::try_join!(
            gather(query.comments.iter().map(|on| api.comments(*on))),
            gather(query.events.iter().map(|on| api.events(*on))),
            gather(query.reviews.map(|on| api.reviews(on))),
            gather(query.inline_comments.map(|on| api.inline_comments(on))),
        )?;
        Ok(Conversation { comments, events, reviews, inline_comments })
    }

    async fn rights(&self, repo: &RepoName, login: &str) -> Result<Rights> {
        self.repo(repo).rights(login).await
    }

    async fn is_team_member(&self, repo: &RepoName, team: &str, login: &str) -> Result<bool> {
        self.repo(repo).is_team_member(team, login).await
    }

    /// The caller's word on workflows is not taken: their files do nothing where Actions is off.
    async fn checks(&self, repo: &RepoName, pull: &Pull) -> Result<Checks> {
        self.repo(repo).checks(pull).await
    }

    async fn checks_differ(&self, repo: &RepoName, head: &Sha, known: &Checks) -> Result<bool> {
        Ok(self.repo(repo).statuses(head).await? != known.head)
    }

    async fn write_turn(&self) {
        self.http.write_turn().await;
    }

    async fn apply(&self, repo: &RepoName, write: &Write) -> Result<Applied> {
        let api = self.repo(repo);
        match write {
            Write::Comment { on, body } => {
                return api.comment(*on, body.as_str()).await.map(Applied::Comment);
            }
            Write::EditComment { id, body } => {
                return api.edit_comment(*id, body.as_str()).await.map(Applied::Comment);
            }
            Write::OpenPull { title, body, branch, base } => {
                let pull = api.open_pull(title, body.as_str(), branch, base).await?;
                return Ok(Applied::Pull(Box::new(pull)));
            }
            Write::Push { .. } => return Ok(Applied::Refused("a push goes through git".into())),
            Write::Merge { method: None, .. } => {
                return Ok(Applied::Refused("this forge has no merge queue".into()));
            }
            Write::Merge { number, head, method: Some(method) } => {
                api.merge(*number, head, *method).await?
            }
            Write::LeaveQueue { .. } => {}
            Write::React { comment } => api.react(*comment).await?,
            Write::AddLabel { on, name, .. } => api.add_label(*on, name).await?,
            Write::RemoveLabel { on, name } => api.remove_label(*on, name).await?,
            // Gitea keeps no reason for closing.
            Write::CloseDuplicate { number, .. } | Write::ClosePull { number } => {
                api.set_state(*number, "closed").await?
            }
            Write::Reopen { number } => api.set_state(*number, "open").await?,
            Write::Status { head, state, description, url } => {
                api.set_status(head, *state, description, url.as_deref()).await?
            }
        }
        Ok(Applied::Done)
    }

    async fn attachments(
        &self,
        repo: &RepoName,
        issue: Number,
        granted_body: &str,
    ) -> Result<Vec<Attachment>> {
        self.repo(repo).attachments(issue, granted_body).await
    }

    async fn check_log(&self, repo: &RepoName, check: &Check) -> Result<CheckLog> {
        self.repo(repo).check_log(check).await
    }
}
