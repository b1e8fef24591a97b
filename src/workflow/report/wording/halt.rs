//! Why an item needs a human.

use super::tests::test_report;
use super::{command, paragraphs};
use crate::domain::{Cause, Progress, TestStatus};
use crate::guard::{Markdown, md};
use crate::workflow::item::Item;

impl Cause {
    pub fn sentence(&self) -> String {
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

pub fn halt_comment(item: &Item, cause: &Cause) -> Markdown {
    // A failed run's error is about this computer, and stays on it.
    let by_agent = matches!(cause, Cause::GaveUp | Cause::NoChange)
        && item.record.attempts.last().is_some_and(|attempt| !attempt.discreet);
    let detail = halt_detail(item, cause).filter(|_| by_agent);
    let tests = item.record.attempts.last().filter(|_| *cause == Cause::TestsStillFail);
    let tests = tests.and_then(|attempt| {
        let result = attempt.change()?.tests.as_ref()?;
        (result.status == TestStatus::Failed).then(|| test_report(item, result, attempt.discreet))
    });
    paragraphs([
        md!(
            "**This needs a human.** {} {}",
            Markdown::line(&cause.sentence(), 300),
            Markdown::line(&next_steps(item), 300)
        ),
        detail.map(|detail| Markdown::prose(detail, 4000)).unwrap_or_default(),
        tests.unwrap_or_default(),
    ])
}

pub fn halt_detail<'a>(item: &'a Item, cause: &Cause) -> Option<&'a str> {
    let attempt = item.record.attempts.last().map(|attempt| &attempt.progress);
    match (cause, item.record.passes.last().map(|pass| &pass.progress), attempt) {
        (Cause::TriageFailed, Some(Progress::Failed(why)), _)
        | (Cause::CoderFailed, _, Some(Progress::Failed(why))) => Some(why),
        (Cause::NeedsDecision, Some(Progress::Done(report)), _) => Some(&report.result.summary),
        (Cause::GaveUp, _, Some(Progress::Done(report))) => report.result.gave_up.as_deref(),
        (Cause::NoChange, _, Some(Progress::Done(report))) => Some(&report.result.summary),
        _ => None,
    }
}

pub fn next_steps(item: &Item) -> String {
    let closing =
        item.record.halts.last().is_some_and(|halt| matches!(halt.cause, Cause::Rejected { .. }));
    let ways = match (item.is_pull(), item.observed.open_pull().is_some() && !closing) {
        (true, _) => command(item, "review").to_string(),
        (false, true) => format!("{} or {}", command(item, "code"), command(item, "review")),
        (false, false) => format!("{} or {}", command(item, "triage"), command(item, "code")),
    };
    format!("A maintainer can go on with {ways}.")
}
