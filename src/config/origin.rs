//! Which forge a repository's name or URL leads to.

use super::{Config, ForgeSettings, RepoSettings, Secrets};
use crate::domain::{ForgeKind, RepoHost, RepoName};
use std::process::{Command, Stdio};

impl Config {
    /// The forge of that name, or else the default one.
    pub fn forge(&self, name: Option<&str>) -> &ForgeSettings {
        name.and_then(|name| self.forges.get(name)).unwrap_or(&self.github)
    }

    /// The forges that have a watched repository.
    pub fn forges_in_use(&self) -> impl Iterator<Item = &ForgeSettings> {
        self.all_forges().filter(|forge| self.repos.iter().any(|repo| repo.forge == forge.name))
    }

    pub(super) fn all_forges(&self) -> impl Iterator<Item = &ForgeSettings> {
        std::iter::once(&self.github).chain(self.forges.values())
    }

    /// The bare name, unless it was written as a URL that leads to no forge, or to the wrong one.
    pub fn own_repo(&self, name: &RepoName, environment: &Secrets) -> Result<RepoName, String> {
        Ok(self.locate(name, environment)?.1.without_host())
    }

    /// The repository's entry, or one with the defaults.
    pub fn entry_for(
        &self,
        name: &RepoName,
        environment: &Secrets,
    ) -> Result<RepoSettings, String> {
        let (forge, name) = self.locate(name, environment)?;
        Ok(self.repo(&name).cloned().unwrap_or_else(|| RepoSettings {
            forge: forge.name.clone(),
            name: name.without_host(),
            policy: self.defaults.clone(),
        }))
    }

    /// The repository that a clone's `origin` leads to, if that is on one of the forges.
    pub fn repo_of_origin(&self, origin: &str, environment: &Secrets) -> Option<RepoSettings> {
        let name = origin.parse().ok().filter(|name: &RepoName| name.host().is_some())?;
        self.entry_for(&name, environment).ok()
    }

    /// A repository's forge and its name there, which keeps any URL that it was given by.
    pub fn locate(
        &self,
        name: &RepoName,
        environment: &Secrets,
    ) -> Result<(&ForgeSettings, RepoName), String> {
        let listed_on = |name: &RepoName| Some(self.forge(self.repo(name)?.forge.as_deref()));
        let Some(host) = name.host() else {
            let forge = listed_on(name).unwrap_or(&self.github);
            return Ok((forge, forge.own_repo(name, environment)?));
        };
        let mut found: Vec<_> = self
            .all_forges()
            .filter_map(|forge| Some((forge, forge.own_repo(name, environment).ok()?)))
            .collect();
        let fit = |(forge, name): &(&ForgeSettings, RepoName)| {
            let is_exact = host.is_ssh || forge.has_port(host);
            let depth = if host.is_ssh { 0 } else { forge.sub_path().len() };
            (is_exact, depth, listed_on(name) == Some(*forge), forge.name.is_some())
        };
        let best = found.iter().map(fit).max();
        found.retain(|candidate| Some(fit(candidate)) == best);
        match &found[..] {
            [] => Err(self.unknown_host(host)),
            [(forge, name)] => match listed_on(name).filter(|listed| listed != forge) {
                Some(listed) => Err(on_two_forges(name, listed, forge)),
                None => Ok((forge, name.clone())),
            },
            [(first, name), (second, _), ..] => Err(format!(
                "{name} could be on {} or on {}. Give it an entry under [[repos]], with `forge`",
                first.table(),
                second.table()
            )),
        }
    }

    fn unknown_host(&self, host: &RepoHost) -> String {
        let known: Vec<_> = self.all_forges().map(ForgeSettings::host).collect();
        let port = host.port.filter(|_| !host.is_ssh).map(|port| format!(":{port}"));
        format!(
            "{}{} is not {}, which fullsend is set to use. Add a Gitea, a Forgejo or another \
             GitHub under [forges.NAME], or set `api_url` under [github]",
            if host.name.is_empty() { "A local folder" } else { &host.name },
            port.unwrap_or_default(),
            known.join(" or ")
        )
    }
}

pub(super) fn on_two_forges(name: &RepoName, one: &ForgeSettings, other: &ForgeSettings) -> String {
    format!(
        "{name} is on both {} and {}. Items go by OWNER/REPO, so fullsend can watch only one of them",
        one.host(),
        other.host()
    )
}

impl ForgeSettings {
    /// The name on this forge, unless it was written as a URL of some other place.
    pub(super) fn own_repo(
        &self,
        name: &RepoName,
        environment: &Secrets,
    ) -> Result<RepoName, String> {
        let found = match name.host() {
            None if self.kind == ForgeKind::GitHub && name.owner().contains('.') => {
                return Err(format!("{name} is not a repository: write OWNER/REPO or its URL"));
            }
            None => Some(name.clone()),
            Some(host) if !self.serves(host, environment) => None,
            // SSH knows nothing of a web server's sub-path.
            Some(host) => name.below(if host.is_ssh { "" } else { self.sub_path() }),
        };
        found.ok_or_else(|| {
            format!("this is no repository on {}, as {} is", self.host(), self.table())
        })
    }

    fn serves(&self, host: &RepoHost, environment: &Secrets) -> bool {
        if !host.is_ssh {
            // The API of `[github]` may be on another port than its site.
            return self.is_named(&host.name) && (self.name.is_none() || self.has_port(host));
        }
        self.is_named(&host.name)
            || match ssh_destination(&host.name, environment) {
                Some(destination) => self.is_named(&destination),
                None => self.has_alias(&host.name),
            }
    }

    fn has_port(&self, host: &RepoHost) -> bool {
        [self.api_url.port(), self.api_url.port_or_known_default()].contains(&host.port)
    }

    fn is_named(&self, name: &str) -> bool {
        let own = self.hostname();
        let bare = ["www.", "ssh."].iter().find_map(|prefix| name.strip_prefix(prefix));
        // An API on this computer is a tunnel or a cache, which can stand for github.com too.
        let is_tunnel = self.name.is_none() && super::values::is_loopback(&self.api_url);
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
