//! A test result. Names and reasons are the tested code's words. Output may tell of this computer,
//! and is never posted.

use super::{bullets, commit_link, paragraphs};
use crate::domain::{TestResult, TestRun};
use crate::guard::{self, Markdown, md};
use crate::workflow::item::Item;

const MAX_NAMES: usize = 10;

/// A test's name may give away a vulnerability, so `withhold` leaves the status alone.
pub fn test_report(item: &Item, result: &TestResult, withhold: bool) -> Markdown {
    let status = md!("**Tests: {}.**", Markdown::fixed(result.status.name()));
    if withhold || item.record.passes.last().is_some_and(|pass| pass.withheld) {
        return status;
    }
    let list = |(heading, names): (&'static str, Vec<&String>)| {
        let shown = names.iter().take(MAX_NAMES);
        let shown = shown.map(|name| Markdown::code(&guard::plain_line(name, 150)));
        let more = match names.len().saturating_sub(MAX_NAMES) {
            0 => Markdown::default(),
            count => md!(" and {} more", count),
        };
        md!("{}: {}{}", Markdown::fixed(heading), Markdown::join(shown, ", "), more)
    };
    paragraphs([
        md!("{} {}", status, Markdown::line(&result.reason, 1000)),
        bullets(result.named_tests().into_iter().map(list)),
    ])
}

pub fn tests_comment(item: &Item, run: &TestRun) -> Option<Markdown> {
    let withhold = item.record.rounds.last().is_some_and(|round| round.withheld);
    let result = run.progress.done()?;
    Some(paragraphs([
        md!(
            "**fullsend tested {} as merged with {} at {}.**",
            commit_link(item, &run.head),
            Markdown::code(&guard::plain_line(&run.base_branch, 200)),
            commit_link(item, &result.base)
        ),
        test_report(item, result, withhold),
    ]))
}
