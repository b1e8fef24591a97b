//! Starting a sandbox on a large repository, and running a command in it.

use crate::rig::Rig;
use crate::table::{at_most, median, millis, plain};
use crate::user::{IMAGE, Unprivileged};
use crate::{cast, flow};
use fullsend::config::{Runtime, SandboxSettings};
use fullsend::domain::Sha;
use fullsend::sandbox::{Sandboxes, Service, Spec};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;
use testkit::github::MAINTAINER;

pub const AS_PODMAN_USER: &str = "as-podman-user";

pub fn measure() {
    let (cold, warm, command) = times(Runtime::Bubblewrap, None);
    at_most("Sandbox ready at a new commit, warm, 50,000 files, bubblewrap", warm, 100.0, "ms");
    plain("The same, cold", cold, "ms");
    at_most("One agent command, bubblewrap", command, 5.0, "ms");
}

/// With the older bubblewrap that `OLD_BWRAP` names, or else with one that refuses overlays.
pub fn measure_without_overlay() {
    let old = std::env::var("OLD_BWRAP").map_or(
        r#"case "$*" in *--overlay*) exit 1;; esac; exec /usr/bin/bwrap "$@""#.into(),
        |path| format!(r#"exec {} "$@""#, fullsend::sandbox::quote(&path)),
    );
    let (first, later) = flows_on_a_large_tree(Some(&old));
    at_most(
        "Issue to `ready-for-merge`, 20,000 files, bubblewrap without overlays",
        later,
        1.5,
        "s",
    );
    plain("The same, the first time", first, "s");
    let (first, later) = flows_on_a_large_tree(None);
    plain("Issue to `ready-for-merge`, 20,000 files, this computer's bubblewrap", later, "s");
    plain("The same, the first time", first, "s");
}

/// The first, and the median of later ones.
fn flows_on_a_large_tree(bwrap: Option<&str>) -> (f64, f64) {
    let mut rig = Rig::new(1, cast::play);
    let text = |file: usize| (format!("d{}/f{file}", file / 100), format!("{file}\n").repeat(50));
    let files: Vec<_> = (0..20_000).map(text).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
    rig.repos[0].push(MAINTAINER, "main", &files);
    if let Some(script) = bwrap {
        let path = rig.home().join("bin/bwrap");
        std::fs::create_dir_all(rig.home().join("bin")).unwrap();
        std::fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o755)).unwrap();
    }
    rig.start("write_interval = \"0s\"", "test = \"true\"");
    (flow::one(&rig, 0).0, median((1..6).map(|case| flow::one(&rig, case).0)))
}

/// Needs `scripts/install.d/podman.sh`.
pub fn measure_podman() {
    let user = Unprivileged::find();
    assert!(
        user.command(&std::env::current_exe().unwrap())
            .arg(AS_PODMAN_USER)
            .status()
            .unwrap()
            .success()
    );
}

pub fn measure_as_podman_user() {
    let bare = || {
        assert!(
            Command::new("podman")
                .args(["run", "--rm", "--network=none", IMAGE, "true"])
                .status()
                .unwrap()
                .success()
        )
    };
    let bare = median((0..9).map(|_| millis(bare)));
    let (_, warm, command) = times(Runtime::Podman, Some(IMAGE));
    at_most(
        &format!(
            "Sandbox ready under rootless Podman: {warm:.0} ms, against {bare:.0} ms for a bare `podman run`"
        ),
        warm / bare,
        1.5,
        "times",
    );
    at_most("One agent command, Podman", command, 5.0, "ms");
}

/// The first start, the median of later ones, and the median command, each up to a command's answer.
fn times(runtime: Runtime, image: Option<&str>) -> (f64, f64, f64) {
    let folder = tempfile::tempdir().unwrap();
    let git_dir = folder.path().join("large.git");
    let commits = large_repository(&git2::Repository::init_bare(&git_dir).unwrap());
    let sandboxes = Sandboxes::new(
        &SandboxSettings { runtime, ..Default::default() },
        &folder.path().join("cache"),
    );
    // Every real run has the egress proxy's forwarder.
    let socket = folder.path().join("service.sock");
    let _listener = std::os::unix::net::UnixListener::bind(&socket).unwrap();
    let tokio = tokio::runtime::Runtime::new().unwrap();
    let (mut starts, mut commands) = (Vec::new(), Vec::new());
    for commit in commits {
        let spec = Spec {
            image: image.map(Into::into),
            services: vec![Service { port: 3128, socket: socket.clone() }],
            ..Spec::new("practice/large".parse().unwrap(), &git_dir, commit)
        };
        let mut sandbox = None;
        let run = |sandbox: &mut Option<fullsend::sandbox::Sandbox>| {
            let command = sandbox.as_mut().unwrap().run("test -f d499/f99", Duration::from_mins(1));
            assert!(tokio.block_on(command).unwrap().passed());
        };
        starts.push(millis(|| {
            sandbox = Some(tokio.block_on(sandboxes.start(spec)).unwrap());
            run(&mut sandbox);
        }));
        commands.extend((0..20).map(|_| millis(|| run(&mut sandbox))));
        tokio.block_on(sandbox.unwrap().stop());
    }
    (starts[0], median(starts.split_off(1)), median(commands))
}

/// 500 folders of 100 files, and eleven more commits that each change one.
fn large_repository(repo: &git2::Repository) -> Vec<Sha> {
    let tree = |entries: Vec<(String, git2::Oid, i32)>| {
        let mut tree = repo.treebuilder(None).unwrap();
        entries.into_iter().for_each(|(name, id, mode)| drop(tree.insert(name, id, mode).unwrap()));
        tree.write().unwrap()
    };
    let folder = |salt: usize| {
        let file = |file| {
            (
                format!("f{file}"),
                repo.blob(format!("{salt} {file}\n").repeat(50).as_bytes()).unwrap(),
                0o100_644,
            )
        };
        tree((0..100).map(file).collect())
    };
    let mut folders: Vec<_> =
        (0..500).map(|index| (format!("d{index}"), folder(index), 0o040_000)).collect();
    let author = git2::Signature::now("maintainer", "maintainer@example.com").unwrap();
    let mut parent = None;
    let commit = |index: usize| {
        let mut edited =
            repo.treebuilder(Some(&repo.find_tree(folders[index].1).unwrap())).unwrap();
        edited
            .insert("f0", repo.blob(format!("edit {index}").as_bytes()).unwrap(), 0o100_644)
            .unwrap();
        folders[index].1 = edited.write().unwrap();
        let root = repo.find_tree(tree(folders.clone())).unwrap();
        let id = repo
            .commit(
                Some("HEAD"),
                &author,
                &author,
                "A change",
                &root,
                &parent.iter().collect::<Vec<_>>(),
            )
            .unwrap();
        parent = repo.find_commit(id).ok();
        Sha(id.to_string())
    };
    (0..12).map(commit).collect()
}
