//! What people may do. Gitea tells that only to administrators, so it is worked out.
//!
//! The list of possible assignees has everyone who may write. In an organisation it also has the
//! members of teams that may only read, and a team shows its members only to its members.

use super::client::{Gitea, RepoApi, items};
use crate::domain::Rights;
use crate::forge::error::{if_found, if_offered};
use crate::forge::http::escape;
use crate::forge::wire::{User, login};
use crate::forge::{Error, Result};
use serde::Deserialize;
use serde_json::Value;
use std::collections::HashMap;

#[derive(Deserialize)]
struct Team {
    id: u64,
    name: String,
    permission: Option<String>,
    units_map: Option<HashMap<String, String>>,
}

fn can_write(level: &str) -> bool {
    matches!(level, "write" | "admin" | "owner")
}

impl Team {
    fn is_owners(&self) -> bool {
        self.permission.as_deref() == Some("owner")
    }

    fn rights(&self) -> Rights {
        let is_admin = self.is_owners() || self.permission.as_deref() == Some("admin");
        let writes =
            |unit| self.units_map.iter().any(|it| it.get(unit).is_some_and(|it| can_write(it)));
        match (is_admin || writes("repo.code"), writes("repo.issues")) {
            (true, _) => Rights::Write,
            (_, true) => Rights::Triage,
            _ => Rights::Read,
        }
    }
}

fn includes(users: Vec<User>, name: &str) -> bool {
    users.into_iter().filter_map(|user| login(Some(user))).any(|it| it.eq_ignore_ascii_case(name))
}

impl Gitea {
    pub(super) async fn login(&self) -> Result<String> {
        let user = login(self.read("/user").await?.json()?);
        user.ok_or_else(|| Error::Unavailable("it names no account for the token".into()))
    }

    /// `None` where the team's members are hidden from this account.
    async fn is_member(&self, org: &str, team: &Team, name: &str) -> Result<Option<bool>> {
        if team.is_owners() {
            let path = format!("/users/{}/orgs/{}/permissions", escape(name), escape(org));
            let Some(response) = if_offered(self.read(&path).await)? else { return Ok(None) };
            return Ok(response.json::<Value>()?["is_owner"].as_bool());
        }
        let members = if_offered(self.list(&format!("/teams/{}/members", team.id)).await)?;
        Ok(members.map(|members| includes(members, name)))
    }

    /// Only a member can tell: to others, a private member looks like a stranger.
    async fn is_outside(&self, org: &str, name: &str) -> Result<bool> {
        let path = format!("/orgs/{}/members/{}", escape(org), escape(name));
        Ok(self.belongs_to(org).await? && if_found(self.read(&path).await)?.is_none())
    }

    /// Whether this account is a member of the organisation, and its token may read that.
    async fn belongs_to(&self, org: &str) -> Result<bool> {
        Ok(if_offered(self.read(&format!("/orgs/{}/teams?limit=1", escape(org))).await)?.is_some())
    }
}

impl RepoApi<'_> {
    /// Only what can be shown counts, so a writer in a hidden team may get less than is due.
    pub async fn rights(&self, name: &str) -> Result<Rights> {
        if !includes(items(&self.read("/assignees").await?)?, name) {
            return Ok(Rights::Read);
        }
        let (teams, repo) = (self.teams().await?, self.name());
        if teams.iter().all(|team| team.rights() == Rights::Write) {
            return Ok(Rights::Write);
        }
        let (mut shown, mut may_only_read) = (Rights::Read, false);
        for team in &teams {
            let is_member = self.gitea.is_member(repo.owner(), team, name).await?;
            if is_member == Some(true) {
                shown = shown.max(team.rights());
            }
            may_only_read |= team.rights() < Rights::Write && is_member != Some(false);
        }
        let writes = shown == Rights::Write
            || !may_only_read
            || self.is_stated_writer(name).await?
            || self.gitea.is_outside(repo.owner(), name).await?;
        Ok(if writes { Rights::Write } else { shown })
    }

    /// Answered to an administrator, and to anyone about themselves. It overlooks most teams.
    async fn is_stated_writer(&self, name: &str) -> Result<bool> {
        let path = format!("/collaborators/{}/permission", escape(name));
        let stated = if_offered(self.get::<Value>(&path).await)?.unwrap_or_default();
        Ok(stated["permission"].as_str().is_some_and(can_write))
    }

    /// `team` is `org/name`. A hidden team has no members.
    pub async fn is_team_member(&self, team: &str, name: &str) -> Result<bool> {
        let (org, team_name) = team.split_once('/').unwrap_or_default();
        let teams = match org.eq_ignore_ascii_case(self.name().owner()) {
            true => self.teams().await?,
            false => Vec::new(),
        };
        let Some(team) = teams.iter().find(|team| team.name.eq_ignore_ascii_case(team_name)) else {
            return Ok(false);
        };
        Ok(self.gitea.is_member(org, team, name).await? == Some(true))
    }

    /// Those that have access to the repository.
    async fn teams(&self) -> Result<Vec<Team>> {
        match self.read("/teams").await {
            // It belongs to a person.
            Err(Error::Rejected { status: 405, .. }) => Ok(Vec::new()),
            response => items(&response?),
        }
    }

    pub async fn team_warnings(&self) -> Result<Vec<(String, String)>> {
        let (teams, repo, account) = (self.teams().await?, self.name(), self.gitea.login().await?);
        let (mut hidden_writers, mut has_readers) = (Vec::new(), false);
        for team in &teams {
            has_readers |= team.rights() < Rights::Write;
            let is_hidden = self.gitea.is_member(repo.owner(), team, &account).await?.is_none();
            if is_hidden && team.rights() == Rights::Write {
                hidden_writers.push(&*team.name);
            }
        }
        let remedy = format!(
            "Add {account} to the teams that may write to {repo}, and give its token the `read:organization` scope."
        );
        let hidden = hidden_writers.join(", ");
        let problem = match (hidden_writers.is_empty(), has_readers) {
            (false, true) => format!(
                "{account} cannot see who is in {hidden}, so their members count as outsiders in {repo}."
            ),
            (false, false) => format!(
                "{account} cannot see who is in {hidden}, so CODEOWNERS cannot name them in {repo}."
            ),
            (true, true) if !self.gitea.belongs_to(repo.owner()).await? => format!(
                "{account} cannot tell the collaborators of {repo} from members who may only read, so they count as outsiders."
            ),
            _ => return Ok(Vec::new()),
        };
        Ok(vec![(problem, remedy)])
    }
}
