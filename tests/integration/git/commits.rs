use super::support::*;
use fullsend::domain::{FileContent, Sha, TroubleKind};
use fullsend::git::{Drafted, Mirror, NewCommit, check_identity};
use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

#[tokio::test]
async fn modes_links_and_odd_names_are_kept() {
    let local = Local::new();
    let changes = [
        change("a.txt", FileContent::Deleted),
        change("bin/run", FileContent::File { bytes: b"\0\x01".into(), executable: true }),
        file(b"caf\xe9", "latin"),
        change("link", FileContent::Link(b"/outside/file".into())),
    ];
    let draft = local.draft(&local.root, changes.clone()).await;
    let listing = local.git(&["ls-tree", "-r", "--format=%(objectmode) %(path)", draft.as_str()]);
    assert_eq!(listing, "100755 bin/run\n100644 \"caf\\351\"\n120000 link");
    assert_eq!(local.mirror.changes(&local.root, &draft).await.unwrap(), changes);
    assert_eq!(local.draft(&local.root, changes).await, draft);
    assert_eq!(local.draft(&draft, [file(b"caf\xe9", "latin")]).await, draft);
}

#[tokio::test]
async fn paths_that_git_must_not_hold_are_refused() {
    let local = Local::new();
    let deep = "d/".repeat(500) + "f";
    let paths = [".git/config", "a/.GIT/hooks/x", ".git", "git~1/x", ".git./x", ".g\u{200c}it/x"];
    let paths = paths.into_iter().chain(["../x", "/x", "a//b", "a/", "a/./b", "", "a\0b", &deep]);
    let link = change("sub/.gitmodules", FileContent::Link(b"x".into()));
    for change in paths.map(|path| file(path, "x")).chain([link]) {
        let drafted = local.mirror.draft(&local.root, vec![change.clone()]).await.unwrap();
        assert!(matches!(drafted, Drafted::Refused(_)), "{change:?}");
    }
    local.draft(&local.root, [file(".gitignore", "x"), file("a.git/b c", "x")]).await;
}

#[tokio::test]
async fn line_ends_are_stored_as_git_would_store_them() {
    let local = Local::new();
    let paths = "a.rs a.bat a.png plain sub/auto sub/nul sub/cr sub/odd sub/raw.rs old.rs \
        sub/new/.gitattributes sub/new/a.csv";
    let paths: Vec<_> = paths.split(' ').collect();
    let bytes = |path: &str| match path {
        "sub/nul" => "\0\r\n",
        "sub/cr" => "%PDF\rx\r\n",
        "sub/odd" => "\x01\r\n",
        "sub/new/.gitattributes" => "*.csv -text\n",
        _ => "one\r\ntwo\r\n",
    };
    let write = |path: &str, text: &str| std::fs::write(local.clone.join(path), text).unwrap();
    std::fs::create_dir_all(local.clone.join("sub/new")).unwrap();
    write("old.rs", "before\r\n");
    git(&local.clone, &["add", "."]);
    write(".gitattributes", "*.rs text\n*.bat eol=crlf\n*.png binary\nold.rs text=auto\n");
    write("sub/.gitattributes", "* text=auto\nraw.rs -text\n");
    git(&local.clone, &["add", ".gitattributes", "sub"]);
    let base = local.commit_staged();
    paths.iter().for_each(|path| write(path, bytes(path)));
    git(&local.clone, &["add", "."]);
    let by_git = local.commit_staged();
    let draft =
        local.draft(&base, Vec::from_iter(paths.iter().map(|path| file(path, bytes(path))))).await;
    assert_eq!(local.mirror.changed_paths(&by_git, &draft).await.unwrap(), [""; 0]);
    assert_eq!(local.mirror.read_file(&draft, "a.rs").await.unwrap().unwrap(), b"one\ntwo\n");
}

#[tokio::test]
async fn content_never_takes_the_place_of_an_lfs_pointer() {
    let local = Local::new();
    let base = local.draft(&local.root, [file(".gitattributes", "*.png filter=lfs -text\n")]).await;
    let drafted = local.mirror.draft(&base, vec![file("shots/a.png", "\0PNG")]).await.unwrap();
    assert!(matches!(drafted, Drafted::Refused(why) if why.contains("Git LFS")));
    let moved = file("b.png", "version https://git-lfs.github.com/spec/v1\n");
    assert_ne!(local.draft(&base, [moved, file("a.jpg", "\0")]).await, base);
}

#[tokio::test]
async fn a_submodule_stays_pinned() {
    let local = Local::new();
    let pin = format!("160000,{},vendor/lib", "1".repeat(40));
    git(&local.clone, &["update-index", "--add", "--cacheinfo", &pin]);
    let base = local.commit_staged();
    for edit in [file("vendor/lib/x", "x"), change("vendor/lib", FileContent::Deleted)] {
        assert_eq!(local.draft(&base, [edit]).await, base);
    }
}

/// Names are few, so files and folders keep taking each other's place.
#[tokio::test]
async fn any_tree_can_become_any_other() {
    let (local, mut random) = (Local::new(), fastrand::Rng::with_seed(3));
    let (mut commit, mut files) = (local.root.clone(), BTreeMap::from([("a.txt".to_owned(), 0)]));
    for _ in 0..40 {
        let mut next = BTreeMap::<String, u8>::new();
        for _ in 0..random.usize(0..5) {
            let names: Vec<_> =
                (0..random.usize(1..4)).map(|_| ["a", "b"][random.usize(..2)]).collect();
            let path = names.join("/");
            if !next.keys().any(|other| other.starts_with(&path) || path.starts_with(other)) {
                next.insert(path, random.u8(1..3));
            }
        }
        let gone = files.keys().filter(|path| !next.contains_key(*path));
        let mut changes: Vec<_> = gone.map(|path| change(path, FileContent::Deleted)).collect();
        let new = next.iter().filter(|(path, byte)| files.get(*path) != Some(byte));
        changes.extend(new.map(|(path, byte)| file(path, [*byte])));
        random.shuffle(&mut changes);
        (commit, files) = (local.draft(&commit, changes).await, next);
        let listed = local.git(&["ls-tree", "-r", "--name-only", commit.as_str()]);
        assert!(listed.lines().eq(files.keys()), "{listed} is not {files:?}");
        for (path, byte) in &files {
            assert_eq!(local.mirror.read_file(&commit, path).await.unwrap(), Some(vec![*byte]));
        }
    }
    local.git(&["fsck", "--strict"]);
}

#[tokio::test]
async fn a_missing_commit_is_named() {
    let local = Local::new();
    for text in ["1".repeat(40), local.root.short().into(), "HEAD".into(), String::new()] {
        let missing = Sha(text);
        assert!(!local.mirror.contains(&missing).await);
        let trouble = local.mirror.patch(&local.root, &missing).await.unwrap_err();
        assert!(trouble.problem.starts_with(&format!("Commit {} is not in", missing.short())));
    }
}

#[tokio::test]
async fn a_half_made_mirror_is_completed_and_keeps_its_commits() {
    let local = Local::new();
    for name in ["config", "config.lock", "HEAD", "HEAD.lock"] {
        std::fs::write(local.mirror.path().join(name), "").unwrap();
    }
    assert!(Mirror::open(local.mirror.path()).unwrap().contains(&local.root).await);
}

async fn commit(local: &Local) -> Result<Sha, fullsend::domain::Trouble> {
    let draft = local.draft(&local.root, [file("b", "b")]).await;
    local.mirror.commit(new_commit(&draft, &local.root)).await
}

fn configure(home: &Path, more: &str) {
    let person = "[user]\nname = maintainer\nemail = maintainer@example.org\n";
    std::fs::write(home.join(".gitconfig"), format!("{person}{more}")).unwrap();
}

#[tokio::test]
async fn a_commit_has_the_users_name_a_trace_and_words_that_cannot_act() {
    let Some(home) = own_home() else { return };
    let local = Local::new();
    let author = |sha: &Sha| local.git(&["log", "-1", "--format=%an %ae %cn", sha.as_str()]);
    assert_eq!(author(&commit(&local).await.unwrap()), "account account@example.org account");
    assert_eq!(check_identity().await.unwrap().author, None);

    configure(&home, "");
    let draft = local.draft(&local.root, [file("b", "b")]).await;
    let words = NewCommit {
        subject: "Fixes #3\nfor @reporter [skip ci]".into(),
        body: "closes #4\n\nFullsend-Trace: other\nCo-authored-by: x <x@example.org>".into(),
        ..new_commit(&draft, &local.root)
    };
    let made = local.mirror.commit(words).await.unwrap();
    assert_eq!(author(&made), "maintainer maintainer@example.org maintainer");
    let message = local.git(&["log", "-1", "--format=%B", made.as_str()]);
    for acting in ["Fixes #3", "closes #4", "@reporter", "[skip ci]", "Co-authored-by:"] {
        assert!(!message.contains(acting), "{message}");
    }
    let trailers = local.git(&["log", "-1", "--format=%(trailers)", made.as_str()]);
    assert_eq!(trailers, "Fullsend-Trace: trace-1");

    local.git(&["gc", "-q", "--prune=now"]);
    git(&local.clone, &["fetch", "-q", local.mirror.path().to_str().unwrap(), made.as_str()]);
}

fn succeeds(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

async fn git_verifies_a_new_commit(format: &str) {
    assert_eq!(check_identity().await.unwrap().signing.as_deref(), Some(format));
    let local = Local::new();
    let made = commit(&local).await.unwrap();
    let mut git = Command::new("git");
    succeeds(git.current_dir(local.mirror.path()).args(["verify-commit", made.as_str()]));
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn commits_are_signed_with_ssh() {
    let Some(home) = own_home() else { return };
    let key = home.join("key");
    succeeds(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f"]).arg(&key));
    let public = std::fs::read_to_string(key.with_extension("pub")).unwrap();
    std::fs::write(home.join("signers"), format!("maintainer@example.org {public}")).unwrap();
    let ssh = "[gpg]\nformat = ssh\n[gpg \"ssh\"]\nallowedSignersFile = ~/signers\n";
    configure(&home, &format!("signingkey = ~/key\n[commit]\ngpgsign = true\n{ssh}"));
    git_verifies_a_new_commit("ssh").await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn commits_are_signed_with_gpg() {
    let Some(home) = own_home() else { return };
    let user = "maintainer <maintainer@example.org>";
    let generate = ["--batch", "--passphrase", "", "--quick-generate-key", user, "ed25519"];
    succeeds(Command::new("gpg").args(generate));
    configure(&home, "[commit]\ngpgsign = true\n");
    git_verifies_a_new_commit("openpgp").await;
    succeeds(Command::new("gpgconf").args(["--kill", "gpg-agent"]));
}

#[tokio::test]
async fn failed_signing_never_falls_back_to_an_unsigned_commit() {
    let Some(home) = own_home() else { return };
    configure(&home, "[commit]\ngpgsign = true\n[gpg]\nprogram = false\n");
    let trouble = commit(&Local::new()).await.unwrap_err();
    assert_eq!(trouble.kind, TroubleKind::Git);
    assert!(trouble.problem.starts_with("The commit cannot be signed: false ended"), "{trouble}");
    assert_eq!(check_identity().await.unwrap_err(), trouble);
}
