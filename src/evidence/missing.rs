//! Tests that passed on the base and no longer run: renamed, removed on purpose, or lost.

use super::compare::SuiteOutcome;
use crate::git::{FileEdit, Hunk};
use crate::project::is_test;
use crate::project::reports::{Outcome, short_name};
use std::collections::{BTreeSet, HashMap};

/// Past this many, the change's lines are not searched for each name.
const MAX_SEARCHED: usize = 1000;

/// Tells by the change's own edits what became of a test.
pub struct MissingTests<'a> {
    edits_tests: bool,
    hunks: &'a [Hunk],
}

impl<'a> MissingTests<'a> {
    pub fn new(edits: &[FileEdit], hunks: &'a [Hunk]) -> Self {
        Self { edits_tests: edits.iter().any(|edit| is_test(&edit.path)), hunks }
    }

    /// Those of `lost` that the change removes, and those that are gone for no visible reason.
    /// One that runs under a new name is in neither.
    pub(super) fn sort(
        &self,
        lost: &[String],
        base: &[SuiteOutcome],
        head: &[SuiteOutcome],
        has_green_run: bool,
    ) -> (Vec<String>, Vec<String>) {
        let was_known = |name: &&String| {
            base.iter().filter_map(SuiteOutcome::report).any(|it| it.tests.contains_key(*name))
        };
        let passing = head.iter().flat_map(|run| run.named(Outcome::Passed));
        let mut new: HashMap<&str, usize> = HashMap::new();
        for name in passing.filter(|name| !was_known(name)).collect::<BTreeSet<_>>() {
            *new.entry(short_name(name)).or_default() += 1;
        }
        // After a crash or an early stop, what is missing says nothing of the author's intent.
        let ended_well = has_green_run
            || head.iter().filter_map(SuiteOutcome::report).any(|report| {
                report.errors.is_empty() && !report.stopped_early && !report.tests.is_empty()
            });
        let (mut removed, mut vanished) = (Vec::new(), Vec::new());
        for (at, name) in lost.iter().enumerate() {
            let (old, may_search) = (short_name(name), at < MAX_SEARCHED);
            let successor = match new.get(old) {
                Some(1..) => Some(old),
                _ if may_search => self.new_name(old, &new),
                _ => None,
            };
            match successor.and_then(|it| new.get_mut(it)) {
                Some(left) => *left -= 1,
                None if ended_well && (self.edits_tests || (may_search && self.is_edited(old))) => {
                    removed.push(name.clone());
                }
                None => vanished.push(name.clone()),
            }
        }
        (removed, vanished)
    }

    /// A rename is one changed line, so that the test's body is still the same.
    fn new_name<'n>(&self, old: &str, new: &HashMap<&'n str, usize>) -> Option<&'n str> {
        self.hunks.iter().find_map(|hunk| {
            let ([before], [after]) = (&hunk.removed[..], &hunk.added[..]) else { return None };
            let (start, end) = before.split_once(old)?;
            let name = after.strip_prefix(start)?.strip_suffix(end)?;
            new.get_key_value(name).filter(|(_, left)| **left > 0).map(|(name, _)| *name)
        })
    }

    /// For tests that share a file with the code.
    fn is_edited(&self, name: &str) -> bool {
        let skips = |line: &String| line.contains("#[ignore");
        self.hunks.iter().any(|hunk| {
            hunk.removed.iter().any(|line| line.contains(name)) || hunk.added.iter().any(skips)
        })
    }
}
