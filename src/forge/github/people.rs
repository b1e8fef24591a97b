//! Who the credentials belong to, and what other people may do.

use super::auth::Identity;
use super::repo::Target;
use super::{Account, GitHub, RepoApi, Result, lock, wire};
use crate::domain::Rights;
use crate::forge::error::if_found;
use crate::forge::http::{Request, escape};
use serde::{Deserialize, Serialize};

impl GitHub {
    pub async fn account(&self) -> Result<Account> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }
        #[derive(Deserialize)]
        struct App {
            slug: String,
        }

        let identity = lock(&self.0.identity).clone();
        match identity {
            Identity::Token(token) => {
                let response =
                    self.0.http.follow(&self.0.http.url("/user"), &Request::get(), &token).await?;
                let scopes = response.header("x-oauth-scopes").map(|list| {
                    list.replace(',', " ").split_whitespace().map(str::to_owned).collect()
                });
                Ok(Account { login: response.json::<User>()?.login, scopes })
            }
            Identity::App(app) => {
                let response = self.read_as_app(&app, &self.0.http.url("/app")).await?;
                Ok(Account {
                    login: format!("{}[bot]", response.json::<App>()?.slug),
                    scopes: None,
                })
            }
        }
    }
}

#[derive(Serialize, Deserialize)]
struct Permission {
    role_name: Option<String>,
    /// The role in older terms, in which triage counts as read.
    permission: Option<String>,
    user: Option<Collaborator>,
}

#[derive(Serialize, Deserialize)]
struct Collaborator {
    permissions: Option<wire::Permissions>,
}

impl Permission {
    fn rights(self) -> Rights {
        let standard = |role: Option<String>| match role?.as_str() {
            "admin" | "maintain" | "write" => Some(Rights::Write),
            "triage" => Some(Rights::Triage),
            "read" | "none" => Some(Rights::Read),
            _ => None,
        };
        // A custom role has the rights of the role that it is based on.
        let flags = self.user.and_then(|user| Some(user.permissions?.rights()));
        standard(self.role_name).or(flags).or(standard(self.permission)).unwrap_or(Rights::Read)
    }
}

#[derive(Serialize, Deserialize)]
struct Membership {
    state: Option<String>,
}

impl RepoApi {
    /// Someone whom GitHub does not know has the least.
    pub async fn rights(&self, login: &str) -> Result<Rights> {
        let path = format!("/collaborators/{}/permission", escape(login));
        Ok(if_found(self.get(&path).await)?.map_or(Rights::Read, Permission::rights))
    }

    /// An invitation that is still open is no membership.
    pub async fn is_team_member(&self, org: &str, slug: &str, login: &str) -> Result<bool> {
        let (org, slug, login) = (escape(org), escape(slug), escape(login));
        let url = self.http().url(&format!("/orgs/{org}/teams/{slug}/memberships/{login}"));
        let found = if_found(self.read::<Membership>(Target::Link(&url), Request::get()).await)?;
        Ok(found.is_some_and(|membership| membership.state.as_deref() == Some("active")))
    }
}
