//! Polling for what a pull request waits on, since the issue list does not show it.

use crate::daemon::repo::Repo;
use crate::workflow::{ExtraPoll, Observed};

/// How much rarer than the usual poll a slow one is.
const SLOWNESS: u32 = 10;

/// Ends when the pull request, or what it waits on, differs from the observation.
pub async fn until_changed(repo: &Repo, watched: Option<(ExtraPoll, &Observed)>) {
    let Some((pace, observed, known)) =
        watched.and_then(|(pace, it)| Some((pace, it, it.pull.as_ref()?)))
    else {
        return std::future::pending().await;
    };
    let (forge, name) = (repo.forge(), &repo.name);
    let parent = observed.base.as_ref().and_then(|base| base.parent_pull);
    let of_checks =
        observed.checks.as_ref().map_or(0, |it| 2 + u32::from(!it.workflows.is_empty()));
    loop {
        tokio::time::sleep(
            repo.poll_interval() * if pace == ExtraPoll::Slow { SLOWNESS } else { 1 },
        )
        .await;
        repo.admit_poll(1 + of_checks + u32::from(parent.is_some())).await;
        if forge.pull(name, known.number).await.is_ok_and(|now| now != *known) {
            return;
        }
        if let Some(checks) = &observed.checks
            && forge.checks_differ(name, &known.head, checks).await == Ok(true)
        {
            return;
        }
        if let Some(parent) = parent
            && forge.pull(name, parent).await.is_ok_and(|parent| !parent.open)
        {
            return;
        }
    }
}
