//! Someone with an empty home folder and no other environment.

use fullsend::config::Paths;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct User {
    home: tempfile::TempDir,
    pub variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Self { code: output.status.code().unwrap(), out, err }
    }
}

impl User {
    pub fn new() -> Self {
        Self { home: tempfile::tempdir().unwrap(), variables: Vec::new() }
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn config_file(&self) -> PathBuf {
        self.home().join(".config/fullsend/fullsend.toml")
    }

    pub fn configure(&self, text: &str) {
        std::fs::create_dir_all(self.config_file().parent().unwrap()).unwrap();
        std::fs::write(self.config_file(), text).unwrap();
    }

    pub fn state_file(&self, pick: impl Fn(Paths) -> PathBuf) -> PathBuf {
        let folder = self.home().join(".local/state/fullsend");
        std::fs::create_dir_all(&folder).unwrap();
        folder.join(pick(Paths::under("/")).file_name().unwrap())
    }

    /// Makes the current folder a checkout.
    pub fn clone_of(&self, url: &str) -> git2::Repository {
        let repository = git2::Repository::init(self.home()).unwrap();
        repository.remote("origin", url).unwrap();
        repository
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_fullsend"));
        command.args(arguments).current_dir(self.home()).stdin(Stdio::null());
        command.env_clear().env("HOME", self.home()).env("TZ", "UTC").envs(self.variables.clone());
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(&mut self.command(arguments))
    }

    /// What a command that must succeed prints.
    pub fn output(&self, arguments: &[&str]) -> String {
        let ran = self.run(arguments);
        assert_eq!(ran.code, 0, "{ran:?}");
        ran.out
    }

    #[track_caller]
    pub fn assert_fails(&self, arguments: &[&str], code: i32, message: &str) {
        let ran = self.run(arguments);
        assert!(ran.code == code && ran.err.contains(message), "{arguments:?}: {ran:?}");
    }
}
