//! The checks that need no network: folders, daemon, sandbox, agents and signing.

use super::Report;
use crate::cli::context::{Context, describe_agent};
use crate::config::{AgentKind, AgentSettings, Config};
use crate::gateway::Registries;
use crate::model::{Pricing, Profile};
use crate::protocol::{Call, Client, ClientError, Reply};
use crate::sandbox::{Sandboxes, WorkspaceKind};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

const DAEMON_ANSWER: Duration = Duration::from_secs(10);

pub async fn check(context: &Context, config: &Config, report: &mut Report) {
    if let Err(error) = crate::cli::tui::check_settings(context, config) {
        report.fail(error.message, "Mend it under [dashboard].");
    }
    match context.paths.create() {
        Ok(()) => {
            daemon(context, report).await;
            sandbox(context, config, report).await;
        }
        Err(error) => report.fail(error.to_string(), "Check HOME and the XDG_* variables."),
    }
    registries(context, report);
    agents(context, config, report);
    commits(report).await;
}

fn registries(context: &Context, report: &mut Report) {
    let found = Registries::read(&context.secrets);
    let mut signed_in = BTreeMap::new();
    for registry in &found.list {
        *signed_in.entry(registry.url.as_str()).or_default() |= registry.credential.is_some();
    }
    for (url, signed_in) in signed_in {
        let login = if signed_in { ", with your login added outside the sandbox" } else { "" };
        report.ok(format!("Set-up may use your registry {url}{login}."));
    }
    for problem in &found.problems {
        report.warn(problem, "A set-up that needs it will fail.");
    }
}

async fn daemon(context: &Context, report: &mut Report) {
    let overview =
        async { Client::connect(&context.paths.socket).await?.call(Call::Overview).await };
    let logs = format!("Its log is in {}.", context.paths.log_dir.display());
    match tokio::time::timeout(DAEMON_ANSWER, overview).await {
        Ok(Ok(Reply::Overview(overview))) => {
            report.ok(format!("The daemon is running, as process {}.", overview.daemon.pid));
            let of_repos = overview
                .repos
                .into_iter()
                .filter_map(|repo| Some(format!("{}: {}", repo.name, repo.problem?)));
            for problem in overview.daemon.problems.into_iter().chain(of_repos) {
                report.warn(problem, &logs);
            }
        }
        Ok(Err(ClientError::NoDaemon)) => {
            report.ok("No daemon is running. `fullsend tui` starts one.")
        }
        Ok(Err(ClientError::Unreachable { socket, cause })) => {
            report.fail(format!("Cannot use {}: {cause}.", socket.display()), "Remove it.");
        }
        Ok(Err(error)) => report.fail(error.to_string(), logs),
        _ => {
            report.fail("The daemon does not answer.", format!("End it and start it again. {logs}"))
        }
    }
}

async fn sandbox(context: &Context, config: &Config, report: &mut Report) {
    let sandboxes = Sandboxes::new(&config.sandbox, &context.paths.cache_dir);
    let mut images: Vec<_> = config.repos.iter().map(|repo| repo.policy.image.as_deref()).collect();
    if images.is_empty() {
        images.push(None);
    }
    // Only whether there is an image decides the runtime.
    images.sort();
    images.dedup_by_key(|image| image.is_some());
    let mut seen = BTreeSet::new();
    for image in images {
        let runtime = match sandboxes.probe(image).await {
            Ok(runtime) if !seen.insert(runtime.name) => continue,
            Ok(runtime) => runtime,
            Err(trouble) => return report.trouble(trouble),
        };
        report.ok(format!("The sandbox is {} {}.", runtime.name, runtime.version));
        if runtime.workspace == WorkspaceKind::NewCopy {
            report.warn(
                "Each run starts on a new copy of its files, which is slow for a large project.",
                "Use bubblewrap or rootless Podman, with the cache folder on a local disk.",
            );
        }
        for gap in runtime.unenforced {
            report.warn(
                gap,
                "For every limit, use runtime = \"podman\" as an ordinary user, with cgroup v2.",
            );
        }
    }
}

fn agents(context: &Context, config: &Config, report: &mut Report) {
    let all = || config.agents.iter().map(|(name, agent)| (name.as_str(), agent)).collect();
    for (name, agent) in if config.repos.is_empty() { all() } else { config.agents_in_use() } {
        if let Err(trouble) = config.check_key(name, &context.secrets) {
            report.trouble(trouble);
        } else if let Some(program) = missing_program(agent) {
            let problem = format!("Agent {name} needs `{program}`, which is not on this computer.");
            let remedy = format!(
                "Install it, give its path as `command` under [agents.{name}], or name an `image` that has it."
            );
            if config.repos.iter().any(|repo| repo.policy.image.is_some()) {
                report.warn(problem, remedy);
            } else {
                report.fail(problem, remedy);
            }
        } else {
            report.ok(format!("Agent {name} is {}.", describe_agent(agent)));
        }
        let Some(model) = &agent.model else { continue };
        let profile = Profile::of(model);
        if profile.pricing == Pricing::Estimated {
            report.warn(
                format!(
                    "{} has no known price, so it is budgeted at ${} for a million tokens in and ${} out.",
                    model.name, profile.rates.input, profile.rates.output
                ),
                format!("Set `price` under [agents.{name}]."),
            );
        }
    }
}

/// A `command` agent's program may exist only inside the sandbox, so it is not looked for.
fn missing_program(agent: &AgentSettings) -> Option<&str> {
    let usual = match agent.kind {
        AgentKind::ClaudeCode => "claude",
        AgentKind::Codex => "codex",
        AgentKind::Builtin | AgentKind::Command => return None,
    };
    let program = agent.command.first().map_or(usual, String::as_str);
    let path = std::env::var_os("PATH").unwrap_or_default();
    (!std::env::split_paths(&path).any(|folder| folder.join(program).is_file())).then_some(program)
}

async fn commits(report: &mut Report) {
    match crate::git::check_identity().await {
        Ok(identity) => {
            let author = identity.author.unwrap_or_else(|| "the forge's account".into());
            let signing = identity
                .signing
                .map_or("unsigned".into(), |format| format!("signed with {format}"));
            report.ok(format!("Commits are by {author}, {signing}."));
        }
        Err(trouble) => report.trouble(trouble),
    }
}
