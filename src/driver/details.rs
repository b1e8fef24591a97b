//! The facts that cost more to read, and are read only in the stages that need them.

use super::{Cause, Driver, Error, FAILURES_TO_SHOW, Host, Result};
use crate::domain::{Pull, Rights, Sha};
use crate::forge;
use crate::workflow::{Base, Details, Unreadable};

impl Driver {
    /// Whether the stage needs details that have not been asked for.
    pub(super) fn lacks_details(&self, host: &impl Host) -> bool {
        self.observed.as_ref().is_some_and(|observed| observed.open_pull().is_some())
            && Details::needed(&self.record, &host.policy()) > self.last_read.tried
    }

    /// What cannot be read stays unknown, and the plan goes ahead without it.
    pub(super) async fn read_details(&mut self, host: &impl Host) {
        if !self.lacks_details(host) {
            return;
        }
        let Err(error) = self.try_details(host).await else { return self.detail_failures = 0 };
        tracing::warn!("{error}");
        (self.last_read.tried, self.detail_failures) = (Details::Owners, self.detail_failures + 1);
        self.last_read
            .again_at
            .get_or_insert(error.retry_at(self.detail_failures, host.forge().now()));
        let is_denied = matches!(
            error.cause,
            Cause::Forge(forge::Error::Forbidden(_) | forge::Error::NotFound)
        );
        if let Some(observed) =
            self.observed.as_mut().filter(|_| self.detail_failures >= FAILURES_TO_SHOW)
        {
            observed.unreadable = Some(Unreadable { problem: error.to_string(), is_denied });
        }
    }

    async fn try_details(&mut self, host: &impl Host) -> Result<()> {
        let needed = Details::needed(&self.record, &host.policy());
        let tried = std::mem::replace(&mut self.last_read.tried, needed);
        let lacks = |level| tried < level && level <= needed;
        let Some(observed) = &mut self.observed else { return Ok(()) };
        let Some(pull) = observed.open_pull().cloned() else { return Ok(()) };
        if lacks(Details::Checks) {
            let checks = host.forge().checks(host.repo(), &pull).await;
            observed.checks =
                Some(checks.map_err(|it| Error::from(it).context("cannot read its checks"))?);
        }
        let tip = observed.checks.as_ref().ok_or("its base branch is unknown")?.base_tip.clone();
        if lacks(Details::Base) {
            let base = read_base(host, &pull, &tip, &observed.repo.default_branch).await;
            observed.base = Some(base.map_err(|it| it.context("cannot read its base branch"))?);
        }
        if lacks(Details::Owners) {
            let writers = observed.rights.iter().filter(|(_, rights)| **rights == Rights::Write);
            let account = observed.installation.account.to_lowercase();
            let people: Vec<_> = writers.map(|(login, _)| login.clone()).chain([account]).collect();
            observed.ownership = Some(host.ownership(&pull, &tip, &people).await?);
        }
        Ok(())
    }
}

async fn read_base(host: &impl Host, pull: &Pull, tip: &Sha, default_branch: &str) -> Result<Base> {
    // A pull request from the default branch, such as a back-port, is nobody's parent.
    let parents = match pull.base_branch == default_branch {
        true => Vec::new(),
        false => host.forge().pulls(host.repo(), Some(&pull.base_branch)).await?,
    };
    let parent_pull = parents.iter().find(|parent| parent.open).map(|parent| parent.number);
    Ok(Base { tip: tip.clone(), is_in_head: host.is_ancestor(tip, &pull.head).await?, parent_pull })
}
