//! The `fullsend/review` commit status, which branch protection can require.

use super::{Effect, Planner, Write};
use crate::domain::{Choice, HeadStatus, Notice, Stage, StatusState, Tally};

impl Planner<'_> {
    /// Keeps `fullsend/review` on the present head true.
    pub(super) fn note_status(&mut self) {
        let Some(head) = self.observed.head() else { return };
        let last = self.record.statuses.iter().rfind(|status| status.head == *head);
        let verdict =
            self.live_round().map(|round| (round.tally, round.decisions.last().map(|d| d.choice)));
        let (state, description) = match verdict {
            Some((_, Some(_))) if self.record.stage == Stage::Approved => {
                (StatusState::Success, "Approved by a maintainer")
            }
            Some(_) if self.record.stage == Stage::Approved => {
                (StatusState::Success, "Approved by every reviewer")
            }
            Some((_, Some(Choice::Reject))) => (StatusState::Failure, "Rejected by a maintainer"),
            Some((_, Some(Choice::Rework)) | (Some(Tally::Rework), None)) => {
                (StatusState::Failure, "Changes requested")
            }
            Some(_) if self.record.stage == Stage::Split => {
                (StatusState::Pending, "A maintainer has to decide")
            }
            _ if last.map_or_else(
                || self.shows_lost_approval(),
                |last| last.state == StatusState::Success,
            ) =>
            {
                (StatusState::Pending, "The approval no longer holds")
            }
            _ => return,
        };
        let status = HeadStatus { head: head.clone(), state, description: description.into() };
        if last != Some(&status) {
            self.record.statuses.push(status);
        }
    }

    /// The present head's latest status, if it has yet to be written.
    pub(super) fn status_effect(&self) -> Option<Effect> {
        let head = self.observed.head()?;
        let index = self.record.statuses.iter().rposition(|status| status.head == *head)?;
        let HeadStatus { head, state, description } = self.record.statuses[index].clone();
        let key = format!("status-{}", index + 1);
        let round = Notice::Round { round: self.record.rounds.len().saturating_sub(1) };
        let url = self.observed.url_of(&round.key()).map(str::to_owned);
        (!self.observed.is_answered(&key))
            .then_some(Effect { key, write: Write::Status { head, state, description, url } })
    }

    pub(super) fn head_has_shown_approval(&self) -> bool {
        let mut of_head =
            self.record.statuses.iter().filter(|status| Some(&status.head) == self.observed.head());
        of_head.any(|status| status.state == StatusState::Success) || self.shows_lost_approval()
    }

    /// Branch protection may require the status, so a merge waits for it.
    pub(super) fn status_is_posted(&self) -> bool {
        let last =
            self.record.statuses.iter().rfind(|status| Some(&status.head) == self.observed.head());
        last.is_some_and(|status| status.state == StatusState::Success)
            && self.status_effect().is_none()
    }
}
