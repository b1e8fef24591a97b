//! Checks that a suite could have noticed a change, by ruining the changed code and running it.

use super::Tester;
use super::compare::SuiteOutcome;
use super::trials::Trial;
use crate::domain::{FileChange, FileContent, Sha, TestStatus, Trouble};
use crate::git::Drafted;
use crate::project::{is_source, is_test};

/// An error in every programming language.
const NOT_CODE: &[u8] = b")]} this is not code {[(\n";

impl Tester<'_> {
    /// Makes a trial that passed `untested`, if it goes the same way with `paths` ruined.
    pub(super) async fn challenge(
        &self,
        trial: &mut Trial,
        paths: impl Iterator<Item = &String>,
        head: &Sha,
    ) -> Result<(), Trouble> {
        let paths: Vec<_> = paths.filter(|path| is_source(path) && !is_test(path)).collect();
        let Some(first) = paths.first() else { return Ok(()) };
        let ruin = |path: &&String| FileChange {
            path: path.as_bytes().into(),
            content: FileContent::File { bytes: NOT_CODE.into(), executable: true },
        };
        let mirror = &self.workbench.target.mirror;
        let Drafted::Commit(ruined) = mirror.draft(head, paths.iter().map(ruin).collect()).await?
        else {
            return Ok(());
        };
        let outcome = self.on_ruined_code(&ruined, &trial.suite).await?;
        if trial.head.iter().any(|usual| is_alike(&outcome, usual)) {
            let why = format!("goes the same way when {first} is not even code");
            trial.comparison = trial.comparison.clone().ends(TestStatus::Untested, why);
        }
        Ok(())
    }
}

fn is_alike(ruined: &SuiteOutcome, usual: &SuiteOutcome) -> bool {
    ruined.exit() == usual.exit()
        && ruined.failed_steps.len() == usual.failed_steps.len()
        && ruined.failures().eq(usual.failures())
        && !ruined.lacks_tests_of(usual)
}
