//! `fullsend daemon`

use super::args::Daemon;
use super::context::Context;
use super::output;
use crate::daemon::{self, Options};
use anyhow::{Result, bail};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

const DRY_RUN: &str = "\
A dry run sends nothing to the forge, but its model calls are real and cost money.
To try it on an open issue, run `fullsend triage ITEM` in another terminal.";

pub async fn run(context: &Context, flags: Daemon) -> Result<()> {
    let Daemon { watch, once, dry_run, detached, unless_configured } = flags;
    let mut named = watch.repos;
    let unless_configured = unless_configured || named.is_empty();
    if unless_configured && !context.config(&[])?.repos.is_empty() {
        named.clear();
    }
    let config = context.watching(&mut named)?;
    if detached {
        // In a session of its own, it gets neither the terminal's Ctrl-C nor its hang-up.
        rustix::process::setsid()?;
    }
    context.paths.create()?;
    daemon::init_logging(&context.paths, !detached);
    if dry_run {
        output::note(DRY_RUN);
    }
    let stop = CancellationToken::new();
    let mut next_signal = stop_signals()?;
    let second_signal = async {
        next_signal().await;
        stop.cancel();
        next_signal().await;
    };
    let (paths, secrets) = (context.paths.clone(), context.secrets.clone());
    let options = Options {
        config,
        named,
        unless_configured,
        paths,
        secrets,
        once,
        dry_run,
        forge: None,
        stop: stop.clone(),
    };
    tokio::select! {
        result = daemon::run(options) => result,
        () = second_signal => bail!("Stopped at once. The next start picks up where this left off."),
    }
}

/// Gives a way to wait for the next SIGINT or SIGTERM, which from now on no longer end the process.
pub fn stop_signals() -> Result<impl AsyncFnMut()> {
    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move || {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
