//! The pure heart: events in, effects out.

mod act;
mod daemon;
mod input;
mod navigate;

use super::App;
use super::screens::{Coloured, Excerpt};
use super::state::{Change, Focus, Link, Notice, Overlay, Release, Screen};
use crate::domain::{RunState, State, Timestamp};
use crate::protocol::{Call, Reply};
use crossterm::event::{KeyEvent, MouseEvent, MouseEventKind};
use std::time::Duration;

/// How often a running agent's transcript is read while it is on screen.
const LIVE_TICK: Duration = Duration::from_millis(250);
/// How long the word that something was done stays.
const DONE_NOTICE: Duration = Duration::from_secs(6);
/// Ages are in minutes.
const IDLE_TICK: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub enum Event {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    /// A reply on the watching connection.
    Watched(Reply),
    /// The watching connection is gone, and why.
    Lost(String),
    Answered(Call, Result<Reply, String>),
    Coloured(Coloured),
    /// The note as `$EDITOR` left it.
    Edited(String),
    /// An effect could not be carried out.
    Failed(String),
    Tick,
}

#[derive(Debug, PartialEq)]
pub enum Effect {
    Call(Call),
    Colour(Excerpt),
    Browse(String),
    Copy(String),
    Edit(String),
    Quit { stop_daemon: bool },
}

impl App {
    pub fn update(&mut self, event: Event, now: Timestamp) -> Option<Effect> {
        self.now = now;
        self.notice.take_if(|notice| {
            matches!(notice, Notice::Done(_, at) if now.duration_since(*at).unsigned_abs() >= DONE_NOTICE)
        });
        let is_input = match &event {
            Event::Mouse(mouse) => !matches!(mouse.kind, MouseEventKind::Up(_)),
            other => matches!(other, Event::Key(_) | Event::Paste(_)),
        };
        self.awaits_answer &= !is_input;
        let mut effect = None;
        match event {
            Event::Key(key) => effect = self.on_key(key),
            Event::Mouse(mouse) => effect = self.on_mouse(mouse),
            Event::Paste(text) => self.on_paste(&text),
            Event::Watched(reply) => self.on_watched(reply),
            Event::Lost(cause) => self.link = Link::Down(cause),
            Event::Answered(call, result) => self.on_answer(call, result),
            Event::Coloured(coloured) => self.on_coloured(&coloured),
            Event::Edited(note) => self.on_edited(&note),
            Event::Failed(cause) => self.notice = Some(Notice::Failed(cause)),
            Event::Tick => self.on_tick(),
        }
        self.settle();
        effect
    }

    /// How long until the next [`Event::Tick`] is of use.
    pub fn tick(&self) -> Duration {
        let has_news = matches!(self.notice, Some(Notice::Done(..)));
        if has_news || self.is_watching_a_run() || self.is_passing_by() {
            LIVE_TICK
        } else {
            IDLE_TICK
        }
    }

    /// The daemon may have to ask the forge about an item of the backlog, which uses up quota.
    fn is_on_backlog(&self) -> bool {
        self.row().is_some_and(|row| row.status.state == State::Backlog)
    }

    /// The selection has not yet rested on its backlog item for a whole tick.
    fn is_passing_by(&self) -> bool {
        let is_new = self.focus.as_ref().is_some_and(|focus| focus.ticks < 2);
        is_new && self.screen == Screen::Inbox && self.overlay.is_none() && self.is_on_backlog()
    }

    fn is_watching_a_run(&self) -> bool {
        let is_running =
            |focus: &Focus| focus.runs().iter().any(|run| run.state == RunState::Running);
        self.screen == Screen::Runs && self.focus.as_ref().is_some_and(is_running)
    }

    /// Gives the screen something to show, now that more may be known.
    fn settle(&mut self) {
        if self.screen == Screen::Inbox && !matches!(self.overlay, Some(Overlay::Confirm(_))) {
            let selected = self.inbox.selected().map(|row| row.item());
            if selected.as_ref() != self.focus.as_ref().map(|focus| &focus.item) {
                self.focus = selected.map(Focus::new);
            }
        }
        let pushed =
            self.row().map(|row| row.status.head.clone()).filter(|head| !head.0.is_empty());
        let Some(focus) = &mut self.focus else { return };
        if self.screen == Screen::Diff && focus.change.is_none() {
            let head = pushed.or_else(|| focus.unpushed_commit().cloned());
            focus.change = head.map(|head| Change::new(head, None));
        }
        if self.screen == Screen::Runs && focus.transcript.is_none() {
            focus.show_run(focus.run_of_most_interest().unwrap_or_default());
        }
        let is_current =
            !focus.detail.stale && !self.asked.contains(&Call::Detail { item: focus.item.clone() });
        if let Some(Overlay::Confirm(dialog)) = &mut self.overlay
            && dialog.command == super::keymap::Command::Allow
            && dialog.release.is_none()
            && is_current
        {
            dialog.release = focus.detail.value.as_ref().map(Release::of);
        }
    }
}
