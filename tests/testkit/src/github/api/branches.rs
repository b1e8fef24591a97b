//! Branches, their protection and rulesets, and folder listings.

use super::{Call, ok};
use crate::github::message::{Answer, Outcome, Refusal};
use crate::github::render;
use crate::github::state::Role;
use fullsend::domain::BranchRules;
use std::path::Path;

impl Call<'_> {
    pub(super) fn protect(&mut self, branch: &str) -> Outcome {
        if self.role != Role::Admin {
            return Err(Refusal::not_found());
        }
        if self.request.method == "DELETE" {
            self.repo.protection.remove(branch).ok_or_else(Refusal::not_found)?;
            return Ok(Answer { status: 204, headers: Vec::new(), body: "".into() });
        }
        let asked = &self.request.json;
        let checks = asked["required_status_checks"]["contexts"].clone();
        let count = &asked["required_pull_request_reviews"]["required_approving_review_count"];
        let rules = BranchRules {
            required_checks: serde_json::from_value(checks).unwrap_or_default(),
            required_approvals: serde_json::from_value(count.clone()).unwrap_or_default(),
            ..BranchRules::default()
        };
        let url = format!("{}{}", self.request.api, self.request.path);
        let shown = render::new_protection(&url, &rules);
        self.repo.protection.insert(branch.into(), rules);
        ok(shown)
    }

    pub(super) fn branches(&self, path: &[&str]) -> Outcome {
        let repo = &*self.repo;
        match path {
            ["branches", name @ .., "protection"] => {
                let rules =
                    repo.protection.get(&name.join("/")).filter(|_| self.role == Role::Admin);
                ok(render::full_protection(
                    rules.ok_or_else(|| Refusal::new(404, "Branch not protected"))?,
                ))
            }
            ["branches", name @ ..] => {
                let name = name.join("/");
                ok(self.view().branch(&name, &repo.git.find_commit(repo.branch_head(&name)?)?))
            }
            ["rules", "branches", ..] if !repo.plan_has_rulesets => Err(Refusal::new(
                403,
                "Upgrade to GitHub Pro or make this repository public to enable this feature.",
            )),
            ["rules", "branches", name @ ..] => {
                self.page(repo.rulesets_of(&name.join("/")).flat_map(render::rules), |rule| rule)
            }
            ["contents", folder @ ..] => {
                let (folder, revision) = (folder.join("/"), self.request.param("ref"));
                let commit = repo.resolve(revision.as_ref().unwrap_or(&repo.default_branch))?;
                let tree = repo.git.find_tree(commit.tree()?.get_path(Path::new(&folder))?.id())?;
                ok(tree.iter().map(|entry| self.view().folder_entry(&folder, &entry)).collect())
            }
            _ => Err(Refusal::not_found()),
        }
    }
}
