//! Checks that a suite could have noticed a change, by ruining the changed code and running it.

use super::Tester;
use super::compare::{Comparison, SuiteOutcome};
use super::trials::Trial;
use crate::domain::{FileChange, FileContent, Sha, TestStatus, Trouble};
use crate::git::{Drafted, EditKind, FileEdit};
use crate::project::{is_source, is_test};

/// An error in every programming language.
const NOT_CODE: &[u8] = b")]} this is not code {[(\n";
/// Each costs a run of the suite.
const MAX_UNPARSED: usize = 20;

impl Tester<'_> {
    /// Challenges a trial that passed, wherever there is reason to doubt that it saw these edits.
    pub(super) async fn challenge_change(
        &self,
        trial: &mut Trial,
        edits: &[&FileEdit],
        head: &Sha,
    ) -> Result<(), Trouble> {
        // A configured command is the user's own word on what the tests are.
        let is_usual = trial.suite.part.is_some();
        let paths = |kinds: &[EditKind]| -> Vec<&String> {
            let edits = edits.iter().filter(|it| kinds.contains(&it.kind));
            edits.map(|it| &it.path).filter(|path| is_source(path) && !is_test(path)).collect()
        };
        // What ran before depends on a new file only through a changed one.
        let modified = paths(&[EditKind::Modified]);
        let Comparison { status, failing_before, ran, .. } = &trial.comparison;
        if *status != TestStatus::Passed {
            return Ok(());
        } else if !failing_before.is_empty() || (is_usual && *ran == 0) {
            self.challenge(trial, modified.into_iter(), head).await?;
        } else if is_usual {
            let foreign =
                Vec::from_iter(modified.into_iter().filter(|it| trial.suite.is_foreign(it)));
            self.challenge(trial, foreign.into_iter(), head).await?;
        }
        if !is_usual || trial.comparison.status != TestStatus::Passed {
            return Ok(());
        }
        let unparsed = self.unparsed(head, &paths(&[EditKind::Modified, EditKind::Added])).await?;
        if let Some(first) = unparsed.first().filter(|_| unparsed.len() > MAX_UNPARSED) {
            let why = format!(
                "passes, but fullsend cannot parse {} changed files, such as {first}, and these \
                 are too many to find out whether it loads each",
                unparsed.len()
            );
            trial.comparison = trial.comparison.clone().ends(TestStatus::Untested, why);
        }
        // One at a time, or a file that is loaded would hide one that is not.
        for path in unparsed {
            self.challenge(trial, [path].into_iter(), head).await?;
        }
        Ok(())
    }

    /// Makes a trial that passed `untested`, if it goes the same way with `paths` ruined.
    pub(super) async fn challenge(
        &self,
        trial: &mut Trial,
        paths: impl Iterator<Item = &String>,
        head: &Sha,
    ) -> Result<(), Trouble> {
        let paths: Vec<_> = paths.filter(|path| is_source(path) && !is_test(path)).collect();
        let (TestStatus::Passed, Some(first)) = (trial.comparison.status, paths.first()) else {
            return Ok(());
        };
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
            let why = format!(
                "does not test {first}: it ends the same way when fullsend puts nonsense in that file"
            );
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
