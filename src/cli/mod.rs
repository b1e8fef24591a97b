//! The command line: a file per subcommand.

mod act;
mod allow;
mod args;
mod checkout;
mod context;
mod daemon;
mod demo;
mod doctor;
mod hosts;
mod init;
mod local;
mod logs;
mod manual;
mod output;
mod progress;
mod service;
mod setup;
mod show;
mod shutdown;
mod similar;
mod stats;
mod status;
mod tui;
mod verify;

use crate::config::ConfigError;
use crate::domain::Action;
use crate::protocol::Call;
use anyhow::Result;
use args::{Cli, Command};
use clap::Parser;
use context::Context;
use std::process::ExitCode;
use tokio::runtime::Builder;

/// The daemon mostly waits, and a thread for each core would only cost memory.
const DAEMON_THREADS: usize = 2;

/// Exits with 0 when done, 1 when refused or failed, and 2 for wrong usage or configuration.
pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Unsuccessful>() => ExitCode::FAILURE,
        Err(error) => {
            output::note(&format!("fullsend: {error:#}"));
            ExitCode::from(if error.is::<ConfigError>() { 2 } else { 1 })
        }
    }
}

fn run(cli: Cli) -> Result<()> {
    let context = Context::discover(cli.config)?;
    let mut builder = match cli.command {
        Command::Daemon(_) | Command::Demo { .. } | Command::Tui { .. } => {
            Builder::new_multi_thread()
        }
        _ => Builder::new_current_thread(),
    };
    let runtime = builder.worker_threads(DAEMON_THREADS).enable_all().build()?;
    let result = runtime.block_on(dispatch(&context, cli.command));
    // A stalled name look-up or fetch must not hold up the exit.
    runtime.shutdown_background();
    result
}

async fn dispatch(context: &Context, command: Command) -> Result<()> {
    let request = async |item, action| act::run(context, Call::Act { item, action }).await;
    match command {
        Command::Tui { watch, read_only } => tui::run(context, watch.repos, read_only).await,
        Command::Daemon(flags) => daemon::run(context, flags).await,
        Command::Demo { headless } => demo::run(context, headless).await,
        Command::Verify { base, format } => verify::run(context, base, format.json).await,
        Command::Setup { repo, save } => setup::run(context, repo, save).await,
        Command::Init { watch, forge } => init::run(context, watch.repos, forge).await,
        Command::Doctor { watch, models: false } => doctor::run(context, watch.repos).await,
        Command::Doctor { watch, models: true } => doctor::try_models(context, &watch.repos).await,
        Command::Service(command) => service::run(context, command),
        Command::Completions { shell } => manual::completions(shell),
        Command::Man => manual::page(),
        Command::Status(format) => status::run(context, format.json).await,
        Command::Show { item, format } => show::run(context, item.item, format.json).await,
        Command::Logs { item, follow, run } => logs::run(context, item.item, follow, run).await,
        Command::Allow { item, host: None } => allow::run(context, item.item).await,
        Command::Allow { item, host: Some(host) } => {
            act::run(context, Call::AllowHost { item: item.item, host }).await
        }
        Command::Hosts { withdraw: None, .. } => hosts::list(context).await,
        Command::Hosts { withdraw: Some(host), repo } => {
            act::run(context, Call::WithdrawHost { repo, host }).await
        }
        Command::Checkout(item) => checkout::run(context, item.item).await,
        Command::Triage(item) => request(item.item, Action::Triage).await,
        Command::Code { item, message } => {
            request(item.item, Action::Code { guidance: message.text() }).await
        }
        Command::Review(item) => request(item.item, Action::Review).await,
        Command::Trace(item) => request(item.item, Action::Trace).await,
        Command::Stop(item) => request(item.item, Action::Stop).await,
        Command::Approve { at, message } => {
            request(at.item.item, Action::Approve { head: at.head, note: message.text() }).await
        }
        Command::Rework { at, message } => {
            request(
                at.item.item,
                Action::Rework { head: at.head, note: message.text(), findings: None },
            )
            .await
        }
        Command::Reject { at, message } => {
            request(at.item.item, Action::Reject { head: at.head, note: message.text() }).await
        }
        Command::Merge(at) => request(at.item.item, Action::Merge { head: at.head }).await,
        Command::Similar { item, limit, format } => {
            similar::run(context, item.item, limit.into(), format.json).await
        }
        Command::Stats(format) => stats::run(context, format.json).await,
        Command::Pause => act::run(context, Call::Pause).await,
        Command::Resume => act::run(context, Call::Resume).await,
        Command::Shutdown => shutdown::run(context).await,
    }
}
