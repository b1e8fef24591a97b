//! The cap on the cache, and what a start costs.

use super::lab::{Flavour, Lab, file, sh, until};
use fullsend::domain::{Sha, TroubleKind};
use fullsend::sandbox::Spec;

#[test]
fn the_least_recently_used_goes_first_and_never_what_is_in_use() {
    Flavour::Overlay.run(async |lab| {
        let (lab, mut built) = (lab.with(|settings| settings.cache_mb = 5), String::new());
        let mut prepare = async |lab: &Lab, key: &str| {
            let setup = "head -c 2000000 /dev/zero >big; echo";
            let note = |_: &str| built += key;
            let environment = lab.sandboxes.prepare(lab.plain_spec(), setup, key, note).await.ok();
            lab.start(Spec { environment: environment.clone(), ..lab.plain_spec() })
                .await
                .stop()
                .await;
            environment
        };
        for key in ["a", "b", "a", "c", "a"] {
            prepare(&lab, key).await;
        }
        let in_use = prepare(&lab, "b").await;
        assert_eq!(built, "abcb");

        let lab = lab.with(|settings| settings.cache_mb = 1);
        lab.sandboxes.sweep().await;
        assert_eq!(lab.count("layers"), 1);
        drop(in_use);
        lab.sandboxes.sweep().await;
        assert_eq!(lab.count("layers"), 0);
    });
}

#[test]
fn a_commit_that_is_missing_or_too_large_is_refused() {
    Flavour::Overlay.run(async |lab| {
        let lab = lab.with(|settings| settings.cache_mb = 1);
        let large = lab.commit(&[file("big", vec![0; 2 << 20])]);
        for (commit, kind) in [(large, TroubleKind::Limit), (Sha("1".repeat(40)), TroubleKind::Git)]
        {
            assert_eq!(lab.sandboxes.start(lab.spec(&commit)).await.err().unwrap().kind, kind);
        }
        until("nothing is left", async || lab.count("runs") + lab.count("layers") == 0).await;
    });
}

#[test]
fn a_distant_commit_gets_a_checkout_of_its_own() {
    Flavour::Overlay.run(async |lab| {
        lab.plain().await.stop().await;
        let files: Vec<_> = (0..1100).map(|number| file(format!("{number}"), "")).collect();
        assert_eq!(sh(&mut lab.start_with(&files).await, "ls | wc -l").await, "1100\n");
        assert_eq!(lab.count("layers"), 2);
    });
}
