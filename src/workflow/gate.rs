//! The merge gate: what stands in the way of any merge, and of an automatic one.

use super::wording::some_of;
use super::{Planner, later};
use crate::config::MergeMode;
use crate::domain::Standing;
use crate::domain::{
    Choice, Grant, MergeMethod, PullReview, PullReviewState, Rights, Round, Scope, Tally, Verdict,
    Via,
};
use std::time::Duration;

/// After this long with no check at all, a maintainer may merge without any.
const CHECKS_APPEAR_WITHIN: Duration = Duration::from_mins(5);
const AUTO_TRIES: usize = 3;

pub enum Gate {
    /// `None` stands for the merge queue.
    Open(Option<MergeMethod>),
    /// GitHub has not said yet.
    Unknown,
    Shut(String),
}

impl Planner<'_> {
    /// What stands in the way of any merge. An administrator's token might get past GitHub's own
    /// rules, so they are checked here.
    pub(super) fn gate(&self, by_person: bool) -> Gate {
        let observed = self.observed;
        let (Some(pull), Some(checks)) = (observed.open_pull(), &observed.checks) else {
            return Gate::Unknown;
        };
        let reviews = observed.standing_reviews();
        let rights = |review: &PullReview| observed.rights_of(review.author.as_deref());
        if reviews.iter().any(|review| rights(review).is_none()) {
            return Gate::Unknown;
        }
        let by_writers = |state| {
            reviews.iter().filter(move |review| {
                review.state == state && rights(review) == Some(Rights::Write)
            })
        };
        let approvals = by_writers(PullReviewState::Approved).count();
        let waited = later(self.record.seen.head_since, CHECKS_APPEAR_WITHIN) <= self.now;
        let shut = match checks.standing() {
            _ if pull.draft => {
                "The pull request is a draft. Mark it ready for review first.".into()
            }
            _ if pull.mergeable == Some(false) => {
                format!("It conflicts with {}.", pull.base_branch)
            }
            _ if let Some(why) = self.merge_hold().or_else(|| self.test_obstacle()) => why,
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
                    "{} asked for changes on GitHub. That review must be dismissed or followed by an approval.",
                    review.author.as_deref().unwrap_or_default()
                )
            }
            _ if approvals < checks.rules.required_approvals as usize => format!(
                "{} needs {} approving review(s) on GitHub, and this has {approvals}.",
                pull.base_branch, checks.rules.required_approvals
            ),
            _ if pull.mergeable.is_none()
                || observed.base.is_none()
                || !self.status_is_posted() =>
            {
                return Gate::Unknown;
            }
            _ if checks.rules.merge_queue => return Gate::Open(None),
            _ if pull.held_by_rules => format!(
                "A rule on {} blocks the merge. GitHub's page says which.",
                pull.base_branch
            ),
            _ => {
                let ruled = checks.rules.merge_methods.as_ref();
                let mut usable = observed.repo.merge_methods.iter().filter(|method| {
                    ruled.is_none_or(|ruled| ruled.contains(method))
                        && self.policy.merge_method.is_none_or(|chosen| chosen == **method)
                });
                match usable.next() {
                    Some(method) => return Gate::Open(Some(*method)),
                    None => {
                        "The repository allows no merge method that fits `merge_method`.".into()
                    }
                }
            }
        };
        Gate::Shut(shut)
    }

    /// Why `merge = "auto"` leaves this one to the maintainer.
    pub(super) fn auto_merge_hold(&self) -> Option<String> {
        let observed = self.observed;
        let round = self.live_round()?;
        let refusals = self.record.merge_orders.iter().enumerate().filter(|(index, order)| {
            order.round + 1 == self.record.rounds.len()
                && observed.refusal(&format!("merge-{}", index + 1)).is_some()
        });
        let hold = if self.policy.merge != MergeMode::Auto {
            "Automatic merges are off."
        } else if observed.open_pull().is_some_and(|pull| !self.head_is_by_writers(pull)) {
            "An outsider's pull request is never merged automatically."
        } else if self.lacks_a_writer(round) {
            "No writer has asked for this work, or none since it was stopped or started over."
        } else if self.approved_on_second_try(round) {
            "This head was approved only on a second try."
        } else if self.text_was_edited() {
            "The issue was edited after the work began."
        } else if observed.paused {
            "fullsend is paused."
        } else if !self.record.seen.waiting.is_empty() {
            "A request on GitHub has yet to be taken."
        } else if refusals.count() >= AUTO_TRIES {
            "GitHub keeps refusing the merge."
        } else {
            return self.auto_test_hold().or_else(|| self.missing_owner_approval(round));
        };
        Some(hold.into())
    }

    /// A triager may ask for a review, but that must not undo a stop and end in a merge.
    fn lacks_a_writer(&self, round: &Round) -> bool {
        let stands = match self.observed.issue.is_pull {
            true => {
                let by_writer = |grant: &Grant| match grant.via {
                    // An App is no collaborator, and its rights are the repository's.
                    Some(Via::Local) => self.observed.repo.rights == Rights::Write,
                    _ => self.observed.is_writer(grant.by.as_deref()),
                };
                let halts = self.record.halts.len();
                let resumes = |it: &&Grant| it.scope == Scope::Review && it.earlier_halts == halts;
                (self.policy.review_all_pulls && halts == 0)
                    || self.record.grants.iter().filter(resumes).any(by_writer)
            }
            false => self.record.may_code,
        };
        !stands && round.approvers().next().is_none()
    }

    fn approved_on_second_try(&self, round: &Round) -> bool {
        let doubted = |earlier: &Round| {
            let mut verdicts = earlier.seats.iter().filter_map(|seat| seat.progress.done());
            verdicts.any(|report| report.result.verdict != Verdict::Approve)
                || earlier.tally.is_some_and(|tally| tally != Tally::Approved)
                || earlier.decisions.iter().any(|decision| decision.choice != Choice::Approve)
        };
        let mut earlier = self.record.rounds.iter().rev().skip(1);
        round.approvers().next().is_none()
            && earlier.any(|earlier| earlier.head == round.head && doubted(earlier))
    }

    fn missing_owner_approval(&self, round: &Round) -> Option<String> {
        let Some(ownership) = &self.observed.ownership else {
            return Some("CODEOWNERS could not be read yet.".into());
        };
        let on_github = self.observed.standing_reviews().into_iter().filter(|review| {
            review.state == PullReviewState::Approved && review.commit.as_ref() == Some(&round.head)
        });
        let approvers: Vec<String> = on_github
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
}
