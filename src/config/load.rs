//! Finds and reads the configuration file.

use super::agents::agents;
use super::origin::on_two_forges;
use super::table::{Checked, Mistake, Table, Unknown};
use super::values::home_path;
use super::{
    AgentSettings, Config, Paths, Policy, RepoSettings, Secrets, forges, policy, sections,
};
use crate::domain::{RepoName, Trouble, TroubleKind};
use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

const LARGEST_FILE: u64 = 4 << 20;
const TABLES: [&str; 7] =
    ["defaults", "agents.main", "github", "forges.NAME", "sandbox", "budget", "dashboard"];
const NAMES_FOR_SECRETS: [&str; 3] = ["token", "api_key", "password"];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    pub path: Option<PathBuf>,
    pub line: Option<usize>,
    pub message: String,
}

impl ConfigError {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: None, line: None, message: message.into() }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.path, self.line) {
            (Some(path), Some(line)) => write!(f, "{}, line {line}: ", path.display())?,
            (Some(path), None) => write!(f, "{}: ", path.display())?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

impl Config {
    /// Reads `explicit`, else `FULLSEND_CONFIG`, else the default file if there is one.
    /// Repositories in `named` are watched instead of those that the file lists.
    pub fn load(
        explicit: Option<&Path>,
        paths: &Paths,
        named: &[RepoName],
        secrets: &Secrets,
    ) -> Result<Self, ConfigError> {
        let chosen = Self::chosen_file(explicit, secrets);
        let path = chosen.clone().unwrap_or_else(|| paths.config_file.clone());
        let in_file = |error| ConfigError { path: Some(path.clone()), ..error };
        let text = match read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound && chosen.is_none() => {
                return Self::parse("", named, secrets);
            }
            text => text.map_err(|error| in_file(unreadable(&error)))?,
        };
        let mut config = Self::parse(&text, &[], secrets).map_err(in_file)?;
        for forge in config.forges.values_mut().chain([&mut config.github]) {
            if let (Some(app), Some(folder)) = (&mut forge.app, path.parent()) {
                app.private_key_path = folder.join(&app.private_key_path);
            }
        }
        Self { path: Some(path), ..config }.watching(named, secrets)
    }

    /// The file that takes the default one's place, as an absolute path.
    pub fn chosen_file(explicit: Option<&Path>, secrets: &Secrets) -> Option<PathBuf> {
        let path = home_path(explicit.or(secrets.var("FULLSEND_CONFIG").map(Path::new))?, secrets);
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    pub fn parse(text: &str, named: &[RepoName], secrets: &Secrets) -> Result<Self, ConfigError> {
        let text = text.trim_start_matches('\u{feff}');
        let config = Self::from_toml(text, secrets).map_err(|mistake| ConfigError {
            path: None,
            line: Some(1 + text.bytes().take(mistake.at).filter(|byte| *byte == b'\n').count()),
            message: crate::guard::redact_secrets(&explain(&mistake)).into(),
        })?;
        config.watching(named, secrets)
    }

    /// With `named`, if there are any, in the place of the listed repositories.
    pub fn watching(self, named: &[RepoName], secrets: &Secrets) -> Result<Self, ConfigError> {
        let mut repos = if named.is_empty() { self.repos.clone() } else { Vec::new() };
        for name in named {
            let refusal = |problem: String| ConfigError::new(problem + ".");
            let entry = self.entry_for(name, secrets).map_err(refusal)?;
            match repos.iter().find(|repo| repo.name == entry.name) {
                None => repos.push(entry),
                Some(same) if same.forge == entry.forge => {}
                Some(other) => {
                    let [one, other] = [other, &entry].map(|it| self.forge(it.forge.as_deref()));
                    return Err(refusal(on_two_forges(&entry.name, one, other)));
                }
            }
        }
        Ok(Self { repos, ..self })
    }

    pub fn repo(&self, name: &RepoName) -> Option<&RepoSettings> {
        self.repos.iter().find(|repo| repo.name == *name)
    }

    /// The policy of a clone's `[[repos]]` entry, else `[defaults]`.
    pub fn policy_for_origin(&self, origin: Option<&str>) -> Policy {
        let entry = origin.and_then(|origin| self.repo_of_origin(origin, &Secrets::from_env()));
        entry.map_or_else(|| self.defaults.clone(), |entry| entry.policy)
    }

    /// The agents that some watched repository gives a role.
    pub fn agents_in_use(&self) -> BTreeMap<&str, &AgentSettings> {
        let policies = self.repos.iter().map(|repo| &repo.policy);
        let names = policies.flat_map(|policy| {
            [&policy.triage, &policy.coder].into_iter().chain(&policy.reviewers)
        });
        names.filter_map(|name| Some((name.as_str(), self.agents.get(name)?))).collect()
    }

    /// Whether every agent in use has its model's key.
    pub fn check_keys(&self, secrets: &Secrets) -> Result<(), Trouble> {
        self.agents_in_use().into_keys().try_for_each(|name| self.check_key(name, secrets))
    }

    pub fn check_key(&self, agent_name: &str, secrets: &Secrets) -> Result<(), Trouble> {
        let agent = self.agents.get(agent_name);
        let Some(model) = agent.and_then(|agent| agent.model.as_ref()) else { return Ok(()) };
        let any_key_serves =
            ["ANTHROPIC_API_KEY", "OPENAI_API_KEY"].iter().all(|name| secrets.var(name).is_none())
                && agents(None, secrets)
                    .is_ok_and(|unconfigured| unconfigured.get(agent_name) == agent);
        if any_key_serves {
            return Err(Trouble::new(
                TroubleKind::Key,
                "There is no model API key.",
                "Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or configure another agent under \
                 [agents.main]. `fullsend demo` needs no key.",
            ));
        }
        secrets.model_key(model).map(drop)
    }

    fn from_toml(text: &str, secrets: &Secrets) -> Checked<Self> {
        let mut top = Table::parse(text)?;
        let github = forges::github(top.table("github")?, secrets)?;
        let forges = forges::named(top.table("forges")?, &github, secrets)?;
        let sandbox = sections::sandbox(top.table("sandbox")?)?;
        let budget = sections::budget(top.table("budget")?)?;
        let dashboard = sections::dashboard(top.table("dashboard")?)?;
        let agents = agents(top.table("agents")?, secrets)?;
        let (defaults, listed) = (top.table("defaults")?, top.tables("repos")?);
        top.finish()?;
        let defaults = policy::defaults(defaults, &agents)?;
        let repos = Vec::new();
        let mut config = Self {
            path: None,
            github,
            forges,
            sandbox,
            budget,
            agents,
            defaults,
            repos,
            dashboard,
        };
        for table in listed {
            config.repos.push(policy::repo(table, &config, secrets)?);
        }
        Ok(config)
    }
}

fn explain(mistake: &Mistake) -> String {
    let message = mistake.message.trim_end_matches('.');
    let Some(Unknown { key, nearest }) = &mistake.unknown else { return format!("{message}.") };
    let knows_it = |table: &&str| {
        let line = format!("{table}.{} = 0", toml::Value::from(key.as_str()));
        let tried = Config::from_toml(&line, &Secrets::default());
        Table::parse(&line).is_ok() && tried.err().is_none_or(|it| it.unknown.is_none())
    };
    let advice = match TABLES.into_iter().find(knows_it) {
        Some(table) => format!("`{key}` in [{table}]. Move it there"),
        None if NAMES_FOR_SECRETS.contains(&&**key) => {
            format!("`{nearest}`. Secrets come from the environment, never from this file")
        }
        None => format!("`{nearest}`"),
    };
    format!("{message}. The nearest known key is {advice}.")
}

fn read(path: &Path) -> io::Result<String> {
    let mut text = String::new();
    let size = std::fs::File::open(path)?.take(LARGEST_FILE + 1).read_to_string(&mut text)?;
    if size as u64 > LARGEST_FILE { Err(io::ErrorKind::FileTooLarge.into()) } else { Ok(text) }
}

fn unreadable(error: &io::Error) -> ConfigError {
    ConfigError::new(match error.kind() {
        io::ErrorKind::NotFound => "there is no such file. `fullsend init` writes one.".into(),
        io::ErrorKind::InvalidData => "it is not UTF-8 text. Save it as UTF-8.".into(),
        io::ErrorKind::FileTooLarge => "it is over 4 MiB. Is it the right file?".into(),
        _ => format!("it cannot be read: {error}."),
    })
}
