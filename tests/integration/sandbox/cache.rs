//! The cap on the cache, and what a start costs.

use super::lab::{Flavour, Lab, PATIENCE, Sleeper, file, sh, this_test, until};
use fullsend::domain::{Sha, TroubleKind};
use fullsend::sandbox::Spec;

#[test]
fn the_least_recently_used_goes_first_and_never_what_is_in_use() {
    Flavour::Overlay.run(async |lab| {
        let (lab, mut built) = (lab.with(|settings| settings.cache_mb = 5), String::new());
        let mut prepare = async |lab: &Lab, key: &str| {
            let setup = &[fullsend::sandbox::SetupStep::whole("head -c 2000000 /dev/zero >big")];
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

#[test]
fn a_run_that_outgrows_the_cache_is_ended_even_between_commands() {
    Flavour::Overlay.run(async |lab| {
        let (lab, sleeper) = (lab.with(|settings| settings.cache_mb = 4), Sleeper::unique());
        let write = |path: &str| format!("head -c 5000000 /dev/urandom >{path}; {}", sleeper.0);
        let trouble = lab.plain().await.run(&write("big"), PATIENCE).await.unwrap_err();
        assert_eq!(trouble.kind, TroubleKind::Limit);
        assert!(trouble.problem.contains("4 MiB") && trouble.remedy.contains("cache_mb"));

        let mut sandbox = lab.plain().await;
        let later = format!("until [ -e go ]; do sleep 0.01; done; {}", write("/tmp/big"));
        sh(&mut sandbox, &format!("{} & ({later}) &", sleeper.0)).await;
        until("it runs", async || sleeper.is_running()).await;
        _ = sandbox.write_file("go", b"").await;
        until("it is ended", async || !sleeper.is_running()).await;
        assert_eq!(sandbox.run("true", PATIENCE).await.unwrap_err(), trouble);
        sandbox.stop().await;
        until("nothing is left", async || lab.count("runs") == 0).await;
    });
}

#[tokio::test]
async fn a_run_is_ended_before_it_fills_the_disk() {
    const ON_SMALL_DISK: &str = "SANDBOX_TEST_SMALL_DISK";
    if std::env::var_os(ON_SMALL_DISK).is_none() {
        let disk = tempfile::tempdir().unwrap();
        let output = std::process::Command::new("bwrap")
            .args(["--dev-bind", "/", "/", "--size", &(520 << 20).to_string(), "--tmpfs"])
            .args([disk.path(), &std::env::current_exe().unwrap()])
            .args(this_test())
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .envs(["HOME", "TMPDIR", ON_SMALL_DISK].map(|name| (name, disk.path())))
            .output()
            .unwrap();
        return assert!(
            String::from_utf8_lossy(&output.stdout).contains(" 1 passed"),
            "{output:?}"
        );
    }
    let lab = Lab::new(Flavour::Overlay);
    let mut sandbox = lab.plain().await;
    sh(&mut sandbox, "head -c 1000000 /dev/zero >small; sleep 0.5").await;
    let filling = sandbox.run("head -c 9000000 /dev/zero >big; sleep 600", PATIENCE);
    let trouble = filling.await.unwrap_err();
    assert_eq!(trouble.kind, TroubleKind::Sandbox);
    assert!(trouble.problem.contains("less than 512 MiB free"), "{trouble}");
}
