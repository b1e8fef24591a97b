//! Which of several checks with one name counts.

use crate::domain::{Check, CheckState};
use std::collections::BTreeMap;

pub struct CheckResult {
    /// A check suite or a workflow run. `None` for statuses.
    pub group: Option<u64>,
    /// Whether it replaces an earlier check of its name and group. Actions lists only the last try
    /// of a job, so there the others are different jobs, such as those of a matrix.
    pub is_retry: bool,
    /// The workflow and event behind its group. A later run of these supersedes it.
    pub origin: Option<Origin>,
    pub id: u64,
    pub check: Check,
}

pub type Origin = (u64, String);

/// A failing or unfinished check outweighs one of its name that passed. So does a cancelled one, unless
/// a later group has its name.
pub fn one_per_name(mut results: Vec<CheckResult>) -> Vec<Check> {
    results.sort_by_key(|result| (result.group.is_some(), result.id));
    let mut names: BTreeMap<String, Vec<CheckResult>> = BTreeMap::new();
    for result in results {
        let same_name = names.entry(result.check.name.clone()).or_default();
        same_name.retain(|earlier| match earlier.group == result.group {
            true => !result.is_retry,
            false if result.origin.is_some() && result.origin == earlier.origin => {
                earlier.group > result.group
            }
            false => earlier.check.state != CheckState::Cancelled,
        });
        same_name.push(result);
    }
    let weight = |result: &CheckResult| match result.check.state {
        CheckState::Failed => 5,
        CheckState::AwaitingApproval => 4,
        CheckState::Pending => 3,
        CheckState::Cancelled => 2,
        CheckState::Passed => 1,
        CheckState::Skipped => 0,
    };
    names
        .into_values()
        .filter_map(|same_name| Some(same_name.into_iter().max_by_key(weight)?.check))
        .collect()
}
