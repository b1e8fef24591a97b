//! `fullsend doctor`

mod computer;
mod forges;
mod models;
mod probe;
mod remedy;
mod tests;

use super::context::Context;
use super::output::{self, prefixed};
use crate::domain::{RepoName, Trouble};
use anyhow::{Result, ensure};

pub async fn run(context: &Context, mut named: Vec<RepoName>) -> Result<()> {
    let mut report = Report::default();
    let mut config = context.config(&named)?;
    report.ok(match &config.path {
        Some(path) => format!("The configuration is {}.", path.display()),
        None => "There is no configuration file, so the defaults apply.".into(),
    });
    match context.watching(&mut named) {
        Ok(watching) => config = watching,
        Err(error) => report.warn("No repository is checked.", error.message),
    }
    report.print()?;
    computer::check(context, &config, &mut report).await;
    report.print()?;
    forges::check(context, &config, &mut report).await;
    report.note("No model was called. `fullsend doctor --models` tries each, for a few cents.");
    report.conclude("fullsend doctor")
}

pub async fn try_models(context: &Context, named: &[RepoName]) -> Result<()> {
    let mut report = Report::default();
    models::check(context, &context.config(named)?, &mut report).await?;
    report.conclude("fullsend doctor --models")
}

#[derive(Default)]
struct Report {
    unprinted: String,
    failed: bool,
}

impl Report {
    fn ok(&mut self, fact: impl AsRef<str>) {
        self.add("ok", fact.as_ref(), "");
    }

    fn note(&mut self, fact: impl AsRef<str>) {
        self.add("", fact.as_ref(), "");
    }

    /// fullsend works, but not in every case or not to the end.
    fn warn(&mut self, problem: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.add("warn", problem.as_ref(), remedy.as_ref());
    }

    fn fail(&mut self, problem: impl AsRef<str>, remedy: impl AsRef<str>) {
        self.failed = true;
        self.add("FAIL", problem.as_ref(), remedy.as_ref());
    }

    fn trouble(&mut self, trouble: Trouble) {
        self.fail(trouble.problem, trouble.remedy);
        self.unprinted += &prefixed("      | ", &trouble.output.unwrap_or_default());
    }

    fn add(&mut self, mark: &str, fact: &str, remedy: &str) {
        self.unprinted += &format!("{mark:<6}{fact}\n{}", prefixed("      ", remedy));
    }

    fn conclude(mut self, command: &str) -> Result<()> {
        self.print()?;
        ensure!(!self.failed, "Mend what is marked FAIL, then run `{command}` again.");
        Ok(())
    }

    fn print(&mut self) -> Result<()> {
        // The exit status must tell the verdict, even if nobody reads on.
        output::print_if_read(&std::mem::take(&mut self.unprinted))
    }
}
