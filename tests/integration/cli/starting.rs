//! `daemon` and `tui`, with the real daemon behind them.

use super::practice::Practice;
use super::user::User;
use crate::terminal::{ENTER, Terminal, fullsend};
use rustix::process::Signal;

fn in_terminal(practice: &Practice, arguments: &[&str]) -> Terminal {
    let mut command = fullsend(practice.user.home(), arguments);
    practice.user.variables.iter().for_each(|(name, value)| command.env(name, value));
    Terminal::spawn(command, 160, 40)
}

/// A failing test must not leave its detached daemon behind.
struct ShutDownAtEnd<'a>(&'a User);

impl Drop for ShutDownAtEnd<'_> {
    fn drop(&mut self) {
        self.0.run(&["shutdown"]);
    }
}

#[test]
fn the_first_start_in_a_checkout_asks_once_and_the_daemon_outlives_the_dashboard() {
    let practice = Practice::new();
    let (user, _guard) = (&practice.user, ShutDownAtEnd(&practice.user));
    user.clone_of(&practice.repo.clone_url());
    practice.repo.open_issue("reporter", "Totals are wrong", "");

    let mut declined = in_terminal(&practice, &["tui"]);
    declined.wait_for("Start watching?");
    for fact in
        ["/acme/app", "maintainer", "the built-in agent, on scripted", "bubblewrap", "$50.00 a day"]
    {
        assert!(declined.screen().contains(fact), "{}", declined.screen());
    }
    let screen = declined.screen();
    assert!(screen.lines().all(|line| line.trim_end().len() <= 80), "{screen}");
    assert_eq!(declined.send("n\r").exit_code(), 1);
    user.assert_fails(&["status"], 1, "No daemon is running");

    let mut agreed = in_terminal(&practice, &["tui"]);
    agreed.wait_for("Start watching?").send(ENTER).wait_for("Totals are wrong");
    assert_eq!(agreed.send("q").wait_for("Leave the daemon working?").send("y").exit_code(), 0);
    drop(agreed);
    assert!(user.output(&["status"]).contains("Totals are wrong"));
    in_terminal(&practice, &["tui", "acme/other"]).wait_for("does not watch acme/other");

    user.output(&["shutdown"]);
    let mut again = in_terminal(&practice, &["tui"]);
    assert!(!again.wait_for("Totals are wrong").written().contains("Start watching?"));
}

#[test]
fn the_dashboard_shows_why_its_daemon_did_not_start() {
    let practice = Practice::new();
    let mut terminal = in_terminal(&practice, &["tui", "acme/missing"]);
    assert_eq!(terminal.exit_code(), 1);
    assert!(terminal.screen().contains("acme/missing"), "{}", terminal.screen());
}

#[test]
fn no_daemon_is_started_for_a_dashboard_that_cannot_or_may_not_act() {
    let practice = Practice::new();
    practice.user.assert_fails(&["tui", "acme/app"], 1, "needs a terminal");
    let mut terminal = in_terminal(&practice, &["tui", "acme/app", "--read-only"]);
    assert_eq!(terminal.wait_for("No daemon is running").exit_code(), 1);
    practice.configure("dashboard.keys.aprove = 'A'");
    practice.user.assert_fails(&["tui", "acme/app"], 2, "approve");
    assert!(practice.github.requests().is_empty());
}

#[test]
fn a_signal_stops_the_daemon_cleanly() {
    let practice = Practice::new();
    for signal in [Signal::INT, Signal::TERM] {
        let mut daemon = in_terminal(&practice, &["daemon", "acme/app"]);
        daemon.wait_for("watching");
        assert_eq!(daemon.signal(signal).exit_code(), 0, "{}", daemon.screen());
        practice.user.assert_fails(&["status"], 1, "No daemon is running");
    }
}

#[test]
fn what_the_daemon_lacks_is_one_clear_message() {
    let mut practice = Practice::new();
    practice.user.assert_fails(&["daemon", "--once"], 2, "There is no repository to watch");
    practice.user.output(&["daemon", "acme/app", "--once"]);
    practice.set("PRACTICE_KEY", "");
    practice.user.assert_fails(&["daemon", "acme/app", "--once"], 1, "Set PRACTICE_KEY");
    practice.set("PRACTICE_KEY", "practice");
    practice.set("GH_TOKEN", "");
    practice.set("PATH", "/nowhere");
    practice.user.assert_fails(&["daemon", "acme/app", "--once"], 1, "Set GH_TOKEN");
}

#[test]
fn a_dry_run_says_that_it_spends_and_how_to_try_it() {
    let ran = Practice::new().user.run(&["daemon", "acme/app", "--once", "--dry-run"]);
    assert!(ran.code == 0 && ran.err.contains("cost money") && ran.err.contains("fullsend triage"));
}

#[test]
fn the_demo_does_not_pass_over_a_mistake_in_the_configuration() {
    let user = User::new();
    for (text, message) in
        [("dashboard.them = 'light'", "`theme`"), ("dashboard.theme = 'x'", "no theme")]
    {
        user.configure(text);
        user.assert_fails(&["demo"], 2, message);
    }
}
