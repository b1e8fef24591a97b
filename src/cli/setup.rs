//! `fullsend setup`

use super::context::{Context, describe_agent};
use super::output::{self, Unsuccessful, prefixed};
use super::progress::Progress;
use super::{local, verify};
use crate::agent::Agent;
use crate::budget::meter_without_daemon;
use crate::config::{self, Config, RepoSettings};
use crate::domain::{RepoName, Role, Sha, cost};
use crate::git::origin_of_current_checkout;
use crate::runner::Proposal;
use crate::workbench::Target;
use anyhow::{Context as _, Result};
use std::io::{IsTerminal, stdin};
use std::path::Path;

pub async fn run(context: &Context, named: Option<RepoName>, save: bool) -> Result<()> {
    let config = context.config(named.as_slice())?;
    let (progress, runner) = (Progress::new(), local::runner(context, &config).await?);
    let transcript = progress.transcript();
    let (entry, target, commit) = match named.and(config.repos.first()) {
        Some(repo) => {
            let (forge, _) = context.sign_in(config.forge(repo.forge.as_deref())).await?;
            let target = context.target(&config, &*forge, repo).await?;
            let commit = target.fetch(&transcript, &target.default_branch).await?;
            (Some(repo.clone()), target, commit)
        }
        None => this_clone(context, &config).await?,
    };
    let name = &target.policy.coder;
    config.check_key(name, &context.secrets)?;
    let settings = config.agents.get(name).context("The coder's agent is not configured")?;
    let spender = entry.as_ref().map_or(&target.name, |entry| &entry.name);
    let meter = meter_without_daemon(&config, &context.paths, spender, Role::Setup)?;
    let scratch = crate::temp::folder()?;
    let file = scratch.path().join("agent.json");
    let agent = Agent::new(settings, &context.secrets, meter, transcript.clone(), file)?
        .with_command_timeout(config.sandbox.command_timeout);
    let most = cost(config.budget.run_usd, false);
    transcript.note(format!("Asking {}, for {most} at most.", describe_agent(settings)));

    let proposal =
        progress.during(runner.propose_commands(&target, &transcript, agent, &commit)).await;
    let spent = progress.spent();
    if spent.usd > 0.0 {
        transcript.note(format!("That cost {}.", cost(spent.usd, spent.estimated)));
    }
    let proposal = proposal?;
    let summary = prefixed("  | ", &proposal.commands.summary);
    output::print(&format!(
        "\nThe agent says:\n{summary}{}",
        verify::describe(&proposal.tests, false)
    ))?;
    if !proposal.is_proved() {
        output::print("No commands were proved, so none are offered.")?;
        return Err(Unsuccessful.into());
    }
    offer(context, &config, entry.as_ref(), &proposal, save)
}

/// With the repository of its `origin`, if that can have an entry.
async fn this_clone(
    context: &Context,
    config: &Config,
) -> Result<(Option<RepoSettings>, Target, Sha)> {
    let origin = origin_of_current_checkout(Path::new("."));
    let entry = origin.and_then(|url| config.repo_of_origin(&url, &context.secrets));
    let (target, head) = local::target(context, local::policy(config), Some("HEAD")).await?;
    Ok((entry, target, head))
}

fn offer(
    context: &Context,
    config: &Config,
    entry: Option<&RepoSettings>,
    proposal: &Proposal,
    save: bool,
) -> Result<()> {
    let (setup, test) = (&proposal.commands.setup, &proposal.commands.test);
    if proposal.offline_failure.is_some() {
        output::print(
            "This `setup` always needs the network, so a change to a file that it reads waits for a go-ahead.",
        )?;
    }
    let path = config.path.as_ref().unwrap_or(&context.paths.config_file);
    let lines = config::with_commands("", entry, setup, test)?;
    output::print(&format!(
        "\nThese worked in a clean sandbox. They go in {}:\n\n{lines}",
        path.display()
    ))?;
    let is_watched = |name| context.config(&[]).is_ok_and(|it| it.repo(name).is_some());
    let effect = match entry.map(|entry| &entry.name) {
        Some(name) if is_watched(name) => String::new(),
        Some(name) => format!(" The daemon then watches {name}."),
        None => " They then apply to every repository that has none of its own.".into(),
    };
    if !save {
        if !stdin().is_terminal() {
            return output::print("\nNothing was saved. Add them there, or run this with --save.");
        }
        output::print(&format!("\nSave them?{effect} [y/N]"))?;
        let answer = stdin().lines().next().transpose()?.unwrap_or_default();
        if !matches!(&*answer.trim().to_lowercase(), "y" | "yes") {
            return output::print("Nothing was saved.");
        }
    }
    config::save_commands(path, entry, setup, test, &context.secrets)?;
    output::print(&format!("Saved.{effect}"))
}
