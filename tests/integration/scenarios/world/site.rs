//! Where a world's repository is hosted.

use super::{TRIAGER, WRITER, exchanges};
use crate::http::RUNTIME;
use fullsend::domain::{Number, Rights};
use std::time::Duration;
use tempfile::TempDir;
use testkit::github::{MAINTAINER, PracticeGitHub, PracticeRepo};

pub trait Site {
    /// The repository's name in the configuration.
    fn name(&self) -> &str;
    /// The variable that holds the daemon's token, and the token.
    fn token(&self) -> (String, String);
    /// The forge's table, and the start of the repository's entry.
    fn configuration(&self) -> (String, String);
    /// The pause between two looks at what a test waits for.
    fn pause(&self) -> Duration;
    fn open_issue(&self, by: &str, title: &str, body: &str) -> Number;
    fn labels(&self, on: Number) -> Vec<String>;
    fn comment_bodies(&self, on: Number) -> Vec<String>;
}

/// A forge's keys for polling this often. Faster than a live forge allows, its other limits go too.
pub fn polling(every: Duration) -> String {
    let keys = format!("poll_interval = \"{every:?}\"\nidle_poll_interval = \"{every:?}\"");
    match every < Duration::from_secs(1) {
        true => format!("{keys}\nrequests_per_minute = 60000\nwrite_interval = \"0s\""),
        false => keys,
    }
}

/// The practice GitHub, on which a test can set up what no API offers.
pub struct Practice {
    pub github: PracticeGitHub,
    pub repo: PracticeRepo,
    _folder: TempDir,
}

impl Practice {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let github = RUNTIME.block_on(PracticeGitHub::start(folder.path())).unwrap();
        github.set_hourly_limit(1_000_000);
        exchanges::record(&github);
        let repo = github.create_repo("practice/greeter", files);
        repo.set_role(WRITER, Rights::Write);
        repo.set_role(TRIAGER, Rights::Triage);
        Self { github, repo, _folder: folder }
    }
}

impl Site for Practice {
    fn name(&self) -> &str {
        "practice/greeter"
    }

    fn token(&self) -> (String, String) {
        ("GH_TOKEN".into(), self.github.token_for(MAINTAINER))
    }

    fn configuration(&self) -> (String, String) {
        let (url, polling) = (self.github.api_url(), polling(Duration::from_millis(100)));
        (format!("[github]\napi_url = \"{url}\"\n{polling}"), format!("name = \"{}\"", self.name()))
    }

    fn pause(&self) -> Duration {
        Duration::from_millis(25)
    }

    fn open_issue(&self, by: &str, title: &str, body: &str) -> Number {
        self.repo.open_issue(by, title, body)
    }

    fn labels(&self, on: Number) -> Vec<String> {
        self.repo.labels(on)
    }

    fn comment_bodies(&self, on: Number) -> Vec<String> {
        self.repo.comments(on).into_iter().map(|comment| comment.body).collect()
    }
}

impl Drop for Practice {
    fn drop(&mut self) {
        exchanges::save(&self.github);
    }
}
