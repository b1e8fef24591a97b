//! Runs a program in a pseudo-terminal, presses keys, and reads its screen.

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use rustix::process::{Pid, Signal, kill_process};
use std::io::{Read, Write};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

pub const ENTER: &str = "\r";
pub const ESC: &str = "\x1b";

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// The fullsend binary with a cleared environment, but for `PATH`, `TERM` and this `HOME`.
pub fn fullsend(home: &Path, arguments: &[&str]) -> CommandBuilder {
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_fullsend"));
    command.args(arguments);
    command.env_clear();
    command.env("PATH", "/usr/local/bin:/usr/bin:/bin");
    command.env("TERM", "xterm-256color");
    command.env("HOME", home);
    command.cwd(home);
    command
}

struct Output {
    parser: vt100::Parser,
    bytes: Vec<u8>,
    closed: bool,
}

/// Dropping it kills the program.
pub struct Terminal {
    master: Box<dyn MasterPty + Send>,
    keyboard: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    output: Arc<(Mutex<Output>, Condvar)>,
    first_modes: String,
}

fn size(cols: u16, rows: u16) -> PtySize {
    PtySize { rows, cols, ..PtySize::default() }
}

fn modes(master: &dyn MasterPty) -> String {
    format!("{:?}", master.get_termios().unwrap().local_flags)
}

impl Terminal {
    pub fn spawn(command: CommandBuilder, columns: u16, rows: u16) -> Self {
        let pair = native_pty_system().openpty(size(columns, rows)).unwrap();
        let first_modes = modes(&*pair.master);
        let child = pair.slave.spawn_command(command).unwrap();
        let parser = vt100::Parser::new(rows, columns, 0);
        let output = Output { parser, bytes: Vec::new(), closed: false };
        let output = Arc::new((Mutex::new(output), Condvar::new()));
        let (mut reader, shared) = (pair.master.try_clone_reader().unwrap(), output.clone());
        std::thread::spawn(move || {
            let mut chunk = vec![0; 1 << 16];
            loop {
                let length = reader.read(&mut chunk).unwrap_or(0);
                let mut output = shared.0.lock().unwrap();
                output.parser.process(&chunk[..length]);
                output.bytes.extend(&chunk[..length]);
                output.closed = length == 0;
                shared.1.notify_all();
                if output.closed {
                    break;
                }
            }
        });
        let keyboard = pair.master.take_writer().unwrap();
        Self { master: pair.master, keyboard, child, output, first_modes }
    }

    /// After [`ESC`], wait for its effect: a key right behind it would read as Alt with that key.
    pub fn send(&mut self, keys: &str) -> &mut Self {
        self.keyboard.write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn screen(&self) -> String {
        text_of(self.output.0.lock().unwrap().parser.screen())
    }

    /// Everything that the program has written.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.output.0.lock().unwrap().bytes).into_owned()
    }

    pub fn wait_for(&mut self, text: &str) -> &mut Self {
        self.wait_until(text, |screen| screen.contains(text))
    }

    pub fn wait_until_gone(&mut self, text: &str) -> &mut Self {
        self.wait_until(&format!("the end of {text}"), |screen| !screen.contains(text))
    }

    pub fn wait_until(&mut self, what: &str, holds: impl Fn(&str) -> bool) -> &mut Self {
        self.wait(what, |output| holds(&text_of(output.parser.screen())));
        self
    }

    fn wait(&self, what: &str, holds: impl Fn(&Output) -> bool) {
        let (output, changed) = &*self.output;
        let waiting = |output: &mut Output| !output.closed && !holds(output);
        let (output, _) =
            changed.wait_timeout_while(output.lock().unwrap(), PATIENCE, waiting).unwrap();
        let is_met = holds(&output);
        drop(output);
        assert!(is_met, "waited in vain for {what}. The screen:\n{}", self.screen());
    }

    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.output.0.lock().unwrap().parser.screen_mut().set_size(rows, columns);
        self.master.resize(size(columns, rows)).unwrap();
        self
    }

    pub fn signal(&mut self, signal: Signal) -> &mut Self {
        let pid = Pid::from_raw(self.child.process_id().unwrap() as i32).unwrap();
        kill_process(pid, signal).unwrap();
        self
    }

    /// Waits for the program to end, checks that it gave the terminal back, and returns its status.
    pub fn exit_code(&mut self) -> u32 {
        self.wait("the program's end", |output| output.closed);
        let screen = self.output.0.lock().unwrap().parser.screen().clone();
        assert!(!screen.alternate_screen(), "the alternate screen is still on");
        assert!(!screen.hide_cursor(), "the cursor is still hidden");
        assert!(!screen.bracketed_paste(), "bracketed paste is still on");
        assert_eq!(screen.mouse_protocol_mode(), vt100::MouseProtocolMode::None);
        assert_eq!(modes(&*self.master), self.first_modes, "the terminal is still raw");
        self.child.wait().unwrap().exit_code()
    }
}

fn text_of(screen: &vt100::Screen) -> String {
    screen.rows(0, screen.size().1).collect::<Vec<_>>().join("\n")
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            _ = self.child.kill();
            _ = self.child.wait();
        }
    }
}
