//! What fullsend saw of the tests: the head's result, and the triage test before and after.

use super::findings;
use crate::domain::{Attempt, Change, CommandRun, Detail, TestArtifact, TestResult, TestStatus};
use crate::tui::widgets::text::{self, gap, plain, span};
use crate::tui::widgets::{Page, badges};

const FOLDED_NAMES: usize = 6;

pub fn write(page: &mut Page, detail: &Detail, expanded: bool) {
    let triage_test = detail.passes.last().and_then(|pass| pass.progress.done()?.test.as_ref());
    let head = &detail.row.status.head;
    let mut changes = detail.attempts.iter().filter_map(Attempt::change);
    let change = changes.rfind(|it| it.commit == *head || head.0.is_empty());
    // Only a record of version 0.1 has this.
    let suite = change.and_then(|it| it.suite.as_ref()).filter(|_| detail.test_result.is_none());
    if triage_test.is_none() && suite.is_none() && detail.test_result.is_none() {
        return;
    }
    page.heading("Tests", "");
    write_result(page, detail, expanded);
    if let Some(test) = triage_test {
        write_triage_test(page, detail, test, change, expanded);
    }
    if let Some(suite) = suite {
        page.command(&suite.command);
        write_outcome(page, "the whole suite", Some(suite));
        findings::write_output(page, suite, expanded);
    }
}

/// The result with its reason, its named tests and the output of what failed.
pub fn write_result(page: &mut Page, detail: &Detail, expanded: bool) {
    let Some(result) = &detail.test_result else { return };
    write_reason(page, detail, result);
    for (heading, names) in result.named_tests() {
        page.say(format!("{heading}:"), page.theme.muted);
        page.indented(|page| {
            page.folded((!expanded).then_some(FOLDED_NAMES), |page| {
                names.iter().for_each(|name| page.line(vec![plain(text::reveal(name))]));
            });
        });
    }
    for run in &result.failures {
        page.command(&run.command);
        findings::write_output(page, run, expanded);
    }
}

/// For a preview or a dialog: the reason alone, and only for a result that has not passed.
pub fn write_warning(page: &mut Page, detail: &Detail) {
    if let Some(result) = detail.test_result.as_ref().filter(|it| it.status != TestStatus::Passed) {
        write_reason(page, detail, result);
    }
}

fn write_reason(page: &mut Page, detail: &Detail, result: &TestResult) {
    let badge = badges::tests(result.status, page.theme);
    page.wrapped(&[badge.full(), gap(2), plain(&result.reason)]);
    if let Some(advice) = detail.setup_advice() {
        page.say(advice, page.theme.muted);
    }
}

fn write_triage_test(
    page: &mut Page,
    detail: &Detail,
    test: &TestArtifact,
    change: Option<&Change>,
    expanded: bool,
) {
    page.command(&test.run.command);
    write_outcome(page, "before the fix", Some(&test.run));
    if expanded {
        findings::write_output(page, &test.run, expanded);
    }
    let after = change.and_then(|change| change.triage_test.as_ref());
    write_outcome(page, "after the fix", after);
    after.into_iter().for_each(|run| findings::write_output(page, run, expanded));
    if detail.attempts.iter().filter_map(Attempt::change).any(|it| it.changed_triage_test) {
        page.say("  ! The coder changed this test.", page.theme.warning);
    }
}

fn write_outcome(page: &mut Page, when: &str, run: Option<&CommandRun>) {
    let theme = page.theme;
    let unknown = span("not run on this head", theme.muted);
    let outcome = run.map_or(unknown, |run| badges::outcome(run, theme));
    page.line(vec![span(format!("  {when:16}"), theme.muted), outcome]);
}
