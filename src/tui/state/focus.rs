//! The item that is being looked at, and what has been fetched about it.

use super::{Remote, Transcript};
use crate::domain::{Detail, ItemRef, Role, Round, RunState, RunSummary, Sha, Verdict};
use crate::protocol::Call;
use crate::tui::screens::DiffView;
use crate::tui::widgets::Pane;

pub struct Focus {
    pub item: ItemRef,
    pub detail: Remote<Detail>,
    pub decision: Pane,
    pub issue: Pane,
    /// Stays at its head when the pull request moves on, so that it never changes under a reader.
    pub change: Option<Change>,
    pub transcript: Option<Transcript>,
    /// Long output is shown whole.
    pub expanded: bool,
    /// How many ticks have passed since it was selected.
    pub ticks: u8,
}

/// A diff to show.
pub struct Change {
    pub head: Sha,
    pub since: Option<Sha>,
    pub view: Remote<DiffView>,
}

impl Change {
    pub fn new(head: Sha, since: Option<Sha>) -> Self {
        Self { head, since, view: Remote::default() }
    }

    pub fn call(&self, item: &ItemRef) -> Call {
        Call::Diff { item: item.clone(), head: self.head.clone(), since: self.since.clone() }
    }
}

/// The round that counts for `head`.
pub fn round_on<'a>(detail: &'a Detail, head: &Sha) -> Option<&'a Round> {
    detail.rounds.iter().rfind(|round| round.head == *head && !round.void)
}

impl Focus {
    pub fn new(item: ItemRef) -> Self {
        Self {
            item,
            detail: Remote::default(),
            decision: Pane::default(),
            issue: Pane::default(),
            change: None,
            transcript: None,
            expanded: false,
            ticks: 0,
        }
    }

    pub fn round_on(&self, head: &Sha) -> Option<&Round> {
        round_on(self.detail.value.as_ref()?, head)
    }

    pub fn runs(&self) -> &[RunSummary] {
        self.detail.value.as_ref().map_or(&[], |detail| &detail.runs)
    }

    /// Where the transcript's run is among the runs.
    pub fn run_index(&self) -> Option<usize> {
        let key = &self.transcript.as_ref()?.run;
        self.runs().iter().position(|run| run.key == *key)
    }

    /// One that is running, else an objector's on this head, else the last that is no summary.
    pub fn run_of_most_interest(&self) -> Option<usize> {
        let detail = self.detail.value.as_ref()?;
        let seats = round_on(detail, &detail.row.status.head).map_or(&[][..], |it| &it.seats);
        let objects = |run: &RunSummary| {
            detail.seat_of(run).is_some_and(|seat| {
                seats.iter().any(|current| std::ptr::eq(current, seat))
                    && seat.progress.done().is_none_or(|it| it.result.verdict != Verdict::Approve)
            })
        };
        let runs = || detail.runs.iter();
        (runs().position(|run| run.state == RunState::Running))
            .or_else(|| runs().rposition(objects))
            .or_else(|| runs().rposition(|run| run.role != Role::Coordinate))
    }

    pub fn show_run(&mut self, index: usize) {
        if let Some(run) = self.runs().get(index).filter(|_| self.run_index() != Some(index)) {
            self.transcript =
                Some(Transcript::new(run.key.clone(), run.state == RunState::Running));
        }
    }

    pub fn reread_transcript(&mut self) {
        self.transcript.iter_mut().for_each(|transcript| transcript.stale = true);
    }

    /// The newest commit that an agent made, for an item that has no pull request yet.
    pub fn unpushed_commit(&self) -> Option<&Sha> {
        let mut attempts = self.detail.value.as_ref()?.attempts.iter().rev();
        attempts.find_map(|attempt| Some(&attempt.progress.done()?.change.as_ref()?.commit))
    }

    /// After a change to the detail, or to how it is shown.
    pub fn invalidate(&mut self) {
        self.decision.invalidate();
        self.issue.invalidate();
        if let Some(view) = self.change.as_mut().and_then(|change| change.view.value.as_mut()) {
            view.invalidate();
        }
    }
}
