//! Repositories and roles.

use super::{View, each, id_of, links, node_id, with};
use crate::github::state::{Role, Token};
use fullsend::domain::{MergeMethod, Rights};
use serde_json::{Value, json};

const RELATED: &str = "archive assignees blobs branches collaborators comments commits compare contents \
    contributors deployments downloads events forks git_commits git_refs git_tags hooks issue_comment \
    issue_events issues keys labels languages merges milestones notifications pulls releases stargazers \
    statuses subscribers subscription tags teams trees";
const COUNTS: &str = "forks forks_count network_count open_issues open_issues_count size \
    stargazers_count subscribers_count watchers watchers_count";

impl View<'_> {
    pub(super) fn repository(&self) -> Value {
        let repo = self.repo;
        let parts = [
            each(COUNTS, 0),
            each("description homepage language license mirror_url", Value::Null),
            each(
                "disabled fork has_discussions has_downloads has_pages has_projects has_wiki",
                false,
            ),
            each("created_at pushed_at updated_at", repo.created_at.to_string()),
            each("clone_url git_url ssh_url", format!("{}.git", repo.web_url())),
            each("html_url svn_url", repo.web_url()),
            json!({
                "id": repo.id,
                "node_id": node_id(repo.id),
                "name": repo.name.rsplit('/').next(),
                "full_name": repo.name,
                "owner": self.user(Some(repo.owner())),
                "url": self.url,
                "default_branch": repo.default_branch,
                "private": repo.private,
                "archived": repo.archived,
                "has_issues": true,
            }),
        ];
        parts.into_iter().fold(links(&self.url, RELATED), with)
    }

    pub(super) fn fork(&self, owner: &str) -> Value {
        let name = self.repo.name.replacen(self.repo.owner(), owner, 1);
        let fields = json!({"id": id_of(&name), "full_name": name, "owner": self.user(Some(owner)), "fork": true});
        with(self.repository(), fields)
    }

    /// With what depends on who asks. An App's token shows no permissions here at all.
    pub fn repository_for(&self, role: Role, token: &Token) -> Value {
        let allows = |method| self.repo.merge_methods.contains(&method);
        let fields = json!({
            "permissions": permissions(token.grant.is_none().then_some(role)),
            "allow_squash_merge": allows(MergeMethod::Squash),
            "allow_merge_commit": allows(MergeMethod::Merge),
            "allow_rebase_merge": allows(MergeMethod::Rebase),
        });
        with(self.repository(), fields)
    }

    pub fn permission(&self, login: &str) -> Value {
        let role = self.repo.role(login);
        let role_name = match role {
            Some(Role::Custom(name, _)) => name.into(),
            Some(role) => format!("{role:?}").to_lowercase(),
            None => String::new(),
        };
        let permission = match role {
            Some(Role::Admin) => "admin",
            Some(role) if role.rights() == Rights::Write => "write",
            Some(_) => "read",
            None => "none",
        };
        let user = with(
            self.user(Some(login)),
            json!({"role_name": role_name, "permissions": permissions(role)}),
        );
        json!({"permission": permission, "role_name": role_name, "user": user})
    }
}

fn permissions(role: Option<Role>) -> Value {
    let rights = role.map(Role::rights);
    json!({
        "admin": role == Some(Role::Admin),
        "maintain": matches!(role, Some(Role::Admin | Role::Maintain)),
        "push": rights >= Some(Rights::Write),
        "triage": rights >= Some(Rights::Triage),
        "pull": rights.is_some(),
    })
}
