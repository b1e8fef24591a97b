//! `--once`: work until everything waits on others.

use super::{Daemon, lock, poller};
use anyhow::bail;
use std::sync::Arc;
use std::time::Duration;

const TICK: Duration = Duration::from_millis(20);

pub async fn work_until_idle(daemon: &Arc<Daemon>) -> anyhow::Result<()> {
    let mut is_first = true;
    loop {
        let mut poked = 0;
        for repo in daemon.repos() {
            let result = poller::poll(daemon, &repo).await;
            repo.set_problem(daemon, result.as_ref().err());
            poked += result.unwrap_or_default();
        }
        let patience = tokio::time::Instant::now() + daemon.config().github.poll_interval;
        let mut idle = is_idle(daemon);
        let done = idle && poked == 0 && !is_first;
        // Polling goes on meanwhile, so that a push or a `/stop` still counts.
        while !idle && tokio::time::Instant::now() < patience {
            tokio::time::sleep(TICK).await;
            idle = is_idle(daemon);
        }
        let mut problems = daemon.repos().into_iter().filter_map(|repo| repo.status().problem);
        match problems.next() {
            Some(problem) if idle => bail!(problem),
            None if done => break,
            _ => is_first = false,
        }
    }
    match daemon.repos().iter().find_map(|repo| repo.drivers.failure()) {
        Some(failure) => bail!(failure),
        None => Ok(()),
    }
}

fn is_idle(daemon: &Daemon) -> bool {
    let has_problem = !lock(&daemon.problems).is_empty();
    daemon.repos().iter().all(|repo| {
        let status = repo.status();
        (status.synced || status.problem.is_some() || has_problem) && repo.drivers.are_idle()
    })
}
