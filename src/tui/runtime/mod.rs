//! The event loop: the only part of the dashboard that touches the outside.

mod desktop;
mod link;
mod terminal;

use super::widgets::text;
use super::{App, Effect, Event, Keymap, Options, SettingsError, Theme};
use crate::domain::Timestamp;
use crate::protocol::{Call, ClientError};
use anyhow::{Context, ensure};
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::time::Duration;
use terminal::Terminal;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

/// A daemon that answers within this is spared a frame that only says "connecting".
const FIRST_ANSWER: Duration = Duration::from_millis(150);
const SHUTDOWN_ANSWER: Duration = Duration::from_secs(10);

/// Shows the dashboard until the user quits or a signal ends it.
pub async fn run(options: Options) -> anyhow::Result<()> {
    let keys = Keymap::new(&options.settings.keys)?;
    let theme = theme_for_this_terminal(&options)?;
    require_terminal()?;
    let socket = options.socket.clone();
    let mut app = App::new(options, theme, keys);
    let ending = Session::start(socket.clone())?.run(&mut app).await;
    for (item, note) in app.unsent_notes() {
        // After a hang-up there is nowhere to write to.
        _ = writeln!(std::io::stdout(), "Your unsent note on {item}:\n{}\n", text::safe(&note));
    }
    if ending? == Ending::StopDaemon {
        let answer = timeout(SHUTDOWN_ANSWER, link::call(&socket, Call::Shutdown)).await;
        match answer.context("The daemon did not answer. Run `fullsend shutdown`.")? {
            Ok(_) | Err(ClientError::NoDaemon | ClientError::Disconnected) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn require_terminal() -> anyhow::Result<()> {
    ensure!(
        std::io::stdin().is_terminal() && std::io::stdout().is_terminal(),
        "The dashboard needs a terminal. In a script, use `fullsend status` or `fullsend daemon`."
    );
    Ok(())
}

fn theme_for_this_terminal(options: &Options) -> Result<Theme, SettingsError> {
    let theme = Theme::load(options.settings.theme.as_deref(), &options.config_dir)?;
    let variable = |name| std::env::var(name).unwrap_or_default();
    if !variable("NO_COLOR").is_empty() {
        Theme::built_in("mono").map_err(SettingsError)
    } else if matches!(variable("COLORTERM").as_str(), "truecolor" | "24bit") {
        Ok(theme)
    } else {
        Ok(theme.without_true_colour())
    }
}

#[derive(PartialEq)]
enum Ending {
    LeaveDaemon,
    StopDaemon,
}

struct Session {
    socket: PathBuf,
    terminal: Terminal,
    sender: UnboundedSender<Event>,
    events: UnboundedReceiver<Event>,
    /// Dropping it ends the watch and every call.
    tasks: JoinSet<()>,
    /// Those that the keyboard can send, which an editor may take for its own.
    interrupts: [Signal; 2],
    terminations: [Signal; 2],
}

/// Hears only those that come from now on.
fn interrupts() -> std::io::Result<[Signal; 2]> {
    Ok([signal(SignalKind::interrupt())?, signal(SignalKind::quit())?])
}

async fn either([first, second]: &mut [Signal; 2]) {
    tokio::select! {
        _ = first.recv() => {}
        _ = second.recv() => {}
    }
}

impl Session {
    fn start(socket: PathBuf) -> anyhow::Result<Self> {
        let (sender, events) = unbounded_channel();
        let mut tasks = JoinSet::new();
        tasks.spawn(link::watch(socket.clone(), sender.clone()));
        let interrupts = interrupts()?;
        let terminations = [signal(SignalKind::terminate())?, signal(SignalKind::hangup())?];
        let terminal = Terminal::take().context("Cannot set up the terminal")?;
        Ok(Self { socket, terminal, sender, events, tasks, interrupts, terminations })
    }

    async fn run(mut self, app: &mut App) -> anyhow::Result<Ending> {
        let first = timeout(FIRST_ANSWER, self.events.recv()).await;
        let mut event = first.ok().flatten().unwrap_or(Event::Tick);
        let mut ticked = Instant::now();
        loop {
            if let Some(effect) = app.update(event, Timestamp::now())
                && let Some(ending) = self.carry_out(effect).await?
            {
                return Ok(ending);
            }
            // A frame follows every event, so a key always acts on what was on screen.
            self.terminal.show(|buffer| app.draw(buffer))?;
            for effect in app.needs() {
                self.carry_out(effect).await?;
            }
            while self.tasks.try_join_next().is_some() {}
            event = tokio::select! {
                biased;
                () = either(&mut self.interrupts) => return Ok(Ending::LeaveDaemon),
                () = either(&mut self.terminations) => return Ok(Ending::LeaveDaemon),
                input = self.terminal.input() => input?,
                Some(event) = self.events.recv() => event,
                () = sleep_until(ticked + app.tick()) => {
                    ticked = Instant::now();
                    Event::Tick
                }
            };
        }
    }

    fn spawn(&mut self, work: impl Future<Output = Option<Event>> + Send + 'static) {
        let sender = self.sender.clone();
        self.tasks.spawn(async move {
            if let Some(event) = work.await {
                _ = sender.send(event);
            }
        });
    }

    async fn carry_out(&mut self, effect: Effect) -> anyhow::Result<Option<Ending>> {
        match effect {
            Effect::Call(call) => {
                let socket = self.socket.clone();
                self.spawn(async move {
                    let result = link::call(&socket, call.clone()).await;
                    Some(Event::Answered(call, result.map_err(|error| error.to_string())))
                });
            }
            Effect::Colour(excerpt) => {
                // Not one of the runtime's threads, which would hold up the exit.
                let sender = self.sender.clone();
                std::thread::spawn(move || _ = sender.send(Event::Coloured(excerpt.colour())));
            }
            Effect::Browse(url) => self.spawn(async move {
                desktop::browse(&url).await.err().map(|error| Event::Failed(format!("{error:#}")))
            }),
            Effect::Copy(text) => self.terminal.copy(&text)?,
            Effect::Edit(note) => {
                self.terminal.release();
                let edited = tokio::select! {
                    edited = desktop::edit(&note) => edited,
                    () = either(&mut self.terminations) => return Ok(Some(Ending::LeaveDaemon)),
                };
                self.interrupts = interrupts()?;
                self.terminal.retake()?;
                let failed = |error| Event::Failed(format!("{error:#}"));
                _ = self.sender.send(edited.map_or_else(failed, Event::Edited));
            }
            Effect::Quit { stop_daemon: true } => return Ok(Some(Ending::StopDaemon)),
            Effect::Quit { stop_daemon: false } => return Ok(Some(Ending::LeaveDaemon)),
        }
        Ok(None)
    }
}
