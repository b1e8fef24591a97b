//! The result lines of CTest, nextest and Automake, which run each test as a process.

use super::report::{Batch, MAX_TESTS, Outcome, Runner, Tally, cut, join, pattern};
use regex::Regex;
use std::collections::BTreeMap;
use std::sync::LazyLock;

static CTEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ *[0-9]+/([0-9]+) Test +#[0-9]+: (.*?) \.* *(?:   |\*\*\*)([A-Z].*?) +[0-9.]+ sec$")
});
static CTEST_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^[0-9]+% tests passed.* out of [0-9]+$|^No tests were found!!!$"));
static NEXTEST_START: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ +Starting [0-9]+ tests? across [0-9]+ binar"));
static NEXTEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ *(TRY [0-9]+ )?([A-Z][A-Z0-9 +-]*) \[ *[0-9.]*s?\] (?:\([^)]*\) )?(\S+) (.+)$")
});
static NEXTEST_END: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^ +Summary \[.*\] ([0-9]+)(/[0-9]+)? tests? run"));
static AUTOMAKE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(PASS|FAIL|SKIP|XFAIL|XPASS|ERROR): (\S+)(?: [0-9]+)?(.*)$"));

#[derive(Default)]
pub(super) struct Harness {
    open: Option<Runner>,
    /// How many tests CTest has yet to run.
    left: Option<usize>,
    /// A later line about the same test replaces the earlier one.
    nextest: BTreeMap<String, Outcome>,
    /// Such lines count only once Automake's summary follows.
    automake: Batch,
    automake_error: Option<String>,
}

impl Harness {
    /// While it is, the output of other runners is that of its tests.
    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub fn read(&mut self, line: &str, tally: &mut Tally) {
        match self.open {
            Some(Runner::Ctest) => self.ctest(line, tally),
            Some(_) => self.nextest(line, tally),
            None if line.starts_with("Test project /") => self.start(Runner::Ctest, tally),
            None if NEXTEST_START.is_match(line) => self.start(Runner::Cargo, tally),
            None => self.automake(line, tally),
        }
    }

    pub fn finish(mut self, tally: &mut Tally) {
        if self.is_open() {
            tally.error("The runner ended before its last test.");
            self.end(tally);
        }
    }

    fn start(&mut self, runner: Runner, tally: &mut Tally) {
        tally.ran(runner);
        self.open = Some(runner);
    }

    fn end(&mut self, tally: &mut Tally) {
        if self.left.take().is_some_and(|left| left > 0) {
            tally.stopped_early();
        }
        std::mem::take(&mut self.nextest).iter().for_each(|test| tally.test(test.0, *test.1));
        self.open = None;
    }

    fn ctest(&mut self, line: &str, tally: &mut Tally) {
        if CTEST_END.is_match(line) || line.starts_with("Total Tests: ") {
            self.end(tally);
        } else if let Some(found) = CTEST.captures(line) {
            let left = self.left.unwrap_or(found[1].parse().unwrap_or(usize::MAX));
            self.left = Some(left.saturating_sub(1));
            match &found[3] {
                "Passed" => tally.test(&found[2], Outcome::Passed),
                "Skipped" | "Not Run (Disabled)" => tally.test(&found[2], Outcome::Skipped),
                "Not Run" => tally.error(&join(&[&found[2], "The test could not be started."])),
                _ => tally.test(&found[2], Outcome::Failed),
            }
        }
    }

    fn nextest(&mut self, line: &str, tally: &mut Tally) {
        if let Some(found) = NEXTEST_END.captures(line) {
            if found.get(2).is_some()
                || found[1].parse().is_ok_and(|ran: usize| ran > self.nextest.len())
            {
                tally.stopped_early();
            }
            self.end(tally);
        } else if let Some(found) = NEXTEST.captures(line)
            && self.nextest.len() <= MAX_TESTS
        {
            let outcome = match &found[2] {
                "PASS" | "LEAK" => Outcome::Passed,
                "SKIP" => Outcome::Skipped,
                "SLOW" | "START" => return,
                _ => Outcome::Failed,
            };
            self.nextest.insert(cut(&join(&[&found[3], &found[4]])).into(), outcome);
        }
    }

    fn automake(&mut self, line: &str, tally: &mut Tally) {
        if line.starts_with("Testsuite summary for ") {
            tally.ran(Runner::Automake);
            std::mem::take(&mut self.automake).add_to(tally);
            self.automake_error.take().inspect(|error| tally.error(error));
        } else if let Some(found) = AUTOMAKE.captures(line) {
            let name = join(&[&found[2], found[3].trim_start_matches([' ', '-'])]);
            match &found[1] {
                "PASS" => self.automake.push(&name, Outcome::Passed),
                "SKIP" | "XFAIL" => self.automake.push(&name, Outcome::Skipped),
                "ERROR" => self.automake_error = Some(join(&[&name, "The test had a hard error."])),
                _ => self.automake.push(&name, Outcome::Failed),
            }
        }
    }
}
