//! Real merges, and the rules that hold them back.

use super::{Repo, person};
use crate::github::message::{Outcome, Refusal};
use fullsend::domain::{BranchRules, MergeMethod, Merged, Number, PullReviewState, Rights, Sha};
use git2::{Commit, Index, Oid, Sort, Tree};
use regex::Regex;
use std::collections::HashMap;
use std::sync::LazyLock;

static CLOSING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+([\w.-]+/[\w.-]+)?#(\d+)\b")
        .expect("a fixed pattern")
});

fn not_mergeable(why: impl Into<String>) -> Refusal {
    Refusal::new(405, why)
}

impl Repo {
    fn ends(&self, number: Number) -> Outcome<(Commit<'_>, Commit<'_>)> {
        let pull = self.pull(number)?;
        Ok((self.resolve(&pull.base_branch)?, self.git.find_commit(pull.head)?))
    }

    /// Whether `mergeable` has been worked out for the present base and head.
    pub fn was_tried(&self, number: Number) -> Outcome<bool> {
        let (base, head) = self.ends(number)?;
        Ok(self
            .pull(number)?
            .trial
            .is_some_and(|trial| (trial.0, trial.1) == (base.id(), head.id())))
    }

    pub fn mergeable(&mut self, number: Number) -> Outcome<bool> {
        if !self.was_tried(number)? {
            let trial = {
                let (base, head) = self.ends(number)?;
                (base.id(), head.id(), !self.git.merge_commits(&base, &head, None)?.has_conflicts())
            };
            self.pull_mut(number)?.trial = Some(trial);
        }
        Ok(self.pull(number)?.trial.is_some_and(|trial| trial.2))
    }

    /// The first rule of the base branch that is not met.
    pub fn unmet_rule(&self, number: Number, as_admin: bool) -> Outcome<Option<String>> {
        let pull = self.pull(number)?;
        let mut stances = HashMap::new();
        for review in
            pull.reviews.iter().filter(|review| review.state != PullReviewState::Commented)
        {
            let role = review.author.as_ref().and_then(|author| self.role(author));
            if role.is_some_and(|role| role.rights() == Rights::Write) {
                stances.insert(&review.author, review.state);
            }
        }
        let count = |wanted| stances.values().filter(|&&state| state == wanted).count();
        let head = Sha(pull.head.to_string());
        let unmet = |rules: &BranchRules| {
            let needed = rules.required_approvals as usize;
            if count(PullReviewState::Approved) < needed {
                return Some(format!("At least {needed} approving review is required."));
            }
            if needed > 0 && count(PullReviewState::ChangesRequested) > 0 {
                return Some("A reviewer has requested changes.".into());
            }
            let missing =
                rules.required_checks.iter().find(|name| !self.has_passed(&head, name))?;
            Some(format!("Required status check \"{missing}\" is expected."))
        };
        let classic = self.protection.get(&pull.base_branch).filter(|_| !as_admin);
        Ok(classic.into_iter().chain(self.rulesets_of(&pull.base_branch)).find_map(unmet))
    }

    pub fn has_merge_queue(&self, number: Number) -> Outcome<bool> {
        Ok(self.rulesets_of(&self.pull(number)?.base_branch).any(|rules| rules.merge_queue))
    }

    pub fn check_ready(&self, number: Number, expected_head: Option<&str>) -> Outcome<()> {
        let pull = self.pull(number)?;
        if !self.item(number)?.issue.open || pull.draft {
            return Err(not_mergeable("Pull Request is not mergeable"));
        }
        if expected_head.is_some_and(|head| head != pull.head.to_string()) {
            return Err(Refusal::new(
                409,
                "Head branch was modified. Review and try the merge again.",
            ));
        }
        Ok(())
    }

    /// The methods that the repository and every ruleset allow.
    pub fn methods_for(&self, number: Number) -> Outcome<Vec<MergeMethod>> {
        let mut methods = self.merge_methods.clone();
        let rulesets = self.rulesets_of(&self.pull(number)?.base_branch);
        for allowed in rulesets.filter_map(|rules| rules.merge_methods.as_ref()) {
            methods.retain(|method| allowed.contains(method));
        }
        Ok(methods)
    }

    pub fn merge(
        &mut self,
        by: &str,
        number: Number,
        method: MergeMethod,
        as_admin: bool,
    ) -> Outcome<Sha> {
        self.check_ready(number, None)?;
        if !self.methods_for(number)?.contains(&method) {
            return Err(not_mergeable(format!(
                "{method:?} merges are not allowed on this repository."
            )));
        }
        if let Some(rule) = self.unmet_rule(number, as_admin)? {
            return Err(not_mergeable(rule));
        }
        let bypassed = self.unmet_rule(number, false)?.is_some();
        let (commit, messages) = self.write_merge(by, number, method)?;
        let base_branch = self.pull(number)?.base_branch.clone();
        let commit = self.move_branch(by, &base_branch, commit)?;

        let merged = Merged { commit: Some(commit.clone()), by: person(by), at: self.site.now() };
        let pull = self.pull_mut(number)?;
        (pull.merged, pull.bypassed, pull.queued_by) = (Some(merged), bypassed, None);
        let body = self.happen(by, number, "merged", None)?.issue.body.clone();
        self.close(by, number, "")?;
        if base_branch == self.default_branch {
            self.close_fixed(by, &format!("{body}\n{messages}"))?;
        }
        Ok(commit)
    }

    fn close_fixed(&mut self, by: &str, text: &str) -> Outcome<()> {
        for found in CLOSING.captures_iter(text) {
            let here =
                found.get(1).is_none_or(|repo| repo.as_str().eq_ignore_ascii_case(&self.name));
            let number = found[2].parse().unwrap_or_default();
            if here && self.item(number).is_ok_and(|item| !item.issue.is_pull) {
                self.close(by, number, "completed")?;
            }
        }
        Ok(())
    }

    /// Gives the base's new head, and the messages of the commits that it takes in.
    fn write_merge(&self, by: &str, number: Number, method: MergeMethod) -> Outcome<(Oid, String)> {
        let (base, head) = self.ends(number)?;
        let mut walk = self.git.revwalk()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::REVERSE)?;
        walk.push(head.id())?;
        walk.hide(base.id())?;
        let mut commits =
            walk.map(|id| self.git.find_commit(id?)).collect::<Result<Vec<_>, _>>()?;
        commits.retain(|commit| commit.parent_count() < 2);
        let text = |commit: &Commit| String::from_utf8_lossy(commit.message_bytes()).into_owned();
        let messages = commits.iter().map(text).collect::<Vec<_>>().join("\n");

        let (merger, title) = (self.signature(by)?, &self.item(number)?.issue.title);
        let join = |message: String, parents: &[&Commit]| -> Outcome<Oid> {
            let tree = self.tree_of(self.git.merge_commits(&base, &head, None)?)?;
            Ok(self.git.commit(None, &merger, &merger, &message, &tree, parents)?)
        };
        let commit = match method {
            MergeMethod::Squash => join(format!("{title} (#{number})\n\n{messages}"), &[&base])?,
            MergeMethod::Merge => {
                join(format!("Merge pull request #{number}\n\n{title}\n"), &[&base, &head])?
            }
            MergeMethod::Rebase => {
                commits.iter().try_fold(base.id(), |tip, commit| -> Outcome<Oid> {
                    let tip = self.git.find_commit(tip)?;
                    let tree = self.tree_of(self.git.cherrypick_commit(commit, &tip, 0, None)?)?;
                    Ok(self.git.commit(
                        None,
                        &commit.author(),
                        &merger,
                        &text(commit),
                        &tree,
                        &[&tip],
                    )?)
                })?
            }
        };
        Ok((commit, messages))
    }

    fn tree_of(&self, mut index: Index) -> Outcome<Tree<'_>> {
        if index.has_conflicts() {
            return Err(not_mergeable("Pull Request has merge conflicts"));
        }
        Ok(self.git.find_tree(index.write_tree_to(&self.git)?)?)
    }
}
