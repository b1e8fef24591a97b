//! What every command starts from: the folders, the configuration and the daemon.

use crate::config::{
    AgentKind, AgentSettings, Config, ConfigError, ForgeSettings, Paths, RepoSettings, Secrets,
};
use crate::domain::{Detail, ItemRef, RepoName, Trouble, TroubleKind};
use crate::forge::{self, Account, Error, Forge};
use crate::git::{Mirror, Source};
use crate::protocol::{Call, Client, ClientError, Reply};
use crate::workbench::Target;
use anyhow::{Result, anyhow};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Context {
    /// The file that `--config` or `FULLSEND_CONFIG` names.
    pub chosen_file: Option<PathBuf>,
    pub paths: Paths,
    pub secrets: Secrets,
}

impl Context {
    pub fn discover(flag: Option<PathBuf>) -> Result<Self, ConfigError> {
        let secrets = Secrets::from_env();
        let chosen_file = Config::chosen_file(flag.as_deref(), &secrets);
        Ok(Self { chosen_file, paths: Paths::discover()?, secrets })
    }

    pub fn config(&self, named: &[RepoName]) -> Result<Config, ConfigError> {
        Config::load(self.chosen_file.as_deref(), &self.paths, named, &self.secrets)
    }

    /// The configuration with at least one repository. Where neither it nor `named` has one,
    /// the current checkout's is added to `named`.
    pub fn watching(&self, named: &mut Vec<RepoName>) -> Result<Config, ConfigError> {
        let mut config = self.config(named)?;
        if config.repos.is_empty() {
            named.push(origin(&config)?);
            config = self.config(named)?;
        }
        self.locate(&config, named);
        Ok(config)
    }

    /// Takes a server's sub-path out of each name. The URL stays, for a daemon to find the forge by.
    pub fn locate(&self, config: &Config, named: &mut [RepoName]) {
        for name in named {
            if let Ok((_, located)) = config.locate(name, &self.secrets) {
                *name = located;
            }
        }
    }

    pub async fn sign_in(
        &self,
        settings: &ForgeSettings,
    ) -> Result<(Arc<dyn Forge>, Account), Trouble> {
        let forge = forge::connect(settings, &self.secrets).await?;
        let account = forge.account().await.map_err(|error| {
            let remedy = match (&error, &settings.token_env) {
                (Error::Unauthorized, _) if settings.app.is_some() => {
                    format!("Check `app` under {}.", settings.table())
                }
                (Error::Unauthorized, Some(variable)) => format!("Set a new token in {variable}."),
                (Error::Unauthorized, None) => {
                    "Set a new token in GH_TOKEN, or run `gh auth login`.".into()
                }
                (Error::Forbidden(_), Some(variable)) => {
                    format!("Set a token in {variable} that may read its own account.")
                }
                (Error::RateLimited { .. }, _) => "Try again then.".into(),
                _ => format!("Check the network, and {}.", settings.url_key()),
            };
            let problem = format!("Cannot sign in to {}: {error}.", settings.host());
            Trouble::new(TroubleKind::Key, problem, remedy)
        })?;
        Ok((forge, account))
    }

    /// A repository on the forge, in the mirror that the daemon uses too.
    pub async fn target(
        &self,
        config: &Config,
        forge: &dyn Forge,
        repo: &RepoSettings,
    ) -> Result<Target> {
        let key = config.forge(repo.forge.as_deref()).storage_key();
        let facts = forge
            .repository(&repo.name)
            .await
            .map_err(|error| anyhow!("{} cannot be read: {error}.", repo.name))?;
        self.paths.create()?;
        Ok(Target {
            mirror: Mirror::open(&self.paths.mirror(&key, facts.id))?,
            source: Source::Remote(forge.remote(&repo.name, &facts).await?),
            name: facts.name,
            default_branch: facts.default_branch,
            policy: Arc::new(repo.policy.clone()),
            allowed_set_ups: Vec::new(),
            on_refused_host: Arc::new(|_| ()),
        })
    }

    pub async fn connect(&self) -> Result<Client> {
        let client = Client::connect(&self.paths.socket).await;
        if let Err(ClientError::NoDaemon) = client {
            // A mistake there is why none runs, or will keep the next one from starting.
            self.config(&[])?;
        }
        Ok(client?)
    }

    pub async fn call(&self, call: Call) -> Result<Reply> {
        Ok(self.connect().await?.call(call).await?)
    }
}

/// The current checkout's repository, if it is on one of the forges.
pub fn origin(config: &Config) -> Result<RepoName, ConfigError> {
    let url = crate::git::origin_of_current_checkout(Path::new(".")).ok_or_else(|| {
        ConfigError::new(
            "There is no repository to watch. Name one as OWNER/REPO, run this in its checkout, \
             or add it to the configuration (`fullsend init OWNER/REPO`).",
        )
    })?;
    // The URL is not shown, because it can hold a token.
    let Some(name) = url.parse().ok().filter(|name: &RepoName| name.host().is_some()) else {
        return Err(ConfigError::new(
            "This checkout's origin is not on a forge. Name the repository as OWNER/REPO.",
        ));
    };
    match config.locate(&name, &Secrets::from_env()) {
        Ok((forge, name)) if forge.name.is_some() => Ok(name),
        Ok((_, name)) => Ok(name.without_host()),
        Err(why) => Err(ConfigError::new(format!("This checkout's origin is not watched: {why}."))),
    }
}

pub fn describe_agent(agent: &AgentSettings) -> String {
    let kind = match agent.kind {
        AgentKind::Builtin => "the built-in agent".into(),
        AgentKind::ClaudeCode => "Claude Code".into(),
        AgentKind::Codex => "Codex".into(),
        AgentKind::Command => {
            format!("the command `{}`", agent.command.first().map_or("", String::as_str))
        }
    };
    let model = agent
        .model
        .as_ref()
        .map(|model| format!(", on {} ({})", model.name, model.provider.name()));
    kind + &model.unwrap_or_default()
}

pub async fn detail(client: &mut Client, item: ItemRef) -> Result<Box<Detail>> {
    match client.call(Call::Detail { item }).await? {
        Reply::Detail(detail) => Ok(detail),
        _ => Err(unexpected()),
    }
}

pub fn unexpected() -> anyhow::Error {
    anyhow!("The daemon answered another question. Run `fullsend shutdown` and start it again.")
}
