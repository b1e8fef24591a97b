//! Checks that a suite could have noticed a change, by ruining the changed code and running it.

use super::Tester;
use super::compare::{Comparison, SuiteOutcome};
use super::trials::Trial;
use crate::domain::{FileChange, FileContent, Sha, TestStatus, Trouble};
use crate::git::{Drafted, EditKind, FileEdit};
use crate::project::{is_source, is_test};
use std::collections::BTreeSet;

/// An error in every programming language.
const NOT_CODE: &[u8] = b"\n)]} this is not code {[(\n";
/// Each costs a run of the suite.
const MAX_CHALLENGES: usize = 20;

impl Tester<'_> {
    /// Challenges a trial that passed, wherever there is reason to doubt that it saw these edits.
    pub(super) async fn challenge_change(
        &self,
        trial: &mut Trial,
        edits: &[&FileEdit],
        head: &Sha,
    ) -> Result<(), Trouble> {
        let Comparison { status, failing_before, ran, .. } = &trial.comparison;
        // A configured command is the user's own word on what the tests are.
        let (is_usual, excuses) = (trial.suite.part.is_some(), !failing_before.is_empty());
        if *status != TestStatus::Passed || !(is_usual || excuses) {
            return Ok(());
        }
        let present = edits.iter().filter(|it| it.kind != EditKind::Deleted);
        let code = self.code_among(head, present.map(|it| &it.path)).await?;
        // What ran before depends on a new file only through a changed one.
        let is_modified = |path: &&String| {
            !is_test(path)
                && edits.iter().any(|it| it.path == **path && it.kind == EditKind::Modified)
        };
        let mut doubts: BTreeSet<_> = code.iter().map(|it| it.path).filter(is_modified).collect();
        if !excuses && *ran > 0 {
            doubts.retain(|path| is_source(path) && trial.suite.is_foreign(path));
        } else if doubts.is_empty() && *ran == 0 {
            self.challenge_all(trial, head).await?;
        }
        if is_usual {
            doubts.extend(self.unparsed(head, &code).await?);
        }
        if let Some(first) = doubts.first().filter(|_| doubts.len() > MAX_CHALLENGES) {
            let count = doubts.len();
            trial.doubt(format!(
                "may not load {count} changed files, such as {first}, which are too many to try"
            ));
        }
        // One at a time, or a file that is loaded would hide one that is not. The nonsense comes
        // last, since a shell runs all that comes before it.
        for path in doubts {
            let text = self.workbench.target.mirror.read_file(head, path).await?;
            let ruined = [&text.unwrap_or_default(), NOT_CODE].concat();
            self.challenge(trial, vec![(path, ruined)], head).await?;
        }
        Ok(())
    }

    /// Challenges a trial to notice any of the source files.
    pub(super) async fn challenge_all(&self, trial: &mut Trial, head: &Sha) -> Result<(), Trouble> {
        let is_code = |path: &str| is_source(path) && !is_test(path);
        let sources = self.workbench.target.mirror.paths(head, is_code).await?;
        self.challenge(trial, sources.iter().map(|path| (path, NOT_CODE.into())).collect(), head)
            .await
    }

    /// Makes a trial that passed `untested`, if it goes the same way with these files ruined.
    async fn challenge(
        &self,
        trial: &mut Trial,
        ruined: Vec<(&String, Vec<u8>)>,
        head: &Sha,
    ) -> Result<(), Trouble> {
        let (TestStatus::Passed, Some(&(first, _))) = (trial.comparison.status, ruined.first())
        else {
            return Ok(());
        };
        let change = |(path, bytes): (&String, _)| FileChange {
            path: path.as_bytes().into(),
            content: FileContent::File { bytes, executable: true },
        };
        let changes = ruined.into_iter().map(change).collect();
        let Drafted::Commit(ruined) = self.workbench.target.mirror.draft(head, changes).await?
        else {
            return Ok(());
        };
        let outcome = self.on_ruined_code(&ruined, &trial.suite).await?;
        if trial.head.iter().any(|usual| is_alike(&outcome, usual)) {
            trial.doubt(format!(
                "does not test {first}: it ends the same way when fullsend puts nonsense in that file"
            ));
        }
        Ok(())
    }
}

impl Trial {
    fn doubt(&mut self, why: String) {
        self.comparison = self.comparison.clone().ends(TestStatus::Untested, why);
    }
}

fn is_alike(ruined: &SuiteOutcome, usual: &SuiteOutcome) -> bool {
    ruined.exit() == usual.exit()
        && ruined.failed_steps.len() == usual.failed_steps.len()
        && ruined.failures().eq(usual.failures())
        && !ruined.lacks_tests_of(usual)
}
