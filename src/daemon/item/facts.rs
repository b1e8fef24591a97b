//! The facts that cost more to read, and are read only in the stages that need them.

use super::Driver;
use super::drive::FAILURES_TO_SHOW;
use super::owners::read_ownership;
use crate::daemon::repo::Repo;
use crate::daemon::retry_time;
use crate::domain::Checks;
use crate::domain::{Attempt, Pull, Rights, Sha};
use crate::forge::github::{self, RepoApi};
use crate::workflow::{Base, Needs};
use anyhow::Context;

/// Which of them the present look has asked for.
#[derive(Default)]
pub struct Tried {
    checks: bool,
    base: bool,
    ownership: bool,
}

impl Driver {
    /// Whether the last plan led to a stage that needs facts which have not been asked for.
    pub(super) fn lacks_facts(&self) -> bool {
        let needs = Needs::of(&self.record, &self.repo.policy());
        self.observed.as_ref().is_some_and(|observed| observed.open_pull().is_some())
            && ((needs.checks && !self.last_look.tried.checks)
                || (needs.base && !self.last_look.tried.base)
                || (needs.ownership && !self.last_look.tried.ownership))
    }

    /// What cannot be read stays unknown, and the plan goes ahead without it.
    pub(super) async fn read_dearer_facts(&mut self) {
        let lacked_facts = self.lacks_facts();
        if let Err(error) = self.try_dearer_facts().await {
            tracing::warn!("{error:#}");
            self.last_look.tried = Tried { checks: true, base: true, ownership: true };
            self.failed_facts += 1;
            let is_denied = matches!(
                error.downcast_ref(),
                Some(github::Error::Forbidden(_) | github::Error::NotFound)
            );
            self.facts_problem =
                (self.failed_facts >= FAILURES_TO_SHOW).then(|| (format!("{error:#}"), is_denied));
            let again_at = retry_time(&error, self.failed_facts, self.daemon.now());
            self.last_look.again_at.get_or_insert(again_at);
        } else if lacked_facts {
            (self.failed_facts, self.facts_problem) = (0, None);
        }
    }

    async fn try_dearer_facts(&mut self) -> anyhow::Result<()> {
        let needs = Needs::of(&self.record, &self.repo.policy());
        let Some(observed) = &mut self.observed else { return Ok(()) };
        let Some(pull) = observed.open_pull().cloned() else { return Ok(()) };
        if needs.checks && !std::mem::replace(&mut self.last_look.tried.checks, true) {
            let change = self.record.attempts.last().and_then(Attempt::change);
            let has_workflows =
                change.is_some_and(|it| it.commit == pull.head && it.base_has_workflows);
            let (checks, base_tip) = read_checks(&self.repo.api, &pull, has_workflows)
                .await
                .context("cannot read its checks")?;
            (observed.checks, self.last_look.base_tip) = (Some(checks), Some(base_tip));
        }
        if needs.base && !std::mem::replace(&mut self.last_look.tried.base, true) {
            let tip = self.last_look.base_tip.as_ref().context("the base branch is unknown")?;
            let base = read_base(&self.repo, &pull, tip).await;
            observed.base = Some(base.context("cannot read its base branch")?);
        }
        if needs.ownership && !std::mem::replace(&mut self.last_look.tried.ownership, true) {
            let base = self.last_look.base_tip.as_ref().context("the base branch is unknown")?;
            let mut writers: Vec<String> = observed
                .rights
                .iter()
                .filter(|(_, rights)| **rights == Rights::Write)
                .map(|(login, _)| login.clone())
                .collect();
            writers.push(observed.account.to_lowercase());
            observed.ownership = Some(read_ownership(&self.repo, &pull, base, &writers).await?);
        }
        Ok(())
    }
}

async fn read_checks(
    api: &RepoApi,
    pull: &Pull,
    has_workflows: bool,
) -> github::Result<(Checks, Sha)> {
    let (branch, head) = tokio::try_join!(api.branch(&pull.base_branch), api.checks(&pull.head))?;
    let mut checks = Checks { head, rules: branch.rules, ..Checks::default() };
    if checks.depend_on_workflows() {
        checks.workflows = api.unfinished_workflows(&pull.head).await?;
    }
    if checks.depend_on_base() {
        let has_workflows =
            async { Ok(has_workflows || api.has_workflows(&pull.base_branch).await?) };
        (checks.base, checks.has_workflows) =
            tokio::try_join!(api.checks(&branch.head), has_workflows)?;
    }
    Ok((checks, branch.head))
}

async fn read_base(repo: &Repo, pull: &Pull, tip: &Sha) -> anyhow::Result<Base> {
    // A pull request from the default branch, such as a back-port, is nobody's parent.
    let parents = match pull.base_branch == repo.facts().default_branch {
        true => Vec::new(),
        false => repo.api.pulls_from_branch(&pull.base_branch).await?,
    };
    // The mirror has every head that was reviewed, so a tip that it lacks is not in this one.
    let is_in_head = repo.mirror().await?.is_ancestor(tip, &pull.head).await.unwrap_or(false);
    let parent_pull = parents.iter().find(|parent| parent.open).map(|parent| parent.number);
    Ok(Base { tip: tip.clone(), is_in_head, parent_pull })
}
