//! The triage comment.

use super::{bullets, command, commit_link, console, exit_words, paragraphs};
use crate::domain::{TestArtifact, TriageOutcome, TriagePass, TriageReport};
use crate::guard::{Markdown, md};
use crate::workflow::gate::holds::coding_hold;
use crate::workflow::item::Item;

pub fn triage_comment(item: &Item, pass: &TriagePass) -> Markdown {
    let Some(report) = pass.progress.done() else { return Markdown::default() };
    let result = &report.result;
    let summary = Markdown::prose(&result.summary, 4000);
    let tried_on =
        report.base.as_ref().map(|base| md!(" on {}", commit_link(item, base))).unwrap_or_default();
    let parts = match (result.outcome, &report.matched) {
        (TriageOutcome::Duplicate, Some(matched)) => {
            return paragraphs([
                md!(
                    "**Duplicate of #{}.** Please follow it there. If this is a different problem, a maintainer can reopen it with {}.",
                    matched.number,
                    command(item, "triage")
                ),
                Markdown::prose(&matched.reason, 2000),
            ]);
        }
        (TriageOutcome::NotReady, _) => vec![
            md!(
                "**More information is needed.** Please edit the description above to add it. You can also reply here, and a maintainer will pass that on."
            ),
            bullets(result.missing.iter().take(20).map(|missing| Markdown::line(missing, 500))),
            summary,
        ],
        (TriageOutcome::NotReproducible, _) => vec![
            md!(
                "**The bug did not show{}.** If a step is missing, please edit the description above to add it.",
                tried_on
            ),
            summary,
        ],
        (TriageOutcome::NeedsDecision, _) => vec![
            md!(
                "**A maintainer has to decide what is wanted.** {} followed by the answer starts the work.",
                command(item, "code")
            ),
            summary,
        ],
        (TriageOutcome::Ready, _) => vec![
            ready_headline(item, report, tried_on),
            summary,
            report.test.as_ref().map(test_details).unwrap_or_default(),
        ],
        _ => vec![summary],
    };
    let mention = report.matched.as_ref().map(|matched| {
        let reason = Markdown::line(&matched.reason, 500);
        match matched.open {
            true => md!("This may be related to #{}: {}", matched.number, reason),
            false => md!("This may be a regression of #{}: {}", matched.number, reason),
        }
    });
    paragraphs(parts.into_iter().chain(mention))
}

/// All that a release of the last pass makes public. A duplicate's comment leaves the summary
/// out, but the trace and the coder get it.
pub fn triage_disclosure(item: &Item) -> Markdown {
    let Some(pass) = item.record.passes.last() else { return Markdown::default() };
    let unposted = item.triage_report().filter(|report| {
        report.result.outcome == TriageOutcome::Duplicate && report.matched.is_some()
    });
    let summary = unposted.map(|report| Markdown::prose(&report.result.summary, 4000));
    paragraphs([triage_comment(item, pass), summary.unwrap_or_default()])
}

fn ready_headline(item: &Item, report: &TriageReport, tried_on: Markdown) -> Markdown {
    let next = if item.record.authority.may_code()
        && !report.result.feature
        && coding_hold(item).is_none()
    {
        md!("A fix is next.")
    } else {
        md!("A maintainer can start the work with {}.", command(item, "code"))
    };
    match &report.test {
        _ if report.result.feature => md!("**This feature request is clear.** {}", next),
        Some(test) if !test.run.passed() => {
            md!("**Reproduced{}, with a failing test.** {}", tried_on, next)
        }
        Some(_) => md!(
            "**Ready for coding, but the test written for it did not fail{}.** {}",
            tried_on,
            next
        ),
        None => md!("**Ready for coding, without a failing test.** {}", next),
    }
}

fn test_details(test: &TestArtifact) -> Markdown {
    let patch = if test.patch.is_empty() {
        Markdown::default()
    } else {
        Markdown::block("diff", &test.patch, 30_000)
    };
    Markdown::details(
        md!("The test, which {} when fullsend runs it", exit_words(&test.run)),
        paragraphs([patch, console(&test.run, 8000)]),
    )
}
