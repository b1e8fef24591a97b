//! Finds an agent's program on this computer.

use crate::config::{AgentKind, AgentSettings};
use std::path::{Path, PathBuf};

/// The words that start the agent, and the host's executables that they need. A program that the
/// host lacks is left to the sandbox, whose image may have it.
pub fn program(settings: &AgentSettings, path: Option<&str>) -> (Vec<String>, Vec<PathBuf>) {
    let mut words = settings.command.clone();
    if words.is_empty() {
        words.push(if settings.kind == AgentKind::Codex { "codex" } else { "claude" }.into());
    }
    let named = Path::new(&words[0]);
    let found = match settings.kind {
        // No other system's executables run in a Linux container.
        _ if !cfg!(target_os = "linux") => None,
        AgentKind::Command => {
            // The sandbox has system programs of its own.
            let is_system = ["/bin", "/usr/bin"].iter().any(|folder| named.starts_with(folder));
            (named.is_absolute() && !is_system && named.is_file()).then(|| named.to_owned())
        }
        _ if named.is_absolute() => native(named),
        _ => std::env::split_paths(path.unwrap_or_default())
            .filter(|folder| folder.is_absolute())
            .find_map(|folder| native(&folder.join(named))),
    };
    let Some(found) = found else { return (words, Vec::new()) };
    // The sandbox puts it on its PATH under this name.
    words[0] = found.file_name().unwrap_or_default().display().to_string();
    let helper = Some(found.with_file_name("codex-code-mode-host"))
        .filter(|it| settings.kind == AgentKind::Codex && it.is_file());
    (words, [found].into_iter().chain(helper).collect())
}

/// npm puts a launcher on the PATH, and the executable itself in a package for the platform.
fn native(launcher: &Path) -> Option<PathBuf> {
    let launcher = launcher.canonicalize().ok().filter(|it| it.is_file())?;
    let machine = std::env::consts::ARCH;
    let platform = if machine == "aarch64" { "linux-arm64" } else { "linux-x64" };
    let packaged = match launcher.file_name()?.to_str() {
        Some("claude.exe") => format!("@anthropic-ai/claude-code-{platform}/claude"),
        Some("codex.js") => {
            format!("@openai/codex-{platform}/vendor/{machine}-unknown-linux-musl/bin/codex")
        }
        _ => return Some(launcher),
    };
    let places = launcher.ancestors().map(|folder| folder.join("node_modules").join(&packaged));
    let executable = places.filter_map(|place| place.canonicalize().ok()).next();
    Some(executable.unwrap_or(launcher))
}
