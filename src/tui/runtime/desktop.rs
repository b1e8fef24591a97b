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
    // The file stays until its words are safe, also through a hang-up.
    let file = tempfile::Builder::new()
        .prefix("fullsend-note-")
        .suffix(".md")
        .disable_cleanup(true)
        .tempfile();
    let file = file.context("Cannot make a file for the note")?;
    std::fs::write(&file, note).context("Cannot write the note's file")?;
    let (name, mut command) = program(&["VISUAL", "EDITOR"], "vi", file.path());
    let status = command.kill_on_drop(true).status().await?;
    let edited = std::fs::read(&file).context("Cannot read the edited note")?;
    let failed = format!("`{name}` failed ({status}), so the note is as it was.");
    let is_safe = status.success() || edited == note.as_bytes();
    ensure!(is_safe, "{failed} What you saved is in {}.", file.path().display());
    _ = std::fs::remove_file(&file);
    ensure!(status.success(), "{failed} Check $EDITOR.");
    Ok(String::from_utf8_lossy(&edited).into_owned())
}
