//! Examines what the coder made, and commits it.

use super::run::Run;
use crate::domain::{
    Change, CodeResult, CodeTask, CommandRun, FileContent, ForgeKind, Sha, TestResult, Trouble,
};
use crate::git::{FileSize, MergeDraft, NewCommit};
use crate::guard::{SecretFound, find_secrets};
use sha2::{Digest, Sha256};
use std::collections::{BTreeSet, HashSet};

const MAX_REPORTED: usize = 50;
/// For one file of text. All of a change's files together may grow five times as much.
const MAX_GROWTH_BYTES: usize = 1_000_000;

/// What the coder starts from.
pub(super) struct Checkout {
    /// The tip of the base branch.
    pub base: Sha,
    /// The new commit's first parent.
    pub parent: Sha,
    /// The newest commit of the base branch that the new commit holds.
    pub fork: Sha,
    /// The parent, with the triage test or the base branch merged in.
    pub draft: MergeDraft,
    pub merges_base: bool,
}

pub(super) struct Tested {
    pub draft: Sha,
    pub triage_test: Option<CommandRun>,
    pub tests: TestResult,
}

impl Run<'_> {
    /// `None` where there is no test to apply.
    pub(super) async fn with_triage_test(
        &self,
        task: &CodeTask,
        onto: &Sha,
    ) -> Result<Option<MergeDraft>, Trouble> {
        let mirror = &self.job.target.mirror;
        if let Some(test) = task.test.as_ref().filter(|test| !test.paths.is_empty())
            && mirror.contains(&test.commit).await
            && let Some(tried) = mirror.first_parent(&test.commit).await?
        {
            return mirror.replay(&tried, &test.commit, onto).await.map(Some);
        }
        Ok(None)
    }

    /// A merge is a change even where the agent keeps it as it was handed over.
    pub(super) async fn is_no_change(
        &self,
        checkout: &Checkout,
        draft: &Sha,
    ) -> Result<bool, Trouble> {
        Ok(!checkout.merges_base
            && (*draft == checkout.draft.commit
                || self.job.target.mirror.changed_paths(&checkout.parent, draft).await?.is_empty()))
    }

    /// A line that only looks like a marker, such as a heading's underline, is in a parent too.
    pub(super) async fn files_with_markers(
        &self,
        checkout: &Checkout,
        draft: &Sha,
    ) -> Result<Vec<String>, Trouble> {
        let mut marked = Vec::new();
        for path in &checkout.draft.conflicts {
            let mut counts = [0; 3];
            for (count, commit) in counts.iter_mut().zip([draft, &checkout.parent, &checkout.base])
            {
                let bytes =
                    self.job.target.mirror.read_file(commit, path).await?.unwrap_or_default();
                *count = lines(&bytes).filter(|line| is_marker(line)).count();
            }
            let [now, ours, theirs] = counts;
            if now > ours + theirs {
                marked.push(path.clone());
            }
        }
        Ok(marked)
    }

    pub(super) async fn commit(
        &self,
        task: &CodeTask,
        checkout: &Checkout,
        result: &CodeResult,
        tested: Tested,
    ) -> Result<Change, Trouble> {
        let (job, mirror) = (self.job, &self.job.target.mirror);
        let Tested { draft, triage_test, tests } = tested;
        let diff_id = mirror.diff_id(&checkout.fork, &draft).await?;
        let secrets = self.new_secrets(checkout, &draft).await?;
        let (subject, parents) = if checkout.merges_base {
            let parents = vec![checkout.parent.clone(), checkout.base.clone()];
            (format!("Merge {}", task.base_branch), parents)
        } else {
            let title =
                result.title.as_ref().filter(|_| !task.discreet).unwrap_or(&task.issue.title);
            (title.clone(), vec![checkout.parent.clone()])
        };
        let new = NewCommit {
            draft: draft.clone(),
            parents,
            subject,
            body: if task.discreet { String::new() } else { result.summary.clone() },
            trace_id: job.trace_id.clone(),
            fallback_identity: job.fallback_identity.clone(),
        };
        let commit = mirror.commit(new).await?;
        self.transcript.note(format!("Committed {}.", commit.short()));
        // A workflow that the base has dropped still runs from a branch that is behind.
        let base_has_workflows =
            self.has_ci(&checkout.base).await? || self.has_ci(&checkout.fork).await?;
        let paths = self.own_paths(checkout, &draft).await?;
        Ok(Change {
            commit,
            parent: checkout.parent.clone(),
            diff_id,
            secrets,
            base_has_workflows,
            triage_test,
            changed_triage_test: self.changes_triage_test(task, &draft).await?,
            tests: Some(tests),
            bulky_files: self.bulky_files(checkout, &draft, &paths).await?,
            paths,
            ..Change::default()
        })
    }

    /// Whether some CI would run a push. Every forge's folders count, as a mirror may run them.
    async fn has_ci(&self, commit: &Sha) -> Result<bool, Trouble> {
        let mirror = &self.job.target.mirror;
        for folder in ForgeKind::Forgejo.workflow_folders().iter().chain(&[".woodpecker"]) {
            let files = mirror.list(commit, folder).await?;
            if files.iter().any(|it| it.ends_with(".yml") || it.ends_with(".yaml")) {
                return Ok(true);
            }
        }
        let files = mirror.list(commit, "").await?;
        Ok(files.iter().any(|it| it.starts_with(".woodpecker.") || it.starts_with(".drone.")))
    }

    /// Nobody can review these, and once pushed they stay in the repository for good.
    async fn bulky_files(
        &self,
        checkout: &Checkout,
        draft: &Sha,
        own: &[String],
    ) -> Result<Vec<String>, Trouble> {
        let sizes = self.job.target.mirror.sizes(&checkout.parent, draft).await?;
        let added: usize = sizes
            .iter()
            .filter(|it| own.binary_search(&it.path).is_ok())
            .map(FileSize::growth)
            .sum();
        let is_bulky = |it: &&FileSize| {
            own.binary_search(&it.path).is_ok()
                && (it.is_binary
                    || it.growth() > MAX_GROWTH_BYTES
                    || (added > 5 * MAX_GROWTH_BYTES && it.growth() > 0))
        };
        let mut bulky: Vec<_> = sizes.iter().filter(is_bulky).collect();
        bulky.sort_by_key(|it| std::cmp::Reverse(it.bytes));
        let named = |it: &&FileSize| match it.bytes {
            bytes @ ..1_000_000 => format!("{} ({} kB)", it.path, bytes.div_ceil(1000)),
            bytes => format!("{} ({:.1} MB)", it.path, bytes as f64 / 1e6),
        };
        Ok(bulky.iter().take(MAX_REPORTED).map(named).collect())
    }

    async fn own_paths(&self, checkout: &Checkout, draft: &Sha) -> Result<Vec<String>, Trouble> {
        let mirror = &self.job.target.mirror;
        let paths = mirror.changed_paths(&checkout.parent, draft).await?;
        if !checkout.merges_base {
            return Ok(paths);
        }
        // Undoing what the base did to a file is a change too, though the first parent has it so.
        let mut touched = BTreeSet::from_iter(paths);
        touched.extend(mirror.changed_paths(&checkout.draft.commit, draft).await?);
        touched.extend(checkout.draft.conflicts.iter().cloned());
        let unlike_base = mirror.changed_paths(&checkout.base, draft).await?;
        Ok(unlike_base.into_iter().filter(|path| touched.contains(path)).collect())
    }

    /// The test may share its file with the fix. It is intact if applying it again does nothing.
    async fn changes_triage_test(&self, task: &CodeTask, draft: &Sha) -> Result<bool, Trouble> {
        let Some(again) = self.with_triage_test(task, draft).await? else { return Ok(false) };
        let restored = self.job.target.mirror.changed_paths(draft, &again.commit).await?;
        Ok(!again.conflicts.is_empty() || !restored.is_empty())
    }

    /// A secret that the base branch holds already, such as a test's key, is not this change's.
    /// All of the branch is searched, since an earlier commit may have been held back for one.
    async fn new_secrets(&self, checkout: &Checkout, draft: &Sha) -> Result<Vec<String>, Trouble> {
        let mirror = &self.job.target.mirror;
        let changes = mirror.changes(&checkout.fork, draft).await?;
        let mut found = Vec::new();
        for change in &changes {
            if let FileContent::File { bytes, .. } | FileContent::Link(bytes) = &change.content {
                found.extend(secrets_in(bytes).into_iter().map(|secret| (&change.path, secret)));
            }
        }
        let mut known = HashSet::new();
        for change in changes.iter().filter(|_| !found.is_empty()) {
            let before = mirror.read_file(&checkout.fork, &change.path).await?.unwrap_or_default();
            known.extend(secrets_in(&before).into_iter().map(|(_, digest)| digest));
        }
        let new = found.into_iter().filter(|(_, (_, digest))| !known.contains(digest));
        let place = |(path, (secret, _)): (&Vec<u8>, (SecretFound, _))| {
            format!("{}:{}: {}", String::from_utf8_lossy(path), secret.line, secret.kind)
        };
        Ok(new.take(MAX_REPORTED).map(place).collect())
    }
}

/// Each with a digest of its line, or for a key of its first lines.
fn secrets_in(bytes: &[u8]) -> Vec<(SecretFound, [u8; 32])> {
    let mut found = find_secrets(bytes);
    found.dedup_by_key(|secret| secret.line);
    let lines: Vec<_> = lines(bytes).take(if found.is_empty() { 0 } else { usize::MAX }).collect();
    let with_digest = |secret: SecretFound| {
        let length = if secret.kind == "private key" { 8 } else { 1 };
        let own = lines.iter().skip(secret.line - 1).take(length);
        (secret, own.fold(Sha256::new(), Digest::chain_update).finalize().into())
    };
    found.into_iter().map(with_digest).collect()
}

fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii_end)
}

fn is_marker(line: &[u8]) -> bool {
    line == b"======="
        || [b"<<<<<<< ", b"||||||| ", b">>>>>>> "].iter().any(|it| line.starts_with(*it))
}
