//! `fullsend tui`

mod consent;
mod launch;

use super::context::{Context, unexpected};
use crate::config::{Config, ConfigError};
use crate::domain::RepoName;
use crate::protocol::{Call, Client, ClientError, Reply};
use crate::tui::{Keymap, Options, Theme};
use anyhow::Result;

pub async fn run(context: &Context, mut named: Vec<RepoName>, read_only: bool) -> Result<()> {
    let config = context.config(&named)?;
    check_settings(context, &config)?;
    crate::tui::require_terminal()?;
    let nothing_chosen = config.repos.is_empty();
    let (started_daemon, banner) = match Client::connect(&context.paths.socket).await {
        Ok(client) => {
            if nothing_chosen {
                named.extend(super::context::origin(&config).ok());
            }
            context.locate(&config, &mut named);
            (false, unwatched(client, &named).await?)
        }
        Err(ClientError::NoDaemon) if !read_only => {
            let config = context.watching(&mut named)?;
            if nothing_chosen {
                consent::ask_once(context, &config).await?;
            }
            (launch::daemon(context, &named, nothing_chosen).await?, None)
        }
        Err(error) => return Err(error.into()),
    };
    crate::tui::run(Options {
        socket: context.paths.socket.clone(),
        read_only,
        settings: config.dashboard,
        config_dir: context.paths.config_dir.clone(),
        banner,
        started_daemon,
    })
    .await
}

/// A mistake in a key or a theme is to be found before a daemon starts.
pub fn check_settings(context: &Context, config: &Config) -> Result<(), ConfigError> {
    let theme = Theme::load(config.dashboard.theme.as_deref(), &context.paths.config_dir);
    let checked = theme.and_then(|_| Keymap::new(&config.dashboard.keys));
    checked.map(drop).map_err(|error| ConfigError::new(error.to_string()))
}

/// A notice if the daemon that runs already does not watch what was asked for.
async fn unwatched(mut client: Client, named: &[RepoName]) -> Result<Option<String>> {
    if named.is_empty() {
        return Ok(None);
    }
    let (Reply::Preview(overview) | Reply::Overview(overview)) = client.call(Call::Watch).await?
    else {
        return Err(unexpected());
    };
    let missing = named.iter().find(|name| overview.repos.iter().all(|repo| repo.name != **name));
    Ok(missing.map(|name| {
        format!("The running daemon does not watch {name}. `fullsend shutdown` stops it.")
    }))
}
