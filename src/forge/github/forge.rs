//! GitHub as a [`Forge`].

use super::{Credentials, GitHub};
use crate::config::{ForgeSettings, Secrets};
use crate::domain::{
    Attachment, Check, CheckLog, Checks, Issue, Number, Pull, Quota, RepoName, Repository, Rights,
    Sha, Timestamp, Trouble, TroubleKind,
};
use crate::forge::{
    Account, Applied, Conversation, ConversationQuery, Error, Forge, Inspection, IssuePage,
    ListQuery, Result, Write, gather,
};
use crate::git::Remote;
use async_trait::async_trait;

pub struct GitHubForge {
    github: GitHub,
    settings: ForgeSettings,
    secrets: Secrets,
}

async fn credentials(
    settings: &ForgeSettings,
    secrets: &Secrets,
) -> std::result::Result<Credentials, Trouble> {
    let Some(app) = &settings.app else {
        return Ok(Credentials::Token(secrets.forge_token(settings).await?));
    };
    Ok(Credentials::App { id: app.id, key_pem: app.private_key()? })
}

impl GitHubForge {
    pub async fn connect(
        settings: &ForgeSettings,
        secrets: &Secrets,
    ) -> std::result::Result<Self, Trouble> {
        let github =
            GitHub::new(settings, credentials(settings, secrets).await?).map_err(|error| {
                Trouble::new(TroubleKind::Key, format!("Cannot sign in: {error}."), "Mend the key.")
            })?;
        Ok(Self { github, settings: settings.clone(), secrets: secrets.clone() })
    }
}

#[async_trait]
impl Forge for GitHubForge {
    fn now(&self) -> Timestamp {
        self.github.now()
    }

    fn quota(&self) -> Option<Quota> {
        self.github.quota()
    }

    async fn account(&self) -> Result<Account> {
        self.github.account().await
    }

    async fn renew_token(&self) {
        if let Ok(Credentials::Token(token)) = credentials(&self.settings, &self.secrets).await {
            self.github.replace_token(token);
        }
    }

    async fn repository(&self, repo: &RepoName) -> Result<Repository> {
        self.github.repo(repo).repository().await
    }

    fn has_moved(&self, repo: &RepoName, known: &Repository) -> bool {
        self.github.repo(repo).name() != known.name
    }

    async fn inspect(&self, repo: &RepoName, branch: &str) -> Result<Inspection> {
        let rules = self.github.repo(repo).branch(branch).await?.rules;
        Ok(Inspection { rules, warnings: Vec::new() })
    }

    async fn remote(&self, repo: &RepoName, known: &Repository) -> Result<Remote> {
        Ok(Remote::new(known.clone_url.clone(), self.github.repo(repo).git_token().await?))
    }

    async fn list(&self, repo: &RepoName, query: ListQuery<'_>) -> Result<Option<IssuePage>> {
        let api = self.github.repo(repo);
        let (mut page, since) = match query {
            ListQuery::Changes { etag, since } => (api.probe(etag).await?, since),
            ListQuery::All => return api.first_page_by_creation().await.map(Some),
            ListQuery::Next(link) => match link.split_once(' ') {
                Some((link, since)) => (Some(api.next_page(link).await?), since.parse().ok()),
                None => return api.next_page(link).await.map(Some),
            },
        };
        // An ETag is good for one URL only, so GitHub is not told `since`. The links carry it.
        if let (Some(page), Some(since)) = (&mut page, since) {
            let has_more = page.issues.iter().all(|issue| issue.updated_at >= since);
            page.next = page.next.take().filter(|_| has_more).map(|link| format!("{link} {since}"));
        }
        Ok(page)
    }

    async fn issue(&self, repo: &RepoName, number: Number) -> Result<Issue> {
        self.github.repo(repo).issue(number).await
    }

    async fn pull(&self, repo: &RepoName, number: Number) -> Result<Pull> {
        self.github.repo(repo).pull(number).await
    }

    async fn pulls(&self, repo: &RepoName, from_branch: Option<&str>) -> Result<Vec<Pull>> {
        match from_branch {
            Some(branch) => self.github.repo(repo).pulls_from_branch(branch).await,
            None => self.github.repo(repo).open_pulls().await,
        }
    }

    async fn conversation(
        &self,
        repo: &RepoName,
        query: &ConversationQuery,
    ) -> Result<Conversation> {
        let api = &self.github.repo(repo);
        let (comments, events, reviews, inline_comments) = tokio::try_join!(
            gather(query.comments.iter().map(|on| api.comments(*on))),
            gather(query.events.iter().map(|on| api.events(*on))),
            gather(query.reviews.map(|on| api.reviews(on))),
            gather(query.inline_comments.map(|on| api.inline_comments(on))),
        )?;
        Ok(Conversation { comments, events, reviews, inline_comments })
    }

    async fn rights(&self, repo: &RepoName, login: &str) -> Result<Rights> {
        self.github.repo(repo).rights(login).await
    }

    async fn is_team_member(&self, repo: &RepoName, team: &str, login: &str) -> Result<bool> {
        let (org, slug) = team.split_once('/').unwrap_or_default();
        self.github.repo(repo).is_team_member(org, slug, login).await
    }

    /// The caller's word on workflows is not taken: they may be those of a CI that is not in use.
    async fn checks(&self, repo: &RepoName, pull: &Pull) -> Result<Checks> {
        let api = self.github.repo(repo);
        let (branch, head) =
            tokio::try_join!(api.branch(&pull.base_branch), api.checks(&pull.head))?;
        let mut checks =
            Checks { head, base_tip: branch.head, rules: branch.rules, ..Checks::default() };
        if checks.depend_on_workflows() {
            checks.workflows = api.unfinished_workflows(&pull.head).await?;
        }
        if checks.depend_on_base() {
            (checks.base, checks.has_workflows) = tokio::try_join!(
                api.checks(&checks.base_tip),
                api.has_workflows(&pull.base_branch)
            )?;
        }
        Ok(checks)
    }

    async fn checks_differ(&self, repo: &RepoName, head: &Sha, known: &Checks) -> Result<bool> {
        let api = self.github.repo(repo);
        Ok(api.checks(head).await? != known.head
            || !known.workflows.is_empty()
                && api.unfinished_workflows(head).await? != known.workflows)
    }

    async fn write_turn(&self) {
        self.github.write_turn().await;
    }

    async fn apply(&self, repo: &RepoName, write: &Write) -> Result<Applied> {
        let api = self.github.repo(repo);
        match write {
            Write::Comment { on, body } => {
                return api.comment(*on, body.as_str()).await.map(Applied::Comment);
            }
            Write::EditComment { id, body } => {
                return api.edit_comment(*id, body.as_str()).await.map(Applied::Comment);
            }
            Write::Push { .. } => return Ok(Applied::Refused("a push goes through git".into())),
            Write::OpenPull { title, body, branch, base } => {
                let pull = match api.open_pull(title, body.as_str(), branch, base).await {
                    // The branch may have an open pull request already, and an issue gets only one.
                    Err(error @ Error::Rejected { status: 422, .. }) => {
                        let pulls = api.pulls_from_branch(branch).await?;
                        pulls.into_iter().find(|pull| pull.open).ok_or(error)?
                    }
                    opened => opened?,
                };
                return Ok(Applied::Pull(Box::new(pull)));
            }
            Write::React { comment } => api.react(*comment).await?,
            Write::AddLabel { on, name, .. } => api.add_label(*on, name).await?,
            Write::RemoveLabel { on, name } => api.remove_label(*on, name).await?,
            Write::CloseDuplicate { number, of } => {
                api.close_as_duplicate(*number, api.issue(*of).await?.id).await?
            }
            Write::Reopen { number } => api.reopen(*number).await?,
            Write::ClosePull { number } => api.close_pull(*number).await?,
            Write::Status { head, state, description, url } => {
                api.set_status(head, *state, description, url.as_deref()).await?
            }
            Write::Merge { number, head, method: Some(method) } => {
                drop(api.merge(*number, head, *method).await?)
            }
            Write::Merge { number, head, method: None } => api.enqueue(*number, head).await?,
            Write::LeaveQueue { number } => api.dequeue(*number).await?,
        }
        Ok(Applied::Done)
    }

    async fn attachments(
        &self,
        repo: &RepoName,
        issue: Number,
        granted_body: &str,
    ) -> Result<Vec<Attachment>> {
        self.github.repo(repo).attachments(issue, granted_body).await
    }

    async fn check_log(&self, repo: &RepoName, check: &Check) -> Result<CheckLog> {
        self.github.repo(repo).check_log(check).await
    }
}
