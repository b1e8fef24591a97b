//! Without an overlay, one copy serves run after run, and none can tell.

use super::lab::{Flavour, Lab, file, link, program, script, sh, until};
use fullsend::sandbox::{Sandbox, Spec, WorkspaceKind};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Does what no common command does, to the path that it is given.
const MEDDLER: &str = r#"
    #include <fcntl.h>
    #include <sys/mman.h>
    #include <sys/xattr.h>
    int main(int count, char **words) {
        if (*words[1] == 'x') return setxattr(words[2], "user.note", "1", 1, 0);
        if (*words[1] == 'l') return listxattr(words[2], 0, 0) > 0;
        char *map = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, open(words[2], O_RDWR), 0);
        return map == MAP_FAILED || !++*(volatile char *)map;
    }"#;
/// All that a run can see of its files, but for inode numbers and times of change and access.
const SURVEY: &str = r"find . ~ /tmp /scratch /dev/shm -name .git -prune -o -path '/tmp/.tmp*' -prune \
    -o \( -type f -printf '%p %m %n %T@ ' -exec cksum {} \; -o -printf '%p %y %m %l\n' \) \
    -exec meddle list {} \; -o -printf '%p has attributes\n' | sort; git status --short";

fn spares(lab: &Lab) -> Vec<PathBuf> {
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let layers = inside(lab.path("cache/layers"));
    layers.flat_map(|layer| inside(layer.path().join("spares"))).map(|it| it.path()).collect()
}

async fn settled(lab: &Lab, count: usize) -> Vec<PathBuf> {
    let is_ready = |spare: &PathBuf| spare.join("ready").exists();
    until("they are ready", async || spares(lab).into_iter().filter(is_ready).count() == count)
        .await;
    spares(lab)
}

async fn inode(sandbox: &mut Sandbox) -> String {
    sh(sandbox, "stat -c '%i %w' still/same").await
}

fn project(lab: &Lab) -> Spec {
    fs::write(lab.path("meddle.c"), MEDDLER).unwrap();
    let mut build = Command::new("cc");
    assert!(
        build.current_dir(lab.path("")).args(["meddle.c", "-omeddle"]).status().unwrap().success()
    );
    let files = ["a", "d/a", "d/e/a", "f/a", "still/same"].map(|path| file(path, path));
    let files = [&files[..], &[program("d/run", "true"), link("l", "a")]].concat();
    Spec { programs: vec![lab.path("meddle")], ..lab.spec(&lab.commit(&files)) }
}

async fn no_run_leaves_a_trace(lab: Lab) {
    const PLACES: [&str; 10] = ["a", "d/a", "d/e/a", "d/run", "l", "d", "d/e", "f", ".", "~"];
    const ACTS: [&str; 14] = [
        "touch -r P /tmp/time; printf Z 1<>P; touch -r /tmp/time P",
        "meddle map P",
        "meddle xattr P",
        "chmod 0 P",
        "chmod a-w,g+s P",
        "touch -d 2001-01-01 P",
        "ln P ~/linked",
        "ln -f P f/a",
        "rm -rf P",
        "rm -rf P; ln -s /scratch P",
        "rm -rf P; mkdir -p P/new; chmod 500 P",
        "mkfifo P/fifo; mkdir P/.git; touch P/.git/new",
        "mv P moved; mv f P; mv moved f",
        "mv P moved; mv moved P",
    ];
    let (spec, mut random) = (project(&lab), fastrand::Rng::with_seed(5));
    let mut sandbox = lab.start(spec.clone()).await;
    let (pristine, first) = (sh(&mut sandbox, SURVEY).await, inode(&mut sandbox).await);
    assert!(pristine.contains("./d/e/a 644 1 ") && !pristine.contains("attributes"), "{pristine}");
    for round in 0..60 {
        let act = |index: usize| {
            ACTS[(round + index * 5) % ACTS.len()].replace('P', random.choice(PLACES).unwrap())
        };
        let acts = (0..=round % 3).map(act).collect::<Vec<_>>().join("; ");
        sh(&mut sandbox, &format!("{acts}; true")).await;
        sandbox.stop().await;
        sandbox = lab.start(spec.clone()).await;
        assert_eq!(sh(&mut sandbox, SURVEY).await, pristine, "after {acts}");
        assert_eq!(sandbox.export().await.unwrap(), []);
        assert_eq!(inode(&mut sandbox).await, first, "an untouched file is not copied again");
    }
}

#[test]
fn no_run_leaves_a_trace_in_the_next() {
    Flavour::Copy.run(no_run_leaves_a_trace);
}

/// Root passes over permissions, so only another user meets what a run has locked.
#[test]
#[ignore = "needs scripts/test --all"]
fn no_run_leaves_a_trace_for_an_ordinary_user() {
    let old = |_: &mut Command, home: &Path| {
        let refuse = r#"case "$*" in *--overlay*) exit 1;; esac; exec /usr/bin/bwrap "$@""#;
        script(&home.join("bin/bwrap"), refuse);
    };
    Flavour::Unprivileged.run_with(old, no_run_leaves_a_trace);
}

#[test]
fn an_edit_that_keeps_size_and_time_is_exported() {
    Flavour::Copy.run(async |lab| {
        assert_eq!(lab.sandboxes.probe(None).await.unwrap().workspace, WorkspaceKind::ReusedCopy);
        let spec = project(&lab);
        for _ in 0..5 {
            let mut sandbox = lab.start(spec.clone()).await;
            let edit = "printf Z 1<>a; touch -r f/a a; meddle map d/a; ln d/e/a /workspace/.git/a";
            sh(&mut sandbox, &format!("{edit}; true")).await;
            assert_eq!(sandbox.export().await.unwrap(), [file("a", "Z"), file("d/a", "e/a")]);
            sandbox.stop().await;
        }
    });
}

#[test]
fn a_spare_that_was_left_half_restored_is_finished() {
    Flavour::Copy.run(async |lab| {
        let spec = project(&lab);
        let mut sandbox = lab.start(spec.clone()).await;
        let pristine = sh(&mut sandbox, SURVEY).await;
        sandbox.stop().await;
        let spare = settled(&lab, 1).await.remove(0);
        fs::remove_file(spare.join("ready")).unwrap();
        fs::rename(spare.join("tree/d"), spare.join("renewed")).unwrap();
        fs::write(spare.join("tree/a"), "Z").unwrap();
        let mut sandbox = lab.start(spec).await;
        assert_eq!(sh(&mut sandbox, SURVEY).await, pristine);
        assert!(spares(&lab).is_empty());
    });
}

#[test]
fn runs_at_once_get_a_copy_each_and_spares_go_before_layers() {
    Flavour::Copy.run(async |lab| {
        let spec = lab.spec(&lab.commit(&[file("big", vec![1; 2 << 20])]));
        let (mut one, mut other) = (lab.start(spec.clone()).await, lab.start(spec).await);
        sh(&mut one, "rm big").await;
        sh(&mut other, "test -f big").await;
        tokio::join!(one.stop(), other.stop());
        settled(&lab, 2).await;
        let mut lab = lab;
        for (cap, left) in [(7, 2), (5, 1), (3, 0)] {
            lab = lab.with(|settings| settings.cache_mb = cap);
            until("it is trimmed", async || {
                lab.sandboxes.sweep().await;
                spares(&lab).len() <= left
            })
            .await;
            assert_eq!((spares(&lab).len(), lab.count("layers")), (left, 1));
        }
    });
}
