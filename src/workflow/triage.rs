//! Phase A: when triage starts, and what its result leads to.

use super::Planner;
use super::intake::Call;
use super::requests::Refusal;
use crate::config::Outsiders;
use crate::domain::{
    Assignment, Cause, Grant, Label, Loops, Notice, Progress, Rights, Scope, Stage, Start,
    Timestamp, TriageOutcome, TriagePass, TriageReport, TriageTask,
};
use crate::guard;

impl Planner<'_> {
    pub(super) fn request_triage(&mut self, call: &Call) -> Result<(), Refusal> {
        if self.observed.issue.is_pull {
            return Err("Triage is for issues. Use `/review` on a pull request.".into());
        }
        if !self.covers_text(call) {
            return Err(self.ask_again(Start::Triage));
        }
        if self.record.stage == Stage::Duplicate || !self.observed.issue.open {
            self.record.reopened = true;
            self.record.outbox.push(Notice::Reopen { pass: self.record.passes.len() });
        }
        let may_code = call.request.rights == Rights::Write;
        self.grant(call, triage_scope(may_code), self.text.clone());
        self.begin_triage(may_code);
        Ok(())
    }

    pub(super) fn closed_as_duplicate(&self) -> bool {
        let is_duplicate = |name: &String| self.policy.label_named(name) == Some(Label::Duplicate);
        self.record.stage == Stage::Duplicate || self.observed.issue.labels.iter().any(is_duplicate)
    }

    pub(super) fn triage_once_settled(&mut self) {
        if !self.has_passed(self.record.seen.text_since, self.policy.settle) {
            return;
        }
        match self.observed.rights_of(self.observed.issue.author.as_deref()) {
            None => {}
            Some(rights) if self.policy.auto_triage => self.triage_unasked(rights),
            Some(_) => self.record.stage = Stage::Asking(Start::Triage),
        }
    }

    /// Opening or editing an issue is its author's request.
    pub(super) fn triage_unasked(&mut self, author: Rights) {
        let by_writer = author == Rights::Write;
        let within_cap =
            self.observed.outsider_triages_today < self.policy.outsider_triages_per_day;
        let by_policy = self.policy.outsiders == Outsiders::Triage && within_cap;
        if !by_writer && !by_policy {
            self.record.may_code = false;
            self.record.stage = Stage::Asking(Start::Triage);
            return;
        }
        self.record.grants.push(Grant {
            earlier_halts: self.record.halts.len(),
            at: self.now,
            by: self.observed.issue.author.clone().filter(|_| by_writer),
            via: None,
            scope: triage_scope(by_writer),
            pin: self.text.clone(),
        });
        if by_writer {
            self.record.loops = Loops::default();
        }
        self.begin_triage(by_writer);
    }

    fn begin_triage(&mut self, may_code: bool) {
        self.cancel_work();
        self.void_rounds();
        self.take_text();
        self.record.may_code = may_code;
        let issue = self.record.brief.clone();
        self.record.passes.push(TriagePass { at: self.now, issue, ..TriagePass::default() });
        self.record.stage = Stage::Triaging;
    }

    pub(super) fn triage_task(&self, pass: &TriagePass) -> TriageTask {
        TriageTask { issue: pass.issue.clone(), may_close: self.may_close() }
    }

    fn may_close(&self) -> bool {
        let observed = self.observed;
        !self.record.reopened
            && !observed.was_reopened(observed.issue.number, Timestamp::UNIX_EPOCH)
            && observed.open_pull().is_none()
    }

    pub(super) fn conclude_triage(&mut self, outcome: Result<&TriageReport, &str>) {
        let public = !self.observed.repo.private;
        let Some(pass) = self.record.passes.last_mut() else { return };
        match outcome {
            Ok(report) => {
                pass.withheld = public && report.result.vulnerability;
                pass.progress = Progress::Done(report.clone());
                if pass.withheld {
                    self.record.stage = Stage::Withheld;
                } else {
                    self.release_triage();
                }
            }
            Err(why) => {
                pass.progress = Progress::Failed(why.into());
                self.halt(Cause::TriageFailed);
            }
        }
    }

    /// Posts the last pass's result and acts on it.
    pub(super) fn release_triage(&mut self) {
        let may_close = self.may_close();
        let pass = self.record.passes.len().saturating_sub(1);
        let Some(last) = self.record.passes.last_mut() else { return };
        last.withheld = false;
        let Some(report) = last.progress.done() else { return };
        self.record.stage = match report.result.outcome {
            TriageOutcome::Ready => {
                Stage::ReadyForCoding { assignment: Assignment::default(), asked: false }
            }
            TriageOutcome::NeedsDecision => Stage::NeedsHuman,
            TriageOutcome::NotReady => Stage::NotReady,
            TriageOutcome::NotReproducible => Stage::NotReproducible,
            TriageOutcome::Duplicate if may_close && report.matched.is_some() => Stage::Duplicate,
            TriageOutcome::Duplicate | TriageOutcome::NoAction | TriageOutcome::Blocked => {
                Stage::NoAction
            }
        };
        if self.record.stage != Stage::NoAction {
            self.record.outbox.push(Notice::Triage { pass });
        }
        if self.record.stage == Stage::NeedsHuman {
            self.halt(Cause::NeedsDecision);
        }
        if self.record.stage == Stage::Duplicate {
            self.record.outbox.push(Notice::CloseDuplicate { pass });
        }
    }

    /// What the reporter has said since the last pass began, which triage has not read.
    pub(super) fn new_replies(&self) -> Vec<String> {
        let observed = self.observed;
        let Some(pass) = self.record.passes.last() else { return Vec::new() };
        let may_not_command =
            observed.rights_of(observed.issue.author.as_deref()) == Some(Rights::Read);
        let replies = observed.comments.iter().filter(|comment| {
            comment.on == observed.issue.number
                && comment.author.is_some()
                && comment.author == observed.issue.author
                && comment.created_at.as_second() >= pass.at.as_second()
                && observed.own_marker(comment).is_none()
                && (may_not_command
                    || guard::commands(&comment.body, self.policy.bare_commands).is_empty())
        });
        replies
            .map(|comment| guard::visible_text(&comment.body))
            .filter(|text| !text.trim().is_empty() && !self.record.brief.replies.contains(text))
            .collect()
    }
}

fn triage_scope(may_code: bool) -> Scope {
    if may_code { Scope::TriageAndCode } else { Scope::Triage }
}
