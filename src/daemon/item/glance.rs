//! Keeping an eye on what the issue list does not show.

use super::Driver;
use crate::domain::{Check, Number, Pull};
use crate::forge::github::RepoApi;
use crate::workflow::{Glance, Observed};

/// How much rarer than the poll a glance at a waiting pull request is.
const SLOW_GLANCE: u32 = 10;

/// What was observed of the things that a pull request waits for.
struct Watched {
    pull: Pull,
    checks: Option<Vec<Check>>,
    workflows: Option<Vec<Check>>,
    parent_pull: Option<Number>,
}

impl Driver {
    /// Ends when the pull request or what it waits for differs from the observation.
    pub(super) fn glancing(&self, glance: Option<Glance>) -> impl Future<Output = ()> + use<> {
        let (daemon, repo) = (self.daemon.clone(), self.repo.clone());
        let known = glance.and_then(|glance| Some((glance, Watched::of(self.observed.as_ref()?)?)));
        async move {
            let Some((glance, watched)) = known else { return std::future::pending().await };
            loop {
                let slowness = if glance == Glance::Checks { 1 } else { SLOW_GLANCE };
                tokio::time::sleep(repo.poll_interval(&daemon) * slowness).await;
                let per_minute = daemon.config().github.requests_per_minute;
                daemon.polls.admit(watched.requests(), per_minute).await;
                if watched.has_changed(&repo.api).await {
                    return;
                }
            }
        }
    }
}

impl Watched {
    fn of(observed: &Observed) -> Option<Self> {
        let checks = observed.checks.as_ref();
        Some(Self {
            pull: observed.pull.clone()?,
            checks: checks.map(|checks| checks.head.clone()),
            workflows: checks.map(|checks| checks.workflows.clone()).filter(|it| !it.is_empty()),
            parent_pull: observed.base.as_ref().and_then(|base| base.parent_pull),
        })
    }

    fn requests(&self) -> u32 {
        1 + 2 * u32::from(self.checks.is_some())
            + u32::from(self.workflows.is_some())
            + u32::from(self.parent_pull.is_some())
    }

    async fn has_changed(&self, api: &RepoApi) -> bool {
        let Pull { number, head, .. } = &self.pull;
        if api.pull(*number).await.is_ok_and(|now| now != self.pull) {
            return true;
        }
        if let Some(checks) = &self.checks
            && api.checks(head).await.is_ok_and(|now| now != *checks)
        {
            return true;
        }
        if let Some(workflows) = &self.workflows
            && api.unfinished_workflows(head).await.is_ok_and(|now| now != *workflows)
        {
            return true;
        }
        match self.parent_pull {
            Some(parent) => api.pull(parent).await.is_ok_and(|parent| !parent.open),
            None => false,
        }
    }
}
