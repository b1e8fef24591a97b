//! Runs a project's test command, and learns each test's outcome from the runners' own reports.

mod libtest;
mod report;

pub use report::{Outcome, Report, short_name};

use crate::domain::{CommandRun, Trouble};
use crate::sandbox::Sandbox;
use serde::{Deserialize, Serialize};
use std::time::Duration;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct SuiteRun {
    pub run: CommandRun,
    /// `None` if no known runner reported. A report without tests means that one ran none.
    pub report: Option<Report>,
}

/// Runs `command` as [`Sandbox::stream`] does, and gathers what its test runners report.
pub async fn run_suite(
    sandbox: &mut Sandbox,
    command: &str,
    timeout: Duration,
    mut on_line: impl FnMut(&str) + Send,
) -> Result<SuiteRun, Trouble> {
    let (mut libtest, mut tally) = (libtest::Libtest::default(), report::Tally::default());
    let read = |line: &str| {
        libtest.read(line);
        on_line(line);
    };
    let run = sandbox.stream(command, timeout, read).await?;
    libtest.finish(&mut tally);
    Ok(SuiteRun { run, report: tally.into_report() })
}
