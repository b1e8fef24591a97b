//! A repository, a cache and a runtime for one test.

use super::user::{IMAGE, Unprivileged};
use fullsend::config::{Runtime, SandboxSettings};
use fullsend::domain::{FileChange, FileContent, Sha};
use fullsend::sandbox::{Sandbox, Sandboxes, Spec};
use git2::{Index, IndexEntry, IndexTime, Oid, Repository, Signature};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};
use tempfile::TempDir;

pub const PATIENCE: Duration = Duration::from_mins(2);
/// The value of a token in the environment and the home folder of the process under test.
pub const SECRET: &str = "made-up-secret-for-this-test";
/// Set in the process that a test runs in: the path of the `fullsend` binary.
const HELPER: &str = "SANDBOX_TEST_HELPER";

#[derive(Clone, Copy, PartialEq)]
pub enum Flavour {
    Overlay,
    /// Behind a bubblewrap as old as those that know no overlay.
    Copy,
    Unprivileged,
    Podman,
}

impl Flavour {
    /// Runs `test` in a process of its own, since runtimes are found through the environment.
    pub fn run<F: Future<Output = ()>>(self, test: impl FnOnce(Lab) -> F) {
        self.run_with(|_, _| (), test);
    }

    /// `arrange` is given that process's command and its home folder.
    pub fn run_with<F: Future<Output = ()>>(
        self,
        arrange: impl FnOnce(&mut Command, &Path),
        test: impl FnOnce(Lab) -> F,
    ) {
        if env::var_os(HELPER).is_some() {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            return runtime.unwrap().block_on(test(Lab::new(self)));
        }
        let (tests, helper) =
            (env::current_exe().unwrap(), Path::new(env!("CARGO_BIN_EXE_fullsend")));
        let user = matches!(self, Self::Unprivileged | Self::Podman).then(Unprivileged::find);
        let home = tempfile::tempdir_in(on_disk()).unwrap();
        let mut command = user.as_ref().map_or(Command::new(&tests), |user| user.command(&tests));
        let path = user.as_ref().map_or(env::var("PATH").unwrap(), |user| user.path.clone());
        command
            .env_clear()
            .env("HOME", home.path())
            .env("TMPDIR", home.path())
            .env("GITHUB_TOKEN", SECRET);
        command.env("PATH", format!("{}/bin:{path}", home.path().display()));
        command.env(HELPER, user.as_ref().map_or(helper.into(), |user| user.share(helper)));
        if user.is_none() {
            command.envs(env::var("RUSTUP_HOME").map(|value| ("RUSTUP_HOME", value)));
        }
        fs::write(home.path().join("token"), SECRET).unwrap();
        if self == Self::Copy {
            let refuse = r#"case "$*" in *--overlay*) echo 'Unknown option' >&2; exit 1;; esac"#;
            let forward = format!(r#"exec "$(PATH='{path}'; command -v bwrap)" "$@""#);
            script(&home.path().join("bin/bwrap"), &format!("{refuse}\n{forward}"));
        }
        arrange(&mut command, home.path());
        user.iter().for_each(|user| user.give(home.path()));
        let output = command.args(this_test()).output().unwrap();
        let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success() && said.contains(" 1 passed"), "{said}");
        print!("{said}");
    }
}

/// A temporary folder that is not in memory, as a cache is not.
fn on_disk() -> &'static str {
    let kind = Command::new("stat").args(["-fc%T", "/tmp"]).output().unwrap().stdout;
    if kind == b"tmpfs\n" { "/var/tmp" } else { "/tmp" }
}

/// The arguments that make the test binary run the calling test alone.
pub fn this_test() -> [String; 4] {
    let name = std::thread::current().name().unwrap().to_owned();
    [name, "--exact".into(), "--include-ignored".into(), "--nocapture".into()]
}

pub fn script(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, format!("#!/bin/sh\n{text}\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

pub struct Lab {
    pub flavour: Flavour,
    pub folder: TempDir,
    pub settings: SandboxSettings,
    pub sandboxes: Sandboxes,
}

impl Lab {
    pub fn new(flavour: Flavour) -> Self {
        let folder = tempfile::tempdir().unwrap();
        Repository::init_bare(folder.path().join("repo.git")).unwrap();
        let settings = SandboxSettings::default();
        let sandboxes = Sandboxes::new(&settings, &folder.path().join("cache"));
        Self { flavour, folder, settings, sandboxes }.with(|_| ())
    }

    /// The same cache, as a daemon with other settings sees it.
    pub fn with(mut self, change: impl FnOnce(&mut SandboxSettings)) -> Self {
        change(&mut self.settings);
        let helper = env::var(HELPER).unwrap_or(env!("CARGO_BIN_EXE_fullsend").into());
        self.sandboxes = Sandboxes::new(&self.settings, &self.path("cache")).with_helper(helper);
        self
    }

    pub fn with_runtime(self, runtime: Runtime) -> Self {
        self.with(|settings| settings.runtime = runtime)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// How many `runs` or `layers` the cache holds.
    pub fn count(&self, kind: &str) -> usize {
        fs::read_dir(self.path("cache").join(kind)).map_or(0, Iterator::count)
    }

    /// A commit of exactly these files.
    pub fn commit(&self, files: &[FileChange]) -> Sha {
        self.commit_with_submodules(files, &[])
    }

    pub fn commit_with_submodules(&self, files: &[FileChange], pins: &[(&str, &Sha)]) -> Sha {
        let repository = Repository::open_bare(self.path("repo.git")).unwrap();
        let mut entries: Vec<_> = (pins.iter())
            .map(|(path, sha)| (path.as_bytes(), 0o160_000, Oid::from_str(&sha.0).unwrap()))
            .collect();
        for FileChange { path, content } in files {
            let (mode, bytes) = match content {
                FileContent::File { bytes, executable: true } => (0o100_755, bytes),
                FileContent::File { bytes, .. } => (0o100_644, bytes),
                FileContent::Link(target) => (0o120_000, target),
                FileContent::Deleted => continue,
            };
            entries.push((path, mode, repository.blob(bytes).unwrap()));
        }
        let mut index = Index::new().unwrap();
        for (path, mode, id) in entries {
            let (ctime, mtime, path) = (IndexTime::new(0, 0), IndexTime::new(0, 0), path.to_vec());
            let [dev, ino, uid, gid, file_size] = [0; 5];
            let [flags, flags_extended] = [0; 2];
            let entry = IndexEntry {
                ctime,
                mtime,
                dev,
                ino,
                mode,
                uid,
                gid,
                file_size,
                id,
                flags,
                flags_extended,
                path,
            };
            index.add(&entry).unwrap();
        }
        let tree = repository.find_tree(index.write_tree_to(&repository).unwrap()).unwrap();
        let author = Signature::now("maintainer", "maintainer@example.com").unwrap();
        Sha(repository.commit(None, &author, &author, "A commit", &tree, &[]).unwrap().to_string())
    }

    pub fn spec(&self, commit: &Sha) -> Spec {
        let spec = Spec::new("owner/repo".parse().unwrap(), self.path("repo.git"), commit.clone());
        Spec { image: (self.flavour == Flavour::Podman).then(|| IMAGE.into()), ..spec }
    }

    pub fn plain_spec(&self) -> Spec {
        self.spec(&self.commit(&[file("README", "hello\n")]))
    }

    pub async fn start(&self, spec: Spec) -> Sandbox {
        self.sandboxes.start(spec).await.unwrap()
    }

    pub async fn start_with(&self, files: &[FileChange]) -> Sandbox {
        self.start(self.spec(&self.commit(files))).await
    }

    pub async fn plain(&self) -> Sandbox {
        self.start(self.plain_spec()).await
    }
}

pub fn file(path: impl AsRef<[u8]>, bytes: impl AsRef<[u8]>) -> FileChange {
    change(path, FileContent::File { bytes: bytes.as_ref().into(), executable: false })
}

pub fn program(path: &str, text: &str) -> FileChange {
    change(path, FileContent::File { bytes: text.into(), executable: true })
}

pub fn link(path: &str, target: &str) -> FileChange {
    change(path, FileContent::Link(target.into()))
}

pub fn deleted(path: &str) -> FileChange {
    change(path, FileContent::Deleted)
}

fn change(path: impl AsRef<[u8]>, content: FileContent) -> FileChange {
    FileChange { path: path.as_ref().into(), content }
}

/// The output of a command that must pass.
pub async fn sh(sandbox: &mut Sandbox, command: &str) -> String {
    let run = sandbox.run(command, PATIENCE).await.unwrap();
    assert!(run.passed(), "{run:?}");
    run.output
}

/// The output of a command that must fail.
pub async fn fails(sandbox: &mut Sandbox, command: &str) -> String {
    let run = sandbox.run(command, PATIENCE).await.unwrap();
    assert!(run.exit.is_some_and(|status| status != 0), "{run:?}");
    run.output
}

pub async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds().await {
        assert!(Instant::now() < deadline, "never came true: {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// A command that runs for ever, and that can be told from all others on the host.
pub struct Sleeper(pub String);

impl Sleeper {
    pub fn unique() -> Self {
        Self(format!("sleep {}", fastrand::u32(100_000_000..1_000_000_000)))
    }

    pub fn is_running(&self) -> bool {
        let wanted = format!("{}\0", self.0.replace(' ', "\0"));
        (fs::read_dir("/proc").unwrap().flatten()).any(|entry| {
            fs::read(entry.path().join("cmdline")).is_ok_and(|c| c == wanted.as_bytes())
        })
    }
}
