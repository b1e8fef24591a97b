//! A person's clone, worked with the git program.

use base64::prelude::{BASE64_STANDARD, Engine};
use fullsend::domain::Sha;
use std::fs;
use std::process::Command;
use tempfile::TempDir;

pub struct GitClone {
    url: String,
    /// For reading.
    token: String,
    folder: TempDir,
}

impl GitClone {
    pub fn new(url: &str, token: &str) -> Self {
        Self { url: url.into(), token: token.into(), folder: TempDir::new().unwrap() }
    }

    fn git(&self, token: &str, words: &[&str]) -> Result<String, String> {
        let credentials = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
        let output = Command::new("git")
            .args(["-c", "user.name=Someone", "-c", "user.email=someone@example.org"])
            .arg("--config-env=http.extraHeader=AUTHORIZATION")
            .args(words)
            .current_dir(&self.folder)
            .env_clear()
            .env("PATH", "/usr/local/bin:/usr/bin:/bin")
            .envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_TERMINAL_PROMPT", "0")])
            .env("AUTHORIZATION", format!("Authorization: Basic {credentials}"))
            .output()
            .unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    #[track_caller]
    fn run(&self, words: &[&str]) -> String {
        self.git(&self.token, words).unwrap()
    }

    /// The forge's branches become this clone's, and its own work stays on `draft`.
    fn fetch(&self) {
        self.run(&["init", "--quiet", "--template=", "--initial-branch=draft"]);
        if self.has_references() {
            let refs = ["+refs/heads/*:refs/remotes/*", "+refs/pull/*/head:refs/pull/*"];
            self.run(&["fetch", "--quiet", "--prune", &self.url, refs[0], refs[1]]);
        }
    }

    pub fn has_references(&self) -> bool {
        !self.run(&["ls-remote", &self.url]).is_empty()
    }

    pub fn show(&self, object: &str) -> Option<String> {
        self.fetch();
        self.git(&self.token, &["show", object]).ok()
    }

    pub fn parents(&self, revision: &str) -> Vec<Sha> {
        self.fetch();
        self.run(&["rev-parse", &format!("{revision}^@")])
            .lines()
            .map(|it| Sha(it.into()))
            .collect()
    }

    pub fn push(&self, token: &str, branch: &str, files: &[(&str, &str)]) -> Sha {
        self.check_out(branch);
        self.commit_and_push(token, branch, files)
    }

    /// Adds a commit to `main` in which these are the only files.
    pub fn replace_files(&self, files: &[(&str, &str)]) {
        self.check_out("main");
        self.run(&["rm", "-rq", "--ignore-unmatch", "."]);
        self.commit_and_push(&self.token, "main", files);
    }

    /// In an empty repository there is nothing to check out.
    fn check_out(&self, branch: &str) {
        self.fetch();
        let start = |name| self.git(&self.token, &["checkout", "-qfB", "draft", name]).is_ok();
        _ = start(branch) || start("main");
    }

    fn commit_and_push(&self, token: &str, branch: &str, files: &[(&str, &str)]) -> Sha {
        for (path, text) in files {
            let path = self.folder.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.run(&["add", "--all"]);
        self.run(&["commit", "--quiet", "--allow-empty", "--message", "Change the greeter"]);
        self.git(token, &["push", &self.url, &format!("HEAD:refs/heads/{branch}")]).unwrap();
        Sha(self.run(&["rev-parse", "HEAD"]).trim().into())
    }
}
