//! Getting a finished change onto its branch and into a pull request.

use super::wording::some_of;
use super::{Effect, Planner, Write};
use crate::domain::{Attempt, Issue, Landing, Notice, Number, Record, Sha, Stage};
use crate::guard::{self, Marker};
use std::collections::BTreeSet;
use std::time::Duration;

/// GitHub moves a pull request's head a moment after the push.
const HEAD_LAG: Duration = Duration::from_secs(60);

pub fn branch_name(issue: Number) -> String {
    format!("fullsend/issue-{issue}")
}

/// The issue that a listed pull request belongs to, if fullsend's account opened it for one.
pub fn issue_of_pull(pull: &Issue, account: &str) -> Option<Number> {
    let by_account =
        pull.author.as_ref().is_some_and(|author| author.eq_ignore_ascii_case(account));
    let marker = Marker::find(&pull.body).filter(|_| pull.is_pull && by_account)?;
    marker.key.strip_prefix("pull-")?.split('-').next()?.parse().ok()
}

/// The key, and the marker, of the pull request that the last attempt opens.
pub fn pull_key(record: &Record, issue: Number) -> String {
    format!("pull-{issue}-{}", record.attempts.len())
}

impl Planner<'_> {
    pub(super) fn push_key(&self) -> String {
        format!("push-{}", self.record.attempts.len())
    }

    pub(super) fn pull_key(&self) -> String {
        pull_key(&self.record, self.observed.issue.number)
    }

    /// Why the change waits for a go-ahead before it is pushed, a sentence each.
    pub(super) fn push_holds(&self) -> Vec<String> {
        let released = self.record.attempts.last().is_some_and(|attempt| attempt.released);
        let sent = self.observed.journal.contains_key(&self.push_key());
        let Some(change) = self.change().filter(|_| !released && !sent) else { return Vec::new() };
        let mut holds = Vec::new();
        let protected = guard::matching_paths(&self.policy.protected_paths, &change.paths);
        if !protected.is_empty() {
            holds.push(format!("It changes protected paths: {}.", some_of(&protected)));
        }
        if !change.bulky_files.is_empty() {
            holds.push(format!("It adds large or binary files: {}.", some_of(&change.bulky_files)));
        }
        let removed = self.newly_removed_tests();
        if !removed.is_empty() {
            holds.push(format!("It removes or skips tests: {}.", some_of(&removed)));
        }
        if change.base_has_workflows && self.waits_for_rights() {
            holds.push("GitHub has yet to say whether a writer opened the issue.".into());
        } else if change.base_has_workflows && !self.author_is_writer() {
            holds.push("It comes from an outsider's issue, and workflows will run it with the repository's secrets.".into());
        }
        if self.record.passes.last().is_some_and(|pass| pass.withheld) {
            holds.push("It may reveal a vulnerability.".into());
        }
        holds
    }

    /// Those that no earlier go-ahead on this pull request has named.
    fn newly_removed_tests(&self) -> Vec<String> {
        let Some((last, earlier)) = self.record.attempts.split_last() else { return Vec::new() };
        fn removed(attempt: &Attempt) -> impl Iterator<Item = &String> {
            let tests = attempt.change().and_then(|change| change.tests.as_ref());
            tests.into_iter().flat_map(|result| &result.removed)
        }
        let released = earlier.iter().filter(|it| it.released && it.pushed && it.pull == last.pull);
        let allowed: BTreeSet<_> = released.flat_map(removed).collect();
        removed(last).filter(|name| !allowed.contains(name)).cloned().collect()
    }

    pub(super) fn follow_push(&mut self) {
        let observed = self.observed;
        let Some(attempt) = self.record.attempts.last() else { return };
        let Some(receipt) = observed.journal.get(&self.push_key()) else {
            // Even a push that fast-forwards could bring back commits that someone took off.
            if attempt.pull.is_some() && observed.head() != attempt.start.as_ref() {
                self.catch_up(attempt.assignment.clone(), None);
            }
            return;
        };
        let arrived =
            observed.head().is_some() && observed.head() == attempt.change().map(|c| &c.commit);
        match &receipt.landing {
            Landing::Overtaken(tip) => {
                return self.catch_up(attempt.assignment.clone(), Some(tip.clone()));
            }
            Landing::Done { .. } => {}
            _ if arrived => {}
            _ => return,
        }
        let Some(pull) = observed.own_pull() else { return };
        let follows_earlier_push = attempt.pull.is_some();
        if Some(&pull.head) == attempt.start.as_ref() && !self.has_passed(receipt.at, HEAD_LAG) {
            return self.wake_in(Duration::from_secs(1));
        }
        if let Some(attempt) = self.record.attempts.last_mut() {
            attempt.pushed = true;
            attempt.pull = Some(pull.number);
        }
        if follows_earlier_push {
            self.record.outbox.push(Notice::Pushed { attempt: self.record.attempts.len() - 1 });
        }
        self.record.stage = Stage::Checking;
    }

    pub(super) fn push_effect(&self) -> Option<Effect> {
        let attempt =
            self.record.attempts.last().filter(|_| self.record.stage == Stage::Pushing)?;
        let commit = attempt.change().filter(|_| self.push_holds().is_empty())?.commit.clone();
        let branch = branch_name(self.observed.issue.number);
        if !self.observed.has_landed(&self.push_key()) {
            let replaces =
                if attempt.start.is_none() { self.wholly_own_commits() } else { Vec::new() };
            return Some(Effect {
                key: self.push_key(),
                write: Write::Push { commit, branch, replaces },
            });
        }
        let key = self.pull_key();
        (self.observed.own_pull().is_none() && !self.observed.has_landed(&key)).then(|| {
            let (title, body) = self.pull_text(attempt);
            let (body, base) = (self.signed(&key, body), attempt.base_branch.clone());
            Effect { key, write: Write::OpenPull { title, body, branch, base } }
        })
    }

    /// Earlier attempts with nobody else's commit beneath them, which a new start may replace.
    fn wholly_own_commits(&self) -> Vec<Sha> {
        let mut own = Vec::new();
        for attempt in &self.record.attempts {
            if attempt.start.as_ref().is_none_or(|start| own.contains(start)) {
                own.extend(Attempt::change(attempt).map(|change| change.commit.clone()));
            }
        }
        own
    }
}
