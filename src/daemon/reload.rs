//! Follows the configuration file. A broken edit leaves the old configuration in force.

use super::item::Poke;
use super::repo::Repo;
use super::{Change, Daemon, lock};
use crate::config::{Config, GitHubSettings, SandboxSettings};
use crate::domain::State;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::Duration;

const LOOK_EVERY: Duration = Duration::from_secs(1);
const LOOKS_BETWEEN_RETRIES: u32 = 30;

pub async fn follow_configuration(daemon: Arc<Daemon>) {
    let chosen = daemon.config().path.clone();
    let file = chosen.clone().unwrap_or_else(|| daemon.paths.config_file.clone());
    let stamp = || {
        std::fs::metadata(&file).ok().map(|found| (found.ino(), found.len(), found.modified().ok()))
    };
    let (mut applied, mut last) = (stamp(), stamp());
    for look in 1.. {
        tokio::time::sleep(LOOK_EVERY).await;
        // An editor may be halfway through saving, so a change has to last for one look.
        let steady = std::mem::replace(&mut last, stamp()) == last;
        if steady && last != applied {
            applied = last;
            let problem = reload(&daemon, chosen.as_deref()).err();
            daemon.report(
                "configuration",
                problem.map(|error| format!("The edited configuration was not taken. {error:#}")),
            );
        } else if look % LOOKS_BETWEEN_RETRIES != 0 {
            continue;
        }
        match_repositories(&daemon).await;
    }
}

fn reload(daemon: &Arc<Daemon>, chosen: Option<&std::path::Path>) -> anyhow::Result<()> {
    let load = |named| Config::load(chosen, &daemon.paths, named, &daemon.secrets);
    let is_configured = daemon.unless_configured && !load(&[])?.repos.is_empty();
    let mut new = load(if is_configured { &[] } else { &daemon.named })?;
    new.check_keys(&daemon.secrets)?;
    let old = daemon.config();
    if new.repos.is_empty() {
        new.repos.clone_from(&old.repos);
    }
    let github = GitHubSettings {
        api_url: old.github.api_url.clone(),
        app: old.github.app.clone(),
        write_interval: old.github.write_interval,
        ..new.github.clone()
    };
    let sandbox = SandboxSettings {
        max_parallel: new.sandbox.max_parallel,
        transcripts_mb: new.sandbox.transcripts_mb,
        ..old.sandbox.clone()
    };
    let needs_restart = github != new.github || sandbox != new.sandbox;
    let notice = "Some changes under [github] or [sandbox] take effect only after a restart.";
    daemon.report("restart", needs_restart.then(|| notice.into()));
    daemon.slots.set_capacity(sandbox.max_parallel);
    daemon.config.send_replace(Arc::new(Config { github, sandbox, ..new }));
    tracing::info!("took the edited configuration");

    let config = daemon.config();
    for repo in daemon.repos() {
        let Some(settings) = config.repo(&repo.name) else { continue };
        lock(&repo.state).policy = Arc::new(settings.policy.clone());
        let held = [State::Blocked, State::ReadyForCoding, State::ReadyForMerge, State::Checking];
        for number in daemon.store.items_in(repo.id, &held)? {
            repo.poke(daemon, number, Poke::Retry);
        }
    }
    daemon.announce(Change::Everything);
    Ok(())
}

/// Starts and stops watches until they are those of the configuration.
async fn match_repositories(daemon: &Arc<Daemon>) {
    let config = daemon.config();
    let unwanted =
        |repo: &mut Arc<Repo>| repo.stop.is_cancelled() || config.repo(&repo.name).is_none();
    let dropped: Vec<_> = lock(&daemon.repos).extract_if(.., unwanted).collect();
    for repo in dropped {
        repo.stop.cancel();
        daemon.announce(Change::Everything);
    }
    let mut problem = None;
    for settings in &config.repos {
        if daemon.repos().iter().any(|repo| repo.name == settings.name) {
            continue;
        }
        let opened = Repo::open(daemon.clone(), settings.clone()).await;
        match opened.and_then(|repo| daemon.add_repo(repo.clone()).map(|()| repo)) {
            Ok(repo) => {
                repo.start(daemon, true);
                daemon.announce(Change::Everything);
            }
            Err(error) => problem = Some(format!("{error:#}")),
        }
    }
    daemon.report("repositories", problem);
}
