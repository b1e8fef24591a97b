//! `[github]` and `[forges.NAME]`.

use super::Secrets;
use super::table::{Checked, Table};
use super::values::{choice, count, duration, endpoint, home_path, pause, variable_name, word};
use crate::domain::ForgeKind;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use url::Url;

const GITEA_API: &str = "/api/v1";

#[derive(Debug, Clone, PartialEq)]
pub struct ForgeSettings {
    /// Its name under `[forges]`, or `None` for `[github]`.
    pub name: Option<String>,
    pub kind: ForgeKind,
    pub api_url: Url,
    /// The only place that a forge under `[forges]` takes its token from.
    pub token_env: Option<String>,
    pub poll_interval: Duration,
    pub idle_poll_interval: Duration,
    pub requests_per_minute: u32,
    pub write_interval: Duration,
    /// Authenticate as a GitHub App instead of with a token.
    pub app: Option<AppSettings>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct AppSettings {
    pub id: u64,
    pub private_key_path: PathBuf,
}

impl Default for ForgeSettings {
    fn default() -> Self {
        Self {
            name: None,
            kind: ForgeKind::GitHub,
            api_url: Url::parse("https://api.github.com").expect("a fixed URL"),
            token_env: None,
            poll_interval: Duration::from_secs(3),
            idle_poll_interval: Duration::from_secs(15),
            requests_per_minute: 180,
            write_interval: Duration::from_secs(1),
            app: None,
        }
    }
}

impl ForgeSettings {
    /// Its heading in the configuration.
    pub fn table(&self) -> String {
        self.name.as_ref().map_or("[github]".into(), |name| format!("[forges.{name}]"))
    }

    /// The key that holds its address, for messages.
    pub fn url_key(&self) -> String {
        format!("`{}` under {}", if self.name.is_some() { "url" } else { "api_url" }, self.table())
    }

    /// The variables that may hold its token, in the order in which they are tried.
    pub fn token_variables(&self) -> Vec<&str> {
        match &self.token_env {
            _ if self.app.is_some() => Vec::new(),
            Some(name) => vec![name],
            None if self.name.is_some() => Vec::new(),
            None if self.host() == "github.com" => vec!["GH_TOKEN", "GITHUB_TOKEN"],
            None => {
                vec!["GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITHUB_TOKEN", "GITHUB_ENTERPRISE_TOKEN"]
            }
        }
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

    /// The host of the web pages and repositories, with any unusual port and any sub-path.
    pub fn host(&self) -> String {
        let port = self.api_url.port().map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{port}/{}", self.hostname(), self.sub_path()).trim_end_matches('/').into()
    }

    pub(super) fn hostname(&self) -> &str {
        let api = self.api_host();
        let hosted = api == "api.github.com" || api.ends_with(".ghe.com");
        api.strip_prefix("api.").filter(|_| hosted).unwrap_or(api)
    }

    /// Empty, or like `git/`.
    pub fn sub_path(&self) -> &str {
        let path = self.api_url.path().strip_suffix(&GITEA_API[1..]).unwrap_or_default();
        path.trim_start_matches('/')
    }
}

pub(super) fn github(table: Option<Table>, secrets: &Secrets) -> Checked<ForgeSettings> {
    let mut github = ForgeSettings::default();
    let Some(mut table) = table else { return Ok(github) };
    table.set("api_url", &mut github.api_url, |text| {
        let url = endpoint(text)?;
        match url.host_str() {
            Some("github.com" | "www.github.com") => {
                Err("GitHub's API is at https://api.github.com".into())
            }
            _ => Ok(url),
        }
    })?;
    shared_keys(&mut table, &mut github, secrets)?;
    Ok(github)
}

pub(super) fn named(
    tables: Option<Table>,
    github: &ForgeSettings,
    secrets: &Secrets,
) -> Checked<BTreeMap<String, ForgeSettings>> {
    let mut forges = BTreeMap::<String, ForgeSettings>::new();
    for (name, mut table) in tables.map(Table::named_tables).transpose()?.unwrap_or_default() {
        let mut forge = ForgeSettings { name: Some(name.clone()), ..ForgeSettings::default() };
        let kind = table.get("kind", choice::<ForgeKind>)?;
        let url = table.get("url", endpoint)?;
        forge.token_env = table.get("token_env", variable_name)?;
        shared_keys(&mut table, &mut forge, secrets)?;
        let needs = |what: &str| table.mistake(&format!("needs {what}"));
        forge.kind = kind.ok_or_else(|| needs("`kind`: \"github\", \"gitea\" or \"forgejo\""))?;
        let url = url.ok_or_else(|| needs("`url`, such as \"https://git.example.org\""))?;
        forge.api_url = api_url(forge.kind, url);
        if forge.app.is_some() && forge.kind != ForgeKind::GitHub {
            return Err(table.mistake("cannot have `app`, which only GitHub has"));
        }
        if forge.app.is_none() && forge.token_env.is_none() {
            return Err(needs("`token_env`, the name of the variable that holds its token"));
        }
        let shares_a_token = |other: &&ForgeSettings| {
            other.host() != forge.host()
                && forge.token_variables().iter().any(|it| other.token_variables().contains(it))
        };
        if let Some(other) = forges.values().chain([github]).find(shares_a_token) {
            return Err(needs(&format!(
                "a `token_env` of its own. {} reads that variable, and a token goes to one forge only",
                other.table()
            )));
        }
        forges.insert(name, forge);
    }
    Ok(forges)
}

/// From the address of the site. That of the API is taken too.
fn api_url(kind: ForgeKind, mut url: Url) -> Url {
    let host = url.host_str().unwrap_or_default().to_owned();
    let site = host.trim_start_matches("www.").trim_start_matches("api.");
    let suffix = match kind {
        ForgeKind::GitHub if site == "github.com" || site.ends_with(".ghe.com") => {
            return Url::parse(&format!("https://api.{site}")).unwrap_or(url);
        }
        ForgeKind::GitHub => "/api/v3",
        ForgeKind::Gitea | ForgeKind::Forgejo => GITEA_API,
    };
    let path = format!("{}{suffix}", url.path().trim_end_matches('/').trim_end_matches(suffix));
    url.set_path(&path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// Reads the table's last keys.
fn shared_keys(table: &mut Table, forge: &mut ForgeSettings, secrets: &Secrets) -> Checked<()> {
    table.set("poll_interval", &mut forge.poll_interval, duration)?;
    table.set("idle_poll_interval", &mut forge.idle_poll_interval, duration)?;
    table.set("requests_per_minute", &mut forge.requests_per_minute, count::<u32>)?;
    table.set("write_interval", &mut forge.write_interval, pause)?;
    forge.app = table.table("app")?.map(|table| app(table, secrets)).transpose()?;
    table.finish()
}

fn app(mut table: Table, secrets: &Secrets) -> Checked<AppSettings> {
    let id = table.get("id", count::<u64>)?;
    let path = table.get("private_key_path", word)?;
    table.finish()?;
    let (id, path) =
        id.zip(path).ok_or_else(|| table.mistake("needs `id` and `private_key_path`"))?;
    Ok(AppSettings { id, private_key_path: home_path(Path::new(&path), secrets) })
}
