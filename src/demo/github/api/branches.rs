//! Branches, their protection and rulesets, and folder listings.

use super::{Call, ok};
use crate::demo::github::message::{Outcome, Refusal};
use crate::demo::github::render;
use crate::demo::github::state::Role;
use std::path::Path;

impl Call<'_> {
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
