//! A question before an action. It is bound to what was on screen when it opened.

use super::{App, Change, Link};
use crate::domain::{Ask, Detail, FindingId, ItemRef, Number, Round, Sha, Subject, Timestamp};
use crate::tui::keymap::Command;
use crate::tui::screens::DiffView;
use ratatui_textarea::{TextArea, WrapMode};
use std::collections::BTreeSet;

pub struct Dialog {
    pub command: Command,
    pub item: ItemRef,
    pub title: String,
    pub pull: Option<Number>,
    pub head: Sha,
    /// The refused hosts to choose from.
    pub hosts: Vec<String>,
    /// On a finding or a host. `None` is in the note.
    pub cursor: Option<usize>,
    /// For a go-ahead, once the item's detail is there.
    pub release: Option<Release>,
}

/// What a go-ahead lets through.
pub struct Release {
    /// `None` tries again after trouble.
    pub ask: Option<Ask>,
    /// Its diff, which is an empty one where there is only text.
    pub change: Change,
    /// Its last line has been on screen.
    pub read: bool,
}

impl Release {
    pub fn of(detail: &Detail) -> Self {
        let change = match detail.ask.as_ref().map(|ask| &ask.subject) {
            Some(Subject::Diff { head, .. }) => Change::new(head.clone(), None),
            _ => {
                let mut empty = Change::new(Sha::default(), None);
                (empty.view.value, empty.view.stale) = (Some(DiffView::new("")), false);
                empty
            }
        };
        Self { ask: detail.ask.clone(), change, read: false }
    }

    pub fn pin(&self) -> Option<&String> {
        self.ask.as_ref().map(|ask| &ask.pin)
    }
}

impl Command {
    /// It is about one commit.
    pub fn is_decision(self) -> bool {
        matches!(self, Self::Approve | Self::Rework | Self::Reject | Self::Merge)
    }

    pub fn takes_note(self) -> bool {
        matches!(self, Self::Approve | Self::Rework | Self::Reject | Self::Code)
    }
}

impl Dialog {
    pub fn draft_key(&self) -> (ItemRef, Command) {
        (self.item.clone(), self.command)
    }

    /// The round whose findings can be ticked.
    pub fn round<'a>(&self, app: &'a App) -> Option<&'a Round> {
        app.focus.as_ref().filter(|_| self.command == Command::Rework)?.round_on(&self.head)
    }

    /// Why it cannot be confirmed, if it cannot.
    pub fn obstacle(&self, app: &App) -> Option<String> {
        if app.link != Link::Up {
            return Some("The daemon is away. This stays open until it is back.".into());
        }
        let Some(row) = app.inbox.find(&self.item) else {
            return Some("This item is no longer listed.".into());
        };
        if self.command.is_decision() && row.status.head != self.head {
            let (old, new) = (self.head.short(), row.status.head.short());
            return Some(format!(
                "The head moved from {old} to {new}, so this is refused. Look at the new one first."
            ));
        }
        let (release, detail) =
            (self.release.as_ref()?, app.focus.as_ref()?.detail.value.as_ref()?);
        let has_changed = detail.ask.as_ref().map(|ask| &ask.pin) != release.pin();
        (has_changed || !row.status.can_allow)
            .then(|| "This changed while you were reading, so it is refused. Open it again.".into())
    }
}

/// What has been written and ticked for an action. It lasts until the action is carried out.
pub struct Draft {
    pub editor: TextArea<'static>,
    /// Findings that are left out, by the start of their round.
    pub unticked: BTreeSet<(Timestamp, FindingId)>,
}

impl Default for Draft {
    fn default() -> Self {
        let mut editor = TextArea::default();
        editor.set_wrap_mode(WrapMode::WordOrGlyph);
        editor.set_cursor_line_style(ratatui::style::Style::new());
        Self { editor, unticked: BTreeSet::new() }
    }
}

impl Draft {
    pub fn note(&self) -> Option<String> {
        Some(self.editor.lines().join("\n").trim().to_owned()).filter(|note| !note.is_empty())
    }

    pub fn is_ticked(&self, round: &Round, finding: FindingId) -> bool {
        !self.unticked.contains(&(round.at, finding))
    }
}
