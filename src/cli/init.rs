//! `fullsend init`

use super::context::{Context, origin};
use super::output;
use crate::config::Config;
use crate::domain::RepoName;
use anyhow::{Context as _, Result, ensure};
use std::io::Write;

const EXAMPLE: &str = include_str!("../../fullsend.example.toml");
const EXAMPLE_REPO: &str = "[[repos]]\nname = \"owner/repo\"\n";

pub fn run(context: &Context, mut repos: Vec<RepoName>) -> Result<()> {
    let path = context.chosen_file.as_ref().unwrap_or(&context.paths.config_file);
    ensure!(!path.exists(), "{} exists already. Edit it, or move it away first.", path.display());
    if repos.is_empty() {
        repos.extend(origin(&Config::parse("", &[], &context.secrets)?).ok());
    }
    let config = Config::parse("", &repos, &context.secrets)?;
    let write = || {
        path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
        std::fs::File::create_new(path)?.write_all(text(&config, context).as_bytes())
    };
    write().with_context(|| format!("Cannot write {}", path.display()))?;
    let next =
        if repos.is_empty() { "Name a repository under [[repos]] in it. Then" } else { "Next," };
    output::print(&format!(
        "Wrote {}.\n{next} `fullsend doctor` checks the set-up and `fullsend tui` starts watching.",
        path.display()
    ))
}

/// The example, with the repositories and the agent that would be used now.
fn text(config: &Config, context: &Context) -> String {
    let entries: Vec<_> =
        config.repos.iter().map(|repo| format!("[[repos]]\nname = \"{}\"\n", repo.name)).collect();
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
