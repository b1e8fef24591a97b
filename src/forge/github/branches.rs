//! A branch's head, and what protection and rulesets together ask of a merge into it.

use super::{RepoApi, Result};
use crate::domain::{BranchRules, MergeMethod, Sha};
use crate::forge::error::{if_found, if_offered};
use crate::forge::http::{escape, escape_branch};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    pub head: Sha,
    pub rules: BranchRules,
}

#[derive(Serialize, Deserialize)]
struct Found {
    commit: Commit,
    protected: Option<bool>,
    protection: Option<Protection>,
}

#[derive(Serialize, Deserialize)]
struct Commit {
    sha: Sha,
}

#[derive(Serialize, Deserialize)]
struct Protection {
    required_status_checks: Option<RequiredChecks>,
    required_pull_request_reviews: Option<Parameters>,
}

#[derive(Serialize, Deserialize)]
struct RequiredChecks {
    enforcement_level: Option<String>,
    contexts: Option<Vec<String>>,
    checks: Option<Vec<Context>>,
}

#[derive(Serialize, Deserialize)]
struct Context {
    context: String,
}

#[derive(Serialize, Deserialize)]
struct Rule {
    #[serde(rename = "type")]
    kind: Option<String>,
    parameters: Option<Parameters>,
}

#[derive(Serialize, Deserialize)]
struct Parameters {
    required_status_checks: Option<Vec<Context>>,
    required_approving_review_count: Option<u32>,
    allowed_merge_methods: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize)]
struct FileEntry {
    name: String,
}

impl RepoApi {
    pub async fn branch(&self, name: &str) -> Result<Branch> {
        let path = format!("/branches/{}", escape_branch(name));
        let rules_path = format!("/rules{path}");
        let (found, rulesets) =
            tokio::join!(self.get::<Found>(&path), self.list::<Vec<Rule>>(&rules_path));
        let found = found?;
        // Only administrators see the required approvals, and only they could merge past them.
        let details = match found.protected {
            Some(true) => if_offered(self.get(&format!("{path}/protection")).await)?,
            _ => None,
        };

        let mut rules = BranchRules::default();
        for protection in found.protection.into_iter().chain(details) {
            add_protection(&mut rules, protection);
        }
        for rule in if_offered(rulesets)?.into_iter().flatten() {
            rules.merge_queue |= rule.kind.as_deref() == Some("merge_queue");
            if let Some(parameters) = rule.parameters {
                add_parameters(&mut rules, parameters);
            }
        }
        rules.required_checks.sort();
        rules.required_checks.dedup();
        Ok(Branch { head: found.commit.sha, rules })
    }

    pub async fn has_workflows(&self, branch: &str) -> Result<bool> {
        let path = format!("/contents/.github/workflows?ref={}", escape(branch));
        let files = if_found(self.get::<Vec<FileEntry>>(&path).await)?.unwrap_or_default();
        Ok(files.iter().any(|file| file.name.ends_with(".yml") || file.name.ends_with(".yaml")))
    }
}

fn add_protection(rules: &mut BranchRules, protection: Protection) {
    let enforced = |checks: &RequiredChecks| checks.enforcement_level.as_deref() != Some("off");
    if let Some(required) = protection.required_status_checks.filter(enforced) {
        rules.required_checks.extend(required.contexts.into_iter().flatten());
        rules
            .required_checks
            .extend(required.checks.into_iter().flatten().map(|check| check.context));
    }
    if let Some(reviews) = protection.required_pull_request_reviews {
        add_parameters(rules, reviews);
    }
}

/// Where several rules speak of the same thing, all of them apply.
fn add_parameters(rules: &mut BranchRules, parameters: Parameters) {
    let checks = parameters.required_status_checks.into_iter().flatten();
    rules.required_checks.extend(checks.map(|check| check.context));
    let approvals = parameters.required_approving_review_count.unwrap_or_default();
    rules.required_approvals = rules.required_approvals.max(approvals);
    if let Some(allowed) = parameters.allowed_merge_methods {
        let all = || vec![MergeMethod::Squash, MergeMethod::Merge, MergeMethod::Rebase];
        let methods = rules.merge_methods.get_or_insert_with(all);
        methods.retain(|method| {
            allowed.iter().any(|name| serde_json::json!(method) == name.to_lowercase())
        });
    }
}
