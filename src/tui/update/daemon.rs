//! What to ask the daemon, and what its answers change.

use super::Effect;
use crate::protocol::{Call, Reply};
use crate::tui::App;
use crate::tui::screens::{Coloured, DiffView};
use crate::tui::state::{Change, Focus, Link, Notice, Overlay, Screen};

const UNEXPECTED: &str = "The daemon gave an answer to another question. Restart it.";

/// The diff that is on screen.
fn shown_change<'a>(
    screen: Screen,
    focus: &'a mut Option<Focus>,
    overlay: &'a mut Option<Overlay>,
) -> Option<&'a mut Change> {
    if let Some(Overlay::Confirm(dialog)) = overlay
        && let Some(release) = &mut dialog.release
    {
        return Some(&mut release.change);
    }
    focus.as_mut().filter(|_| screen == Screen::Diff)?.change.as_mut()
}

impl App {
    /// What the frame that was just drawn lacks. Nothing is asked for twice at once.
    pub fn needs(&mut self) -> Vec<Effect> {
        let mut effects = Vec::new();
        let may_ask = self.link == Link::Up && !self.is_passing_by();
        let mut fetch = |stale: &mut bool, call: Call| {
            if *stale && may_ask && !self.asked.contains(&call) {
                *stale = false;
                self.asked.push(call.clone());
                effects.push(Effect::Call(call));
            }
        };
        if self.screen == Screen::Stats {
            fetch(&mut self.stats.stale, Call::Stats);
        }
        let Some(focus) = &mut self.focus else { return effects };
        let item = focus.item.clone();
        fetch(&mut focus.detail.stale, Call::Detail { item: item.clone() });
        if let Some(transcript) = &mut focus.transcript
            && self.screen == Screen::Runs
            && transcript.wants_more()
        {
            let call = transcript.call(&item);
            fetch(&mut transcript.stale, call);
        }
        if let Some(change) = shown_change(self.screen, &mut self.focus, &mut self.overlay) {
            let call = change.call(&item);
            fetch(&mut change.view.stale, call);
            let excerpt = change.view.value.as_mut().and_then(DiffView::next_excerpt);
            effects.extend(excerpt.map(Effect::Colour));
        }
        effects
    }

    /// Every diff that is held, on screen or not.
    fn changes(&mut self) -> impl Iterator<Item = &mut Change> {
        let released = match &mut self.overlay {
            Some(Overlay::Confirm(dialog)) => dialog.release.as_mut().map(|it| &mut it.change),
            _ => None,
        };
        released.into_iter().chain(self.focus.as_mut().and_then(|focus| focus.change.as_mut()))
    }

    pub(super) fn on_coloured(&mut self, coloured: &Coloured) {
        let views = self.changes().filter_map(|change| change.view.value.as_mut());
        views.for_each(|view| view.colour(coloured));
    }

    pub(super) fn on_watched(&mut self, reply: Reply) {
        match reply {
            // After a lost connection, the old list serves better than a part of the new one.
            Reply::Preview(_) if !self.inbox.slots.is_empty() => {}
            Reply::Preview(overview) | Reply::Overview(overview) => {
                (self.link, self.health, self.repos) = (Link::Up, overview.daemon, overview.repos);
                self.inbox.replace(overview.items);
                self.changes().for_each(|change| change.view.retry());
                self.stats.stale = true;
                self.refresh_focus();
            }
            Reply::Changed { daemon, repos, items, gone } => {
                let is_focused = |focus: &Focus| items.iter().any(|row| row.item() == focus.item);
                // A comment or a run can come without a change to the row.
                let is_open = self.screen != Screen::Inbox && !self.is_on_backlog();
                if is_open || self.focus.as_ref().is_some_and(is_focused) {
                    self.refresh_focus();
                }
                self.stats.stale |= !items.is_empty();
                (self.health, self.repos) = (daemon, repos);
                self.inbox.apply(items, gone);
            }
            _ => {}
        }
    }

    pub(super) fn on_tick(&mut self) {
        let is_live = self.is_watching_a_run();
        let Some(focus) = &mut self.focus else { return };
        focus.ticks = focus.ticks.saturating_add(1);
        if is_live {
            focus.reread_transcript();
        }
    }

    pub(super) fn refresh_focus(&mut self) {
        if let Some(focus) = &mut self.focus {
            focus.detail.stale = true;
            focus.reread_transcript();
        }
    }

    pub(super) fn on_answer(&mut self, call: Call, result: Result<Reply, String>) {
        self.asked.retain(|asked| *asked != call);
        match &call {
            Call::Stats => {
                self.stats_pane.invalidate();
                self.stats.receive(result.and_then(|reply| match reply {
                    Reply::Stats(stats) => Ok(stats),
                    _ => Err(UNEXPECTED.into()),
                }));
            }
            Call::Detail { item } => {
                if let Some(focus) = self.focus.as_mut().filter(|focus| focus.item == *item) {
                    receive_detail(focus, result);
                }
            }
            Call::Diff { item, .. } => {
                if self.focus.as_ref().is_none_or(|focus| focus.item != *item) {
                    return;
                }
                let lacks =
                    |change: &&mut Change| change.view.value.is_none() && change.call(item) == call;
                for change in self.changes().filter(lacks) {
                    change.view.stale = false;
                    change.view.receive(match &result {
                        Ok(Reply::Diff(patch)) => Ok(DiffView::new(&patch.text)),
                        Ok(_) => Err(UNEXPECTED.into()),
                        Err(cause) => Err(cause.clone()),
                    });
                }
            }
            Call::Transcript { .. } => {
                let Some(Focus { item, transcript: Some(transcript), .. }) = &mut self.focus else {
                    return;
                };
                match result {
                    _ if transcript.call(item) != call => {}
                    Ok(Reply::Transcript { entries, next_offset }) => {
                        if transcript.seeking && entries.is_empty() {
                            self.notice = Some(Notice::no_match(&self.query));
                        }
                        transcript.append(entries, next_offset);
                    }
                    other => transcript.error = Some(other.err().unwrap_or(UNEXPECTED.into())),
                }
            }
            _ => match result {
                Ok(Reply::Done(sentence)) => self.on_done(&call, sentence),
                other => {
                    self.notice = Some(Notice::Failed(other.err().unwrap_or(UNEXPECTED.into())));
                }
            },
        }
    }
}

fn receive_detail(focus: &mut Focus, result: Result<Reply, String>) {
    let result = result.and_then(|reply| match reply {
        Reply::Detail(detail) => Ok(*detail),
        _ => Err(UNEXPECTED.into()),
    });
    if result.as_ref().is_ok_and(|detail| focus.detail.value.as_ref() != Some(detail)) {
        focus.invalidate();
        // A run that has just ended wrote its last entries after the last look.
        focus.reread_transcript();
    }
    focus.detail.receive(result);
}
