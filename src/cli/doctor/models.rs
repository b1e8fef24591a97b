//! `fullsend doctor --models`: says what trying each model costs at most, and then tries it.

use super::Report;
use super::probe::{Allowance, Probe};
use crate::budget::meter_without_daemon;
use crate::cli::context::Context;
use crate::config::{AgentSettings, Config};
use crate::domain::{RepoName, Role, cost};
use anyhow::Result;

/// Where the calls are counted when no repository is configured.
const NO_REPOSITORY: &str = "fullsend/doctor";

pub async fn check(context: &Context, config: &Config, report: &mut Report) -> Result<()> {
    let mut agents: Vec<(&str, &AgentSettings)> = Vec::new();
    for (name, agent) in &config.agents {
        let is_alike = |(_, it): &(_, &AgentSettings)| {
            (it.kind, &it.model, it.effort) == (agent.kind, &agent.model, agent.effort)
        };
        if !agents.iter().any(is_alike) {
            agents.push((name, agent));
        }
    }
    let mut probes = Vec::new();
    for (name, agent) in agents {
        match Probe::of(name, agent, &context.secrets) {
            Ok(probe) => probes.extend(probe),
            Err(trouble) => report.trouble(trouble),
        }
    }
    if probes.is_empty() {
        report.warn("No model is tried.", "Give an agent a `model` and its key.");
        return Ok(());
    }
    // Rounded up, since it is a promise.
    let most = (probes.iter().map(Probe::most_usd).sum::<f64>() * 100.0).ceil() / 100.0;
    let names: Vec<_> = probes.iter().map(Probe::model_name).collect();
    report.note(format!(
        "Calling {} twice, for {} at most in all.",
        names.join(", "),
        cost(most, false)
    ));
    report.print()?;
    let spender: RepoName = match config.repos.first() {
        Some(repo) => repo.name.clone(),
        None => NO_REPOSITORY.parse().map_err(|error| anyhow::anyhow!("{error}"))?,
    };
    let meter = meter_without_daemon(config, &context.paths, &spender, Role::Setup)?;
    let allowance = Allowance::new(meter, most);
    for probe in probes {
        match probe.run(&allowance).await {
            Ok(fact) => report.ok(fact),
            Err(trouble) => report.trouble(trouble),
        }
        report.print()?;
    }
    let spent = allowance.spent();
    report.note(format!("That cost {}.", cost(spent.usd, spent.estimated)));
    Ok(())
}
