//! Keeping an eye on what the issue list does not show.

use super::Driver;
use crate::workflow::Glance;

/// How much rarer than the poll a glance at a waiting pull request is.
const SLOW_GLANCE: u32 = 10;

impl Driver {
    /// Ends when the pull request or its checks differ from the observation.
    pub(super) fn glancing(&self, glance: Option<Glance>) -> impl Future<Output = ()> + use<> {
        let (daemon, repo) = (self.daemon.clone(), self.repo.clone());
        let known = self.observed.as_ref().and_then(|observed| {
            Some((
                glance?,
                observed.pull.clone()?,
                observed.checks.as_ref().map(|checks| checks.head.clone()),
            ))
        });
        async move {
            let Some((glance, pull, checks)) = known else { return std::future::pending().await };
            loop {
                let slowness = if glance == Glance::Checks { 1 } else { SLOW_GLANCE };
                tokio::time::sleep(repo.poll_interval(&daemon) * slowness).await;
                let requests = if checks.is_some() { 3 } else { 1 };
                daemon.polls.admit(requests, daemon.config().github.requests_per_minute).await;
                if repo.api.pull(pull.number).await.is_ok_and(|now| now != pull) {
                    return;
                }
                if let Some(checks) = &checks
                    && repo.api.checks(&pull.head).await.is_ok_and(|now| now != *checks)
                {
                    return;
                }
            }
        }
    }
}
