//! Commit statuses, through which Actions reports too, and what a branch's protection asks for.

use super::client::{RepoApi, Units, all_pages};
use crate::domain::{
    BranchRules, Check, CheckSource, CheckState, Checks, Pull, REVIEW_STATUS, Sha, StatusState,
};
use crate::forge::Result;
use crate::forge::error::if_found;
use crate::forge::http::{Response, escape, escape_branch};
use crate::forge::wire::sorted_unique;
use globset::Glob;
use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use std::cmp::Reverse;
use url::Url;

const MAX_DESCRIPTION_CHARS: usize = 255;

#[derive(Deserialize)]
struct Combined {
    statuses: Option<Vec<Status>>,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: Option<String>,
    status: Option<String>,
    description: Option<String>,
    target_url: Option<String>,
}

impl Status {
    fn into_check(self, site: &Url) -> Check {
        let description = self.description.unwrap_or_default();
        // Only its words tell how a job of Actions ended.
        let state = match (self.status.as_deref(), &*description) {
            (Some("skipped" | "warning"), _) | (Some("success"), "Has been skipped") => {
                CheckState::Skipped
            }
            (Some("success"), _) => CheckState::Passed,
            (Some("failure"), "Has been cancelled") => CheckState::Cancelled,
            (Some("failure" | "error"), _) => CheckState::Failed,
            _ => CheckState::Pending,
        };
        // Actions gives a path without the host.
        let url =
            self.target_url.filter(|url| !url.is_empty()).and_then(|url| site.join(&url).ok());
        Check {
            name: self.context.unwrap_or_default(),
            state,
            url: url.map(String::from),
            source: CheckSource::Status,
            description,
        }
    }
}

/// All that an account which is no administrator sees of a branch's protection.
#[derive(Deserialize)]
pub struct Branch {
    name: String,
    commit: Commit,
    required_approvals: Option<u32>,
    enable_status_check: Option<bool>,
    status_check_contexts: Option<Vec<String>>,
    user_can_merge: Option<bool>,
}

#[derive(Deserialize)]
struct Commit {
    id: Sha,
}

impl Branch {
    /// A required check is a pattern. It stands for the `checks` that it matches, or for one to come.
    pub fn rules(&self, checks: &[Check]) -> BranchRules {
        let patterns = self.status_check_contexts.iter().flatten();
        let required =
            patterns.filter(|_| self.enable_status_check == Some(true)).flat_map(|pattern| {
                let glob = Glob::new(pattern).map(|glob| glob.compile_matcher());
                let matches = |name: &&str| {
                    name == pattern || glob.as_ref().is_ok_and(|it| it.is_match(name))
                };
                let names = checks.iter().map(|check| &*check.name).chain([REVIEW_STATUS]);
                let matched: Vec<String> = names.filter(matches).map(String::from).collect();
                if matched.is_empty() { vec![pattern.clone()] } else { matched }
            });
        BranchRules {
            required_checks: sorted_unique(required, String::clone),
            required_approvals: self.required_approvals.unwrap_or_default(),
            ..BranchRules::default()
        }
    }
}

impl RepoApi<'_> {
    pub async fn checks(&self, pull: &Pull) -> Result<Checks> {
        let (branch, head) =
            tokio::try_join!(self.branch(&pull.base_branch), self.statuses(&pull.head))?;
        let (rules, base_tip) = (branch.rules(&head), branch.commit.id);
        let mut checks = Checks { head, base_tip, rules, ..Checks::default() };
        if checks.depend_on_base() {
            (checks.base, checks.has_workflows) = tokio::try_join!(
                self.statuses(&checks.base_tip),
                self.runs_workflows(&checks.base_tip)
            )?;
        }
        Ok(checks)
    }

    pub async fn branch(&self, name: &str) -> Result<Branch> {
        self.get(&format!("/branches/{}", escape_branch(name))).await
    }

    /// The latest of each name, in the order of the names.
    pub async fn statuses(&self, commit: &Sha) -> Result<Vec<Check>> {
        let path = format!("/commits/{}/status", escape(commit.as_str()));
        let items = |page: &Response| Ok(page.json::<Combined>()?.statuses.unwrap_or_default());
        let mut found =
            all_pages(&path, |page| async move { self.read(&page).await }, items).await?;
        found.sort_by_key(|status| Reverse(status.id));
        let checks = found.into_iter().map(|status| status.into_check(&self.gitea.site));
        Ok(sorted_unique(checks, |check| check.name.clone()))
    }

    async fn runs_workflows(&self, commit: &Sha) -> Result<bool> {
        if self.get::<Units>("").await?.has_actions != Some(true) {
            return Ok(false);
        }
        // Only the first of these that exists counts.
        for folder in self.gitea.kind.workflow_folders() {
            let path = format!("/contents/{folder}?ref={}", escape(commit.as_str()));
            if let Some(Value::Array(files)) = if_found(self.get(&path).await)? {
                let mut names = files.iter().filter_map(|file| file["name"].as_str());
                return Ok(names.any(|name| name.ends_with(".yml") || name.ends_with(".yaml")));
            }
        }
        Ok(false)
    }

    pub async fn set_status(
        &self,
        commit: &Sha,
        state: StatusState,
        description: &str,
        url: Option<&str>,
    ) -> Result<()> {
        let description: String = description.chars().take(MAX_DESCRIPTION_CHARS).collect();
        let status = json!({"context": REVIEW_STATUS, "state": state, "description": description,
            "target_url": url.unwrap_or_default()});
        let path = format!("/statuses/{}", escape(commit.as_str()));
        self.write(Method::POST, &path, Some(status)).await.map(drop)
    }

    pub async fn settings_warnings(&self, branch: &Branch) -> Result<Vec<(String, String)>> {
        let (name, units) = (self.name(), self.get::<Units>("").await?);
        let is_off = |unit| unit == Some(false);
        let hides_logs =
            units.private == Some(true) && self.runs_workflows(&branch.commit.id).await?;
        let warnings = [
            (
                is_off(units.has_issues)
                    || is_off(units.has_pull_requests)
                    || units.external_tracker.is_some(),
                format!("{name} has its own issues or its pull requests switched off."),
                "Switch both on in its settings.",
            ),
            (
                is_off(branch.user_can_merge),
                format!("fullsend's account may not merge into {} of {name}.", branch.name),
                "Add it to the merge allowlist of the branch's protection, or merge by hand.",
            ),
            (
                hides_logs,
                format!("{name} is private, so only its owner may be able to read its jobs' logs."),
                "The coder then learns which job failed, and not why. Make `test` run what the jobs run.",
            ),
        ];
        Ok(warnings.into_iter().filter(|it| it.0).map(|it| (it.1, it.2.to_owned())).collect())
    }
}
