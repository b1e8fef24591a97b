//! The tally. Only code decides a round; proofs and the coordinator's words never count.

use crate::domain::{ReviewResult, Severity, Tally, Verdict};

/// `None` is a reviewer that failed.
pub fn tally(reviews: &[Option<&ReviewResult>]) -> Tally {
    let Some(reviews) = reviews.iter().copied().collect::<Option<Vec<_>>>() else {
        return Tally::Manual;
    };
    let voted = |verdict| reviews.iter().filter(|review| review.verdict == verdict).count();
    let has_concern = reviews.iter().any(|review| {
        review.security >= Severity::Medium
            || review.findings.iter().any(|finding| finding.severity >= Severity::High)
    });
    match voted(Verdict::Approve) {
        0 if voted(Verdict::RequestChanges) > 0 => Tally::Rework,
        approvals if approvals > 0 && approvals == reviews.len() && !has_concern => Tally::Approved,
        _ => Tally::Manual,
    }
}
