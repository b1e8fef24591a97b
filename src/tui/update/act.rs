//! Actions: asking first, sending what was confirmed, and moving on.

use super::Effect;
use super::input::typed;
use crate::domain::{Action, ItemRef, Row, Sha, State};
use crate::protocol::Call;
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::screens::findings;
use crate::tui::state::{Dialog, Draft, Link, Notice, Overlay, Screen, Section};
use crate::tui::widgets::text;
use crossterm::event::{KeyCode, KeyEvent};

impl App {
    /// Says why not, if not.
    pub(super) fn may_act(&mut self) -> bool {
        let obstacle = match self.link {
            _ if self.options.read_only => {
                "This dashboard is read-only. Start it without --read-only."
            }
            Link::Up => return true,
            _ => "The daemon is away, so nothing can be sent.",
        };
        self.notice = Some(Notice::Failed(obstacle.into()));
        false
    }

    /// The head that the screen names, which may be behind the latest one.
    pub(in crate::tui) fn shown_head(&self) -> Option<&Sha> {
        let focus = self.focus.as_ref()?;
        match (self.screen, &focus.change, &focus.detail.value) {
            (Screen::Diff, Some(change), _) => Some(&change.head),
            (Screen::Decision | Screen::Item | Screen::Runs, _, Some(detail)) => {
                Some(&detail.row.status.head)
            }
            _ => Some(&self.row()?.status.head),
        }
    }

    pub(super) fn ask(&mut self, command: Command) {
        if self.screen == Screen::Stats || !self.may_act() {
            return;
        }
        let (Some(row), Some(head)) = (self.row(), self.shown_head()) else { return };
        let item = row.item();
        let hosts = match command {
            Command::AllowHost => row.refused_hosts.clone(),
            Command::WithdrawHost => self.allowed_hosts(row).to_vec(),
            _ => Vec::new(),
        };
        if let Some(lack) = lack(command, row, head, &hosts) {
            self.notice = Some(Notice::Info(format!("{item} {lack}.")));
            return;
        }
        let dialog = Dialog {
            command,
            item,
            title: row.title.clone(),
            pull: row.pull,
            head: head.clone(),
            cursor: (!hosts.is_empty()).then_some(0),
            hosts,
            release: None,
        };
        self.inbox.picked = true;
        if command == Command::Allow {
            self.refresh_focus();
        }
        if command.takes_note() {
            self.drafts.entry(dialog.draft_key()).or_default();
        }
        self.overlay = Some(Overlay::Confirm(Box::new(dialog)));
    }

    /// The grants of the row's repository.
    pub(in crate::tui) fn allowed_hosts(&self, row: &Row) -> &[String] {
        let repo = self.repos.iter().find(|repo| repo.name == row.repo);
        repo.map_or(&[], |repo| &repo.allowed_hosts)
    }

    fn dialog(&self) -> Option<&Dialog> {
        match &self.overlay {
            Some(Overlay::Confirm(dialog)) => Some(dialog),
            _ => None,
        }
    }

    pub(super) fn open_draft(&mut self) -> Option<&mut Draft> {
        let key = self.dialog()?.draft_key();
        self.drafts.get_mut(&key)
    }

    pub(super) fn on_edited(&mut self, note: &str) {
        if let Some(draft) = self.open_draft() {
            draft.editor.clear();
            draft.editor.insert_str(text::safe(note.trim_end()));
        }
    }

    /// Enter and Esc mean the same in every dialog, however the keys are mapped.
    pub(super) fn on_dialog_key(&mut self, key: KeyEvent) -> Option<Effect> {
        let dialog = self.dialog()?;
        let is_writing = dialog.command.takes_note() && dialog.cursor.is_none();
        let command = match key.code {
            KeyCode::Enter if key.modifiers.is_empty() => Some(Command::Open),
            KeyCode::Esc => Some(Command::Back),
            KeyCode::Tab | KeyCode::BackTab => Some(Command::NextTab),
            _ if is_writing && typed(key).is_some() => None,
            _ => self.keys.command(key).filter(|command| match command {
                Command::Editor | Command::Newline | Command::Quit => true,
                Command::Open | Command::NextTab => false,
                _ => !is_writing,
            }),
        };
        match command {
            Some(command) => return self.on_dialog_command(command),
            None if is_writing => _ = self.open_draft()?.editor.input(key),
            None => {}
        }
        None
    }

    pub(super) fn on_dialog_command(&mut self, command: Command) -> Option<Effect> {
        let round = self.dialog()?.round(self);
        let listed =
            round.iter().flat_map(|it| findings::of(it).into_iter().map(|f| (it.at, f.id)));
        let listed: Vec<_> = listed.collect();
        let Some(Overlay::Confirm(dialog)) = &mut self.overlay else { return None };
        let last = (listed.len() + dialog.hosts.len()).checked_sub(1);
        match (command, dialog.cursor) {
            (Command::Open, _) => return self.confirm(),
            (Command::Back | Command::Quit, _) => self.overlay = None,
            (Command::Editor, _) => {
                return Some(Effect::Edit(self.open_draft()?.note().unwrap_or_default()));
            }
            (Command::Newline, _) => self.open_draft()?.editor.insert_newline(),
            (Command::NextTab, cursor) if dialog.command == Command::Rework => {
                dialog.cursor = last.filter(|_| cursor.is_none()).map(|_| 0);
            }
            (Command::Down, Some(at)) => dialog.cursor = last.map(|last| last.min(at + 1)),
            (Command::Up, Some(at)) => dialog.cursor = Some(at.saturating_sub(1)),
            (Command::Toggle, Some(at)) => {
                let (finding, unticked) = (listed.get(at)?, &mut self.open_draft()?.unticked);
                if !unticked.remove(finding) {
                    unticked.insert(*finding);
                }
            }
            _ => _ = dialog.release.as_mut()?.change.view.value.as_mut()?.apply(command, ""),
        }
        None
    }

    fn confirm(&mut self) -> Option<Effect> {
        let dialog =
            self.dialog().filter(|dialog| !self.is_cramped && dialog.obstacle(self).is_none())?;
        if dialog.command == Command::Allow && !dialog.release.as_ref()?.read {
            return self.on_dialog_command(Command::PageDown);
        }
        let call = self.call_for(dialog)?;
        self.notice =
            Some(Notice::Info(format!("Sent. Waiting for the daemon on {}…", dialog.item)));
        (self.overlay, self.awaits_answer) = (None, true);
        if self.asked.contains(&call) {
            return None;
        }
        self.asked.push(call.clone());
        Some(Effect::Call(call))
    }

    fn call_for(&self, dialog: &Dialog) -> Option<Call> {
        let (item, head) = (dialog.item.clone(), Some(dialog.head.0.clone()));
        let draft = self.drafts.get(&dialog.draft_key());
        let note = draft.and_then(Draft::note);
        let action = match dialog.command {
            Command::Approve => Action::Approve { head, note },
            Command::Rework => {
                let findings = dialog.round(self).zip(draft).and_then(|(round, draft)| {
                    let all = findings::of(round).into_iter().map(|finding| finding.id);
                    let (ticked, left): (Vec<_>, _) =
                        all.partition(|id| draft.is_ticked(round, *id));
                    (!left.is_empty()).then_some(ticked)
                });
                Action::Rework { head, note, findings }
            }
            Command::Reject => Action::Reject { head, note },
            Command::Merge => Action::Merge { head },
            Command::Allow => Action::Allow { pin: dialog.release.as_ref()?.pin().cloned() },
            Command::Triage => Action::Triage,
            Command::Code => Action::Code { guidance: note },
            Command::Review => Action::Review,
            Command::Trace => Action::Trace,
            Command::Stop => Action::Stop,
            Command::WithdrawHost => {
                let host = dialog.hosts.get(dialog.cursor?)?.clone();
                return Some(Call::WithdrawHost { repo: item.repo, host });
            }
            _ => {
                return Some(Call::AllowHost {
                    item,
                    host: dialog.hosts.get(dialog.cursor?)?.clone(),
                });
            }
        };
        Some(Call::Act { item, action })
    }

    pub(super) fn on_done(&mut self, call: &Call, sentence: String) {
        self.notice = Some(Notice::Done(sentence, self.now));
        self.refresh_focus();
        let Call::Act { item, action } = call else { return };
        let (command, sent) = match action {
            Action::Approve { note, .. } => (Command::Approve, note),
            Action::Rework { note, .. } => (Command::Rework, note),
            Action::Reject { note, .. } => (Command::Reject, note),
            Action::Code { guidance } => (Command::Code, guidance),
            Action::Merge { .. } => (Command::Merge, &None),
            Action::Allow { .. } => (Command::Allow, &None),
            _ => return,
        };
        // What has been written since is a new draft.
        let key = (item.clone(), command);
        let is_open = self.dialog().is_some_and(|dialog| dialog.draft_key() == key);
        if !is_open && self.drafts.get(&key).is_some_and(|draft| draft.note() == *sent) {
            self.drafts.remove(&key);
        }
        let is_still_there = self.focus.as_ref().is_some_and(|focus| focus.item == *item);
        if is_still_there && self.awaits_answer {
            self.move_on(item, command);
        }
    }

    /// Selects the next waiting item. After an approval that is the next split, or else the merge.
    fn move_on(&mut self, item: &ItemRef, done: Command) {
        let waits = |row: &Row| match done {
            Command::Approve => row.status.state == State::RequiresManualReview,
            _ => Section::of(row) == Section::NeedsYou,
        };
        if let Some(next) = self.inbox.next_after(item, waits) {
            self.inbox.select_item(&next);
            self.show(Screen::Inbox);
        }
    }
}

/// What the item lacks for `command` to mean anything. All else is for the daemon to judge.
fn lack(command: Command, row: &Row, head: &Sha, hosts: &[String]) -> Option<&'static str> {
    match command {
        Command::Allow if !row.status.can_allow => Some("is not waiting for a go-ahead"),
        Command::AllowHost if hosts.is_empty() => Some("was refused no host"),
        Command::WithdrawHost if hosts.is_empty() => {
            Some("is in a repository with no allowed host")
        }
        _ if !command.is_decision() => None,
        _ if row.status.state == State::Merged => Some("is already merged"),
        _ if row.pull.is_none() || head.0.is_empty() => Some("has no pull request to decide on"),
        _ => None,
    }
}
