//! Commits going in, and changes coming out.

use super::lab::{Flavour, Lab, deleted, file, link, program, sh};
use fullsend::domain::{FileChange, Sha, TroubleKind};
use fullsend::sandbox::{MAX_EXPORT_FILES, MAX_FILE_BYTES, Spec};
use std::collections::BTreeMap;

everywhere!(
    every_kind_of_change_is_exported,
    what_git_ignores_is_left_out,
    an_ignored_file_that_git_was_told_to_add_is_kept,
    an_export_past_a_limit_is_refused,
    applied_changes_come_back_out,
    git_works_inside,
    submodules_are_laid_out_and_not_exported,
    any_commit_can_be_reached_from_any_other,
);

async fn every_kind_of_change_is_exported(lab: Lab) {
    let names = ["edit", "gone", "mode", "same", "to-dir", "to-fifo", "dir/a", "redo/a", "redo/b"];
    let mut sandbox = lab.start_with(&names.map(|name| file(name, "1\n"))).await;
    assert_eq!(sandbox.export().await.unwrap(), []);
    let script = r"set -e; echo 2 >edit; rm gone; chmod +x mode; echo 1 >same; ln -s ../x link
        rm to-dir to-fifo; mkdir to-dir empty; echo 2 >to-dir/a; mkfifo to-fifo fifo
        rm -r dir redo; echo 2 >dir; mkdir redo; echo 1 >redo/a; echo 2 >$(printf 'caf\351')
        mkdir -p nested/.git; echo 2 >nested/.git/config";
    sh(&mut sandbox, script).await;
    let expected = [
        file(b"caf\xe9", "2\n"),
        file("dir", "2\n"),
        deleted("dir/a"),
        file("edit", "2\n"),
        deleted("gone"),
        link("link", "../x"),
        program("mode", "1\n"),
        deleted("redo/b"),
        deleted("to-dir"),
        file("to-dir/a", "2\n"),
        deleted("to-fifo"),
    ];
    assert_eq!(sandbox.export().await.unwrap(), expected);
    assert_eq!(sandbox.export().await.unwrap(), expected);
}

async fn what_git_ignores_is_left_out(lab: Lab) {
    let mut sandbox = (lab.start_with(&[
        file(".gitignore", "\u{feff}*.log\r\n/build/\r\n"),
        file("build/tracked", "1\n"),
        file("sub/.gitignore", "!keep.log\n/only-here\n"),
    ]))
    .await;
    let script = "mkdir -p sub/build new; echo 2 >build/tracked; echo out >new/.gitignore
        touch a.log build/new sub/keep.log sub/b.log sub/only-here sub/build/only-here new/out";
    sh(&mut sandbox, script).await;
    let expected = [
        file("build/tracked", "2\n"),
        file("new/.gitignore", "out\n"),
        file("sub/build/only-here", ""),
        file("sub/keep.log", ""),
    ];
    assert_eq!(sandbox.export().await.unwrap(), expected);
}

async fn an_ignored_file_that_git_was_told_to_add_is_kept(lab: Lab) {
    let mut sandbox = lab.start_with(&[file(".gitignore", "*.log\nout/\n")]).await;
    let long = format!("out/{}.log", "x".repeat(200));
    let script = format!(
        "mkdir -p out/a target; touch a.log b.log out/a/kept out/a/not target/CACHEDIR.TAG {long}
         git add -A; git add -f {long} out/a/kept; touch z.log; git add -f z.log; git add -fN a.log"
    );
    sh(&mut sandbox, &script).await;
    let expected = ["a.log", "out/a/kept", &long, "z.log"].map(|path| file(path, ""));
    for version in [3, 4] {
        sh(&mut sandbox, &format!("git update-index --index-version {version}")).await;
        assert_eq!(sandbox.export().await.unwrap(), expected);
    }
    for spoil in ["mv index real; ln -s real index", "mkfifo index", "truncate -s 9G index"] {
        sh(&mut sandbox, &format!("cd .git; {spoil}")).await;
        assert_eq!(sandbox.export().await.unwrap(), []);
        sh(&mut sandbox, "rm .git/index").await;
    }
}

#[test]
fn a_damaged_index_does_not_stop_an_export() {
    Flavour::Overlay.run(async |lab| {
        let mut sandbox = lab.start_with(&[file(".gitignore", "*.log")]).await;
        let mut random = fastrand::Rng::with_seed(3);
        for version in [2, 4] {
            let add = "rm .git/index; touch a.log b.log new; git add -f a.log .gitignore";
            sh(&mut sandbox, &format!("{add}; git update-index --index-version {version}")).await;
            let index = sandbox.read_file(".git/index", 1000).await.unwrap().unwrap();
            for _ in 0..100 {
                let mut damaged = index.clone();
                damaged.truncate(random.usize(1..index.len() * 3));
                for _ in 0..random.usize(..6) {
                    let at = random.usize(..damaged.len());
                    damaged[at] = random.choice([0, 0xff, 0x80, 0x40, 4]).unwrap();
                }
                sandbox.write_file(".git/index", &damaged).await.unwrap();
                let changes = sandbox.export().await.unwrap();
                assert!(changes.ends_with(&[file("new", "")]) && changes.len() <= 2);
            }
        }
    });
}

async fn an_export_past_a_limit_is_refused(lab: Lab) {
    let mut sandbox = lab.plain().await;
    for (command, cause) in [
        (
            format!("truncate -s {} big", MAX_FILE_BYTES * 100),
            "\"big\" is over the limit of 100 MiB",
        ),
        ("truncate -s 70M big a b".into(), "limit of 200 MiB"),
        (format!("rm big a b; mkdir -p {}", "d/".repeat(200)), "more than 128 deep"),
    ] {
        sh(&mut sandbox, &command).await;
        let trouble = sandbox.export().await.unwrap_err();
        assert!(trouble.kind == TroubleKind::Limit && trouble.problem.contains(cause), "{trouble}");
    }
}

#[test]
fn an_export_of_too_many_files_is_refused() {
    Flavour::Overlay.run(async |lab| {
        let mut sandbox = lab.plain().await;
        sh(&mut sandbox, &format!("seq {MAX_EXPORT_FILES} | xargs touch")).await;
        assert_eq!(sandbox.export().await.unwrap().len(), MAX_EXPORT_FILES);
        sh(&mut sandbox, "touch one-more").await;
        assert_eq!(sandbox.export().await.unwrap_err().kind, TroubleKind::Limit);
        sandbox.stop().await;
    });
}

async fn applied_changes_come_back_out(lab: Lab) {
    let before = [file(".gitignore", "out/"), file("a", "1"), file("d/x", "1"), link("l", "d")];
    let mut sandbox = lab.start_with(&before).await;
    let changes = [
        file("-rf\n", "2"),
        deleted("a"),
        program("a/b", "2"),
        link("d", "/etc"),
        deleted("d/x"),
        file("l", "2"),
        file("out/merged", "2"),
    ];
    sandbox.apply(&[]).await.unwrap();
    sandbox.apply(&changes).await.unwrap();
    assert_eq!(sandbox.export().await.unwrap(), changes);
    for path in ["../out", "/tmp/out", ".git/config", "a/../../out", ""] {
        let problem = sandbox.apply(&[file(path, "x")]).await.unwrap_err().problem;
        assert!(problem.contains("not a path in a checkout"), "{problem}");
    }
}

async fn git_works_inside(lab: Lab) {
    let base = lab.commit(&[file("a", "1\n"), file("d/b", "1\n"), file("d.c", "1\n")]);
    lab.start(lab.spec(&base)).await.stop().await;
    let head = lab.commit(&[file("a", "2\n"), link("d/l", "b"), file("d.c", "1\n")]);
    let mut sandbox = lab.start(Spec { base: Some(base), ..lab.spec(&head) }).await;
    // Git need not read a file that the cached checkout already had.
    assert_eq!(sh(&mut sandbox, "git diff-files --name-only").await, "a\nd/l\n");
    assert_eq!(
        sh(&mut sandbox, "git status --short; git log --format=%H").await,
        format!("{head}\n")
    );
    assert_eq!(sh(&mut sandbox, "git diff --name-status base").await, "M\ta\nD\td/b\nA\td/l\n");
    assert_eq!(sh(&mut sandbox, "git show base:a").await, "1\n");
    let status = sh(&mut sandbox, "echo 3 >d.c; git status --short; git commit -qam mine").await;
    assert_eq!(status, " M d.c\n");
    assert_eq!(sandbox.export().await.unwrap(), [file("d.c", "3\n")]);
}

async fn submodules_are_laid_out_and_not_exported(lab: Lab) {
    for name in ["one", "two"] {
        let pinned = lab.commit(&[file(name, "")]);
        let commit = lab.commit_with_submodules(&[file("a", "")], &[("deps/lib", &pinned)]);
        let submodules = vec![("deps/lib".into(), lab.path("repo.git"), pinned)];
        let mut sandbox = lab.start(Spec { submodules, ..lab.spec(&commit) }).await;
        let listing = sh(&mut sandbox, "ls deps/lib; git status --short; touch deps/lib/x").await;
        assert_eq!(listing, format!("{name}\n"));
        assert_eq!(sandbox.export().await.unwrap(), []);
    }
}

/// Starts at one random commit from the cached checkout of another, and has git make a third.
async fn any_commit_can_be_reached_from_any_other(lab: Lab) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut random_commit = || -> (Sha, BTreeMap<Vec<u8>, FileChange>) {
        let (mut files, mut pending) = (Vec::new(), vec![String::new()]);
        while let Some(folder) = pending.pop() {
            for path in ["a", "a.b", "c"].map(|name| format!("{folder}{name}")) {
                match random.u8(..7) {
                    0 => files.push(file(path, "1")),
                    1 => files.push(file(path, "2")),
                    2 => files.push(program(&path, "1")),
                    3 => files.push(link(&path, "c")),
                    4 | 5 if folder.len() < 5 => pending.push(path + "/"),
                    _ => {}
                }
            }
        }
        (lab.commit(&files), files.into_iter().map(|file| (file.path.clone(), file)).collect())
    };
    for _ in 0..12 {
        let ((start, before), (goal, after)) = (random_commit(), random_commit());
        let mut sandbox = lab.start(lab.spec(&start)).await;
        assert_eq!(sh(&mut sandbox, "git status --short").await, "");
        assert_eq!(sandbox.export().await.unwrap(), []);
        sh(&mut sandbox, &format!("git checkout -q {goal}")).await;
        let mut expected: BTreeMap<_, _> =
            before.keys().map(|path| (path, deleted(str::from_utf8(path).unwrap()))).collect();
        expected.extend(after.iter().map(|(path, file)| (path, file.clone())));
        expected.retain(|path, change| before.get(*path) != Some(change));
        assert_eq!(sandbox.export().await.unwrap(), expected.into_values().collect::<Vec<_>>());
        sandbox.stop().await;
    }
    assert_eq!(lab.count("layers"), 1);
}
