//! Which of several checks with one name counts.

use crate::domain::{Check, CheckState};
use std::collections::BTreeMap;

pub struct Attempt {
    /// A check suite or a workflow run. `None` for statuses.
    pub group: Option<u64>,
    /// Whether it replaces an earlier namesake in its group. Actions lists only the last try of a
    /// job, so its namesakes are other jobs, such as those of a matrix.
    pub is_retry: bool,
    /// The workflow and event behind its group. A later run of these supersedes it.
    pub origin: Option<Origin>,
    pub id: u64,
    pub check: Check,
}

pub type Origin = (u64, String);

/// A failing or unfinished check outweighs a namesake that passed. So does a cancelled one, unless
/// a later group has its name.
pub fn one_per_name(mut attempts: Vec<Attempt>) -> Vec<Check> {
    attempts.sort_by_key(|attempt| (attempt.group.is_some(), attempt.id));
    let mut names: BTreeMap<String, Vec<Attempt>> = BTreeMap::new();
    for attempt in attempts {
        let rivals = names.entry(attempt.check.name.clone()).or_default();
        rivals.retain(|earlier| match earlier.group == attempt.group {
            true => !attempt.is_retry,
            false if attempt.origin.is_some() && attempt.origin == earlier.origin => {
                earlier.group > attempt.group
            }
            false => earlier.check.state != CheckState::Cancelled,
        });
        rivals.push(attempt);
    }
    let weight = |attempt: &Attempt| match attempt.check.state {
        CheckState::Failed => 5,
        CheckState::AwaitingApproval => 4,
        CheckState::Pending => 3,
        CheckState::Cancelled => 2,
        CheckState::Passed => 1,
        CheckState::Skipped => 0,
    };
    names
        .into_values()
        .filter_map(|rivals| Some(rivals.into_iter().max_by_key(weight)?.check))
        .collect()
}
