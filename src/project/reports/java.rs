//! What Maven and Gradle say about the build around the tests.

use super::report::{Runner, Tally, pattern};
use regex::Regex;
use std::sync::LazyLock;

static IS_BUILD: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[INFO\] BUILD (?:SUCCESS|FAILURE)$|^BUILD (?:SUCCESSFUL|FAILED) in [0-9]")
});
static FAILED_GOAL: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^\[ERROR\] Failed to execute goal (?:\S*:(\S+) \(.*?\) )?on project ([^:]+):")
});
static SKIPPED_MODULE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^\[INFO\] .* SKIPPED$"));
static CRASH: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"^\[ERROR\] .*(?:forked VM terminated|in the forked process|timeout .*in the fork)|Process 'Gradle Test Executor [0-9]+' finished with non-zero",
    )
});

#[derive(Default)]
pub(super) struct JavaBuild {
    pub was_heard: bool,
    has_module_summary: bool,
    /// Gradle gives the cause on the next line.
    failed_task: Option<String>,
}

impl JavaBuild {
    pub fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(task) = self.failed_task.take()
            && !line.contains("There were failing tests")
        {
            tally.error(&format!("The task {task} failed."));
        }
        if let Some(task) = line.strip_prefix("Execution failed for task ") {
            self.failed_task = task.split(' ').next().map(|it| it.trim_end_matches('.').into());
        }
        if !line.starts_with(['[', 'B', '>']) {
            return;
        }
        if CRASH.is_match(line) {
            tally.error("A test process ended before its last test.");
        }
        if let Some(found) = FAILED_GOAL.captures(line) {
            self.heard(tally);
            if !line.contains("There are test failures") {
                let goal = found.get(1).map_or("build", |goal| goal.as_str());
                tally.error(&format!("The goal {goal} of {} failed.", &found[2]));
            }
        } else if IS_BUILD.is_match(line) {
            self.heard(tally);
        } else if line.starts_with("[INFO] Reactor Summary") {
            self.has_module_summary = true;
        } else if self.has_module_summary {
            if SKIPPED_MODULE.is_match(line) {
                tally.stopped_early();
            }
        } else if line.starts_with("[ERROR]") && line.contains(" -rf :") {
            // A quiet Maven does not say which modules it left out.
            tally.stopped_early();
        }
    }

    fn heard(&mut self, tally: &mut Tally) {
        self.was_heard = true;
        tally.ran(Runner::Jvm);
    }
}
