//! What keeps the coder, a push or a merge waiting for a person.

use crate::config::Policy;
use crate::domain::{Attempt, Issue, Number, Pull, Stage};
use crate::guard;
use crate::workflow::item::Item;
use crate::workflow::keys::push_key;
use crate::workflow::report::wording::some_of;
use std::collections::BTreeSet;

/// Why coding does not start unasked.
#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    NoGrant,
    Feature,
    AutoCodeOff,
    Assigned(String),
    RivalPull(Number),
    TooManyPulls,
}

pub fn coding_hold(item: &Item) -> Option<Hold> {
    let observed = item.observed;
    let Stage::ReadyForCoding { assignment, asked } = item.stage() else { return None };
    let is_feature = item.triage_report().is_some_and(|report| report.result.feature);
    if !item.record.authority.may_code() || item.record.authority.text().is_none() {
        Some(Hold::NoGrant)
    } else if *asked {
        None
    } else if is_feature && !assignment.is_rework() {
        Some(Hold::Feature)
    } else if observed.own_pull().is_some() {
        (!item.policy.auto_code).then_some(Hold::AutoCodeOff)
    } else {
        let rival = observed.local.rival_pull.map(|(number, _)| number);
        new_pull_hold(item.policy, &observed.issue, rival, observed.local.other_open_pulls)
    }
}

/// Why an issue does not get a pull request unasked.
pub fn new_pull_hold(
    policy: &Policy,
    issue: &Issue,
    rival: Option<Number>,
    other_open_pulls: usize,
) -> Option<Hold> {
    match (issue.assignees.first(), rival) {
        _ if !policy.auto_code => Some(Hold::AutoCodeOff),
        (Some(assignee), _) => Some(Hold::Assigned(assignee.clone())),
        (None, Some(number)) => Some(Hold::RivalPull(number)),
        (None, None) => (other_open_pulls >= policy.max_open_pulls).then_some(Hold::TooManyPulls),
    }
}

/// Why the change waits for a go-ahead before it is pushed, a sentence each.
pub fn push_holds(item: &Item) -> Vec<String> {
    let forge = item.observed.repo.forge;
    let sent = item.observed.receipt(&push_key(&item.record)).is_some();
    let Some(change) =
        item.change().filter(|it| !sent && !item.record.authority.may_push(&it.commit))
    else {
        return Vec::new();
    };
    let mut holds = Vec::new();
    let protected = guard::matching_paths(&item.policy.protected_paths, &change.paths);
    if !protected.is_empty() {
        holds.push(format!("It changes protected paths: {}.", some_of(&protected)));
    }
    if !change.bulky_files.is_empty() {
        holds.push(format!("It adds large or binary files: {}.", some_of(&change.bulky_files)));
    }
    let removed = newly_removed_tests(item);
    if !removed.is_empty() {
        holds.push(format!("It removes or skips tests: {}.", some_of(&removed)));
    }
    if change.base_has_workflows && waits_for_rights(item) {
        holds.push(format!("{forge} has yet to say whether a writer opened the issue."));
    } else if change.base_has_workflows && !item.author_is_writer() {
        holds.push("It comes from an outsider's issue, and workflows will run it with the repository's secrets.".into());
    }
    if item.record.passes.last().is_some_and(|pass| pass.withheld) {
        holds.push("It may reveal a vulnerability.".into());
    }
    holds
}

/// Those that no earlier go-ahead on this pull request has named.
fn newly_removed_tests(item: &Item) -> Vec<String> {
    let Some((last, earlier)) = item.record.attempts.split_last() else { return Vec::new() };
    fn removed(attempt: &Attempt) -> impl Iterator<Item = &String> {
        let tests = attempt.change().and_then(|change| change.tests.as_ref());
        tests.into_iter().flat_map(|result| &result.removed)
    }
    let was_allowed =
        |it: &Attempt| it.change().is_some_and(|it| item.record.authority.may_push(&it.commit));
    let released = earlier.iter().filter(|it| was_allowed(it) && it.pushed && it.pull == last.pull);
    let allowed: BTreeSet<_> = released.flat_map(removed).collect();
    removed(last).filter(|name| !allowed.contains(name)).cloned().collect()
}

/// Whether the next step depends on rights that could not be looked up.
pub fn waits_for_rights(item: &Item) -> bool {
    let observed = item.observed;
    let unknown = |login: &Option<String>| observed.rights_of(login.as_deref()).is_none();
    match *item.stage() {
        Stage::New | Stage::Settling | Stage::Pushing { .. } | Stage::Checking => {
            unknown(&observed.issue.author)
        }
        Stage::Approved { .. } => {
            unknown(&observed.issue.author)
                || observed.standing_reviews().iter().any(|review| unknown(&review.author))
        }
        _ => false,
    }
}

pub fn text_was_edited(item: &Item) -> bool {
    item.observed.own_pull().is_some()
        && item.record.authority.text().is_some_and(|granted| *granted != item.text)
}

pub fn had_its_round(item: &Item, pull: &Pull) -> bool {
    item.record.rounds.iter().any(|round| {
        round.pull.number == pull.number
            && round.head == pull.head
            && round.base_branch == pull.base_branch
            && round.tally.is_some()
    })
}

pub fn hold_label<'a>(item: &'a Item) -> Option<&'a String> {
    let holds = |label: &&String| item.policy.hold_labels.iter().any(|it| says(label, it));
    item.observed.labels().find(holds)
}

/// Why the merge has to wait, as a sentence.
pub fn merge_hold(item: &Item) -> Option<String> {
    if let Some(label) = hold_label(item) {
        return Some(format!("The label \"{}\" holds it.", guard::terminal_line(label)));
    }
    let parent = item.observed.base.as_ref()?.parent_pull?;
    Some(format!("It is stacked on #{parent}, which is still open."))
}

/// `do-not-merge` is said by `DO NOT MERGE`, `DoNotMerge` and `do-not-merge/hold` alike.
fn says(label: &str, phrase: &str) -> bool {
    let (said, wanted) = (words(label), words(phrase).concat());
    if wanted.is_empty() {
        return label.contains(phrase);
    }
    (0..said.len()).any(|from| (from..said.len()).any(|to| said[from..=to].concat() == wanted))
}

/// In lower case, and without punctuation or emoji.
pub fn words(name: &str) -> Vec<String> {
    let parts = name.split(|c: char| !c.is_alphanumeric());
    parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}
