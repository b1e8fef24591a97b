//! The logs that the hooks write from inside Python, Node and Ruby: one JSON event a line.

use super::report::{Outcome, Runner, Tally, join};
use crate::sandbox::WORKSPACE;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Runner(Runner),
    /// Where the names that follow start from.
    Folder(String),
    Passed(String),
    Failed(String),
    Skipped(String),
    Error(String),
    Stopped(IgnoredAny),
    /// The process may now leave without losing a test.
    End(IgnoredAny),
    /// Takes an `End` back.
    Resumed(IgnoredAny),
}

pub(super) fn read(log: &str, tally: &mut Tally) {
    let (mut folder, mut is_running) = (String::new(), false);
    for line in log.lines() {
        match serde_json::from_str(line) {
            Ok(Event::Runner(runner)) => {
                tally.ran(runner);
                is_running = true;
            }
            Ok(Event::Folder(path)) => {
                folder = path.strip_prefix(WORKSPACE).unwrap_or(&path).trim_matches('/').into();
            }
            Ok(Event::Passed(name)) => tally.test(&join(&[&folder, &name]), Outcome::Passed),
            Ok(Event::Failed(name)) => tally.test(&join(&[&folder, &name]), Outcome::Failed),
            Ok(Event::Skipped(name)) => tally.test(&join(&[&folder, &name]), Outcome::Skipped),
            Ok(Event::Error(text)) => tally.error(&join(&[&folder, &text])),
            Ok(Event::Stopped(_)) => tally.stopped_early(),
            Ok(Event::End(_)) => is_running = false,
            Ok(Event::Resumed(_)) => is_running = true,
            Err(_) => tally.error("A runner's report could not be read."),
        }
    }
    if is_running {
        tally.error(&join(&[&folder, "The runner ended before its last test."]));
    }
}
