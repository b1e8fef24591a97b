//! The base branch that all items share, what was tested on it, and the line to merge into it.

use super::{World, sha};
use fullsend::domain::*;
use std::collections::BTreeMap;

#[derive(Clone, Default)]
pub struct BaseBranch {
    pub tip: Sha,
    /// The commit of this branch that each of the coder's commits was made on, or has merged in.
    pub forks: BTreeMap<Sha, Sha>,
    /// What the tests really gave, by head and by the commit of this branch that was with it.
    pub results: BTreeMap<(Sha, Sha), TestResult>,
    pub line: fullsend::driver::MergeLine,
    /// What the next runs of the tests give, before moods have a say.
    pub next_results: Vec<TestResult>,
}

pub fn tested(status: TestStatus) -> TestResult {
    TestResult { status, reason: "So it went.".into(), ..TestResult::default() }
}

pub fn removing(test: &str) -> TestResult {
    let names = vec![test.to_owned()];
    TestResult { broken: names.clone(), removed: names, ..tested(TestStatus::Failed) }
}

impl World {
    /// No list shows this, so no driver is told.
    pub fn move_base(&mut self) {
        self.base.tip = sha(self.next_id());
        self.note(format!("the base moves to {}", self.base.tip.short()));
    }

    pub(super) fn fork_of(&self, item: usize, head: &Sha) -> Sha {
        let mut ancestry = self.items[item].site.ancestry(head);
        ancestry.find_map(|commit| self.base.forks.get(commit)).cloned().unwrap_or(sha(0))
    }

    /// Like the runner, it gives the same files the same result.
    pub(super) fn run_tests(&mut self, head: &Sha, base: Sha) -> TestResult {
        let others = [tested(TestStatus::Failed), tested(TestStatus::Untested), removing("one")];
        let moody = self.rng.choice(others).filter(|_| self.mood(6));
        let scripted = self.base.next_results.pop();
        let result = scripted.or(moody).unwrap_or(tested(TestStatus::Passed));
        let known = self.base.results.entry((head.clone(), base.clone()));
        known.or_insert(TestResult { base, ..result }).clone()
    }

    /// Nothing is merged that was not tested as merged, and nothing untested is merged unasked.
    pub(super) fn check_tested(&self, item: usize, head: &Sha) {
        let BaseBranch { tip, results, .. } = &self.base;
        let queue_tests = self.rules.merge_queue && !self.rules.required_checks.is_empty();
        let on_tip = results.get(&(head.clone(), tip.clone()));
        if self.policy.tests_are_off() || (queue_tests && on_tip.is_none()) {
            return assert!(results.keys().any(|(tested, _)| tested == head), "never tested");
        }
        let result = on_tip.expect("a merge that was not tested as merged");
        let by_ci = self.has_ci && (queue_tests || self.fork_of(item, head) == *tip);
        let by_person = self.items[item].truth.merge_ordered;
        let may_merge = match result.status {
            TestStatus::Passed => true,
            TestStatus::Untested => by_person || by_ci,
            TestStatus::Failed => by_person && result.only_removes_tests(),
        };
        assert!(may_merge, "merged with {result:?}");
    }
}
