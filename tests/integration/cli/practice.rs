//! A maintainer with a repository on the practice GitHub.

use super::user::User;
use testkit::github::{MAINTAINER, PracticeGitHub, PracticeRepo};

pub struct Practice {
    pub user: User,
    pub github: PracticeGitHub,
    pub repo: PracticeRepo,
    /// Serves GitHub while the test's own thread waits for a command.
    _runtime: tokio::runtime::Runtime,
}

impl Practice {
    /// The configuration names no repository, and its model answers nothing.
    pub fn new() -> Self {
        let (mut user, runtime) = (User::new(), tokio::runtime::Runtime::new().unwrap());
        let folder = user.home().join("github");
        std::fs::create_dir(&folder).unwrap();
        let github = runtime.block_on(PracticeGitHub::start(&folder)).unwrap();
        let repo = github.create_repo("acme/app", &[("README.md", "An app.\n")]);
        user.variables = vec![
            ("PATH", "/usr/bin:/bin".into()),
            ("GH_TOKEN", github.token_for(MAINTAINER)),
            ("PRACTICE_KEY", "practice".into()),
        ];
        let practice = Self { user, github, repo, _runtime: runtime };
        practice.configure("");
        practice
    }

    pub fn configure(&self, more: &str) {
        let url = self.github.api_url();
        self.user.configure(&format!(
            "github.api_url = '{url}'\nsandbox.runtime = 'bubblewrap'\n\
             agents.main = {{ provider = 'anthropic', model = 'scripted', base_url = '{url}no-model', api_key_env = 'PRACTICE_KEY' }}\n{more}"
        ));
    }

    pub fn set(&mut self, name: &'static str, value: impl Into<String>) {
        self.user.variables.push((name, value.into()));
    }
}
