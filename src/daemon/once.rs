//! `--once`: work until everything waits on others.

use super::poller;
use super::watches::Watches;
use anyhow::bail;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(20);

pub async fn work_until_idle(watches: &Watches) -> anyhow::Result<()> {
    let mut is_first = true;
    loop {
        let mut changed = 0;
        for repo in watches.repos() {
            let result = poller::poll(&repo).await;
            repo.set_problem(result.as_ref().err());
            changed += result.unwrap_or_default();
        }
        let interval = watches.repos().iter().map(|it| it.forge_settings().poll_interval).min();
        let patience = tokio::time::Instant::now() + interval.unwrap_or_default();
        let mut idle = is_idle(watches);
        let done = idle && changed == 0 && !is_first;
        // Polling goes on meanwhile, so that a push or a `/stop` still counts.
        while !idle && tokio::time::Instant::now() < patience {
            tokio::time::sleep(TICK).await;
            idle = is_idle(watches);
        }
        let mut problems = watches.repos().into_iter().filter_map(|repo| repo.status().problem);
        match problems.next() {
            Some(problem) if idle => bail!(problem),
            None if done => break,
            _ => is_first = false,
        }
    }
    match watches.repos().iter().find_map(|repo| repo.items.failure()) {
        Some(failure) => bail!(failure),
        None => Ok(()),
    }
}

fn is_idle(watches: &Watches) -> bool {
    let has_problem = !watches.services.problems.lock().is_empty();
    watches.repos().iter().all(|repo| {
        let status = repo.status();
        (status.synced || status.problem.is_some() || has_problem) && repo.items.are_idle()
    })
}
