//! Tests of the base that the head lacks: renamed, removed on purpose, or lost.

use super::compare::SuiteOutcome;
use crate::git::{FileEdit, Hunk};
use crate::project::is_test;
use crate::project::reports::short_name;
use std::collections::{BTreeSet, HashMap};
use unicode_segmentation::UnicodeSegmentation;

/// Past this many, the change's lines are not searched for each name.
const MAX_SEARCHED: usize = 1000;

/// Tells by the change's own edits what became of a test.
pub struct MissingTests<'a> {
    edits_tests: bool,
    hunks: &'a [Hunk],
    /// Each change of a single line, which leaves a test's body as it is.
    rewordings: Vec<(&'a str, &'a str)>,
}

impl<'a> MissingTests<'a> {
    pub fn new(edits: &[FileEdit], hunks: &'a [Hunk]) -> Self {
        let rewordings =
            hunks.iter().filter_map(|hunk| match (&hunk.removed[..], &hunk.added[..]) {
                ([before], [after]) => Some((&**before, &**after)),
                _ => None,
            });
        let edits_tests = edits.iter().any(|edit| is_test(&edit.path));
        Self { edits_tests, hunks, rewordings: rewordings.collect() }
    }

    /// The base's runs, in which each test that was moved or renamed has its new name.
    pub(super) fn renamed(
        &self,
        base: &[SuiteOutcome],
        head: &[SuiteOutcome],
    ) -> Vec<SuiteOutcome> {
        let names = |runs: &[SuiteOutcome]| -> BTreeSet<String> {
            let reports = runs.iter().filter_map(SuiteOutcome::report);
            reports.flat_map(|report| report.tests.keys().cloned()).collect()
        };
        let (before, after) = (names(base), names(head));
        let mut new: HashMap<&str, Vec<&String>> = HashMap::new();
        for name in after.iter().rev().filter(|name| !before.contains(*name)) {
            new.entry(short_name(name)).or_default().push(name);
        }
        let mut runs = base.to_vec();
        for (at, old) in before.difference(&after).enumerate() {
            let short = short_name(old);
            let rewordings = self.rewordings.iter().filter(|_| at < MAX_SEARCHED);
            let reworded = rewordings.filter_map(|(before, after)| reword(short, before, after));
            let mut candidates = [short.to_owned()].into_iter().chain(reworded);
            let Some(successor) = candidates.find_map(|it| new.get_mut(&*it)?.pop()) else {
                continue;
            };
            for report in runs.iter_mut().filter_map(|run| run.tests.as_mut()?.report.as_mut()) {
                let outcome = report.tests.remove(old);
                report.tests.extend(outcome.map(|outcome| (successor.clone(), outcome)));
            }
        }
        runs
    }

    /// Those of `lost` that the change removes, and those that are gone for no visible reason.
    pub(super) fn sort(
        &self,
        lost: Vec<String>,
        head: &[SuiteOutcome],
    ) -> (Vec<String>, Vec<String>) {
        // After a crash or an early stop, what is missing says nothing of the author's intent.
        let ended_well = head.iter().any(SuiteOutcome::is_green)
            || head.iter().filter_map(SuiteOutcome::report).any(|report| {
                report.errors.is_empty() && !report.stopped_early && !report.tests.is_empty()
            });
        let may_search = lost.len() <= MAX_SEARCHED;
        lost.into_iter().partition(|name| {
            ended_well && (self.edits_tests || (may_search && self.is_edited(short_name(name))))
        })
    }

    /// For tests that share a file with the code.
    fn is_edited(&self, name: &str) -> bool {
        let skips = |line: &String| line.contains("#[ignore") || line.contains("```");
        self.hunks.iter().any(|hunk| {
            hunk.removed.iter().any(|line| line.contains(name) || line.contains("```"))
                || hunk.added.iter().any(skips)
        })
    }
}

/// The two lines without the words that they start and end with alike.
fn differing_words<'l>(before: &'l str, after: &'l str) -> (&'l str, &'l str) {
    let words = |line: &'l str| line.split_word_bounds();
    let same = |(one, other): (&str, &str)| (one == other).then_some(one.len());
    let start: usize = words(before).zip(words(after)).map_while(same).sum();
    let (before, after) = (&before[start..], &after[start..]);
    let end: usize = words(before).rev().zip(words(after).rev()).map_while(same).sum();
    (&before[..before.len() - end], &after[..after.len() - end])
}

/// What a change of this line makes of a name that it holds whole, or that is built from it.
fn reword(name: &str, before: &str, after: &str) -> Option<String> {
    let whole = |(start, end)| Some(after.strip_prefix(start)?.strip_suffix(end)?.into());
    before.split_once(name).and_then(whole).or_else(|| {
        let (before, after) = differing_words(before, after);
        (!before.is_empty() && name.contains(before)).then(|| name.replacen(before, after, 1))
    })
}
