//! Granting a refused host, and taking a grant back.

use crate::daemon::mailboxes::Message;
use crate::daemon::repo::Repo;
use crate::daemon::services::Change;
use crate::domain::host_means;
use anyhow::{Result, bail};
use std::sync::Arc;

pub fn allow(repo: &Arc<Repo>, host: &str) -> Result<String> {
    let name = &repo.name;
    let Some((entry, items)) = repo.services.store.allow_host(repo.id, host)? else {
        bail!("No run in {name} was refused {host}. To allow it anyway, add it to `allow_hosts`.");
    };
    show_grants(repo)?;
    for item in items {
        repo.services.announce(Change::Item(item));
        repo.items.send(item.number, Message::Retry);
    }
    Ok(format!("New runs in {name} may reach {entry}. What it blocked tries again."))
}

pub fn withdraw(repos: &[Arc<Repo>], host: &str) -> Result<String> {
    let mut done = Vec::new();
    for repo in repos {
        for entry in repo.services.store.withdraw_host(repo.id, host)? {
            done.push(format!("The grant of {entry} in {} is withdrawn.", repo.name));
        }
        show_grants(repo)?;
    }
    let configures =
        |repo: &&Arc<Repo>| repo.policy().allow_hosts.iter().any(|entry| host_means(entry, host));
    if let Some(Repo { name, .. }) = repos.iter().find(configures).map(Arc::as_ref) {
        done.push(format!("{name} may still reach {host}: remove it from `allow_hosts`."));
        bail!(done.join(" "));
    }
    if done.is_empty() {
        bail!("There is no grant of {host}. `fullsend hosts` lists them.");
    }
    Ok(done.join(" ") + " A run that is under way keeps it until it ends.")
}

fn show_grants(repo: &Repo) -> Result<()> {
    let grants = repo.services.store.allowed_hosts(repo.id)?;
    repo.state.lock().allowed_hosts = grants;
    repo.services.announce(Change::Health);
    Ok(())
}
