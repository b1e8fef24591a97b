//! The pull request and the comments on its pushes and checks. Only what fullsend saw is reported.

use super::tests::test_report;
use super::{bullets, command, commit_link, exit_words, paragraphs};
use crate::domain::{Attempt, Change, CheckResult, CheckState, CommandRun, Purpose, TestStatus};
use crate::guard::{self, Markdown, md};
use crate::workflow::item::Item;

pub fn pull_text(item: &Item, attempt: &Attempt) -> (String, Markdown) {
    let number = item.observed.issue.number;
    let said = attempt.progress.done().and_then(|report| report.result.title.as_deref());
    let title = [said.filter(|_| !attempt.discreet), Some(&attempt.issue.title)]
        .into_iter()
        .flatten()
        .map(|title| guard::plain_line(title, 200))
        .find(|title| !title.is_empty())
        .unwrap_or_else(|| format!("Address issue {number}"));
    (title, paragraphs([md!("Closes #{}.", number), change_summary(item, attempt)]))
}

pub fn pushed_comment(item: &Item, attempt: &Attempt) -> Markdown {
    let commit =
        attempt.change().map(|change| commit_link(item, &change.commit)).unwrap_or_default();
    let mut runs = item.record.test_runs.iter();
    let of_start = runs.rfind(|run| Some(&run.head) == attempt.start.as_ref());
    let result = of_start.and_then(|run| run.progress.done());
    let had_failed = result.is_some_and(|result| result.status == TestStatus::Failed);
    let why = Markdown::fixed(match attempt.assignment.purpose {
        Purpose::Fix => "with a new fix",
        Purpose::Rework => "with the requested changes",
        Purpose::CheckFix => "to fix the checks",
        Purpose::Conflict if had_failed => "to pass the tests as merged",
        Purpose::Conflict => "to resolve a conflict",
    });
    paragraphs([
        md!("**Pushed {} {}.** Checks and review are next.", commit, why),
        change_summary(item, attempt),
    ])
}

fn change_summary(item: &Item, attempt: &Attempt) -> Markdown {
    let (Some(report), Some(change)) = (attempt.progress.done(), attempt.change()) else {
        return Markdown::default();
    };
    let summary = if attempt.discreet {
        Markdown::default()
    } else {
        Markdown::prose(&report.result.summary, 6000)
    };
    paragraphs([summary, test_results(item, change, attempt.discreet)])
}

fn test_results(item: &Item, change: &Change, discreet: bool) -> Markdown {
    let named = |run: &CommandRun| Markdown::code(&guard::plain_line(&run.command, 200));
    let failed_before =
        item.triage_report().and_then(|r| r.test.as_ref()).is_some_and(|t| !t.run.passed());
    let mut lines = Vec::new();
    if let Some(run) = change.triage_test.as_ref().filter(|_| !discreet) {
        let before = Markdown::fixed(if failed_before { "failed" } else { "passed" });
        lines.push(md!(
            "The triage test, {}, {}. It {} before the change.",
            named(run),
            exit_words(run),
            before
        ));
    }
    if change.changed_triage_test {
        lines.push(md!("**The agent changed the triage test.**"));
    }
    let report = match &change.tests {
        Some(result) => test_report(item, result, discreet),
        None => md!("Its tests are run with the review."),
    };
    paragraphs([
        md!("What fullsend saw on {}:", commit_link(item, &change.commit)),
        bullets(lines),
        report,
    ])
}

pub fn excused_comment(item: &Item, result: &CheckResult) -> Markdown {
    let lines = result.failed.iter().take(30).map(|check| {
        let name = Markdown::line(&check.name, 200);
        let url = check.url.as_ref().filter(|url| url.len() <= 500);
        let name = url.map_or(name.clone(), |url| Markdown::link(name, url));
        let why = Markdown::fixed(match check.state {
            CheckState::Cancelled => "was cancelled",
            CheckState::AwaitingApproval => "awaits approval",
            _ => "also fails on the base branch",
        });
        md!("{} {}.", name, why)
    });
    paragraphs([
        md!(
            "**Checks on {} have not passed, and are not the agent's to fix.** Review starts once they pass, or on {}.",
            commit_link(item, &result.head),
            command(item, "review")
        ),
        bullets(lines),
    ])
}
