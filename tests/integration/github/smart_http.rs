//! The practice GitHub as a git server.

use super::support::Site;
use fullsend::domain::CheckState;
use git2::build::TreeUpdateBuilder;
use git2::{
    Cred, FetchOptions, FileMode, Oid, PushOptions, RemoteCallbacks, Repository, Signature,
};
use std::process::Command;
use testkit::github::{Fault, Role};

/// A bare repository that talks to the site with one token.
struct Local {
    git: Repository,
    url: String,
    token: String,
}

impl Local {
    fn new(site: &Site, token: String) -> Self {
        let dir = tempfile::tempdir_in(site.dir.path()).unwrap().keep();
        Self { git: Repository::init_bare(dir).unwrap(), url: site.repo.clone_url(), token }
    }

    fn of(site: &Site, login: &str) -> Self {
        Self::new(site, site.github.token_for(login))
    }

    fn callbacks(&self) -> RemoteCallbacks<'_> {
        let (mut callbacks, mut token) = (RemoteCallbacks::new(), Some(&self.token));
        callbacks.credentials(move |_, _, _| {
            let token = token.take().ok_or_else(|| git2::Error::from_str("token refused"))?;
            Cred::userpass_plaintext("x-access-token", token)
        });
        callbacks.push_update_reference(|_, refusal| {
            refusal.map_or(Ok(()), |why| Err(git2::Error::from_str(why)))
        });
        callbacks
    }

    /// Gives the commit, and how many objects came.
    fn fetch(&self, reference: &str) -> Result<(Oid, usize), git2::Error> {
        let (mut remote, mut options) =
            (self.git.remote_anonymous(&self.url)?, FetchOptions::new());
        options.remote_callbacks(self.callbacks());
        remote.fetch(&[format!("+{reference}:refs/heads/fetched")], Some(&mut options), None)?;
        Ok((self.git.refname_to_id("refs/heads/fetched")?, remote.stats().total_objects()))
    }

    fn push(&self, parent: Oid, path: &str, to: &str) -> Result<Oid, git2::Error> {
        let (parent, me) =
            (self.git.find_commit(parent)?, Signature::now("writer", "writer@example.com")?);
        let mut update = TreeUpdateBuilder::new();
        update.upsert(path, self.git.blob(b"pushed")?, FileMode::Blob)?;
        let tree = self.git.find_tree(update.create_updated(&self.git, &parent.tree()?)?)?;
        let commit = self.git.commit(None, &me, &me, "Push", &tree, &[&parent])?;
        let mut options = PushOptions::new();
        options.remote_callbacks(self.callbacks());
        self.git
            .remote_anonymous(&self.url)?
            .push(&[format!("+{commit}:{to}")], Some(&mut options))?;
        Ok(commit)
    }
}

#[tokio::test]
async fn a_later_fetch_brings_only_what_is_new() {
    let site = Site::start().await;
    (0..30).for_each(|n| _ = site.repo.push("writer", "main", &[("count.txt", &n.to_string())]));
    let local = Local::of(&site, "reporter");
    assert_eq!(local.fetch("refs/heads/main").unwrap().1, 93);
    let head = site.repo.push("writer", "main", &[("new.txt", "new")]);
    let (fetched, objects) = local.fetch("refs/heads/main").unwrap();
    assert_eq!((fetched.to_string(), objects), (head.0, 3));
}

#[tokio::test]
async fn a_forks_head_is_served_as_its_pull_request_only() {
    let site = Site::start().await;
    site.repo.push("reporter", "reporter:main", &[("a", "a")]);
    let number = site.repo.open_draft_pull("reporter", "reporter:main", "Fix", "");
    let head = site.repo.force_push("reporter", "reporter:main", &[("b", "b")]);
    let local = Local::of(&site, "maintainer");
    assert_eq!(local.fetch(&format!("refs/pull/{number}/head")).unwrap().0.to_string(), head.0);
    assert_ne!(site.main(), head);
}

#[tokio::test]
async fn a_push_moves_the_pull_request_and_runs_ci() {
    let site = Site::start().await;
    site.repo.on_push(|push| match push.file("fixed.txt") {
        Some(_) => push.set_check("test", CheckState::Passed),
        None => push.fail_check("test", "still broken"),
    });
    let ((number, first), local) = (site.pull("fix", ""), Local::of(&site, "maintainer"));
    let pushed = local
        .push(local.fetch("refs/heads/fix").unwrap().0, "fixed.txt", "refs/heads/fix")
        .unwrap();
    let head = site.api.pull(number).await.unwrap().head;
    assert_eq!(head.0, pushed.to_string());
    for (commit, state) in [(first, CheckState::Failed), (head, CheckState::Passed)] {
        assert_eq!(site.api.checks(&commit).await.unwrap()[0].state, state);
    }
}

#[tokio::test]
async fn pushes_that_github_would_refuse_are_refused() {
    let site = Site::start().await;
    site.repo.set_role("writer", Role::Write);
    site.repo.require_checks(&["ci"]);
    let (_, head) = site.pull("fix", "");
    let without_workflow = site.github.token_with_scopes("writer", "repo");
    let cases = [
        (site.github.token_for("reporter"), "a", "refs/heads/new", "403"),
        ("wrong".into(), "a", "refs/heads/new", "token refused"),
        (site.github.token_for("writer"), "a", "refs/heads/main", "protected branch"),
        (site.github.token_for("writer"), "a", "refs/pull/1/head", "hidden ref"),
        (without_workflow, ".github/workflows/ci.yml", "refs/heads/new", "`workflow` scope"),
    ];
    for (token, path, to, why) in cases {
        let local = Local::new(&site, token);
        let error = local.push(local.fetch("refs/heads/main").unwrap().0, path, to).unwrap_err();
        assert!(error.message().contains(why), "{to}: {error}");
    }
    assert_eq!((site.repo.branch_head("new"), site.repo.branch_head("fix")), (None, Some(head)));
}

#[tokio::test]
async fn a_private_repository_is_fetched_by_its_people_only() {
    let site = Site::start().await;
    site.repo.set_private(true);
    assert!(Local::of(&site, "reporter").fetch("refs/heads/main").is_err());
    Local::of(&site, "maintainer").fetch("refs/heads/main").unwrap();
}

#[tokio::test]
async fn a_push_can_land_while_its_answer_is_lost() {
    let site = Site::start().await;
    site.github.intercept(|request| {
        (request.is_write() && request.is_git_push()).then_some(Fault::LoseAnswer)
    });
    let local = Local::of(&site, "maintainer");
    assert!(local.push(local.fetch("refs/heads/main").unwrap().0, "a", "refs/heads/new").is_err());
    assert_eq!(site.repo.file_at("new", "a").unwrap(), "pushed");
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn the_git_program_clones_pulls_and_pushes() {
    let site = Site::start().await;
    let home = tempfile::tempdir().unwrap();
    let git = |arguments: &str| {
        let output = Command::new("git")
            .args(["-c", "user.name=writer", "-c", "user.email=writer@example.com"])
            .args(arguments.split(' '))
            .current_dir(home.path())
            .env_clear()
            .envs([("HOME", home.path().into()), ("PATH", std::env::var_os("PATH").unwrap())])
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    };
    let credentials = format!("://x-access-token:{}@", site.github.token_for("maintainer"));
    git(&format!("clone {} .", site.repo.clone_url().replace("://", &credentials)));
    for _ in 0..40 {
        git("commit --allow-empty -m Local");
    }
    site.repo.push("writer", "main", &[("new.txt", "new")]);
    git("pull --no-rebase --no-edit");
    git("push origin HEAD:refs/heads/work");
    git("fsck --strict");
    assert_eq!(site.repo.parents("work")[1], site.main());
    git("push origin :work");
    assert_eq!(site.repo.branch_head("work"), None);
}
