//! The stream of `go test -json`, which is also turned back into text.

use super::report::{Outcome, Runner, Tally, cut, join};
use serde::Deserialize;
use std::collections::BTreeMap;

/// Of the output that waits to see whether its test fails.
const MAX_HELD_BYTES: usize = 16 << 20;
const MAX_RUNNING: usize = 100_000;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    import_path: String,
    test: String,
    output: String,
}

#[derive(Default)]
pub(super) struct Go {
    pub was_heard: bool,
    is_verbose: bool,
    /// The output so far of each test that runs, by package and name.
    running: BTreeMap<(String, String), String>,
    held_bytes: usize,
    packages: BTreeMap<String, Package>,
}

#[derive(Default)]
struct Package {
    has_failed_test: bool,
    /// The test binary came to its last line.
    gave_verdict: bool,
    is_ending: bool,
}

impl Go {
    /// The text that `line` stands for, if it is of the stream.
    pub fn read(&mut self, line: &str, tally: &mut Tally) -> Option<String> {
        if let Some(package) = line.strip_prefix("FAIL\t").filter(|_| self.was_heard)
            && let Some((package, _)) = package.split_once(" [")
        {
            // Before Go 1.24, a failed build is told of in plain text.
            tally.error(&join(&[package, "The package failed outside its tests."]));
        }
        if !line.starts_with("{\"Time\":")
            && !line.starts_with("{\"Action\":")
            && !line.starts_with("{\"ImportPath\":")
        {
            return None;
        }
        let mut event: Event = serde_json::from_str(line).ok()?;
        // The shim announces each run.
        let announced = event.action.strip_prefix("fullsend-");
        if announced.is_none() && event.package.is_empty() && event.import_path.is_empty() {
            return None;
        }
        if announced.is_some() || !self.was_heard {
            tally.ran(Runner::Go);
            (self.was_heard, self.is_verbose) = (true, announced == Some("verbose"));
        }
        // Go files a package's last lines under the test that ended the binary.
        let summary = event.output.strip_prefix("ok  \t").or(event.output.strip_prefix("FAIL\t"));
        if summary.is_some_and(|rest| rest.starts_with(&event.package)) {
            self.package(cut(&event.package)).is_ending = true;
        }
        if self.packages.get(&event.package).is_some_and(|package| package.is_ending) {
            event.test.clear();
        }
        Some(if event.test.is_empty() {
            self.of_package(event, tally)
        } else {
            self.of_test(event, tally)
        })
    }

    /// Gives the output of the tests that never ended.
    pub fn finish(&mut self, tally: &mut Tally) -> String {
        let running = std::mem::take(&mut self.running);
        running.into_iter().map(|(key, output)| unfinished(&key, output, tally)).collect()
    }

    fn of_test(&mut self, event: Event, tally: &mut Tally) -> String {
        let key = (cut(&event.package).to_owned(), cut(&event.test).to_owned());
        let outcome = match event.action.as_str() {
            "pass" => Outcome::Passed,
            "fail" => Outcome::Failed,
            "skip" => Outcome::Skipped,
            "run" if self.running.len() < MAX_RUNNING && !event.test.starts_with("Benchmark") => {
                self.running.insert(key, String::new());
                return String::new();
            }
            _ => return self.hold(&key, event.output),
        };
        tally.test(&join(&[&key.0, &key.1]), outcome);
        let held = self.running.remove(&key).unwrap_or_default();
        self.held_bytes -= held.len();
        if outcome != Outcome::Failed {
            return String::new();
        }
        self.package(&key.0).has_failed_test = true;
        held
    }

    fn hold(&mut self, key: &(String, String), output: String) -> String {
        match self.running.get_mut(key) {
            _ if self.is_verbose => return output,
            _ if output.starts_with("=== ") => (),
            Some(held) if self.held_bytes < MAX_HELD_BYTES => {
                self.held_bytes += output.len();
                // Without -v, the verdict heads what the test logged.
                let is_verdict = output.trim_start().starts_with("--- FAIL");
                held.insert_str(if is_verdict { 0 } else { held.len() }, &output);
            }
            _ => return output,
        }
        String::new()
    }

    fn of_package(&mut self, event: Event, tally: &mut Tally) -> String {
        let name = cut(&event.package);
        if event.output == "PASS\n" || event.output == "FAIL\n" {
            self.package(name).gave_verdict = true;
            if event.output == "PASS\n" && !self.is_verbose {
                return String::new();
            }
        }
        if !matches!(event.action.as_str(), "pass" | "fail" | "skip") {
            return event.output;
        }
        let package = self.packages.remove(name).unwrap_or_default();
        if event.action == "fail" && !(package.has_failed_test && package.gave_verdict) {
            tally.error(&join(&[name, "The package failed outside its tests."]));
        }
        let within = (name.to_owned(), String::new())..(format!("{name}\0"), String::new());
        let left: Vec<_> = self.running.extract_if(within, |_, _| true).collect();
        self.held_bytes -= left.iter().map(|test| test.1.len()).sum::<usize>();
        left.into_iter().map(|(key, output)| unfinished(&key, output, tally)).collect()
    }

    fn package(&mut self, name: &str) -> &mut Package {
        if self.packages.len() >= MAX_RUNNING {
            self.packages.pop_first();
        }
        self.packages.entry(name.into()).or_default()
    }
}

fn unfinished((package, test): &(String, String), output: String, tally: &mut Tally) -> String {
    tally.error(&join(&[package, test, "The test binary ended during this test."]));
    output
}
