//! A repository's name, settings, roles and rules.

use super::PracticeRepo;
use crate::github::Role;
use crate::github::message::Refusal;
use fullsend::domain::{BranchRules, MergeMethod, RepoName};

impl PracticeRepo {
    pub fn id(&self) -> u64 {
        self.id
    }

    pub fn name(&self) -> RepoName {
        self.look(|repo| repo.name.parse().map_err(|message: String| Refusal::new(422, message)))
    }

    pub fn clone_url(&self) -> String {
        self.look(|repo| Ok(format!("{}.git", repo.web_url())))
    }

    /// Takes a [`Role`] or plain [`Rights`](fullsend::domain::Rights).
    pub fn set_role(&self, login: &str, role: impl Into<Role>) {
        self.set(|repo| repo.roles.extend([(login.to_lowercase(), role.into())]));
    }

    pub fn set_private(&self, private: bool) {
        self.set(|repo| repo.private = private);
    }

    /// Where there is no such branch yet, the present default branch is renamed to it.
    pub fn set_default_branch(&self, branch: &str) {
        self.act(|repo| {
            let reference = format!("refs/heads/{branch}");
            if repo.branch_head(branch).is_err()
                && let Ok(mut old) = repo.git.head()
            {
                old.rename(&reference, false, "")?;
            }
            repo.default_branch = branch.into();
            Ok(repo.git.set_head(&reference)?)
        });
    }

    pub fn allow_merge_methods(&self, methods: &[MergeMethod]) {
        self.set(|repo| repo.merge_methods = methods.into());
    }

    /// Classic protection of the default branch, which an administrator's token bypasses.
    pub fn require_checks(&self, names: &[&str]) {
        self.protect(|rules| {
            rules.required_checks = names.iter().map(|&name| name.into()).collect()
        });
    }

    /// Classic protection too. Only an administrator can read it.
    pub fn require_approvals(&self, count: u32) {
        self.protect(|rules| rules.required_approvals = count);
    }

    fn protect(&self, change: impl FnOnce(&mut BranchRules)) {
        self.set(|repo| change(repo.protection.entry(repo.default_branch.clone()).or_default()));
    }

    /// A ruleset for the default branch, which no merge bypasses.
    pub fn add_ruleset(&self, rules: BranchRules) {
        self.set(|repo| repo.rulesets.push((repo.default_branch.clone(), rules)));
    }

    /// As on a plan without rulesets, asking for them gets 403.
    pub fn withhold_rulesets(&self) {
        self.set(|repo| repo.plan_has_rulesets = false);
    }

    /// The first look at each new head or base gets `mergeable: null`.
    pub fn delay_mergeability(&self) {
        self.set(|repo| repo.slow_mergeability = true);
    }

    /// The old name redirects, until another repository takes it.
    pub fn rename(&self, name: &str) {
        self.github.act(|world| world.name_repo(self.id, name).map(drop));
    }

    pub fn archive(&self) {
        self.set(|repo| repo.archived = true);
    }

    pub fn unarchive(&self) {
        self.set(|repo| repo.archived = false);
    }

    pub fn delete_repo(&self) {
        self.github
            .act(|world| world.repos.remove(&self.id).map(drop).ok_or_else(Refusal::not_found));
    }
}
