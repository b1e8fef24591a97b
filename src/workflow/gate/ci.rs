//! Which checks count as a run of the project's tests.
//!
//! A forge does not say what a check does, so its name has to. An unfamiliar name does not count,
//! which at worst leaves a merge to the maintainer.

use super::holds::words;
use crate::domain::{Check, CheckState, Checks};

/// The usual words in the name of a job that tests, or of a service that runs such jobs.
const TESTING: &str = "ci build test tests testing pytest unittest unittests ctest nextest vitest \
    jest spec specs rspec phpunit tox nox unit integration e2e linux ubuntu macos windows \
    circleci travis jenkins buildkite appveyor";

/// These outweigh the others, as in `ci/lint` and `Build docs`.
const NOT_TESTING: &str = "cla dco license signoff label labels labeler title semantic commitlint \
    changelog wip lint linter linting clippy fmt rustfmt format formatting style spelling commit \
    doc docs documentation readthedocs pages deploy preview publish release netlify vercel docker \
    image codeql analyze security audit codecov coveralls skip changes setup";

impl Checks {
    /// Whether a check that runs tests has succeeded on the head.
    pub fn have_tested(&self) -> bool {
        self.head.iter().any(has_tested)
    }

    /// Whether the forge's merge queue runs such a check on the merged result before it merges.
    pub fn queue_tests_merges(&self) -> bool {
        let is_required = |check: &&Check| self.required().any(|name| *name == check.name);
        self.rules.merge_queue && self.head.iter().filter(is_required).any(has_tested)
    }
}

fn has_tested(check: &Check) -> bool {
    let name = words(&check.name);
    let has_any = |list: &str| list.split(' ').any(|known| name.iter().any(|word| word == known));
    check.state == CheckState::Passed && has_any(TESTING) && !has_any(NOT_TESTING)
}
