//! The one question before fullsend watches a checkout that nobody has named or configured.

use crate::cli::context::{Context, describe_agent};
use crate::cli::output::{self, table};
use crate::config::Config;
use crate::domain::cost;
use crate::sandbox::Sandboxes;
use anyhow::{Context as _, Result, ensure};
use std::fs::{self, File};
use std::io::Write;

/// Has a line for each repository that the user has agreed to.
const AGREED_FILE: &str = "agreed-repositories";

pub async fn ask_once(context: &Context, config: &Config) -> Result<()> {
    let Some(repo) = config.repos.first() else { return Ok(()) };
    let forge = config.forge(repo.forge.as_deref());
    let place = format!("{}/{}", forge.host(), repo.name);
    let file = context.paths.state_dir.join(AGREED_FILE);
    if fs::read_to_string(&file)
        .unwrap_or_default()
        .lines()
        .any(|line| line.eq_ignore_ascii_case(&place))
    {
        return Ok(());
    }
    context.paths.create()?;
    let (_, account) = context.sign_in(forge).await?;
    config.check_keys(&context.secrets)?;
    let sandboxes = Sandboxes::new(&config.sandbox, &context.paths.cache_dir);
    let runtime = sandboxes.probe(repo.policy.image.as_deref()).await?;
    let agents: Vec<_> = config.agents_in_use().into_values().map(describe_agent).collect();
    let [run, item, day] = [config.budget.run_usd, config.budget.item_usd, config.budget.day_usd]
        .map(|usd| cost(usd, false));
    let facts = [
        ("Repository", place.clone()),
        ("Posts as", account.login),
        ("Agent", agents.join("; ")),
        ("Sandbox", format!("{} {}", runtime.name, runtime.version)),
        ("Budget", format!("{run} a run, {item} an item, {day} a day")),
    ];
    output::print(&format!(
        "fullsend will triage new issues, open pull requests for them and review these.\n\
         Issues that exist already start only when you ask.\n\
         `fullsend init` writes a file in which you can change all of this.\n\n{}\n\
         Start watching? [Y/n]",
        table(facts.map(|(name, value)| [name.to_owned(), value]))
    ))?;
    let answer = std::io::stdin().lines().next().transpose()?;
    ensure!(
        answer.is_some_and(|answer| matches!(&*answer.trim().to_lowercase(), "" | "y" | "yes")),
        "Nothing was started."
    );
    let remembered = File::options().create(true).append(true).open(&file);
    remembered
        .and_then(|mut file| writeln!(file, "{place}"))
        .with_context(|| format!("Cannot write {}", file.display()))
}
