//! Nothing is lost and nothing is done twice, whatever befalls the computer or GitHub.

mod crashes;
mod disk;
mod github_faults;
mod input;
mod isolation;
mod repositories;
mod sleep;
mod socket;
mod stored;
mod trial;
mod upgrade;

use crate::scenarios::world::World;
use fullsend::domain::Number;
use std::time::Duration;
use testkit::github::{Fault, MAINTAINER};
use testkit::model::Job;

const DAY: Duration = Duration::from_hours(24);
const ONLY_TRIAGE: &str = "auto_code = false";

impl World {
    /// Meets every request with `fault`, or none.
    fn answer_all_with(&self, fault: Option<Fault>) {
        self.github.intercept(move |_| fault.clone());
    }

    fn faults_met(&self) -> usize {
        self.github.requests().iter().filter(|request| request.fault.is_some()).count()
    }

    /// Waits until the dashboard shows a problem that holds `words`.
    #[track_caller]
    fn shows_problem(&self, words: &str) {
        self.until(words, || self.problems().iter().any(|problem| problem.contains(words)));
    }

    fn problems(&self) -> Vec<String> {
        let all = self.overview().unwrap_or_default();
        all.repos.into_iter().filter_map(|repo| repo.problem).chain(all.daemon.problems).collect()
    }

    /// A new issue gets its one comment and its label.
    #[track_caller]
    fn triages_once(&self) -> Number {
        let issue = self.open_bug(MAINTAINER);
        self.reach(issue, "ready-for-coding");
        assert_eq!(self.posts(issue).len(), 1);
        issue
    }

    /// The only issue, once approved, merges with nothing posted or run twice.
    #[track_caller]
    fn merges_cleanly(&self, issue: Number) {
        self.reach(issue, "ready-for-merge");
        let pull = self.row(issue).unwrap().pull.unwrap();
        self.ok(&format!("merge {issue}"));
        self.post_with(issue, "flow trace");
        self.reach(issue, "merged");
        assert!(self.repo.pull(pull).merged.is_some());
        assert_eq!([self.posts(issue).len(), self.posts(pull).len()], [2, 1]);
        assert_eq!([self.repo.pulls().len(), self.prompts(Job::Code).len()], [1, 1]);
    }
}
