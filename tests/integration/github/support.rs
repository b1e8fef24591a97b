//! A practice GitHub with one repository, and the maintainer's client for it.

use fullsend::config::ForgeSettings;
use fullsend::domain::{Number, Sha};
use fullsend::forge::github::{Credentials, GitHub, RepoApi};
use std::time::Duration;
use tempfile::TempDir;
use testkit::github::{Fault, PracticeGitHub, PracticeRepo};
use url::Url;

pub struct Site {
    pub github: PracticeGitHub,
    pub repo: PracticeRepo,
    pub client: GitHub,
    pub api: RepoApi,
    pub dir: TempDir,
}

pub fn connect(api_url: Url, credentials: Credentials, write_interval: Duration) -> GitHub {
    let settings = ForgeSettings { api_url, write_interval, ..ForgeSettings::default() };
    GitHub::new(&settings, credentials).unwrap()
}

impl Site {
    pub async fn start() -> Self {
        Self::paced(Duration::ZERO).await
    }

    pub async fn paced(write_interval: Duration) -> Self {
        let dir = TempDir::new().unwrap();
        let github = PracticeGitHub::start(dir.path()).await.unwrap();
        let repo = github.create_repo("acme/shop", &[("README.md", "A shop\n")]);
        let token = Credentials::Token(github.token_for("maintainer").into());
        let client = connect(github.api_url(), token, write_interval);
        Self { api: client.repo(&repo.name()), github, repo, client, dir }
    }

    /// Another client, which knows nothing of what this one has seen.
    pub fn client_with(&self, token: &str) -> GitHub {
        connect(self.github.api_url(), Credentials::Token(token.into()), Duration::ZERO)
    }

    pub fn api_as(&self, login: &str) -> RepoApi {
        self.client_with(&self.github.token_for(login)).repo(&self.repo.name())
    }

    pub fn issue(&self) -> Number {
        self.repo.open_issue("reporter", "The total is wrong", "It ignores the discount.")
    }

    /// A pull request that adds one file, and its head.
    pub fn pull(&self, branch: &str, body: &str) -> (Number, Sha) {
        let head = self.repo.push("writer", branch, &[(&format!("{branch}.txt"), "new\n")]);
        (self.repo.open_pull("writer", branch, "Apply the discount", body), head)
    }

    pub fn main(&self) -> Sha {
        self.repo.branch_head("main").unwrap()
    }

    pub fn fail_next(&self, fault: Fault) {
        let mut fault = Some(fault);
        self.github.intercept(move |_| fault.take());
    }

    /// Every request whose path ends like this meets the fault.
    pub fn fail_at(&self, ending: &'static str, fault: Fault) {
        self.github.intercept(move |request| request.path.ends_with(ending).then(|| fault.clone()));
    }
}

pub fn answer(status: u16, headers: &[(&'static str, &str)], body: &str) -> Fault {
    let headers = headers.iter().map(|&(name, value)| (name, value.into())).collect();
    Fault::Answer { status, headers, body: body.into() }
}

/// The numbers of every page from `page` on.
pub async fn numbers_from(
    api: &RepoApi,
    mut page: fullsend::forge::github::IssuePage,
) -> Vec<Number> {
    let mut numbers = Vec::new();
    loop {
        numbers.extend(page.issues.iter().map(|issue| issue.number));
        match &page.next {
            Some(link) => page = api.next_page(link).await.unwrap(),
            None => return numbers,
        }
    }
}
