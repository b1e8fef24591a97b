//! What a round hands to the coder.

use super::Planner;
use crate::domain::{Assignment, Finding, FindingId, Purpose, Seat, Stage, Verdict};

impl Planner<'_> {
    pub(super) fn send_back(
        &mut self,
        findings: &[FindingId],
        guidance: Option<String>,
        asked: bool,
    ) {
        let findings = self.chosen_findings(findings);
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
    pub(super) fn objections(&self) -> Option<String> {
        let reviews = self
            .live_round()?
            .seats
            .iter()
            .filter_map(|s| Some((s.lens, &s.progress.done()?.result)));
        reviews
            .filter(|(_, review)| {
                review.verdict == Verdict::RequestChanges && review.findings.is_empty()
            })
            .map(|(lens, review)| {
                format!("The {} reviewer asked for changes: {}", lens.name(), review.summary)
            })
            .reduce(|earlier, more| format!("{earlier}\n\n{more}"))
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
