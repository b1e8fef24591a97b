//! Test reports: the parsers on their own, and each real runner in a real sandbox.

mod compiled;
mod fuzz;
mod node;
mod parsers;
mod python;
mod ruby;
mod shell;

use crate::sandbox::lab::{Flavour, PATIENCE, program, sh};
use fullsend::project::reports::{Outcome, Report, run_suite};

/// Where `scripts/install.d/test-runners.sh` puts them.
const RUNNERS: &str = "/usr/local/lib/fullsend-test-runners";

/// A line for each test (`+` passed, `-` failed, `~` skipped) and error (`!`).
fn lines(report: Option<&Report>) -> Vec<String> {
    let Some(report) = report else { return vec!["no report".into()] };
    let tests = report.tests.iter().map(|(name, outcome)| match outcome {
        Outcome::Passed => format!("+ {name}"),
        Outcome::Failed => format!("- {name}"),
        Outcome::Skipped => format!("~ {name}"),
    });
    let errors = report.errors.iter().map(|error| format!("! {error}"));
    tests.chain(errors).chain(report.stopped_early.then(|| "stopped".into())).collect()
}

fn expected(text: &str) -> Vec<&str> {
    text.lines().map(str::trim).filter(|line| !line.is_empty()).collect()
}

/// Runs each command in one sandbox, after `setup`, and compares its status and report.
fn check(files: &[(&str, &str)], setup: &str, cases: &[(&str, i32, &str)]) {
    Flavour::Overlay.run(async |lab| {
        let files: Vec<_> = files.iter().map(|(path, text)| program(path, text)).collect();
        let mut sandbox = lab.start_with(&files).await;
        sh(&mut sandbox, &format!("runners={RUNNERS}; {setup}")).await;
        let mut wrong = String::new();
        for (command, status, report) in cases {
            let suite = run_suite(&mut sandbox, command, PATIENCE, |_| ()).await.unwrap();
            let (found, run) = (lines(suite.report.as_ref()), suite.run);
            assert_eq!(run.command, *command);
            if run.exit != Some(*status) || found != expected(report) || run.output.contains("{\"")
            {
                let found = found.join("\n");
                wrong +=
                    &format!("\n$ {command}: {:?}\n{found}\n<<<\n{}>>>\n", run.exit, run.output);
            }
        }
        assert!(wrong.is_empty(), "{wrong}");
    });
}
