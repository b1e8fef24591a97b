//! The user's own programs: the browser and the editor.

use anyhow::{Context, ensure};
use std::ffi::OsStr;
use std::process::Stdio;
use tokio::process::Command;

/// The program in the first of `variables` that is set. As in git, it may come with options.
fn program(variables: &[&str], otherwise: &str, argument: impl AsRef<OsStr>) -> (String, Command) {
    let mut values = variables.iter().filter_map(|name| std::env::var(name).ok());
    let name = values.find(|value| !value.trim().is_empty()).unwrap_or_else(|| otherwise.into());
    let mut command = Command::new("/bin/sh");
    command.arg("-c").arg(format!("exec {name} \"$1\"")).arg("sh").arg(argument);
    (name, command)
}

pub async fn browse(url: &str) -> anyhow::Result<()> {
    let is_web = url.starts_with("https://") || url.starts_with("http://");
    ensure!(is_web, "{url} is not a web address, so it was not opened.");
    let opener = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let (name, mut command) = program(&["BROWSER"], opener, url);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
    ensure!(command.status().await?.success(), "`{name}` could not open {url}. Set $BROWSER.");
    Ok(())
}

pub async fn edit(note: &str) -> anyhow::Result<String> {
    let file = tempfile::Builder::new().prefix("fullsend-note-").suffix(".md").tempfile();
    let file = file.context("Cannot make a file for the note")?;
    std::fs::write(&file, note).context("Cannot write the note's file")?;
    let (name, mut command) = program(&["VISUAL", "EDITOR"], "vi", file.path());
    let status = command.kill_on_drop(true).status().await?;
    ensure!(
        status.success(),
        "`{name}` failed ({status}), so the note is as it was. Check $EDITOR."
    );
    let edited = std::fs::read(&file).context("Cannot read the edited note")?;
    Ok(String::from_utf8_lossy(&edited).into_owned())
}
