//! Why `merge = "auto"` leaves a pull request to the maintainer.

use super::holds::text_was_edited;
use super::tests::{head_tests, queue_tests_merges};
use crate::config::MergeMode;
use crate::domain::{
    Choice, Grant, Kind, PullReviewState, Rights, Round, Scope, Tally, TestStatus, Verdict, Via,
};
use crate::workflow::item::Item;
use crate::workflow::keys::WriteKey;
use crate::workflow::report::wording::some_of;

const AUTO_TRIES: usize = 3;

/// Why `merge = "auto"` leaves this one to the maintainer.
pub fn auto_merge_hold(item: &Item) -> Option<String> {
    let forge = item.observed.repo.forge;
    let observed = item.observed;
    let round = item.live_round()?;
    let refusals = item.record.merge_orders.iter().enumerate().filter(|(index, order)| {
        order.round + 1 == item.record.rounds.len()
            && observed.refusal(&WriteKey::Merge { order: index + 1 }).is_some()
    });
    let hold = if item.policy.merge != MergeMode::Auto {
        "Automatic merges are off."
    } else if observed.open_pull().is_some_and(|pull| !item.head_is_by_writers(pull)) {
        "An outsider's pull request is never merged automatically."
    } else if lacks_a_writer(item, round) {
        "No writer has asked for this work, or none since it was stopped or started over."
    } else if approved_on_second_try(item, round) {
        "This head was approved only on a second try."
    } else if text_was_edited(item) {
        "The issue was edited after the work began."
    } else if observed.local.is_paused {
        "fullsend is paused."
    } else if !item.record.seen.waiting.is_empty() {
        &format!("A request on {forge} has yet to be taken.")
    } else if refusals.count() >= AUTO_TRIES {
        &format!("{forge} keeps refusing the merge.")
    } else {
        return auto_test_hold(item).or_else(|| missing_owner_approval(item, round));
    };
    Some(hold.into())
}

/// A triager may ask for a review, but that must not undo a stop and end in a merge.
fn lacks_a_writer(item: &Item, round: &Round) -> bool {
    let (authority, observed) = (&item.record.authority, item.observed);
    let is_writers_review = |grant: &Grant| {
        grant.scope == Scope::Review
            && match grant.via {
                // An App is no collaborator, and its rights are the repository's.
                Some(Via::Local) => observed.repo.rights == Rights::Write,
                _ => observed.is_writer(grant.by.as_deref()),
            }
    };
    let stands = match (item.kind, authority.grants_since_stop()) {
        (Kind::Issue, _) => authority.may_code(),
        (Kind::Pull, None) if item.policy.review_all_pulls => true,
        (Kind::Pull, since) => since.unwrap_or(authority.grants()).iter().any(is_writers_review),
    };
    !stands && round.approvers().next().is_none()
}

fn approved_on_second_try(item: &Item, round: &Round) -> bool {
    let doubted = |earlier: &Round| {
        let mut verdicts = earlier.seats.iter().filter_map(|seat| seat.progress.done());
        verdicts.any(|report| report.result.verdict != Verdict::Approve)
            || earlier.tally.is_some_and(|tally| tally != Tally::Approved)
            || earlier.decisions.iter().any(|decision| decision.choice != Choice::Approve)
    };
    let mut earlier = item.record.rounds.iter().rev().skip(1);
    round.approvers().next().is_none()
        && earlier.any(|earlier| earlier.head == round.head && doubted(earlier))
}

/// Why the head's result is too little for an automatic merge. Without a result, the merge is
/// ordered, and its run of the tests decides.
fn auto_test_hold(item: &Item) -> Option<String> {
    let (observed, result) = (item.observed, head_tests(item)?);
    let ci_has_tested = observed.checks.as_ref()?.have_tested();
    let ci_saw_tip = observed.base.as_ref()?.is_in_head || queue_tests_merges(item);
    match result.status {
        TestStatus::Passed => None,
        TestStatus::Failed if result.only_removes_tests() => {
            Some(format!("It removes tests: {}.", some_of(&result.removed)))
        }
        TestStatus::Failed => Some("It failed its last run of the tests.".into()),
        TestStatus::Untested if item.policy.tests_are_off() => None,
        TestStatus::Untested if !ci_has_tested => {
            Some("Neither fullsend nor CI has tested it.".into())
        }
        TestStatus::Untested if ci_saw_tip => None,
        TestStatus::Untested => Some(format!(
            "Only CI has tested it, and it lacks the latest commits of {}.",
            observed.open_pull()?.base_branch
        )),
    }
}

fn missing_owner_approval(item: &Item, round: &Round) -> Option<String> {
    let Some(ownership) = &item.observed.ownership else {
        return Some("CODEOWNERS could not be read yet.".into());
    };
    let on_forge = item.observed.standing_reviews().into_iter().filter(|review| {
        review.state == PullReviewState::Approved && review.commit.as_ref() == Some(&round.head)
    });
    let approvers: Vec<String> = on_forge
        .filter_map(|review| review.author.as_deref())
        .chain(round.approvers())
        .map(str::to_lowercase)
        .collect();
    let unapproved: Vec<String> = ownership
        .iter()
        .filter(|owned| !owned.owners.iter().any(|owner| approvers.contains(owner)))
        .map(|owned| owned.path.clone())
        .collect();
    (!unapproved.is_empty())
        .then(|| format!("A code owner has yet to approve {}.", some_of(&unapproved)))
}
