//! Everything that the dashboard knows.

mod dialog;
mod focus;
mod inbox;
mod transcript;

pub use dialog::{Dialog, Draft, Release};
pub use focus::{Change, Focus, round_on};
pub use inbox::{Inbox, Section, Slot};
pub use transcript::Transcript;

use super::keymap::Command;
use super::widgets::{Pane, Target};
use super::{Keymap, Options, Theme};
use crate::domain::{Health, ItemRef, RepoStatus, Row, Stats, Timestamp};
use crate::protocol::Call;
use ratatui::layout::Rect;
use std::collections::HashMap;

pub struct App {
    pub(super) options: Options,
    pub(super) theme: Theme,
    pub(super) keys: Keymap,
    pub(super) now: Timestamp,
    pub(super) link: Link,
    pub(super) health: Health,
    pub(super) repos: Vec<RepoStatus>,
    pub(super) inbox: Inbox,
    pub(super) screen: Screen,
    /// The item that keys act on. It follows the selection only while the bare inbox is showing.
    pub(super) focus: Option<Focus>,
    pub(super) stats: Remote<Stats>,
    pub(super) stats_pane: Pane,
    pub(super) overlay: Option<Overlay>,
    /// What is searched for on this screen. The inbox keeps its own filter.
    pub(super) query: String,
    /// Keys go to the filter or the query.
    pub(super) typing: bool,
    /// No key or click has come since the last confirmation, so its answer may move the selection.
    pub(super) awaits_answer: bool,
    pub(super) side_by_side: bool,
    pub(super) drafts: HashMap<(ItemRef, Command), Draft>,
    pub(super) notice: Option<Notice>,
    /// Calls that have not been answered yet.
    pub(super) asked: Vec<Call>,
    /// What a click on the last frame means.
    pub(super) targets: Vec<(Rect, Target)>,
    /// The last frame was too small to show anything.
    pub(super) is_cramped: bool,
}

#[derive(Debug, PartialEq)]
pub enum Link {
    Connecting,
    Up,
    Down(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Screen {
    Inbox,
    Decision,
    Diff,
    Runs,
    Item,
    Stats,
}

/// The screens about one item, with the command that opens each.
pub const TABS: [(Screen, Command, &str); 4] = [
    (Screen::Decision, Command::Open, "Decision"),
    (Screen::Diff, Command::Diff, "Diff"),
    (Screen::Runs, Command::Runs, "Runs"),
    (Screen::Item, Command::Item, "Item"),
];

pub enum Overlay {
    Help(Pane),
    Confirm(Box<Dialog>),
    Quit,
}

/// A line above the footer, until the next key.
pub enum Notice {
    Info(String),
    /// With when it came. It goes by itself, as what it says of an item is soon out of date.
    Done(String, Timestamp),
    Failed(String),
}

impl Notice {
    pub fn no_match(query: &str) -> Self {
        Self::Info(match query {
            "" => "There is nothing to jump to here.".into(),
            _ => format!("Nothing here matches \"{query}\"."),
        })
    }
}

/// Something that is fetched from the daemon when a screen needs it.
pub struct Remote<T> {
    pub value: Option<T>,
    pub error: Option<String>,
    /// It is to be fetched, or fetched again.
    pub stale: bool,
}

impl<T> Default for Remote<T> {
    fn default() -> Self {
        Self { value: None, error: None, stale: true }
    }
}

impl<T> Remote<T> {
    /// A failure keeps the last value.
    pub fn receive(&mut self, result: Result<T, String>) {
        match result {
            Ok(value) => (self.value, self.error) = (Some(value), None),
            Err(error) => self.error = Some(error),
        }
    }

    /// For what never changes once it has arrived.
    pub fn retry(&mut self) {
        self.stale |= self.error.is_some();
    }
}

impl App {
    pub fn new(options: Options, theme: Theme, keys: Keymap) -> Self {
        Self {
            options,
            theme,
            keys,
            now: Timestamp::UNIX_EPOCH,
            link: Link::Connecting,
            health: Health::default(),
            repos: Vec::new(),
            inbox: Inbox::default(),
            screen: Screen::Inbox,
            focus: None,
            stats: Remote::default(),
            stats_pane: Pane::default(),
            overlay: None,
            query: String::new(),
            typing: false,
            awaits_answer: false,
            side_by_side: false,
            drafts: HashMap::new(),
            notice: None,
            asked: Vec::new(),
            targets: Vec::new(),
            is_cramped: false,
        }
    }

    /// The latest word on the focused item.
    pub(super) fn row(&self) -> Option<&Row> {
        self.inbox.find(&self.focus.as_ref()?.item)
    }

    /// The notes that were written and not sent.
    pub fn unsent_notes(&self) -> impl Iterator<Item = (&ItemRef, String)> {
        self.drafts.iter().filter_map(|((item, _), draft)| Some((item, draft.note()?)))
    }
}
