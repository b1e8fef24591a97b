//! Real git, as the second opinion.

use fullsend::domain::{FileChange, FileContent, Sha};
use fullsend::git::{Drafted, Mirror, NewCommit};
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn git(dir: &Path, args: &[&str]) -> String {
    let output = Command::new("git")
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .current_dir(dir)
        .args(["-c", "user.name=maintainer", "-c", "user.email=maintainer@example.org"])
        .args(args)
        .output()
        .unwrap();
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

/// Runs the calling test again in a process with an empty home folder and no other variables.
/// There it returns that folder. Here it returns `None`, once the other has passed.
pub fn own_home() -> Option<PathBuf> {
    own_home_with(&[])
}

/// With variables that each name a file in that folder.
pub fn own_home_with(files: &[(&str, &str)]) -> Option<PathBuf> {
    if let Some(home) = std::env::var_os("FULLSEND_TEST_HOME") {
        return Some(home.into());
    }
    let home = tempfile::tempdir().unwrap();
    let output = Command::new(std::env::current_exe().unwrap())
        .args(["--exact", "--include-ignored", std::thread::current().name().unwrap()])
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .envs([("HOME", home.path()), ("FULLSEND_TEST_HOME", home.path())])
        .envs(files.iter().map(|(variable, name)| (variable, home.path().join(name))))
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && printed.contains("1 passed"), "{printed}");
    None
}

pub fn file(path: impl AsRef<[u8]>, bytes: impl AsRef<[u8]>) -> FileChange {
    change(path, FileContent::File { bytes: bytes.as_ref().into(), executable: false })
}

pub fn change(path: impl AsRef<[u8]>, content: FileContent) -> FileChange {
    FileChange { path: path.as_ref().into(), content }
}

/// A mirror with one commit, and a clone that has it checked out.
pub struct Local {
    _dir: tempfile::TempDir,
    pub clone: PathBuf,
    pub mirror: Mirror,
    pub root: Sha,
}

impl Local {
    pub fn new() -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mirror = Mirror::open(&dir.path().join("mirror")).unwrap();
        git(dir.path(), &["init", "-qb", "main", "clone"]);
        let clone = dir.path().join("clone");
        std::fs::write(clone.join("a.txt"), "one\ntwo\nthree\n").unwrap();
        git(&clone, &["add", "."]);
        let mut local = Self { _dir: dir, clone, mirror, root: Sha::default() };
        local.root = local.commit_staged();
        local
    }

    /// Commits in the clone, and copies the commit to the mirror.
    pub fn commit_staged(&self) -> Sha {
        git(&self.clone, &["commit", "-qm", "A change"]);
        git(
            &self.clone,
            &["push", "-qf", self.mirror.path().to_str().unwrap(), "HEAD:refs/seed/x"],
        );
        Sha(git(&self.clone, &["rev-parse", "HEAD"]))
    }

    pub async fn draft(&self, parent: &Sha, changes: impl Into<Vec<FileChange>>) -> Sha {
        draft(&self.mirror, parent, changes).await
    }

    pub fn git(&self, args: &[&str]) -> String {
        git(self.mirror.path(), args)
    }
}

pub async fn draft(mirror: &Mirror, parent: &Sha, changes: impl Into<Vec<FileChange>>) -> Sha {
    match mirror.draft(parent, changes.into()).await.unwrap() {
        Drafted::Commit(commit) => commit,
        Drafted::Refused(reason) => panic!("{reason}"),
    }
}

pub fn new_commit(draft: &Sha, parent: &Sha) -> NewCommit {
    NewCommit {
        draft: draft.clone(),
        parents: vec![parent.clone()],
        subject: "Fix the sum".into(),
        body: String::new(),
        trace_id: "trace-1".into(),
        fallback_identity: ("account".into(), "account@example.org".into()),
    }
}
