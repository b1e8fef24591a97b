//! Commands on the screens themselves: moving, opening and searching.

use super::Effect;
use crate::protocol::Call;
use crate::tui::App;
use crate::tui::keymap::Command;
use crate::tui::state::{Change, Focus, Link, Notice, Overlay, Screen, TABS, Transcript};
use crate::tui::widgets::Pane;

impl App {
    pub(super) fn navigate(&mut self, command: Command) -> Option<Effect> {
        use Command as C;
        match command {
            C::Quit if self.options.started_daemon && self.link == Link::Up => {
                self.overlay = Some(Overlay::Quit);
            }
            C::Quit => return Some(Effect::Quit { stop_daemon: false }),
            C::Help => self.overlay = Some(Overlay::Help(Pane::default())),
            C::Back => self.go_back(),
            C::Search => {
                self.typing = true;
                self.query.clear();
            }
            C::Stats => self.show(Screen::Stats),
            C::Open if self.screen == Screen::Inbox && self.row()?.pull.is_none() => {
                self.show(Screen::Item);
            }
            C::Open | C::Diff | C::Runs | C::Item => {
                self.show(TABS.iter().find(|(_, opens, _)| *opens == command)?.0);
            }
            C::NextTab | C::PreviousTab => self.step_tab(command == C::NextTab),
            C::Browse => return self.url().map(Effect::Browse),
            C::Copy => {
                let url = self.url()?;
                self.notice = Some(Notice::Done(format!("Copied {url}"), self.now));
                return Some(Effect::Copy(url));
            }
            C::Pause => {
                let call = if self.health.paused { Call::Resume } else { Call::Pause };
                return self.may_act().then_some(Effect::Call(call));
            }
            C::Approve | C::Rework | C::Reject | C::Merge | C::Allow | C::AllowHost => {
                self.ask(command);
            }
            C::Triage | C::Code | C::Review | C::Trace | C::Stop | C::WithdrawHost => {
                self.ask(command)
            }
            _ => self.read(command),
        }
        None
    }

    pub(super) fn show(&mut self, screen: Screen) {
        let head = self.row().map(|row| row.status.head.clone());
        match (screen, &mut self.focus) {
            (Screen::Inbox, _) => {}
            (Screen::Stats, _) => self.stats.stale = true,
            (_, None) => return,
            (_, Some(focus)) => {
                focus.change.take_if(|change| {
                    Some(&change.head) != head.as_ref() || change.view.error.is_some()
                });
                self.inbox.select_item(&focus.item);
                self.refresh_focus();
            }
        }
        (self.screen, self.typing) = (screen, false);
        self.query.clear();
    }

    fn go_back(&mut self) {
        if !self.query.is_empty() {
            self.query.clear();
        } else if self.screen == Screen::Inbox {
            self.inbox.set_filter(String::new());
        } else {
            self.show(Screen::Inbox);
        }
    }

    fn step_tab(&mut self, forward: bool) {
        match TABS.iter().position(|(screen, ..)| *screen == self.screen) {
            Some(tab) => self.show(TABS[step(tab, TABS.len(), forward)].0),
            None if self.screen == Screen::Inbox => self.inbox.step_section(forward),
            None => {}
        }
    }

    /// The pull request's page, except where the issue is being read.
    fn url(&self) -> Option<String> {
        let detail = self.focus.as_ref()?.detail.value.as_ref();
        let pull =
            detail.filter(|_| self.screen != Screen::Item).and_then(|it| it.pull_url.clone());
        pull.or_else(|| Some(self.row()?.url.clone()))
    }

    /// A click on an entry of the screen's list.
    pub(super) fn choose(&mut self, index: usize) -> Option<Effect> {
        match self.screen {
            Screen::Inbox if index == self.inbox.cursor => return self.navigate(Command::Open),
            Screen::Inbox => self.inbox.select(index),
            Screen::Runs => self.focus.as_mut()?.show_run(index),
            _ => self.focus.as_mut()?.change.as_mut()?.view.value.as_mut()?.show_file(index),
        }
        None
    }

    /// Moves within the present screen.
    fn read(&mut self, command: Command) {
        let query = self.query.as_str();
        let found = match (self.screen, &mut self.focus) {
            (Screen::Inbox, _) => {
                if let Some(distance) = self.inbox.scroll.distance(command) {
                    self.inbox.select(self.inbox.cursor.saturating_add_signed(distance));
                }
                true
            }
            (Screen::Stats, _) => read_pane(&mut self.stats_pane, command, query),
            (_, None) => true,
            (Screen::Diff, Some(_)) if command == Command::SideBySide => {
                self.side_by_side = !self.side_by_side;
                true
            }
            (Screen::Diff, Some(focus)) if command == Command::SinceRound => {
                if toggle_since(focus).is_none() {
                    self.notice = Some(Notice::Info("No earlier head has been reviewed.".into()));
                }
                true
            }
            (Screen::Diff, Some(focus)) => {
                let view = focus.change.as_mut().and_then(|change| change.view.value.as_mut());
                view.is_none_or(|view| view.apply(command, query))
            }
            (_, Some(focus)) if command == Command::Toggle => {
                focus.expanded = !focus.expanded;
                focus.invalidate();
                true
            }
            (Screen::Decision, Some(focus)) => read_pane(&mut focus.decision, command, query),
            (Screen::Item, Some(focus)) => read_pane(&mut focus.issue, command, query),
            (Screen::Runs, Some(focus)) => {
                read_run(focus, command, query);
                true
            }
        };
        if !found {
            self.notice = Some(Notice::no_match(query));
        }
    }
}

fn step(index: usize, count: usize, forward: bool) -> usize {
    (index + if forward { 1 } else { count - 1 }) % count
}

/// False if a jump found no target.
fn read_pane(pane: &mut Pane, command: Command, query: &str) -> bool {
    match command {
        Command::NextMark | Command::PreviousMark => pane.seek(query, command == Command::NextMark),
        _ => {
            pane.scroll.apply(command);
            true
        }
    }
}

fn toggle_since(focus: &mut Focus) -> Option<()> {
    let Change { head, since, .. } = focus.change.as_ref()?;
    let rounds = &focus.detail.value.as_ref()?.rounds;
    let since = match since {
        Some(_) => None,
        None => Some(rounds.iter().rfind(|round| round.head != *head)?.head.clone()),
    };
    focus.change = Some(Change::new(head.clone(), since));
    Some(())
}

fn read_run(focus: &mut Focus, command: Command, query: &str) {
    let (Some(index), Some(transcript)) = (focus.run_index(), &mut focus.transcript) else {
        return;
    };
    match command {
        Command::NextPart | Command::PreviousPart => {
            focus.show_run(step(index, focus.runs().len(), command == Command::NextPart));
        }
        Command::Top if !transcript.has_its_start() => {
            *transcript = Transcript::new(transcript.run.clone(), false);
        }
        // The search runs once the folded output is laid out, and goes on in what is fetched.
        Command::NextMark if !query.is_empty() => {
            (focus.expanded, transcript.seeking, transcript.following) = (true, true, false);
            transcript.stale = true;
        }
        _ => {
            read_pane(&mut transcript.pane, command, query);
            transcript.seeking = false;
            transcript.following = command == Command::Bottom;
        }
    }
}
