//! The real binary in a pseudo-terminal, against a socket of the tests' own.

use super::decisions::{act, head};
use super::server::Server;
use super::world::{LATER_HEAD, MERGEABLE, OUTSIDERS, SPLIT, World, sha};
use crate::terminal::{self, ENTER, ESC, Terminal};
use fullsend::domain::Action;
use portable_pty::CommandBuilder;
use rustix::process::Signal;
use std::path::PathBuf;
use tempfile::TempDir;

const TITLE: &str = "Discounts are off by a cent";

struct Desk {
    home: TempDir,
    socket: PathBuf,
    config_file: PathBuf,
}

impl Desk {
    fn new() -> Self {
        let home = tempfile::tempdir().unwrap();
        let files = [".local/state/fullsend/daemon.sock", ".config/fullsend/fullsend.toml"];
        let [socket, config_file] = files.map(|file| home.path().join(file));
        for file in [&socket, &config_file] {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        }
        Self { home, socket, config_file }
    }

    fn serve(&self, world: World) -> Server {
        Server::start(&self.socket, world)
    }

    fn command(&self) -> CommandBuilder {
        terminal::fullsend(self.home.path(), &["tui"])
    }

    fn open(&self, variables: &[(&str, &str)]) -> Terminal {
        let mut command = self.command();
        variables.iter().for_each(|(name, value)| command.env(name, value));
        let mut terminal = Terminal::spawn(command, 80, 24);
        terminal.wait_for(TITLE).wait_for("q quit");
        terminal
    }
}

#[test]
fn each_decision_reaches_the_daemon() {
    let note = Some("Clamp it.".to_owned());
    let cases = [
        ("a", "Approve?", act(SPLIT, Action::Approve { head: head(), note: None })),
        ("r", "Rework?", act(SPLIT, Action::Rework { head: head(), note: None, findings: None })),
        (
            "rClamp it.",
            "Clamp it.",
            act(SPLIT, Action::Rework { head: head(), note, findings: None }),
        ),
        ("x", "Reject?", act(SPLIT, Action::Reject { head: head(), note: None })),
        ("jm", "Merge?", act(MERGEABLE, Action::Merge { head: head() })),
        ("jjA", "**ＡＢＣ**", act(OUTSIDERS, Action::Allow { pin: Some("first-pin".into()) })),
    ];
    for (keys, question, call) in cases {
        let desk = Desk::new();
        let server = desk.serve(World::busy());
        let mut terminal = desk.open(&[]);
        terminal.send(keys).wait_for("esc cancel").wait_for(question).wait_until_gone("Loading");
        assert_eq!(server.orders(), []);
        terminal.send(ENTER).wait_for("✓ Did");
        assert_eq!(server.orders(), [call]);
        assert_eq!(terminal.send("q").exit_code(), 0);
    }
}

#[test]
fn a_moved_head_stops_an_open_confirmation() {
    let desk = Desk::new();
    let server = desk.serve(World::busy());
    let mut terminal = desk.open(&[]);
    terminal.send("a").wait_for("Approve?");
    server.change(|world| world.detail(SPLIT).row.status.head = sha(LATER_HEAD));
    terminal.wait_for("The head moved").send(ENTER).send(ESC).wait_until_gone("Approve?");
    assert_eq!(server.orders(), []);
}

#[test]
fn it_follows_the_size_of_the_window() {
    let desk = Desk::new();
    let _server = desk.serve(World::busy());
    let mut terminal = desk.open(&[]);
    let has_footer_on = |row: usize| {
        move |screen: &str| screen.lines().nth(row).is_some_and(|line| line.contains("q quit"))
    };
    terminal.resize(140, 40).wait_until("the footer on the last row", has_footer_on(39));
    terminal.resize(30, 8).wait_for("Too small");
    terminal.resize(80, 24).wait_until("the footer on the last row", has_footer_on(23));
}

#[test]
fn it_reconnects_and_keeps_a_half_written_note() {
    let desk = Desk::new();
    let server = desk.serve(World::busy());
    let mut terminal = desk.open(&[]);
    terminal.send("rHalf").wait_for("Half");
    drop(server);
    terminal.wait_for("disconnected").send(" done");
    let server = desk.serve(World::busy());
    terminal.wait_for("agents running").send(ENTER).wait_for("✓ Did rework");
    let note = Some("Half done".into());
    assert_eq!(
        server.orders(),
        [act(SPLIT, Action::Rework { head: head(), note, findings: None })]
    );
}

#[test]
fn every_way_out_restores_the_terminal_and_prints_an_unsent_note() {
    let desk = Desk::new();
    let server = desk.serve(World::busy());
    assert_eq!(desk.open(&[]).send("\x03").exit_code(), 0);
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT] {
        let mut terminal = desk.open(&[]);
        assert_eq!(terminal.send("rNot lost").wait_for("Not lost").signal(signal).exit_code(), 0);
        terminal.wait_for("Your unsent note on acme/shop#12:").wait_for("Not lost");
    }
    assert_eq!(server.orders(), []);
}

#[test]
fn the_editor_gets_an_ordinary_terminal_and_every_key() {
    let desk = Desk::new();
    let _server = desk.serve(World::busy());
    let script = "echo Editing; read -r more; echo \" $more\" >> \"$1\"";
    std::fs::write(desk.home.path().join("editor"), script).unwrap();
    let mut terminal = desk.open(&[("EDITOR", "sh editor")]);
    terminal.send("rBegun").wait_for("Begun").send("\x05").wait_for("Editing");
    terminal.send("and finished\r").wait_for("Begun and finished").wait_for("Rework?");

    let mut terminal = desk.open(&[("EDITOR", "false")]);
    terminal.send("rKept\x05").wait_for("`false` failed").wait_for("Kept");

    let folder = tempfile::tempdir().unwrap();
    std::fs::write(desk.home.path().join("editor"), "echo Saved > \"$1\"; exit 1").unwrap();
    let mut terminal =
        desk.open(&[("EDITOR", "sh editor"), ("TMPDIR", folder.path().to_str().unwrap())]);
    terminal.send("r\x05").wait_for("failed");
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
    assert_eq!(std::fs::read_to_string(file.path()).unwrap(), "Saved\n");
}

#[test]
fn signs_of_disputed_width_are_drawn_as_text() {
    let desk = Desk::new();
    let mut world = World::busy();
    world.detail(MERGEABLE).row.title = "⚠\u{fe0f} warning".into();
    let _server = desk.serve(world);
    assert!(!desk.open(&[]).wait_for("⚠  warning").written().contains('\u{fe0f}'));
}

#[test]
fn nothing_is_written_while_nothing_changes() {
    let desk = Desk::new();
    let server = desk.serve(World::busy());
    let mut terminal = desk.open(&[]);
    terminal.send("s").wait_for("2026-03-14");
    server.change(|world| world.health.running = 0);
    let before = terminal.wait_for("watching").written().len();
    (0..20).for_each(|_| server.change(|_| {}));
    server.change(|world| world.health.paused = true);
    let written = terminal.wait_for("paused").written().split_off(before);
    assert!(written.len() < 300, "{written:?}");
}

#[test]
fn no_text_steers_the_terminal_and_no_color_is_kept() {
    let desk = Desk::new();
    let mut world = World::busy();
    world.detail(MERGEABLE).row.title = "Sly\x1b]0;stolen\x07\x1b[5m title".into();
    let _server = desk.serve(world);
    let written = desk.open(&[("NO_COLOR", "1")]).wait_for("Sly title").written();
    for code in ["\x1b]0;", "\x1b[5m", "38;5;", "48;5;", "38;2;"] {
        assert!(!written.contains(code), "{code:?}");
    }
}

#[test]
fn a_bad_setting_or_a_missing_terminal_is_one_message() {
    let desk = Desk::new();
    let _server = desk.serve(World::busy());
    let piped = std::process::Command::new(env!("CARGO_BIN_EXE_fullsend"))
        .arg("tui")
        .env_clear()
        .env("HOME", desk.home.path())
        .output()
        .unwrap();
    assert!(String::from_utf8_lossy(&piped.stderr).contains("needs a terminal"), "{piped:?}");
    assert!(!piped.status.success());

    let cases =
        [("theme = 'nope'", "There is no theme"), ("keys = { approve = ['y'] }", "would be both")];
    for (setting, message) in cases {
        std::fs::write(&desk.config_file, format!("[dashboard]\n{setting}\n")).unwrap();
        assert_eq!(Terminal::spawn(desk.command(), 200, 24).wait_for(message).exit_code(), 2);
    }
}
