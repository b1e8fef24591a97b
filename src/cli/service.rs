//! `fullsend service install` and `uninstall`

use super::args::Service;
use super::context::Context;
use super::output;
use crate::config::Config;
use crate::domain::RepoName;
use anyhow::{Context as _, Result};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const LAUNCHD: bool = cfg!(target_os = "macos");

/// What the daemon needs to find its files and the toolchains. None of them is a secret.
const KEPT_VARIABLES: [&str; 7] = [
    "PATH",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "SSL_CERT_FILE",
];

pub fn run(context: &Context, command: Service) -> Result<()> {
    let dirs = directories::BaseDirs::new().context("There is no home folder. Set HOME.")?;
    // The link is what `systemctl --user enable` would make.
    let (file, link) = if LAUNCHD {
        (dirs.home_dir().join("Library/LaunchAgents/fullsend.plist"), None)
    } else {
        let units = dirs.config_dir().join("systemd/user");
        (units.join("fullsend.service"), Some(units.join("default.target.wants/fullsend.service")))
    };
    match command {
        Service::Install(watch) => install(context, watch.repos, &file, link),
        Service::Uninstall => uninstall(&file, link),
    }
}

fn install(
    context: &Context,
    mut named: Vec<RepoName>,
    file: &Path,
    link: Option<PathBuf>,
) -> Result<()> {
    let none_was_named = named.is_empty();
    let config = context.watching(&mut named)?;
    let mut command = vec![env::current_exe()?.display().to_string(), "daemon".into()];
    command.extend(
        config.path.iter().flat_map(|path| ["--config".into(), path.display().to_string()]),
    );
    command.extend((none_was_named && !named.is_empty()).then(|| "--unless-configured".into()));
    command.extend(named.into_iter().map(String::from));
    let variables: Vec<_> =
        KEPT_VARIABLES.iter().filter_map(|name| Some((*name, env::var(name).ok()?))).collect();
    let text =
        if LAUNCHD { launch_agent(&command, &variables) } else { unit(&command, &variables) };
    let write = || {
        link.as_deref().unwrap_or(file).parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(file, text)?;
        link.map_or(Ok(()), |link| {
            remove(&link).and_then(|_| std::os::unix::fs::symlink(file, link))
        })
    };
    write().with_context(|| format!("Cannot write {}", file.display()))?;
    output::print(&format!(
        "Wrote {}, which runs the daemon at every login.\n{}",
        file.display(),
        next_steps(&config, file)
    ))
}

fn uninstall(file: &Path, link: Option<PathBuf>) -> Result<()> {
    let removed = link.map_or(Ok(false), |link| remove(&link)).and_then(|_| remove(file));
    if removed.with_context(|| format!("Cannot remove {}", file.display()))? {
        output::print(&format!(
            "Removed {}. `fullsend shutdown` stops a daemon that is running.",
            file.display()
        ))
    } else {
        output::print("The service is not installed.")
    }
}

/// Whether it was there.
fn remove(path: &Path) -> io::Result<bool> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
        removed => removed.map(|()| true),
    }
}

fn next_steps(config: &Config, file: &Path) -> String {
    let keys = config
        .agents_in_use()
        .into_values()
        .filter_map(|agent| agent.model.as_ref()?.api_key_env.as_deref());
    let tokens = config.forges_in_use().flat_map(|forge| {
        // Without any of its variables, `[github]` asks `gh`.
        let is_needed = |name: &&str| forge.name.is_some() || env::var_os(name).is_some();
        forge.token_variables().into_iter().filter(is_needed)
    });
    let secrets: BTreeSet<_> = keys.chain(tokens).collect();
    let hand_over = |name| match LAUNCHD {
        true => format!("  launchctl setenv {name} \"${name}\"\n"),
        false => format!("  systemctl --user import-environment {name}\n"),
    };
    let mut steps = String::new();
    if !secrets.is_empty() {
        steps +=
            "It holds no secret, so hand these to the service manager now and after each login:\n";
        steps.extend(secrets.into_iter().map(hand_over));
    }
    let start = match LAUNCHD {
        true => format!("launchctl bootstrap gui/$(id -u) '{}'", file.display()),
        false => "systemctl --user daemon-reload && systemctl --user restart fullsend".into(),
    };
    format!("{steps}To start it now:\n  {start}")
}

fn unit(command: &[String], variables: &[(&str, String)]) -> String {
    let quoted = |text: &str| {
        let escaped =
            text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('%', "%%");
        format!("\"{escaped}\"")
    };
    // The colon turns off the expansion of variables.
    let command = command
        .iter()
        .map(|word| quoted(word))
        .collect::<Vec<_>>()
        .join(" ")
        .replacen('"', "\":", 1);
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    format!(
        "[Unit]\nDescription=fullsend\n\n\
         [Service]\nExecStart={command}\n{environment}\
         Restart=on-failure\nRestartSec=30\nRestartPreventExitStatus=2\nKillMode=mixed\nDelegate=yes\n\n\
         [Install]\nWantedBy=default.target\n"
    )
}

fn launch_agent(command: &[String], variables: &[(&str, String)]) -> String {
    let string = |text: &str| {
        format!("<string>{}</string>", text.replace('&', "&amp;").replace('<', "&lt;"))
    };
    let command: String = command.iter().map(|word| string(word)).collect();
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("<key>{name}</key>{}", string(value)))
        .collect();
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key><string>fullsend</string>
  <key>ProgramArguments</key><array>{command}</array>
  <key>EnvironmentVariables</key><dict>{environment}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>ThrottleInterval</key><integer>30</integer>
</dict>
</plist>
"#
    )
}
