//! Following what happened on GitHub: openings, edits, pushes, closings and merges.

use super::Planner;
use crate::domain::{
    Cause, Halt, Label, Notice, Purpose, Record, Rights, Round, Seen, Stage, Start, Timestamp,
};

/// The record of a pull request that has lost its issue. Commands stay taken, rounds keep the
/// numbers that their posts are known by, and approvals remain to be withdrawn.
pub fn orphan_record(of_issue: &Record, first: Record, at: Timestamp) -> Record {
    let void = |round: &Round| Round { void: true, ..round.clone() };
    let is_spoken = |id: &&String| id.starts_with("comment-") || id.starts_with("review-");
    let spoken = of_issue.seen.taken.iter().filter(is_spoken);
    Record {
        stage: Stage::NeedsHuman,
        halts: vec![Halt { at, cause: Cause::IssueGone }],
        outbox: vec![Notice::Halt { halt: 0 }],
        rounds: of_issue.rounds.iter().map(void).collect(),
        statuses: of_issue.statuses.clone(),
        merge_orders: of_issue.merge_orders.clone(),
        seen: Seen { taken: spoken.cloned().collect(), ..first.seen },
        ..first
    }
}

impl Planner<'_> {
    pub(super) fn follow_github(&mut self) {
        self.record.pull = self.observed.pull.as_ref().map(|pull| pull.number).or(self.record.pull);
        let is_backlog = match self.record.stage {
            Stage::New => !self.observed.watch.is_new(&self.observed.issue),
            Stage::Marked(label) => self.label_was_taken_off(label),
            _ => false,
        };
        if is_backlog {
            self.record.stage = Stage::Backlog;
        }
        self.tidy_outbox();
        self.follow_head();
        self.follow_text();
        self.follow_ending();
    }

    /// Decides what an item's arrival starts.
    pub(super) fn open(&mut self) {
        let observed = self.observed;
        if !self.record.seen.waiting.is_empty() {
            return;
        }
        let Some(rights) = observed.rights_of(observed.issue.author.as_deref()) else { return };
        match (observed.issue.is_pull, rights) {
            (false, _) if self.policy.auto_triage => self.triage_unasked(rights),
            (true, Rights::Write) if self.policy.review_all_pulls => {
                self.record.stage = Stage::Checking
            }
            (true, Rights::Read | Rights::Triage) => {
                self.record.stage = Stage::Asking(Start::Review)
            }
            _ => self.record.stage = Stage::Backlog,
        }
    }

    fn follow_head(&mut self) {
        let Some(pull) = &self.observed.pull else { return };
        let seen = &mut self.record.seen;
        if std::mem::replace(&mut seen.draft, pull.draft) && !pull.draft {
            seen.head_since = self.now;
        }
        if seen.head.as_ref() == Some(&pull.head)
            && seen.base_branch.as_ref() == Some(&pull.base_branch)
        {
            return;
        }
        seen.head = Some(pull.head.clone());
        seen.base_branch = Some(pull.base_branch.clone());
        seen.head_since = self.now;
        self.record.granted_head = None;
        self.void_rounds();
        let review_again = match &self.record.stage {
            Stage::ReadyForCoding { assignment, asked } => {
                assignment.purpose != Purpose::Fix && !asked
            }
            Stage::ReadyForReview
            | Stage::Reviewing
            | Stage::Split
            | Stage::Approved
            | Stage::ChangesRequested => true,
            Stage::Asking(Start::Review) => !self.record.rounds.is_empty(),
            _ => false,
        };
        if review_again {
            self.record.stage = Stage::Checking;
        }
    }

    fn follow_text(&mut self) {
        if self.record.seen.text.as_ref() == Some(&self.text) {
            return;
        }
        let edited = self.record.seen.text.replace(self.text.clone()).is_some();
        self.record.seen.text_since = self.now;
        let branch_is_up = self.record.stage == Stage::Pushing
            && self.observed.journal.contains_key(&self.push_key());
        let at_rest = matches!(
            self.record.stage,
            Stage::NeedsHuman | Stage::Marked(Label::Duplicate) | Stage::Merged | Stage::Closed(_)
        );
        let observed = self.observed;
        let restarts = observed.issue.open && observed.open_pull().is_none() && !branch_is_up;
        if edited && restarts && !at_rest && self.record.is_handled() {
            self.cancel_work();
            self.record.stage = Stage::Settling;
        }
    }

    fn follow_ending(&mut self) {
        let observed = self.observed;
        let merged =
            observed.pull.as_ref().and_then(|pull| Some((pull.number, pull.merged.clone()?)));
        if let Some(merge) = merged
            && !self.record.merges.iter().any(|(number, _)| *number == merge.0)
        {
            // A merge from before the watch has its trace already, or never asked for one.
            let ours = self.record.is_handled()
                || (!observed.issue.is_pull && merge.1.at > observed.watch.after);
            self.record.merges.push(merge);
            self.record.trace_requests += u32::from(ours);
            self.cancel_work();
            self.record.stage = Stage::Merged;
        }
        let reopening =
            self.record.outbox.iter().any(|notice| matches!(notice, Notice::Reopen { .. }));
        let reopened_since =
            |at| observed.issue.open && observed.was_reopened(observed.issue.number, at);
        let merged_at = self.record.merges.last().map(|(_, merge)| merge.at);
        match self.record.stage {
            Stage::Merged if merged_at.is_some_and(reopened_since) => {
                self.record.stage = Stage::Backlog
            }
            Stage::Duplicate if reopened_since(Timestamp::UNIX_EPOCH) => {
                self.record.stage = Stage::Backlog
            }
            Stage::Closed(_) if observed.issue.open => self.record.stage = Stage::Backlog,
            Stage::Duplicate | Stage::Merged | Stage::Closed(_) => {}
            _ if !observed.issue.open && !reopening => {
                let explains =
                    |label: &Label| !label.goes_on_pull() && *label != Label::ReadyForCoding;
                let label = self.wanted_label().filter(explains);
                self.cancel_work();
                self.void_rounds();
                self.record.stage = Stage::Closed(label);
            }
            _ if self.depends_on_pull()
                && observed.pull.as_ref().is_some_and(|pull| !pull.open) =>
            {
                self.void_rounds();
                self.halt(Cause::PullClosed);
            }
            _ => {}
        }
    }

    fn depends_on_pull(&self) -> bool {
        match &self.record.stage {
            Stage::Coding | Stage::Pushing => {
                self.record.attempts.last().is_some_and(|attempt| attempt.pull.is_some())
                    || self.observed.has_landed(&self.pull_key())
            }
            Stage::ReadyForCoding { assignment, .. } => assignment.purpose != Purpose::Fix,
            Stage::Asking(Start::Review)
            | Stage::Checking
            | Stage::ReadyForReview
            | Stage::Reviewing
            | Stage::Split
            | Stage::Approved => !self.observed.issue.is_pull,
            _ => false,
        }
    }

    /// Ends the work until a person asks for more.
    pub(super) fn halt(&mut self, cause: Cause) {
        self.cancel_work();
        // These have a comment of their own.
        if !matches!(cause, Cause::Rejected { .. } | Cause::NeedsDecision) {
            self.record.outbox.push(Notice::Halt { halt: self.record.halts.len() });
        }
        self.record.halts.push(Halt { at: self.now, cause });
        self.record.may_code = false;
        self.record.stage = Stage::NeedsHuman;
    }

    pub(super) fn cancel_work(&mut self) {
        if let Some(pass) = self.record.passes.last_mut() {
            pass.progress.cancel();
        }
        if let Some(attempt) = self.record.attempts.last_mut() {
            attempt.progress.cancel();
        }
        if self.record.rounds.last().is_some_and(|round| round.tally.is_none()) {
            self.void_rounds();
        }
        self.withdraw_merge("The item was no longer ready for merge.");
    }

    /// Only the last round is ever live.
    pub(super) fn void_rounds(&mut self) {
        self.withdraw_merge("The approval no longer holds.");
        let Some(round) = self.record.rounds.last_mut() else { return };
        round.void = true;
        round.seats.iter_mut().for_each(|seat| seat.progress.cancel());
        if let Some(coordinator) = &mut round.coordinator {
            coordinator.progress.cancel();
        }
    }
}
