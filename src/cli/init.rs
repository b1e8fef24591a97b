//! `fullsend init`

use super::context::Context;
use super::output;
use crate::config::{Config, ConfigError, RepoSettings, Secrets, is_loopback};
use crate::domain::RepoName;
use crate::git::origin_of_current_checkout;
use anyhow::{Context as _, Result, ensure};
use std::io::Write;
use std::path::Path;
use url::Url;

const EXAMPLE: &str = include_str!("../../fullsend.example.toml");
const EXAMPLE_REPO: &str = "[[repos]]\nname = \"owner/repo\"\n";
const EXAMPLE_FORGE: &str = "# Example: a Gitea";

pub async fn run(context: &Context, mut repos: Vec<RepoName>, kind: Option<String>) -> Result<()> {
    let path = context.chosen_file.as_ref().unwrap_or(&context.paths.config_file);
    ensure!(!path.exists(), "{} exists already. Edit it, or move it away first.", path.display());
    let secrets = &context.secrets;
    let (unconfigured, mut advice) = (Config::parse("", &[], secrets)?, String::new());
    if repos.is_empty() {
        let origin = origin_of_current_checkout(Path::new(".")).and_then(|url| url.parse().ok());
        match origin.filter(|name: &RepoName| name.host().is_some()) {
            Some(name) if kind.is_some() || unconfigured.own_repo(&name, secrets).is_ok() => {
                repos.push(name)
            }
            Some(_) => {
                advice += "If this checkout is from a Gitea, remove that file and run `fullsend init --forge gitea`.\n"
            }
            None => {}
        }
    }
    let forges = forge_tables(&repos, kind.as_deref(), secrets).await?;
    let config = Config::parse(&forges, &repos, secrets)?;
    for forge in config.forges.values() {
        let variable = forge.token_env.as_deref().unwrap_or_default();
        advice += &format!(
            "Set {variable} to a token for {}. docs/forges.md says how to make one.\n",
            forge.host()
        );
    }
    let text = text(&config, context).replacen(EXAMPLE_FORGE, &(forges + EXAMPLE_FORGE), 1);
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::File::create_new(path)?.write_all(text.as_bytes())
    };
    write().with_context(|| format!("Cannot write {}", path.display()))?;
    let next =
        if repos.is_empty() { "Name a repository under [[repos]] in it. Then" } else { "Next," };
    output::print(&format!(
        "Wrote {}.\n{advice}{next} `fullsend doctor` checks the set-up and `fullsend tui` starts watching.",
        path.display()
    ))
}

/// A table for each server that is not github.com.
async fn forge_tables(repos: &[RepoName], kind: Option<&str>, secrets: &Secrets) -> Result<String> {
    let mut tables = String::new();
    for repo in repos {
        let config = Config::parse(&tables, &[], secrets)?;
        let Some(site) = site_of(repo).filter(|_| config.own_repo(repo, secrets).is_err()) else {
            continue;
        };
        let kind = match kind {
            Some(kind) => kind.to_owned(),
            None => {
                let found = crate::forge::detect(&site).await.ok_or_else(|| {
                    ConfigError::new(format!(
                        "{site} does not answer as a Gitea or a Forgejo. Check the repository's URL, or name the kind with --forge."
                    ))
                })?;
                found.to_string().to_lowercase()
            }
        };
        let number = config.forges.len() + 1;
        let name = if number == 1 { kind.clone() } else { format!("{kind}{number}") };
        // GITHUB_TOKEN is for [github].
        let name = name.replace("github", "enterprise");
        tables += &format!(
            "[forges.{name}]\nkind = \"{kind}\"\nurl = \"{}\"\ntoken_env = \"{}_TOKEN\"\n\n",
            site.as_str().trim_end_matches('/'),
            name.to_uppercase()
        );
    }
    Ok(tables)
}

/// The address of the server that a repository's URL leads to.
fn site_of(repo: &RepoName) -> Option<Url> {
    let (host, (sub_path, _)) = (repo.host()?, repo.split_url()?);
    let mut site = Url::parse(&format!("https://{}", host.name)).ok()?;
    if is_loopback(&site) {
        site.set_scheme("http").ok()?;
    }
    if !host.is_ssh {
        site.set_port(host.port).ok()?;
        site.set_path(sub_path);
    }
    Some(site)
}

/// The example, with the repositories and the agent that would be used now.
fn text(config: &Config, context: &Context) -> String {
    let entry = |repo: &RepoSettings| {
        let forge = repo.forge.as_ref().map(|name| format!("forge = \"{name}\"\n"));
        format!("[[repos]]\nname = \"{}\"\n{}", repo.name, forge.unwrap_or_default())
    };
    let entries: Vec<_> = config.repos.iter().map(entry).collect();
    let entries =
        if entries.is_empty() { output::prefixed("#", EXAMPLE_REPO) } else { entries.join("\n") };
    let mut text = EXAMPLE.replace(EXAMPLE_REPO, &entries);
    let model = config.agents.values().find_map(|agent| agent.model.as_ref());
    if let Some(model) = model.filter(|model| context.secrets.model_key(model).is_ok()) {
        let key_variable = model.api_key_env.as_deref().unwrap_or_default();
        for (key, value) in [
            ("provider", model.provider.name()),
            ("model", &model.name),
            ("api_key_env", key_variable),
        ] {
            text = switched_on(&text, key, value);
        }
    }
    text
}

/// Sets the first `#key = "..."` to `value`.
fn switched_on(text: &str, key: &str, value: &str) -> String {
    let parts = text
        .split_once(&format!("#{key} = \""))
        .and_then(|(before, rest)| Some((before, rest.split_once('"')?.1)));
    parts.map_or(text.to_owned(), |(before, after)| format!("{before}{key} = \"{value}\"{after}"))
}
