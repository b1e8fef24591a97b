//! What a project's test suite finds in a sandbox.

use super::lab::{Flavour, Lab, fails, script, sh};
use git2::{Oid, Repository, Signature};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

everywhere!(it_looks_like_a_ci_machine, git_commits_anywhere, git_knows_the_tags);

async fn it_looks_like_a_ci_machine(lab: Lab) {
    let mut sandbox = lab.plain().await;
    let seen = sh(&mut sandbox, "echo $CI $TERM $USER $LOGNAME $(id -un) $(date +%Z)").await;
    assert_eq!(seen, "true xterm agent agent agent UTC\n");
    fails(&mut sandbox, "env | grep -E '^(NO_COLOR|PAGER|GIT_EDITOR|GIT_AUTHOR_NAME)='").await;
    sh(&mut sandbox, r#"[ -x "$SHELL" ] && [ ~agent = "$HOME" ] && hostname -i"#).await;
    sh(&mut sandbox, "echo shared >/dev/shm/a && exec 5<>/dev/ptmx && test -c /dev/pts/0").await;
    let coloured = r"printf '\033[1;31mred\033[0m\033[K \033[38:5:2mgreen\033(B\033[m [1m]'";
    assert_eq!(sh(&mut sandbox, coloured).await, "red green [1m]");
}

async fn git_commits_anywhere(lab: Lab) {
    let mut sandbox = lab.plain().await;
    let commit = "git commit -q --allow-empty -m a && git log -1 --format=%an";
    let elsewhere =
        format!("cd $(mktemp -d) && git init -q --template= -b main && HOME=/none {commit}");
    assert_eq!(sh(&mut sandbox, &elsewhere).await, "fullsend\n");
    let overridden = format!("git config --global user.name Tester && {commit}");
    assert_eq!(sh(&mut sandbox, &overridden).await, "Tester\n");
}

async fn git_knows_the_tags(lab: Lab) {
    let mut spec = lab.plain_spec();
    let repository = Repository::open_bare(lab.path("repo.git")).unwrap();
    let commit = repository.find_object(Oid::from_str(&spec.commit.0).unwrap(), None).unwrap();
    let packed: String = (0..5000).map(|n| format!("{} refs/tags/n/{n}\n", spec.commit)).collect();
    fs::write(lab.path("repo.git/packed-refs"), packed).unwrap();
    let tagger = Signature::now("maintainer", "maintainer@example.com").unwrap();
    repository.tag("v1.2", &commit, &tagger, "A release", false).unwrap();
    repository.tag_lightweight("base", &commit, false).unwrap();
    let base = lab.commit(&[]);
    spec.base = Some(base.clone());
    let seen =
        "git describe; git describe --tags --match n/42; git tag | wc -l; git rev-parse base";
    assert_eq!(sh(&mut lab.start(spec).await, seen).await, format!("v1.2\nn/42\n5001\n{base}\n"));
}

/// Lays out scripts that print their own path, and links, in the home folder.
fn installed<'a>(
    files: &'a [&str],
    links: &'a [(&str, &str)],
    path: &'a [&str],
) -> impl FnOnce(&mut Command, &Path) + 'a {
    move |command, home| {
        files.iter().for_each(|file| script(&home.join(file), &format!("echo {file}")));
        for (link, target) in links {
            fs::create_dir_all(home.join(link).parent().unwrap()).unwrap();
            symlink(home.join(target), home.join(link)).unwrap();
        }
        let folders = path.iter().chain(&["/usr/bin", "/bin"]).map(|folder| home.join(folder));
        command.env("PATH", std::env::join_paths(folders).unwrap());
    }
}

#[test]
fn tools_are_reached_through_any_chain_of_links() {
    let files = [
        "pipx/poetry/bin/poetry",
        "pipx/poetry/pyvenv.cfg",
        "pythons/3.13.1/bin/python3.13",
        "sdkman/java/21/bin/java",
        "sdkman/java/21/release",
        "store/tools/bin/gradle",
        "store/tools/bin/unlisted",
    ];
    let links = [
        (".local/bin/poetry", "pipx/poetry/bin/poetry"),
        ("pipx/poetry/bin/python", "pythons/3.13/bin/python3.13"),
        ("pythons/3.13", "pythons/3.13.1"),
        ("sdkman/java/current", "sdkman/java/21"),
        ("profile", "generation"),
        ("generation", "store/tools"),
    ];
    let path = [".local/bin", "sdkman/java/current/bin", "profile/bin"];
    Flavour::Overlay.run_with(installed(&files, &links, &path), async |lab| {
        let python = std::env::home_dir().unwrap().join("pipx/poetry/bin/python");
        let all = format!("poetry; {}; $JAVA_HOME/bin/java; gradle; unlisted", python.display());
        let expected = [0, 2, 3, 5, 6].map(|index| format!("{}\n", files[index]));
        assert_eq!(sh(&mut lab.plain().await, &all).await, expected.concat());
    });
}

#[test]
fn a_conda_prefix_shows_its_packages_and_not_its_settings() {
    let files = ["c/go/bin/go", "c/conda-meta/history", "c/lib/libz", "c/share/gems", "c/.condarc"];
    let arrange = installed(&files, &[("c/bin/go", "c/go/bin/go")], &["c/bin"]);
    Flavour::Overlay.run_with(arrange, async |lab| {
        let list = format!("go; cd {}/c; ls -A", std::env::home_dir().unwrap().display());
        assert_eq!(sh(&mut lab.plain().await, &list).await, "c/go/bin/go\nbin\ngo\nlib\nshare\n");
    });
}
