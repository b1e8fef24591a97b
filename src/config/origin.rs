//! Whether a URL leads to the configured GitHub.

use super::{ForgeSettings, Secrets};
use crate::domain::{RepoHost, RepoName};
use std::process::{Command, Stdio};

impl ForgeSettings {
    /// The bare name, unless it was written as a URL of some other host.
    pub fn own_repo(&self, name: &RepoName, environment: &Secrets) -> Result<RepoName, String> {
        match name.host() {
            Some(host) if !self.serves(host, environment) => Err(format!(
                "{} is not {}, the GitHub that fullsend is set to use. For GitHub Enterprise set \
                 `api_url` under [github]. No other kind of host is supported",
                if host.name.is_empty() { "A local folder" } else { &host.name },
                self.host()
            )),
            _ => Ok(name.without_host()),
        }
    }

    /// The repository that a clone's `origin` leads to, if that is on this GitHub.
    pub fn repo_of_origin(&self, origin: &str, environment: &Secrets) -> Option<RepoName> {
        let name = origin.parse().ok().filter(|name: &RepoName| name.host().is_some())?;
        self.own_repo(&name, environment).ok()
    }

    fn serves(&self, host: &RepoHost, environment: &Secrets) -> bool {
        if self.is_named(&host.name) {
            return true;
        }
        host.is_ssh
            && match ssh_destination(&host.name, environment) {
                Some(destination) => self.is_named(&destination),
                None => self.has_alias(&host.name),
            }
    }

    fn is_named(&self, name: &str) -> bool {
        let own = self.hostname();
        let bare = ["www.", "ssh."].iter().find_map(|prefix| name.strip_prefix(prefix));
        // An API on this computer is a tunnel or a cache, which can stand for github.com too.
        let is_tunnel = super::values::is_loopback(&self.api_url);
        [Some(name), bare].into_iter().flatten().any(|name| {
            name == own || name == self.api_host() || (is_tunnel && name == "github.com")
        })
    }

    /// The usual forms, for when ssh cannot say: `github.com-work`, `work.github.com`, `github-work`.
    fn has_alias(&self, alias: &str) -> bool {
        let own = self.hostname();
        let first_label = own.split('.').next().unwrap_or_default();
        alias.ends_with(&format!(".{own}"))
            || [own, first_label].iter().filter_map(|start| alias.strip_prefix(start)).any(|rest| {
                (rest.is_empty() || rest.starts_with(['-', '_'])) && !rest.contains('.')
            })
    }

    /// What the store and the cache know it by. `[github]` has always gone by its host alone.
    pub fn storage_key(&self) -> String {
        let path = self.api_url.path().replace('/', "-");
        match (&self.name, self.api_url.port_or_known_default()) {
            (Some(_), Some(port)) => {
                format!("{}-{port}{}", self.api_host(), path.trim_end_matches('-'))
            }
            _ => self.api_host().into(),
        }
    }

    pub fn api_host(&self) -> &str {
        self.api_url.host_str().unwrap_or_default()
    }

    /// The host of the web pages and repositories, with its port if that is not the usual one.
    pub fn host(&self) -> String {
        let name = self.hostname();
        self.api_url.port().map_or(name.to_owned(), |port| format!("{name}:{port}"))
    }

    fn hostname(&self) -> &str {
        let api = self.api_host();
        let hosted = api == "api.github.com" || api.ends_with(".ghe.com");
        api.strip_prefix("api.").filter(|_| hosted).unwrap_or(api)
    }
}

/// The host that the user's SSH configuration puts in an alias's place. It connects to nothing.
fn ssh_destination(alias: &str, environment: &Secrets) -> Option<String> {
    let mut ssh = Command::new("ssh");
    ssh.args(["-G", "--", alias]).env_clear().env("PATH", environment.var("PATH")?);
    let output = ssh.stdin(Stdio::null()).output().ok()?;
    let settings = String::from_utf8_lossy(&output.stdout).to_lowercase();
    let destination = settings.lines().find_map(|line| line.strip_prefix("hostname "))?;
    (destination != alias).then(|| destination.to_owned())
}
