//! Whether the test that triage wrote shows anything in a clean sandbox.

use super::Tester;
use super::compare::SuiteOutcome;
use crate::domain::{CommandRun, Sha, Trouble};
use crate::project::reports::{Outcome, run_suite};
use crate::sandbox::{SCRATCH, Sandbox, quote};

const INTERPRETERS: [&str; 8] = ["sh", "bash", "python", "python3", "node", "ruby", "perl", "php"];

impl Tester<'_> {
    /// Runs `command` on `commit`, and gives the reason if it never gets to test anything.
    /// `own` is the sandbox in which the test was written.
    pub async fn reproduce(
        &self,
        commit: &Sha,
        command: &str,
        own: &mut Sandbox,
    ) -> Result<(CommandRun, Option<&'static str>), Trouble> {
        let clean = self.run_triage_test(commit, command).await?;
        let run = run_of(&clean);
        let flaw = if clean.is_green() || clean.named(Outcome::Failed).next().is_some() {
            None
        } else if run.exit.is_some() && clean.obstacle().is_some() {
            Some("It cannot be started.")
        } else if clean.report().is_some_and(|it| it.tests.is_empty() && it.errors.is_empty()) {
            Some("It runs no test.")
        } else if self.lacks_script(commit, command).await? {
            Some("It names a script that is not among the checkout's files.")
        } else if run.exit.is_some() && self.needs_leftovers(commit, &run, own).await? {
            Some("It needs something that is only in your sandbox, such as an ignored file.")
        } else {
            None
        };
        Ok((run, flaw))
    }

    /// Runs it on a change. It has to fail twice to fail.
    pub async fn check_triage_test(
        &self,
        commit: &Sha,
        command: &str,
    ) -> Result<CommandRun, Trouble> {
        let run = run_of(&self.run_triage_test(commit, command).await?);
        if run.passed() {
            Ok(run)
        } else {
            Ok(run_of(&self.run_triage_test(commit, command).await?))
        }
    }

    async fn run_triage_test(&self, commit: &Sha, command: &str) -> Result<SuiteOutcome, Trouble> {
        let workbench = self.workbench;
        let mut sandbox = workbench.open(self.spec(commit).await?).await?.complete().await?.sandbox;
        workbench.announce("the triage test", command);
        let timeout = workbench.host.sandboxes.command_timeout();
        let tests = run_suite(&mut sandbox, command, timeout, |_| ()).await?;
        sandbox.stop().await;
        workbench.show(&tests.run);
        Ok(SuiteOutcome { failed_steps: Vec::new(), tests: Some(tests) })
    }

    /// An interpreter fails for a missing script just as it does for a failing one.
    async fn lacks_script(&self, commit: &Sha, command: &str) -> Result<bool, Trouble> {
        let words: Vec<_> = command.split_whitespace().collect();
        let is_path = |word: &str| word.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let scripts = words.windows(2).filter(|pair| {
            INTERPRETERS.contains(&pair[0]) && !pair[1].starts_with('-') && is_path(pair[1])
        });
        // A command that changes folder, or writes the script itself, names it another way.
        let is_plain = !words.contains(&"cd") && !command.contains('>');
        let Some(script) = scripts.map(|pair| pair[1]).next().filter(|_| is_plain) else {
            return Ok(false);
        };
        if script.starts_with(SCRATCH) {
            return Ok(true);
        }
        if self.workbench.target.mirror.read_file(commit, script).await.is_ok_and(|it| it.is_some())
        {
            return Ok(false);
        }
        // A build may make it.
        let look = format!("ls -d {0} || ls {0}.js", quote(script));
        Ok(!self.workbench.run_clean("a look for the test's script", commit, &look).await?.passed())
    }

    /// Whether it ends one way in every clean sandbox, and another way where it was written.
    async fn needs_leftovers(
        &self,
        commit: &Sha,
        clean: &CommandRun,
        own: &mut Sandbox,
    ) -> Result<bool, Trouble> {
        let timeout = self.workbench.host.sandboxes.command_timeout();
        let at_home = run_suite(own, &clean.command, timeout, |_| ()).await?.run;
        if ending(&at_home) == ending(clean) {
            return Ok(false);
        }
        let again = run_of(&self.run_triage_test(commit, &clean.command).await?);
        Ok(ending(&again) == ending(clean))
    }
}

fn run_of(outcome: &SuiteOutcome) -> CommandRun {
    outcome.tests.as_ref().map(|it| it.run.clone()).unwrap_or_default()
}

/// The status and the last words, without the numbers that differ from run to run. Earlier lines
/// may be a build's, which one sandbox has done already.
fn ending(run: &CommandRun) -> (Option<i32>, Option<String>) {
    let words = |line: &str| line.chars().filter(|c| c.is_alphabetic()).collect::<String>();
    // Node signs every crash with its version, after the cause.
    let lines = run.output.lines().rev().filter(|line| !line.starts_with("Node.js v"));
    (run.exit, lines.filter(|line| !line.trim().is_empty()).map(words).next())
}
