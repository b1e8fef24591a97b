use super::support::*;
use fullsend::domain::Sha;
use fullsend::git::Needed;
use std::time::{Duration, SystemTime};

/// A draft that is large enough to be worth a prune.
async fn large(local: &Local, seed: u64) -> Sha {
    let mut bytes = vec![0; 17 << 20];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    local.draft(&local.root, [file("large", bytes)]).await
}

async fn prune(local: &Local, commits: &[&Sha], since: SystemTime) {
    let commits = commits.iter().copied().cloned().collect();
    local.mirror.prune(Needed { commits, branch: "main".into(), since }).await.unwrap();
    local.git(&["fsck", "--full"]);
}

#[tokio::test]
async fn only_what_nothing_needs_is_pruned() {
    let local = Local::new();
    let small = async |parent: &Sha, name: &str| local.draft(parent, [file(name, name)]).await;
    let [parent, allowed, merged, rewritten, unneeded] = [
        small(&local.root, "parent").await,
        small(&local.root, "allowed").await,
        small(&local.root, "merged").await,
        small(&local.root, "rewritten").await,
        small(&local.root, "unneeded").await,
    ];
    let named = small(&parent, "named").await;
    local.git(&["update-ref", "refs/fullsend/allowed/key", allowed.as_str()]);
    // A fetched commit whose tree the server knew to be here.
    let squashed = local.git(&["commit-tree", "-mSquashed", &format!("{merged}^{{tree}}")]);
    let pack = format!("echo {squashed} | git pack-objects -q objects/pack/pack");
    local.git(&["-c", &format!("alias.pack=!{pack}"), "pack"]);
    local.git(&["prune-packed"]);
    local.mirror.keep(&unneeded).await.unwrap();
    let later = || SystemTime::now() + Duration::from_secs(1);
    prune(&local, &[], later()).await;
    assert!(local.mirror.contains(&unneeded).await, "little garbage stays");

    let garbage = large(&local, 1).await;
    local.mirror.keep(&garbage).await.unwrap();
    let since = later();
    // An object that is written again gets a time in whole seconds.
    tokio::time::sleep(Duration::from_millis(2100)).await;
    assert_eq!(small(&local.root, "rewritten").await, rewritten);
    prune(&local, &[&named, &Sha("1".repeat(40))], since).await;
    for stays in [&named, &parent, &allowed, &rewritten] {
        assert!(local.mirror.contains(stays).await);
    }
    for goes in [&garbage, &unneeded, &merged] {
        assert!(!local.mirror.contains(goes).await);
    }
    assert_eq!(local.git(&["show", &format!("{squashed}:merged")]), "merged");
    assert!(!local.mirror.may_hold_garbage());
}
