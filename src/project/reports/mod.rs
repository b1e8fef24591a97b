//! Runs a project's test command, and learns each test's outcome from the runners' own reports.
//!
//! The command is opaque, so runners are reached from outside. Some report in the output, some in
//! JUnit files, and those of Python, Node and Ruby to listeners that `hooks/` preloads.

mod chain;
mod events;
mod go;
mod harness;
mod hooks;
mod java;
mod junit;
mod libtest;
mod output;
mod report;
mod steps;
mod tap;

pub use report::{Outcome, Report, short_name};

use crate::domain::{CommandRun, Trouble};
use crate::sandbox::Sandbox;
use output::Output;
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
    let hooked = hooks::install(sandbox, command).await?;
    let mut output = Output::default();
    let run = sandbox.stream(&hooked, timeout, |line| output.read(line, &mut on_line)).await?;
    hooks::collect(sandbox, output.heard_java(), &mut output.tally).await?;
    let (mut tally, readable) = output.finish();
    if !run.passed() {
        // A signal or the time limit ends a command anywhere.
        let ended_itself = run.exit.is_some_and(|status| !matches!(status, 134 | 137 | 139 | 143));
        if !(ended_itself
            && tally.has_runs()
            && chain::came_to_its_end(sandbox, command, &tally).await)
        {
            tally.stopped_early();
        }
    }
    let output = readable.unwrap_or(run.output);
    let run = CommandRun { command: command.into(), exit: run.exit, output };
    Ok(SuiteRun { run, report: tally.into_report() })
}

/// What [`run_suite`] makes of this output and these report files, each a path and its text.
pub fn read_reports(text: &str, files: &[(&str, &str)]) -> Option<Report> {
    let mut output = Output::default();
    text.lines().for_each(|line| output.read(line, &mut |_| ()));
    hooks::read_files(
        files.iter().map(|file| (file.0.as_bytes(), file.1.as_bytes())),
        &mut output.tally,
    );
    output.finish().0.into_report()
}
