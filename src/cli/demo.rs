//! `fullsend demo`

use super::context::Context;
use super::output;
use crate::demo::{Stage, play_through};
use crate::tui::Options;
use anyhow::{Result, anyhow, ensure};
use std::io::{IsTerminal, stdin, stdout};
use std::time::Duration;

const BANNER: &str = "Demo: a practice GitHub and a scripted model. Nothing is really spent.";
/// Slow enough to watch.
const PACE: Duration = Duration::from_millis(200);

pub async fn run(context: &Context, headless: bool) -> Result<()> {
    ensure!(
        headless || (stdin().is_terminal() && stdout().is_terminal()),
        "The dashboard needs a terminal. Without one, use `fullsend demo --headless`."
    );
    let mut next_signal = super::daemon::stop_signals()?;
    let stage = Stage::set(if headless { Duration::ZERO } else { PACE }).await?;
    let played = match headless {
        true => tokio::select! {
            played = play_through(&stage, output::print_if_read) => played,
            () = next_signal() => Err(anyhow!("The demo was stopped.")),
        },
        false => show(context, &stage).await,
    };
    stage.strike().await.and(played)
}

async fn show(context: &Context, stage: &Stage) -> Result<()> {
    crate::tui::run(Options {
        socket: stage.paths.socket.clone(),
        read_only: false,
        // The demo is for trying themes and keys too, but needs no configuration.
        settings: context.config(&[]).map(|config| config.dashboard).unwrap_or_default(),
        config_dir: context.paths.config_dir.clone(),
        banner: Some(BANNER.into()),
        started_daemon: false,
    })
    .await
}
