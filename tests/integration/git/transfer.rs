use super::support::*;
use fullsend::domain::{Sha, TroubleKind};
use fullsend::git::{Mirror, Pushed, Remote};
use std::fs;
use testkit::github::{Fault, MAINTAINER, PracticeGitHub, PracticeRepo};

const BRANCH: &str = "fullsend/issue-1";

struct Served {
    dir: tempfile::TempDir,
    github: PracticeGitHub,
    repo: PracticeRepo,
    remote: Remote,
    mirror: Mirror,
}

impl Served {
    async fn new(files: &[(&str, &str)]) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let github = PracticeGitHub::start(&dir.path().join("github")).await.unwrap();
        let repo = github.create_repo("practice/repo", files);
        repo.set_private(true);
        let remote = Remote::new(repo.clone_url(), github.token_for(MAINTAINER));
        let mirror = Mirror::open(&dir.path().join("mirror")).unwrap();
        Self { dir, github, repo, remote, mirror }
    }

    async fn main(&self) -> Sha {
        self.mirror.fetch_branch(&self.remote, "main").await.unwrap().unwrap()
    }

    async fn change(&self, path: &str) -> Sha {
        draft(&self.mirror, &self.main().await, [file(path, "new")]).await
    }

    async fn push(&self, commit: &Sha) -> Pushed {
        self.mirror.push(&self.remote, commit, BRANCH).await.unwrap()
    }
}

#[tokio::test]
async fn branches_are_fetched_as_they_are_now() {
    let it = Served::new(&[]).await;
    let tip = async |name| it.mirror.fetch_branch(&it.remote, name).await.unwrap();
    assert_eq!(tip("main").await, None);
    let first = it.repo.push(MAINTAINER, "main", &[("a", "1")]);
    assert_eq!(tip("main").await, Some(first));
    it.repo.push(MAINTAINER, "topic", &[("a", "2")]);
    tip("topic").await.unwrap();
    let forced = it.repo.force_push(MAINTAINER, "topic", &[("a", "3")]);
    assert_eq!(tip("topic").await, Some(forced));
    it.repo.delete_branch(MAINTAINER, "topic");
    assert_eq!(tip("topic").await, None);
    let below = it.repo.push(MAINTAINER, "topic/below", &[("a", "4")]);
    assert_eq!(tip("topic/below").await, Some(below));
    assert!(it.mirror.fetch_branch(&it.remote, "*:x").await.is_err());
}

#[tokio::test]
async fn a_forks_pull_request_is_fetched() {
    let it = Served::new(&[("a", "1")]).await;
    it.repo.set_private(false);
    let head = it.repo.push("reporter", "reporter:fix", &[("a", "2")]);
    let number = it.repo.open_pull("reporter", "reporter:fix", "Fix", "");
    assert_eq!(it.mirror.fetch_pull(&it.remote, number).await.unwrap(), head);
    let trouble = it.mirror.fetch_pull(&it.remote, 99).await.unwrap_err();
    assert!(trouble.problem.ends_with("has no head for pull request 99."));
}

#[tokio::test]
async fn a_push_can_be_repeated_and_overwrites_nobody() {
    let it = Served::new(&[("a", "1")]).await;
    let (ours, other) = (it.change("b").await, it.change("c").await);
    assert_eq!([it.push(&ours).await, it.push(&ours).await], [Pushed::Done, Pushed::Done]);
    assert_eq!(it.repo.branch_head(BRANCH), Some(ours.clone()));
    assert_eq!(it.push(&other).await, Pushed::Overtaken);

    let theirs = it.repo.push(MAINTAINER, BRANCH, &[("d", "theirs")]);
    let next = draft(&it.mirror, &ours, [file("e", "new")]).await;
    assert_eq!([it.push(&next).await, it.push(&ours).await], [Pushed::Overtaken, Pushed::Done]);
    assert_eq!(it.repo.branch_head(BRANCH), Some(theirs));

    let to_main = it.mirror.push(&it.remote, &ours, "main").await.unwrap();
    assert!(matches!(to_main, Pushed::Refused(_)));
    assert_ne!(it.repo.branch_head("main"), Some(ours));
}

#[tokio::test]
async fn a_lease_replaces_only_the_commit_that_it_names() {
    let it = Served::new(&[("a", "1")]).await;
    let (first, second, third) = (it.change("b").await, it.change("c").await, it.change("d").await);
    let over = async |new: &Sha, old: &Sha| {
        it.mirror.push_over(&it.remote, new, BRANCH, Some(old.clone())).await.unwrap()
    };
    it.push(&first).await;
    for _ in 0..2 {
        assert_eq!(over(&second, &first).await, Pushed::Done);
    }
    let theirs = it.repo.push(MAINTAINER, BRANCH, &[("e", "theirs")]);
    assert_eq!(over(&third, &second).await, Pushed::Overtaken);
    assert_eq!(it.repo.branch_head(BRANCH), Some(theirs));
}

#[tokio::test]
async fn a_refusal_has_its_reason() {
    let mut it = Served::new(&[("a", "1")]).await;
    let workflow = it.change(".github/workflows/ci.yml").await;
    it.remote = Remote::new(&it.remote.url, it.github.token_with_scopes(MAINTAINER, "repo"));
    assert!(matches!(it.push(&workflow).await, Pushed::Refused(why) if why.contains("workflow")));
    it.repo.set_private(false);
    it.remote = Remote::new(&it.remote.url, it.github.token_for("reporter"));
    let forbidden = it.mirror.push(&it.remote, &workflow, BRANCH).await.unwrap_err();
    assert!(forbidden.problem.contains("may not write") && forbidden.retry_at.is_some());
}

#[tokio::test]
async fn only_the_network_is_an_outage() {
    let it = Served::new(&[("a", "1")]).await;
    let commit = it.change("b").await;
    for (fault, kind) in [
        (Fault::Status(502), TroubleKind::Outage),
        (Fault::Status(429), TroubleKind::Outage),
        (Fault::LoseAnswer, TroubleKind::Outage),
        (Fault::Status(404), TroubleKind::Git),
        (Fault::Status(401), TroubleKind::Git),
    ] {
        let served = fault.clone();
        it.github.intercept(move |_| Some(served.clone()));
        let fetched = it.mirror.fetch_branch(&it.remote, "main").await.unwrap_err();
        let pushed = it.mirror.push(&it.remote, &commit, BRANCH).await.unwrap_err();
        assert_eq!([fetched.kind, pushed.kind], [kind; 2], "{fault:?}: {fetched}");
    }
}

#[tokio::test]
async fn the_token_goes_to_its_own_url_alone() {
    let Some(home) = own_home() else { return };
    let (it, other) = (Served::new(&[("a", "1")]).await, Served::new(&[("a", "2")]).await);
    let (url, elsewhere) = (&it.remote.url, &other.remote.url);
    let config = format!(
        "[url \"{elsewhere}\"]\ninsteadOf = {url}\npushInsteadOf = {url}\n\
         [credential]\nhelper = !touch ~/asked\n[http]\nfollowRedirects = true\n"
    );
    fs::write(home.join(".gitconfig"), config).unwrap();
    assert_eq!(it.push(&it.change("b").await).await, Pushed::Done);
    assert!(it.repo.branch_head(BRANCH).is_some());

    let location =
        elsewhere.replace("127.0.0.1", "localhost") + "/info/refs?service=git-upload-pack";
    let redirect =
        Fault::Answer { status: 302, headers: vec![("location", location)], body: "".into() };
    it.github.intercept(move |_| Some(redirect.clone()));
    let trouble = it.mirror.fetch_branch(&it.remote, "main").await.unwrap_err();
    assert_eq!(trouble.kind, TroubleKind::Git);
    assert!(other.github.requests().is_empty() && !home.join("asked").exists());

    let folder = other.dir.path().display().to_string();
    for url in [format!("file://{folder}"), folder, url.replace("//", "//u:p@")] {
        let remote = Remote::new(url, it.github.token_for(MAINTAINER));
        let trouble = it.mirror.fetch_branch(&remote, "main").await.unwrap_err();
        assert!(trouble.problem.contains("not a plain https URL"));
    }
}

#[tokio::test]
async fn what_a_killed_fetch_left_is_cleared() {
    let it = Served::new(&[("a", "1")]).await;
    it.main().await;
    let path = |name: &str| it.mirror.path().join(name);
    let fetched = fs::read_dir(path("refs/fullsend/fetched")).unwrap().next().unwrap().unwrap();
    let left = [
        fetched.path().with_extension("lock"),
        path("refs/fullsend/incoming.lock"),
        path("objects/pack/pack_git2_0123"),
    ];
    left.iter().for_each(|file| fs::write(file, "half").unwrap());
    let next = it.repo.push(MAINTAINER, "main", &[("a", "2")]);
    assert_eq!(it.main().await, next);
    assert!(left.iter().all(|file| !file.exists()));
}

#[tokio::test]
async fn many_fetches_leave_few_packs() {
    let it = Served::new(&[("a", "1")]).await;
    for round in 0..40 {
        it.repo.push(MAINTAINER, "main", &[("a", &round.to_string())]);
        it.main().await;
    }
    assert!(fs::read_dir(it.mirror.path().join("objects/pack")).unwrap().count() < 20);
    git(it.mirror.path(), &["fsck", "--full"]);
    assert_eq!(git(it.mirror.path(), &["rev-list", "--count", it.main().await.as_str()]), "41");
}

#[tokio::test]
async fn tags_follow_the_server_as_far_as_they_point_into_fetched_history() {
    let it = Served::new(&[("a", "1")]).await;
    let mut served = fs::read_dir(it.dir.path().join("github")).unwrap().flatten();
    let served = served.find(|entry| entry.path().join("HEAD").exists()).unwrap().path();
    let server = |args: &[&str]| git(&served, args);
    let tags = || git(it.mirror.path(), &["tag", "--format=%(refname:short) %(objecttype)"]);
    // History that is here already brings no tag along, as in a mirror from before tags.
    let first = it.main().await;
    it.mirror.keep(&first).await.unwrap();
    git(it.mirror.path(), &["pack-refs", "--all"]);
    for name in ["v0.1", "v0.2", "v1"] {
        server(&["tag", "-am", "A release", name, "main"]);
    }
    server(&["tag", "moving", "main"]);
    let aside = it.repo.push(MAINTAINER, "topic", &[("a", "2")]);
    server(&["tag", "-am", "Elsewhere", "aside", "topic"]);
    it.main().await;
    assert_eq!(tags(), "moving commit\nv0.1 tag\nv0.2 tag\nv1 tag");
    assert!(!it.mirror.contains(&aside).await);

    let second = it.repo.push(MAINTAINER, "main", &[("a", "3")]);
    server(&["tag", "-am", "A release", "v2", "main"]);
    server(&["tag", "-f", "moving", "main"]);
    server(&["tag", "-d", "v0.1", "v0.2", "v1"]);
    it.main().await;
    assert_eq!(tags(), "moving commit\nv2 tag");
    assert_eq!(git(it.mirror.path(), &["rev-parse", "moving"]), second.0);
    assert_eq!(git(it.mirror.path(), &["describe", second.as_str()]), "v2");
    git(it.mirror.path(), &["rev-parse", &format!("refs/fullsend/kept/{first}")]);
    git(it.mirror.path(), &["fsck"]);
}

#[test]
fn a_submodule_is_fetched_with_the_token_only_from_its_own_forge() {
    for (root, written, expected) in [
        ("", "../lib.git", Some("/o/lib.git")),
        ("", "git@example.org:x/lib.git", Some("/x/lib.git")),
        ("", "https://example.org:8443/x/lib.git", None),
        ("", "https://example.com/x/lib.git", None),
        ("/git", "../../x/lib.git", Some("/git/x/lib.git")),
        ("/git", "ssh://git@example.org:2222/x/lib.git", Some("/git/x/lib.git")),
        ("/git", "https://example.org/git/x/lib.git", Some("/git/x/lib.git")),
        ("/git", "https://example.org/github/x/lib.git", None),
        ("/git", "../../../x/lib.git", None),
    ] {
        let parent = format!("https://example.org{root}/o/r.git").parse().unwrap();
        let url = fullsend::git::submodule_url(&parent, written);
        assert_eq!(url.as_ref().map(url::Url::path), expected, "{written} under {root:?}");
    }
}
