//! Why an item needs a human.

use super::{Planner, paragraphs};
use crate::domain::{Cause, Progress, TestStatus};
use crate::guard::{Markdown, md};

impl Cause {
    pub(in crate::workflow) fn sentence(&self) -> String {
        match self {
            Self::Stopped { by } => format!("{by} stopped the work."),
            Self::Rejected { by } => format!("{by} rejected the pull request."),
            Self::PullClosed => "The pull request was closed without a merge.".into(),
            Self::IssueGone => "Its issue was deleted or transferred.".into(),
            Self::TriageFailed => "The triage agent brought no usable result.".into(),
            Self::NeedsDecision => {
                "Triage found a question that a maintainer has to decide.".into()
            }
            Self::CoderFailed => "The coder brought no usable result.".into(),
            Self::GaveUp => "The coder gave up.".into(),
            Self::NoChange => "The coder changed nothing.".into(),
            Self::SameChange => "The coder came back with a change that was tried before.".into(),
            Self::TestsStillFail => {
                "The coder's change does not pass the tests, so it was not pushed.".into()
            }
            Self::Secret => {
                "The coder's change seems to hold a secret, so it was not pushed.".into()
            }
            Self::CheckFixCap(cap) => {
                format!("The checks still fail, and the limit on fixes ({cap}) is reached.")
            }
            Self::CheckDeadline => "The checks did not pass in time.".into(),
            Self::ReworkCap(cap) => format!(
                "The reviewers still want changes, and the limit on rework ({cap}) is reached."
            ),
            Self::CatchUpCap(cap) => format!("Other commits got in the way more than {cap} times."),
        }
    }
}

impl Planner<'_> {
    pub(in crate::workflow) fn halt_comment(&self, cause: &Cause) -> Markdown {
        // A failed run's error is about this computer, and stays on it.
        let by_agent = matches!(cause, Cause::GaveUp | Cause::NoChange)
            && self.record.attempts.last().is_some_and(|attempt| !attempt.discreet);
        let detail = self.halt_detail(cause).filter(|_| by_agent);
        let tests = self.record.attempts.last().filter(|_| *cause == Cause::TestsStillFail);
        let tests = tests.and_then(|attempt| {
            let result = attempt.change()?.tests.as_ref()?;
            (result.status == TestStatus::Failed)
                .then(|| self.test_report(result, attempt.discreet))
        });
        paragraphs([
            md!(
                "**This needs a human.** {} {}",
                Markdown::line(&cause.sentence(), 300),
                Markdown::line(&self.ways_on(), 300)
            ),
            detail.map(|detail| Markdown::prose(detail, 4000)).unwrap_or_default(),
            tests.unwrap_or_default(),
        ])
    }

    pub(in crate::workflow) fn halt_detail(&self, cause: &Cause) -> Option<&str> {
        let attempt = self.record.attempts.last().map(|attempt| &attempt.progress);
        match (cause, self.record.passes.last().map(|pass| &pass.progress), attempt) {
            (Cause::TriageFailed, Some(Progress::Failed(why)), _)
            | (Cause::CoderFailed, _, Some(Progress::Failed(why))) => Some(why),
            (Cause::NeedsDecision, Some(Progress::Done(report)), _) => Some(&report.result.summary),
            (Cause::GaveUp, _, Some(Progress::Done(report))) => report.result.gave_up.as_deref(),
            (Cause::NoChange, _, Some(Progress::Done(report))) => Some(&report.result.summary),
            _ => None,
        }
    }

    pub(in crate::workflow) fn ways_on(&self) -> String {
        let closing = self
            .record
            .halts
            .last()
            .is_some_and(|halt| matches!(halt.cause, Cause::Rejected { .. }));
        let ways =
            match (self.observed.issue.is_pull, self.observed.open_pull().is_some() && !closing) {
                (true, _) => self.command("review").to_string(),
                (false, true) => format!("{} or {}", self.command("code"), self.command("review")),
                (false, false) => format!("{} or {}", self.command("triage"), self.command("code")),
            };
        format!("A maintainer can go on with {ways}.")
    }
}
