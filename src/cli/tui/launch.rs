//! Starts a daemon that outlives the terminal.

use crate::cli::context::Context;
use crate::cli::output;
use crate::domain::RepoName;
use crate::protocol::Client;
use anyhow::{Context as _, Result, bail};
use rustix::process::{Pid, Signal, kill_process};
use std::fs;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

const LOOK_INTERVAL: Duration = Duration::from_millis(5);
const SILENT_WAIT: Duration = Duration::from_secs(1);

/// Waits until a daemon answers, and says whether it is the one that was started here.
pub async fn daemon(context: &Context, named: &[RepoName], is_inferred: bool) -> Result<bool> {
    context.paths.create()?;
    let errors = context.paths.log_dir.join("start.log");
    let stderr =
        fs::File::create(&errors).with_context(|| format!("Cannot write {}", errors.display()))?;
    let mut command = Command::new(std::env::current_exe()?);
    command.args(["daemon", "--detached"]).args(named.iter().cloned().map(String::from));
    command.args(is_inferred.then_some("--unless-configured"));
    if let Some(file) = &context.chosen_file {
        command.arg("--config").arg(file);
    }
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr);
    let mut child = command.spawn().context("Cannot start the daemon")?;
    let answers = tokio::select! {
        answers = wait_for_socket(context, &mut child) => answers?,
        _ = tokio::signal::ctrl_c() => {
            if let Some(process) = child.id().and_then(|id| Pid::from_raw(id.cast_signed())) {
                kill_process(process, Signal::TERM)?;
            }
            bail!("Interrupted. The daemon was told to stop.");
        }
    };
    match child.try_wait()? {
        // Another dashboard may have started one at the same moment.
        exit if answers => Ok(exit.is_none()),
        exit => {
            let said = fs::read_to_string(&errors).unwrap_or_default();
            match said.trim().trim_start_matches("fullsend: ") {
                "" => bail!(
                    "The daemon ended at once ({}). Its log is in {}.",
                    exit.unwrap_or_default(),
                    context.paths.log_dir.display()
                ),
                cause => bail!("{cause}"),
            }
        }
    }
}

/// False if the child ends and no daemon answers.
async fn wait_for_socket(context: &Context, child: &mut Child) -> Result<bool> {
    let mut speak_at = Some(Instant::now() + SILENT_WAIT);
    loop {
        let ended = child.try_wait()?.is_some();
        let answers = Client::connect(&context.paths.socket).await.is_ok();
        if answers || ended {
            return Ok(answers);
        }
        if speak_at.take_if(|at| *at <= Instant::now()).is_some() {
            output::note("Starting the daemon, which checks the token and the sandbox first...");
        }
        sleep(LOOK_INTERVAL).await;
    }
}
