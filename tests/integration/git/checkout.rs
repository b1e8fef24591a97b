use super::support::*;
use fullsend::domain::{FileContent, Sha};
use fullsend::git::{checkout_into, origin_of_current_checkout};
use std::fs;

const BRANCH: &str = "fullsend/issue-1";

fn checkout(local: &Local, commit: &Sha) -> Result<(), String> {
    checkout_into(&local.clone, local.mirror.path(), commit, BRANCH).map_err(|it| it.problem)
}

#[test]
fn the_origin_is_found_from_a_folder_below() {
    let local = Local::new();
    assert_eq!(origin_of_current_checkout(&local.clone), None);
    git(&local.clone, &["remote", "add", "origin", "git@example.org:o/r.git"]);
    fs::create_dir(local.clone.join("src")).unwrap();
    let origin = origin_of_current_checkout(&local.clone.join("src"));
    assert_eq!(origin.as_deref(), Some("git@example.org:o/r.git"));
}

#[tokio::test]
async fn the_branch_is_made_and_moved_on_and_no_hook_runs() {
    let local = Local::new();
    git(&local.clone, &["config", "core.hooksPath", "hooks"]);
    let hook = FileContent::File { bytes: b"#!/bin/sh\ntouch ran\n".into(), executable: true };
    let first = local.draft(&local.root, [change("hooks/post-checkout", hook)]).await;
    let second = local.draft(&first, [file("a.txt", "new")]).await;
    for commit in [&first, &second, &second] {
        checkout(&local, commit).unwrap();
        assert_eq!(git(&local.clone, &["rev-parse", "HEAD"]), commit.0);
        assert_eq!(git(&local.clone, &["status", "-sb"]), format!("## {BRANCH}"));
    }
    git(&local.clone, &["fsck"]);
}

#[tokio::test]
async fn local_work_is_never_lost() {
    let local = Local::new();
    let commit = local.draft(&local.root, [file("a.txt", "new"), file("b.txt", "new")]).await;
    let refused = |because: &str| {
        let before = git(&local.clone, &["status", "-sb", "--ignored"]);
        let problem = checkout(&local, &commit).unwrap_err();
        assert!(problem.contains(because), "{problem}");
        assert_eq!(git(&local.clone, &["status", "-sb", "--ignored"]), before);
    };
    fs::write(local.clone.join("b.txt"), "mine").unwrap();
    refused("does not track");
    fs::write(local.clone.join(".git/info/exclude"), "b.txt").unwrap();
    refused("does not track");
    fs::remove_file(local.clone.join("b.txt")).unwrap();
    fs::write(local.clone.join("a.txt"), "mine").unwrap();
    refused("uncommitted");
    git(&local.clone, &["checkout", "-q", "--detach"]);
    git(&local.clone, &["commit", "-qam", "Mine"]);
    refused("on no branch");
    git(&local.clone, &["branch", BRANCH]);
    refused("has commits");
    git(&local.clone, &["worktree", "add", "-q", "../other", BRANCH]);
    refused("another worktree");
    git(&local.clone, &["sparse-checkout", "set", "src"]);
    refused("sparse");
}
