//! A user's clone, and the real binary at work in it.

use crate::cli::user::{Ran, User};
use serde_json::Value;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

/// Runs each file of `tests/` as a test, and prints TAP.
pub const TAP_SUITE: &str = "set -- tests/*; echo \"1..$#\"; n=0; s=0
    for t; do n=$((n+1)); if sh $t >/dev/null 2>&1; then echo \"ok $n - ${t#*/}\"
    else echo \"not ok $n - ${t#*/}\"; s=1; fi; done; exit $s";

pub struct Checkout {
    pub user: User,
    pub root: PathBuf,
}

impl Checkout {
    /// `defaults` are the lines of that table.
    pub fn new(defaults: &str, files: &[(&str, &str)]) -> Self {
        let mut user = User::new();
        user.variables.push(("PATH", std::env::var("PATH").unwrap()));
        let usual = std::env::home_dir().unwrap().join(".rustup");
        let rustup = std::env::var_os("RUSTUP_HOME").map_or(usual, PathBuf::from);
        user.variables.push(("RUSTUP_HOME", rustup.display().to_string()));
        user.configure(&format!("[defaults]\n{defaults}\n"));
        let checkout = Self { root: user.home().join("a: clone"), user };
        checkout.write(files);
        checkout.git("init -q -b main");
        checkout.commit();
        checkout
    }

    pub fn write(&self, files: &[(&str, &str)]) {
        for (path, text) in files {
            fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
            fs::write(self.root.join(path), text).unwrap();
        }
    }

    pub fn commit(&self) {
        self.git("add -A");
        self.git("commit -q --allow-empty -m Work");
    }

    pub fn git(&self, arguments: &str) -> String {
        let mut git = Command::new("git");
        git.args(["-c", "user.name=Someone", "-c", "user.email=someone@example.org"]);
        git.args(["-c", "protocol.file.allow=always"]).args(arguments.split(' '));
        git.current_dir(&self.root).env_clear().envs(self.user.variables.clone());
        let output = git.env("HOME", self.user.home()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.user.command(arguments).current_dir(&self.root))
    }

    /// The JSON, with the progress under "said".
    #[track_caller]
    pub fn verify(&self, expected: &str) -> Value {
        let ran = self.run(&["verify", "--json"]);
        let mut result: Value =
            serde_json::from_str(&ran.out).unwrap_or_else(|_| panic!("{ran:?}"));
        assert_eq!(result["tests"], expected, "{ran:?}");
        assert_eq!(ran.code, i32::from(expected != "passed"));
        result["said"] = ran.err.into();
        result
    }
}

#[track_caller]
pub fn assert_says(text: &Value, wanted: &str) {
    assert!(text.as_str().unwrap().contains(wanted), "{wanted:?} is not in {text}");
}
