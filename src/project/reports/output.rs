//! Hands each line of a command's output to the readers of the runners that report there.

use super::go::Go;
use super::harness::Harness;
use super::java::JavaBuild;
use super::libtest::Libtest;
use super::report::{Tally, pattern};
use super::tap::Tap;
use crate::sandbox::Excerpt;
use regex::Regex;
use std::sync::LazyLock;

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b(?:\[[0-9;]*[A-Za-z]|\(B)|\x0f"));

#[derive(Default)]
pub(super) struct Output {
    pub tally: Tally,
    go: Go,
    harness: Harness,
    java: JavaBuild,
    libtest: Libtest,
    tap: Tap,
    readable: Excerpt,
}

impl Output {
    /// `on_line` is given what a person would expect to read.
    pub fn read(&mut self, line: &str, on_line: &mut impl FnMut(&str)) {
        if let Some(text) = self.go.read(line, &mut self.tally) {
            self.readable.push(text.as_bytes());
            return text.lines().for_each(on_line);
        }
        self.readable.push(format!("{line}\n").as_bytes());
        on_line(line);
        let line = ESCAPES.replace_all(line, "");
        // What looks like a report in the midst of another is only what a test printed.
        if !self.libtest.is_open() {
            self.harness.read(&line, &mut self.tally);
        }
        if !self.harness.is_open() {
            self.libtest.read(&line);
        }
        if !self.harness.is_open() && !self.libtest.is_open() {
            self.tap.read(&line, &mut self.tally);
            self.java.read(&line, &mut self.tally);
        }
        // Rake left out the tasks that come after this one.
        if line.strip_prefix("Tasks: TOP => ").is_some_and(|tasks| tasks.contains(" => ")) {
            self.tally.stopped_early();
        }
    }

    pub fn heard_java(&self) -> bool {
        self.java.was_heard
    }

    /// Also gives the readable output, where it is not what the command printed.
    pub fn finish(mut self) -> (Tally, Option<String>) {
        self.readable.push(self.go.finish(&mut self.tally).as_bytes());
        self.harness.finish(&mut self.tally);
        self.libtest.finish(&mut self.tally);
        self.tap.finish(&mut self.tally);
        (self.tally, self.go.was_heard.then(|| self.readable.into_text()))
    }
}
