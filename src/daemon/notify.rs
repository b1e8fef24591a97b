//! Desktop notifications, through the desktop's own program.

use super::services::Services;
use crate::guard;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;

/// All that the program needs to find the desktop. No token or key goes with it.
const DESKTOP: [&str; 7] = [
    "PATH",
    "HOME",
    "LANG",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
];

pub fn notify(services: &Services, title: &str, body: &str) {
    if services.dry_run || !services.config().dashboard.notifications {
        return;
    }
    let (title, body) = (guard::terminal_line(title), guard::terminal_line(body));
    let mut command = if cfg!(target_os = "macos") {
        let script = "on run words\ndisplay notification (item 2 of words) with title (item 1 of words)\nend run";
        let mut command = Command::new("osascript");
        command.args(["-e", script, "--", &title, &body]);
        command
    } else {
        // The body is read as markup, and for backslash escapes.
        let body = body
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('>', "&gt;")
            .replace('\\', "\\\\");
        let mut command = Command::new("notify-send");
        command.args(["--app-name=fullsend", "--", &title, &body]);
        command
    };
    let desktop = DESKTOP.into_iter().filter_map(|name| Some((name, services.secrets.var(name)?)));
    command.env_clear().envs(desktop).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    services.spawn(&services.stop, async move {
        tokio::time::timeout(Duration::from_secs(10), command.status()).await.ok();
    });
}
