//! The rules that judge a suite's runs.

use fullsend::domain::{CommandRun, TestStatus};
use fullsend::evidence::{Comparison, MissingTests, SuiteOutcome, compare};
use fullsend::git::{EditKind, FileEdit, Hunk};
use fullsend::project::reports::{Outcome, Report, SuiteRun};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

/// An exit status, then `+passed`, `-failed`, `~skipped`, `!error` and `stop`. A status alone has
/// no report, and `none` makes an empty one.
fn run(text: &str) -> SuiteOutcome {
    let mut words = text.split(' ');
    let exit = words.next().unwrap().parse().ok();
    let mut report: Option<Report> = None;
    for word in words {
        let report = report.get_or_insert_default();
        match word.split_at(1) {
            ("+", name) => drop(report.tests.insert(name.into(), Outcome::Passed)),
            ("-", name) => drop(report.tests.insert(name.into(), Outcome::Failed)),
            ("~", name) => drop(report.tests.insert(name.into(), Outcome::Skipped)),
            ("!", name) => drop(report.errors.insert(name.into())),
            _ => report.stopped_early |= word == "stop",
        }
    }
    let run = CommandRun { command: "suite".into(), exit, output: String::new() };
    SuiteOutcome { failed_steps: Vec::new(), tests: Some(SuiteRun { run, report }) }
}

/// Runs are parted by commas. A single one happens twice.
fn runs(text: &str) -> Vec<SuiteOutcome> {
    let runs: Vec<_> = text.split(", ").map(run).collect();
    if runs.len() == 1 { vec![runs[0].clone(); 2] } else { runs }
}

fn judge(base: &str, head: &str) -> Comparison {
    compare(&runs(base), &runs(head), &MissingTests::new(&[], &[]))
}

#[test]
fn each_pair_of_runs_has_one_result() {
    use TestStatus::{Failed, Passed, Untested};
    for (base, head, expected) in [
        ("0 +a", "0 +a +b", Passed),
        ("0", "0", Passed),
        ("1", "0", Passed),
        ("101 !lib", "0 +a", Passed),
        ("1 +a -b", "1 +a -b", Passed),
        ("2 +a -b -c", "1 +a -b +c", Passed),
        ("0 +a +b", "1 +a -b, 0 +a +b", Passed),
        ("0 +a +b", "1 +a -b, 1 -a +b", Passed),
        ("0 +a", "1 -a", Failed),
        ("0 +a", "1 +a -new", Failed),
        ("0 +a", "0 -a", Failed),
        ("0", "1", Failed),
        ("0", "timeout", Failed),
        ("0 +a", "1 +a", Failed),
        ("0 +a +b", "0 +a", Failed),
        ("0 +a +b", "0 +a ~b", Failed),
        ("0 +a", "0", Failed),
        ("0 none", "101 !lib", Failed),
        ("5 none", "1 -new", Failed),
        ("101 +a -b +c", "101 +a -b !binary", Failed),
        ("1 +a -b", "1 +a -b !module", Failed),
        ("1", "1", Untested),
        ("4 none", "4 none", Untested),
        ("0 none", "0 none", Untested),
        ("0 ~a", "0 ~a", Untested),
        ("127", "127", Untested),
        ("1 -a", "1 -a", Untested),
        ("1 +a -b stop", "1 +a -b stop", Untested),
        ("1 +a !module", "1 +a !module", Untested),
        ("1 +a", "1 +a", Untested),
        ("1 +a -b", "139 +a -b", Untested),
        ("1 -a stop", "1 +a -b stop", Untested),
        ("101 !lib", "101 +a -b", Untested),
        ("0 +a +b, 1 +a -b", "1 +a -b", Untested),
        ("0, 1", "1", Untested),
    ] {
        let found = judge(base, head);
        assert_eq!(found.status, expected, "{base} | {head}: {found:?}");
    }
}

#[test]
fn tests_are_named_by_what_became_of_them() {
    let found = judge("1 +a +b -old +gone", "1 -a -b -old, 1 -a +b -old");
    assert_eq!(found.broken, ["a", "gone"]);
    assert_eq!((found.flaky, found.failing_before), (vec!["b".into()], vec!["old".into()]));
    assert_eq!(judge("0", "1, 0").flaky, ["suite"]);
}

#[test]
fn a_failure_counts_only_once_both_sides_have_run_again() {
    let once = |base, head| compare(&[run(base)], &[run(head)], &MissingTests::new(&[], &[]));
    for (base, head) in [("0 +a", "1 -a"), ("1 +a -b", "1 +a -b"), ("0", "1"), ("0 +a +b", "0 +a")]
    {
        assert!(once(base, head).run_again && !judge(base, head).run_again, "{base} | {head}");
    }
    assert!(!once("1 +a -b", "0 +a +b").run_again);
}

#[test]
fn a_renamed_test_is_no_loss_and_a_deleted_one_is_told_from_one_that_vanished() {
    let edits = [FileEdit { path: "tests/it.py".into(), kind: EditKind::Modified }];
    let with = |removed: &[&str], added: &[&str]| {
        let lines = |lines: &[&str]| lines.iter().map(|it| (*it).into()).collect();
        let hunks =
            [Hunk { path: "tests/it.py".into(), removed: lines(removed), added: lines(added) }];
        compare(&runs("0 +a +old"), &runs("0 +a +new"), &MissingTests::new(&edits, &hunks))
    };
    assert_eq!(with(&["def old():"], &["def new():"]).status, TestStatus::Passed);
    let replaced = with(&["def old():", "  assert f()"], &["def new():", "  pass"]);
    assert_eq!((replaced.status, replaced.removed), (TestStatus::Failed, vec!["old".into()]));
    assert!(replaced.failure.is_none());
    assert!(judge("0 +a +old", "0 +a +new").removed.is_empty());
}

#[test]
fn a_moved_or_reworded_test_keeps_its_past() {
    let moved = judge("1 +a.py::one -a.py::old", "1 +b.py::one -b.py::old");
    assert_eq!(
        (moved.status, moved.failing_before),
        (TestStatus::Passed, vec!["b.py::old".into()])
    );
    assert_eq!(judge("0 +a.py::one", "1 -b.py::one").broken, ["b.py::one"]);

    let line = |word| vec![format!("t('{word}-' + x, check)")];
    let hunks = [Hunk { path: "t.js".into(), removed: line("doubles"), added: line("twice") }];
    let (base, head) = (runs("0 +doubles-1 +doubles-2"), runs("0 +twice-1 +twice-2"));
    assert_eq!(compare(&base, &head, &MissingTests::new(&[], &hunks)).status, TestStatus::Passed);
}

fn any_run() -> impl Strategy<Value = String> {
    let word = "(\\+|\\+|-|~)[a-d]|![xy]|stop";
    ("0|0|1|2|127|timeout", prop::collection::vec(word, 0..6))
        .prop_map(|(exit, words)| [vec![exit], words].concat().join(" "))
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(10), failure_persistence: None, ..Config::default() })]

    #[test]
    fn nothing_that_passed_on_the_base_is_excused(base in any_run(), head in any_run()) {
        let report = |text: &str| run(text).tests.unwrap().report.unwrap_or_default();
        let (before, after) = (report(&base), report(&head));
        if judge(&base, &head).status == TestStatus::Passed {
            prop_assert!(after.errors.is_empty() && !head.starts_with("timeout"));
            prop_assert!(head.starts_with('0') || after.tests.values().any(|it| *it == Outcome::Failed));
            for (name, _) in before.tests.iter().filter(|(_, it)| **it == Outcome::Passed) {
                prop_assert_eq!(after.tests.get(name), Some(&Outcome::Passed));
            }
            for (name, _) in after.tests.iter().filter(|(_, it)| **it == Outcome::Failed) {
                prop_assert_eq!(before.tests.get(name), Some(&Outcome::Failed));
                prop_assert!(!after.stopped_early);
            }
        }
    }

    #[test]
    fn a_change_that_makes_no_difference_is_never_blamed(both in any_run()) {
        prop_assert_ne!(judge(&both, &both).status, TestStatus::Failed);
    }
}
