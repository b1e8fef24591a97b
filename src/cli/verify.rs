//! `fullsend verify`

use super::context::Context;
use super::local::{self, BASE};
use super::output::{self, Unsuccessful, prefixed, section};
use super::progress::Progress;
use crate::domain::{CommandRun, TestResult, TestStatus, TestTask, Trouble};
use crate::guard::terminal_line;
use anyhow::Result;
use parking_lot::Mutex;
use std::sync::Arc;

const MAX_LISTED: usize = 20;
const MAX_OUTPUT_LINES: usize = 60;

pub async fn run(context: &Context, base: Option<String>, json: bool) -> Result<()> {
    let config = context.config(&[])?;
    let runner = local::runner(context, &config).await?;
    let (mut target, head) =
        local::target(context, local::policy(&config), base.as_deref()).await?;
    let refused = Arc::<Mutex<Vec<String>>>::default();
    let log = refused.clone();
    target.on_refused_host = Arc::new(move |host| log.lock().push(host.into()));

    let (progress, task) = (Progress::new(), TestTask { pull: 0, head, base_branch: BASE.into() });
    let transcript = progress.transcript();
    let base = target.fetch(&transcript, BASE).await?;
    let files = target.mirror.changed_paths(&base, &task.head).await?.len();
    transcript.note(format!("Files changed since {}: {files}.", base.short()));
    let result = match progress.during(runner.test(&target, &transcript, &task)).await {
        Ok(result) => result,
        Err(trouble) => {
            let refused = refused.lock();
            TestResult { base, ..untested(trouble, &refused) }
        }
    };
    let printed = match json {
        true => output::json(&result),
        false => output::print(&describe(&result, target.policy.test.is_none())),
    };
    // The exit status must tell the result, even if nobody reads on.
    printed.or_else(|error| if error.is::<output::Closed>() { Ok(()) } else { Err(error) })?;
    if result.status == TestStatus::Passed { Ok(()) } else { Err(Unsuccessful.into()) }
}

fn untested(trouble: Trouble, refused: &[String]) -> TestResult {
    let remedy = match refused {
        [] => trouble.remedy,
        hosts => format!("If you trust {}, add that to `allow_hosts`.", hosts.join(" and ")),
    };
    let output =
        trouble.output.map(|output| CommandRun { output, exit: Some(1), ..Default::default() });
    TestResult {
        reason: format!("{} {remedy}", trouble.problem),
        failures: output.into_iter().collect(),
        ..TestResult::default()
    }
}

/// The result comes last, where a terminal shows it.
pub fn describe(result: &TestResult, is_unconfigured: bool) -> String {
    let mut text = String::new();
    for run in &result.failures {
        let lines: Vec<_> = run.output.trim_end().lines().collect();
        let tail = lines[lines.len().saturating_sub(MAX_OUTPUT_LINES)..].join("\n");
        let heading = match run.command.as_str() {
            "" => "Output".into(),
            command => format!("$ {}", terminal_line(command)),
        };
        text += &section(&heading, &prefixed("  | ", &tail));
    }
    let broken: Vec<_> =
        result.broken.iter().filter(|it| !result.removed.contains(it)).cloned().collect();
    for (heading, names) in [
        ("Failing on the base too", &result.failing_before),
        ("Flaky", &result.flaky),
        ("Removed by the change", &result.removed),
        ("Broken by the change", &broken),
    ] {
        let more = (names.len() > MAX_LISTED).then(|| "and more, which --json lists".to_owned());
        let names = names.iter().take(MAX_LISTED).cloned().chain(more);
        text += &section(heading, &output::table(names.map(|name| [name])));
    }
    text += &format!("\n{}: {}\n", result.status.name(), terminal_line(&result.reason));
    if result.status == TestStatus::Untested
        && is_unconfigured
        && result.ran == 0
        && !result.reason.contains("fullsend setup")
    {
        text += "`fullsend setup` has an agent work out how to set this project up and test it.\n";
    }
    text
}
