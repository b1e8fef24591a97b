//! Whether a repository has tests that fullsend knows how to run.

use super::Report;
use crate::agent::Transcript;
use crate::cli::context::Context;
use crate::config::{Config, RepoSettings};
use crate::forge::Forge;
use crate::workbench::{Projects, Recipe};
use anyhow::Result;
use std::time::Duration;

/// The first fetch of a large repository can take much longer, and is then left to the daemon.
const FETCH_TIME: Duration = Duration::from_secs(30);

pub async fn check(
    context: &Context,
    config: &Config,
    forge: &dyn Forge,
    repo: &RepoSettings,
    report: &mut Report,
) {
    let name = &repo.name;
    let remedy = format!("`fullsend setup {name}` has an agent work the commands out.");
    match repo.policy.test.as_deref().map(str::trim) {
        Some("") => return report.ok(format!("Tests are turned off for {name}.")),
        Some(_) => return report.ok(format!("{name} is tested with its configured command.")),
        None => {}
    }
    let recipe = tokio::time::timeout(FETCH_TIME, recipe(context, config, forge, repo)).await;
    let suites = match recipe.unwrap_or_else(|_| Err(anyhow::anyhow!("It took too long to fetch.")))
    {
        Ok(recipe) => recipe.suites,
        Err(error) => {
            return report.warn(format!("The files of {name} were not read."), error.to_string());
        }
    };
    let parts = |has_tests: bool| {
        let suites = suites.iter().filter(|suite| suite.command.is_some() == has_tests);
        suites.filter_map(|suite| suite.part.clone()).collect::<Vec<_>>().join(", ")
    };
    match (parts(true), parts(false)) {
        (tested, _) if tested.is_empty() => {
            report.warn(
                format!("No test command was found for {name}, so its changes are untested."),
                remedy,
            );
        }
        (tested, untested) => {
            report.ok(format!(
                "{name} is tested with {tested}. `fullsend verify` in a clone tries that."
            ));
            if !untested.is_empty() {
                report.warn(format!("No test command was found for {untested} of {name}."), remedy);
            }
        }
    }
}

async fn recipe(
    context: &Context,
    config: &Config,
    forge: &dyn Forge,
    repo: &RepoSettings,
) -> Result<Recipe> {
    let target = context.target(config, forge, repo).await?;
    let tip = target.fetch(&Transcript::heard_by(drop), &target.default_branch).await?;
    Ok(Recipe::new(Projects::default().at(&target.mirror, &tip).await?, &target.policy))
}
