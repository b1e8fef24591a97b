//! The text of `cargo test`. Stable Rust has no other form of report.

use super::report::{Batch, Outcome, Runner, Tally, cut, join, pattern};
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

const MAX_DEPTH: usize = 1000;

static TARGET: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^ +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-[0-9a-f]{16}\)|Running `.*/deps/([^/ ]+)-[0-9a-f]{16}.*`|Doc-tests (\S+))$",
    )
});
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running ([0-9]+) tests?$"));
/// What tests print can come before and after it.
static TEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"test (\S+ - .*?\(line [0-9]+\)|\S+|[^.]+?)(?: - [a-z ]+)? \.\.\. ?(ignored|FAILED)?")
});
static END: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^test result: \w+\. ([0-9]+) passed; ([0-9]+) failed; ([0-9]+) ignored; ([0-9]+) m")
});
static LINE_NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?: -)? \(line ([0-9]+)\)$"));
static NOT_COMPILED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^error: (could not compile `[^`]+`(?: \([^)]+\))?|failed to run custom build .*)")
});
static ALL_TRIED: LazyLock<Regex> = LazyLock::new(|| pattern(r"^error: [0-9]+ targets? failed:"));

#[derive(Default)]
pub(super) struct Libtest {
    target: String,
    /// A binary that starts while another is open is either that one's child or its successor
    /// after a crash. Only the end of the output tells which.
    open: Vec<Binary>,
    top: Findings,
    /// The last binary ended with failed tests, which explains its exit status.
    explained: bool,
}

#[derive(Default)]
struct Findings {
    tests: Batch,
    errors: Vec<String>,
    runs: usize,
    gave_up: bool,
}

#[derive(Default)]
struct Binary {
    target: String,
    tests: Batch,
    /// The list under the last `failures:`.
    failures: Option<HashSet<String>>,
    after: Findings,
}

impl Libtest {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    pub fn read(&mut self, line: &str) {
        if let Some(found) = TARGET.captures(line) {
            let part = |at| found.get(at).map_or("", |it| cut(it.as_str()));
            let docs = if part(4).is_empty() { "" } else { "doc" };
            self.target = join(&[part(2), part(3), part(4), docs, part(1)]);
            self.explained = false;
        } else if START.is_match(line) && self.open.len() < MAX_DEPTH {
            self.open.push(Binary { target: self.target.clone(), ..Binary::default() });
        } else if let Some(found) = END.captures(line) {
            self.end([1, 2, 3, 4].map(|at| found[at].parse().unwrap_or(u32::MAX) as usize));
        } else if line.starts_with("error: ") {
            self.complaint(line);
        } else if let Some(binary) = self.open.last_mut() {
            binary.read(line);
        }
    }

    pub fn finish(self, tally: &mut Tally) {
        self.top.add_to(tally);
        for Binary { target, tests, after, .. } in self.open {
            tally.ran(Runner::Cargo);
            tally.error(&join(&[&target, "The test binary ended before its last test."]));
            named(&target, tests).add_to(tally);
            after.add_to(tally);
        }
    }

    fn findings(&mut self) -> &mut Findings {
        self.open.last_mut().map_or(&mut self.top, |binary| &mut binary.after)
    }

    fn end(&mut self, [passed, failed, ignored, measured]: [usize; 4]) {
        let Some(Binary { target, mut tests, failures, .. }) = self.open.pop() else { return };
        let mut failures = failures.filter(|_| failed > 0).unwrap_or_default();
        for (name, outcome) in &mut tests.0 {
            if failures.remove(name) {
                *outcome = Outcome::Failed;
            }
        }
        failures.iter().for_each(|name| tests.push(name, Outcome::Failed));
        let named_failures = tests.0.iter().filter(|test| test.1 == Outcome::Failed).count();
        let is_whole = tests.0.len() >= passed + failed + ignored + measured;
        let findings = self.findings();
        findings.runs += 1;
        if !is_whole || named_failures != failed {
            findings.error(join(&[&target, "The output does not name every test."]));
        }
        named(&target, tests).0.iter().for_each(|test| findings.tests.push(&test.0, test.1));
        (self.target, self.explained) = (target, failed > 0);
    }

    fn complaint(&mut self, line: &str) {
        if let Some(found) = NOT_COMPILED.captures(line) {
            let findings = self.findings();
            findings.error(format!("Cargo {}.", cut(&found[1])));
            findings.runs += 1;
            findings.gave_up = true;
        } else if ALL_TRIED.is_match(line) {
            self.findings().gave_up = false;
        } else if line.contains("test failed, to rerun pass") {
            if !std::mem::take(&mut self.explained) && self.open.is_empty() {
                self.top.error(join(&[&self.target, "The target failed outside its tests."]));
                self.top.runs += 1;
            }
            self.findings().gave_up = true;
        }
    }
}

impl Binary {
    fn read(&mut self, line: &str) {
        if line == "failures:" || line == "successes:" {
            self.failures = Some(HashSet::new());
        } else if let Some(failures) = &mut self.failures {
            if let Some(name) = line.strip_prefix("    ")
                && failures.len() <= self.tests.0.len() + 1000
            {
                failures.insert(cut(name).into());
            }
        } else if let Some(found) = TEST.captures(line) {
            // A verdict that was torn from its name is settled by the list of failures.
            let outcome = match found.get(2).map(|verdict| verdict.as_str()) {
                Some("ignored") => Outcome::Skipped,
                Some(_) => Outcome::Failed,
                None => Outcome::Passed,
            };
            self.tests.push(&found[1], outcome);
        }
    }
}

impl Findings {
    fn error(&mut self, text: String) {
        if self.errors.len() < 100 {
            self.errors.push(text);
        }
    }

    fn add_to(self, tally: &mut Tally) {
        (0..self.runs).for_each(|_| tally.ran(Runner::Cargo));
        self.tests.add_to(tally);
        self.errors.iter().for_each(|error| tally.error(error));
        if self.gave_up {
            tally.stopped_early();
        }
    }
}

/// Doc tests lose their line numbers, and are put in the order of those.
fn named(target: &str, mut tests: Batch) -> Batch {
    let line = |name: &str| LINE_NUMBER.captures(name).and_then(|it| it[1].parse::<u32>().ok());
    tests.0.sort_by_cached_key(|test| line(&test.0));
    for (name, _) in &mut tests.0 {
        *name = join(&[target, &LINE_NUMBER.replace(name, "")]);
    }
    tests
}
