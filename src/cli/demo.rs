//! `fullsend demo`

use super::context::Context;
use super::output;
use crate::config::{ConfigError, DashboardSettings};
use crate::demo::{Stage, play_through};
use crate::tui::Options;
use anyhow::{Result, anyhow, ensure};
use std::io::{IsTerminal, stdin, stdout};
use std::time::Duration;

const BANNER: &str = "Demo: a practice GitHub and a scripted model. Nothing is really spent.";
/// Slow enough to watch.
const PACE: Duration = Duration::from_millis(200);

pub async fn run(context: &Context, headless: bool) -> Result<()> {
    // The demo is for trying themes and keys too, so a mistake in them is not passed over.
    let settings = (!headless).then(|| dashboard_settings(context)).transpose()?;
    ensure!(
        headless || (stdin().is_terminal() && stdout().is_terminal()),
        "The dashboard needs a terminal. Without one, use `fullsend demo --headless`."
    );
    let mut next_signal = super::daemon::stop_signals()?;
    let stage = Stage::set(if headless { Duration::ZERO } else { PACE }).await?;
    let played = match settings {
        None => tokio::select! {
            played = play_through(&stage, output::print_if_read) => played,
            () = next_signal() => Err(anyhow!("The demo was stopped.")),
        },
        Some(settings) => show(context, &stage, settings).await,
    };
    stage.strike().await.and(played)
}

fn dashboard_settings(context: &Context) -> Result<DashboardSettings, ConfigError> {
    let config = context.config(&[])?;
    super::tui::check_settings(context, &config)?;
    Ok(config.dashboard)
}

async fn show(context: &Context, stage: &Stage, settings: DashboardSettings) -> Result<()> {
    crate::tui::run(Options {
        socket: stage.paths.socket.clone(),
        read_only: false,
        settings,
        config_dir: context.paths.config_dir.clone(),
        banner: Some(BANNER.into()),
        started_daemon: false,
    })
    .await
}
