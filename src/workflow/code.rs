//! Phase B: when the coder starts, what it is handed, and whether its change may go on.

use super::Planner;
use super::intake::Call;
use super::requests::Refusal;
use crate::domain::{
    Assignment, Attempt, Cause, Change, CodeReport, CodeTask, InlineComment, Number, Progress,
    Purpose, Scope, Sha, Stage, Start, TestStatus, TriageReport, Via,
};
use crate::guard;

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

impl Planner<'_> {
    pub(super) fn request_code(
        &mut self,
        call: &Call,
        guidance: Option<String>,
    ) -> Result<(), Refusal> {
        if self.observed.issue.is_pull {
            return Err(
                "fullsend pushes only to its own branches, so it cannot change this pull request."
                    .into(),
            );
        }
        let by_review = matches!(call.request.via, Via::Review { .. });
        if self.record.stage == Stage::Coding && guidance.is_none() && !by_review {
            return Err(
                "The coder is at work already. Add guidance to restart it, or use `/stop`.".into(),
            );
        }
        if self.covers_text(call) && (!by_review || self.record.granted_text.is_none()) {
            self.take_text();
        } else if self.observed.own_pull().is_none() || self.record.granted_text.is_none() {
            return Err(self.ask_again(Start::Code { guidance }));
        }
        let mut assignment = self.open_assignment();
        let said =
            assignment.guidance.into_iter().chain(guidance.as_deref().map(guard::terminal_text));
        assignment.guidance = said.reduce(|earlier, more| format!("{earlier}\n\n{more}"));
        self.grant(call, Scope::Code, self.record.granted_text.clone().unwrap_or_default());
        self.record.may_code = true;
        if self.was_overtaken(call) {
            self.cancel_work();
            self.record.stage = Stage::ReadyForCoding { assignment, asked: false };
        } else {
            self.begin_attempt(assignment, None);
        }
        Ok(())
    }

    /// It was asked while the daemon was away, and someone else's fix has come since.
    fn was_overtaken(&self, call: &Call) -> bool {
        let observed = self.observed;
        call.request.via != Via::Local
            && call.request.at.as_second() < observed.looking_since.as_second()
            && observed.rival_opened_at >= Some(call.request.at)
            && observed.own_pull().is_none()
    }

    /// What the coder has been told, or is about to be, and has not delivered yet.
    fn open_assignment(&self) -> Assignment {
        let pull = self.observed.own_pull().map(|pull| pull.number);
        let undelivered =
            self.record.attempts.last().filter(|last| !last.pushed && last.pull == pull);
        match (&self.record.stage, undelivered) {
            (Stage::ReadyForCoding { assignment, .. }, _) => assignment.clone(),
            (Stage::Coding | Stage::Pushing | Stage::NeedsHuman, Some(last)) => {
                last.assignment.clone()
            }
            _ if pull.is_none() => Assignment::default(),
            _ => Assignment {
                purpose: Purpose::Rework,
                findings: self.chosen_findings(&self.all_findings()),
                failed_checks: self.failed_checks(),
                ..Assignment::default()
            },
        }
    }

    pub(super) fn coding_hold(&self) -> Option<Hold> {
        let observed = self.observed;
        let Stage::ReadyForCoding { assignment, asked } = &self.record.stage else { return None };
        let is_feature = self.triage_report().is_some_and(|report| report.result.feature);
        if !self.record.may_code || self.record.granted_text.is_none() {
            Some(Hold::NoGrant)
        } else if *asked {
            None
        } else if is_feature && assignment.purpose == Purpose::Fix {
            Some(Hold::Feature)
        } else if !self.policy.auto_code {
            Some(Hold::AutoCodeOff)
        } else if observed.own_pull().is_some() {
            None
        } else if let Some(assignee) = observed.issue.assignees.first() {
            Some(Hold::Assigned(assignee.clone()))
        } else if let Some(number) = observed.rival_pull {
            Some(Hold::RivalPull(number))
        } else {
            (observed.other_open_pulls >= self.policy.max_open_pulls).then_some(Hold::TooManyPulls)
        }
    }

    pub(super) fn code_once_free(&mut self) {
        if let Stage::ReadyForCoding { assignment, .. } = &self.record.stage
            && self.coding_hold().is_none()
            && self.label_is_shown()
        {
            self.begin_attempt(assignment.clone(), None);
        }
    }

    /// Starts the coder on `tip` if given, else on the open pull request, else on the base branch.
    pub(super) fn begin_attempt(&mut self, mut assignment: Assignment, tip: Option<Sha>) {
        self.cancel_work();
        assignment.inline_comments = self.unanswered_inline_comments();
        let pull = self.observed.own_pull();
        if pull.is_none() {
            self.void_rounds();
        }
        self.record.attempts.push(Attempt {
            at: self.now,
            issue: self.record.brief.clone(),
            pull: pull.map(|pull| pull.number),
            base_branch: pull
                .map_or(&self.observed.repo.default_branch, |pull| &pull.base_branch)
                .clone(),
            start: tip.or_else(|| pull.map(|pull| pull.head.clone())),
            discreet: self.record.passes.last().is_some_and(|pass| pass.withheld)
                || self.record.rounds.last().is_some_and(|round| round.withheld),
            assignment,
            test_settings: self.test_settings(),
            ..Attempt::default()
        });
        self.record.stage = Stage::Coding;
    }

    fn unanswered_inline_comments(&self) -> Vec<InlineComment> {
        let delivered = self.record.attempts.iter().filter(|attempt| attempt.pushed);
        let answered: Vec<u64> = delivered
            .flat_map(|attempt| &attempt.assignment.inline_comments)
            .map(|c| c.id)
            .collect();
        let by_writers = self.observed.inline_comments.iter().filter(|comment| {
            self.observed.is_writer(comment.author.as_deref()) && !answered.contains(&comment.id)
        });
        by_writers
            .map(|c| InlineComment { body: guard::visible_text(&c.body), ..c.clone() })
            .collect()
    }

    pub(super) fn triage_report(&self) -> Option<&TriageReport> {
        self.record.passes.last()?.progress.done()
    }

    pub(super) fn change(&self) -> Option<&Change> {
        self.record.attempts.last()?.change()
    }

    pub(super) fn code_task(&self, attempt: &Attempt) -> CodeTask {
        let triage = self.triage_report();
        CodeTask {
            issue: attempt.issue.clone(),
            triage_summary: triage.map(|report| report.result.summary.clone()),
            test: triage.and_then(|report| report.test.clone()),
            base_branch: attempt.base_branch.clone(),
            start: attempt.start.clone(),
            assignment: attempt.assignment.clone(),
            discreet: attempt.discreet,
        }
    }

    pub(super) fn conclude_attempt(&mut self, outcome: Result<&CodeReport, &str>) {
        let flaw = outcome.map_or(Some(Cause::CoderFailed), |report| self.flaw_of(report));
        let Some(attempt) = self.record.attempts.last_mut() else { return };
        attempt.progress = match outcome {
            Ok(report) => Progress::Done(report.clone()),
            Err(why) => Progress::Failed(why.into()),
        };
        match flaw {
            Some(cause) => self.halt(cause),
            None => self.record.stage = Stage::Pushing,
        }
    }

    /// What keeps a change from ever being pushed.
    fn flaw_of(&self, report: &CodeReport) -> Option<Cause> {
        let Some(change) = &report.change else {
            return Some(if report.result.gave_up.is_some() {
                Cause::GaveUp
            } else {
                Cause::NoChange
            });
        };
        let triage_test_fails = change.triage_test.as_ref().is_some_and(|run| !run.passed());
        let suite_broke = match &change.tests {
            Some(result) => result.status == TestStatus::Failed && !result.only_removes_tests(),
            None => change.suite.iter().any(|run| !run.passed() && !change.suite_fails_on_base),
        };
        if !change.secrets.is_empty() {
            Some(Cause::Secret)
        } else if self.was_pushed_before(change) {
            Some(Cause::SameChange)
        } else {
            (triage_test_fails || suite_broke).then_some(Cause::TestsStillFail)
        }
    }

    fn was_pushed_before(&self, change: &Change) -> bool {
        let Some((last, earlier)) = self.record.attempts.split_last() else { return false };
        let on_this_pull =
            earlier.iter().filter(|a| a.pushed && last.pull.is_some() && a.pull == last.pull);
        last.assignment.purpose != Purpose::Conflict
            && on_this_pull
                .filter_map(Attempt::change)
                .any(|pushed| pushed.diff_id == change.diff_id)
    }
}
