//! What a round hands to the coder.

use super::Planner;
use crate::domain::{Assignment, Finding, FindingId, Purpose, Seat, Severity, Stage, Verdict};

impl Planner<'_> {
    pub(super) fn send_back(
        &mut self,
        findings: Vec<Finding>,
        guidance: Option<String>,
        asked: bool,
    ) {
        let failed_checks = if asked { self.failed_checks() } else { Vec::new() };
        let assignment = Assignment {
            purpose: Purpose::Rework,
            guidance,
            findings,
            failed_checks,
            ..Assignment::default()
        };
        self.record.stage = Stage::ReadyForCoding { assignment, asked };
    }

    /// A reviewer may ask for changes in its summary alone, and the coder has to hear why.
    pub(super) fn objections(&self) -> Vec<Finding> {
        let seats = self.live_round().into_iter().flat_map(|round| &round.seats);
        seats
            .filter_map(|seat| Some((seat.lens, &seat.progress.done()?.result)))
            .filter(|(_, review)| {
                review.verdict == Verdict::RequestChanges && review.findings.is_empty()
            })
            .map(|(lens, review)| Finding {
                severity: Severity::Medium,
                text: format!("The {} reviewer asked for changes: {}", lens.name(), review.summary),
                ..Finding::default()
            })
            .collect()
    }

    pub(super) fn all_findings(&self) -> Vec<FindingId> {
        let seats = self.live_round().into_iter().flat_map(|round| round.seats.iter().enumerate());
        let of_seat = |(seat, held): (usize, &Seat)| {
            let count = held.progress.done().map_or(0, |report| report.result.findings.len());
            (0..count).map(move |finding| FindingId { seat, finding })
        };
        seats.flat_map(of_seat).collect()
    }

    pub(super) fn chosen_findings(&self, ids: &[FindingId]) -> Vec<Finding> {
        ids.iter().filter_map(|id| self.live_round()?.finding(*id).cloned()).collect()
    }
}
