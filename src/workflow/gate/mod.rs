//! What stands in the way of coding, a push or a merge. Nothing here changes the record.

pub mod auto_merge;
pub mod ci;
pub mod holds;
pub mod orders;
pub mod tests;

use super::gate::holds::merge_hold;
use super::gate::tests::test_obstacle;
use super::item::{Item, later};
use super::keys::WriteKey;
use super::report::wording::some_of;
use crate::domain::{
    HeadStatus, MergeMethod, PullReview, PullReviewState, Rights, Standing, StatusState,
};
use std::time::Duration;

/// After this long with no check at all, a maintainer may merge without any.
const CHECKS_APPEAR_WITHIN: Duration = Duration::from_mins(5);

pub enum Gate {
    /// `None` stands for the merge queue.
    Open(Option<MergeMethod>),
    /// The forge has not said yet.
    Unknown,
    Shut(String),
}

/// What stands in the way of any merge. An administrator's token might get past the forge's own
/// rules, so they are checked here.
pub fn merge_gate(item: &Item, by_person: bool) -> Gate {
    let forge = item.observed.repo.forge;
    let observed = item.observed;
    let (Some(pull), Some(checks)) = (observed.open_pull(), &observed.checks) else {
        return Gate::Unknown;
    };
    let reviews = observed.standing_reviews();
    let rights = |review: &PullReview| observed.rights_of(review.author.as_deref());
    if reviews.iter().any(|review| rights(review).is_none()) {
        return Gate::Unknown;
    }
    let by_writers = |state| {
        reviews
            .iter()
            .filter(move |review| review.state == state && rights(review) == Some(Rights::Write))
    };
    let approvals = by_writers(PullReviewState::Approved).count();
    let waited = later(item.record.seen.head_since, CHECKS_APPEAR_WITHIN) <= item.now;
    let shut = match checks.standing() {
        _ if pull.draft => "The pull request is a draft. Mark it ready for review first.".into(),
        _ if pull.mergeable == Some(false) => {
            format!("It conflicts with {}.", pull.base_branch)
        }
        _ if let Some(why) = merge_hold(item).or_else(|| test_obstacle(item)) => why,
        Standing::Pending(names) => format!("Checks are still running: {}.", some_of(&names)),
        Standing::Red { fixable, excused, .. } => {
            let names: Vec<_> =
                fixable.into_iter().chain(excused).map(|check| check.name).collect();
            format!("Checks have not passed: {}.", some_of(&names))
        }
        Standing::Absent if !(by_person && waited) => {
            "No check has reported on this head yet.".into()
        }
        _ if let Some(review) = by_writers(PullReviewState::ChangesRequested).next() => {
            format!(
                "{} asked for changes on {forge}. That review must be dismissed or followed by an approval.",
                review.author.as_deref().unwrap_or_default()
            )
        }
        _ if approvals < checks.rules.required_approvals as usize => format!(
            "{} needs {} approving review(s) on {forge}, and this has {approvals}.",
            pull.base_branch, checks.rules.required_approvals
        ),
        _ if pull.mergeable.is_none() || observed.base.is_none() || !status_is_posted(item) => {
            return Gate::Unknown;
        }
        _ if checks.rules.merge_queue => return Gate::Open(None),
        _ if pull.held_by_rules => {
            format!("A rule on {} blocks the merge. {forge}'s page says which.", pull.base_branch)
        }
        _ => {
            let ruled = checks.rules.merge_methods.as_ref();
            let mut usable = observed.repo.merge_methods.iter().filter(|method| {
                ruled.is_none_or(|ruled| ruled.contains(method))
                    && item.policy.merge_method.is_none_or(|chosen| chosen == **method)
            });
            match usable.next() {
                Some(method) => return Gate::Open(Some(*method)),
                None => "The repository allows no merge method that fits `merge_method`.".into(),
            }
        }
    };
    Gate::Shut(shut)
}

/// Branch protection may require the status, so a merge waits for it.
fn status_is_posted(item: &Item) -> bool {
    let last = head_status(item);
    last.is_some_and(|(key, it)| {
        it.state == StatusState::Success && item.observed.is_answered(&key)
    })
}

/// The present head's latest value of `fullsend/review`.
pub fn head_status<'a>(item: &'a Item) -> Option<(WriteKey, &'a HeadStatus)> {
    let mut statuses = item.record.statuses.iter().enumerate();
    let (at, status) = statuses.rfind(|(_, it)| Some(&it.head) == item.observed.head())?;
    Some((WriteKey::Status(at + 1), status))
}
