use super::{check, lines};
use crate::sandbox::lab::{Flavour, PATIENCE, file};
use fullsend::project::reports::run_suite;
use std::time::{Duration, Instant};

#[test]
fn a_command_runs_as_it_would_without_the_hooks() {
    Flavour::Overlay.run(async |lab| {
        let mut sandbox = lab.start_with(&[file("README", "")]).await;
        for command in [
            "echo 'ok: x' $0 $# $SHLVL; printf 'FAILED: y'; exit 3",
            "if",
            "missing",
            "set | grep -c ^hooks=",
        ] {
            let suite = run_suite(&mut sandbox, command, PATIENCE, |_| ()).await.unwrap();
            assert_eq!(suite.run, sandbox.run(command, PATIENCE).await.unwrap());
            assert_eq!(suite.report, None);
        }
        assert_eq!(sandbox.export().await.unwrap(), []);

        let (mut with, mut without) = (Duration::MAX, Duration::MAX);
        for _ in 0..20 {
            let start = Instant::now();
            sandbox.run("true", PATIENCE).await.unwrap();
            let between = Instant::now();
            run_suite(&mut sandbox, "true", PATIENCE, |_| ()).await.unwrap();
            (without, with) = (without.min(between - start), with.min(between.elapsed()));
        }
        println!("{with:?} with the hooks, {without:?} without");
        assert!(with < Duration::from_millis(250), "{with:?} against {without:?}");
    });
}

#[test]
fn a_run_that_meets_its_time_limit_is_not_whole() {
    Flavour::Overlay.run(async |lab| {
        let (mut sandbox, command) = (lab.plain().await, "echo 1..2; echo ok 1 a; sleep 100");
        let suite = run_suite(&mut sandbox, command, Duration::from_secs(2), |_| ()).await.unwrap();
        assert_eq!(suite.run.exit, None);
        assert_eq!(lines(suite.report.as_ref()), ["+ a", "! The TAP plan was not met.", "stopped"]);
    });
}

#[test]
fn a_failure_is_the_whole_story_only_in_the_last_step() {
    let files = [
        ("bats", "#!/bin/sh\necho 1..1; echo not ok 1 a; exit 1"),
        ("ci/last.sh", "#!/bin/sh\nset -e\n# it's a comment\necho 'a && b'\n./bats \\\n  x 2>&1\n"),
        ("ci/first.sh", "set -e\n./bats\necho more"),
        ("ci/loop.sh", "set -e\nfor x in 1 2; do\n./bats\ndone"),
        ("own", "#!/bin/sh\nfor x in a; do echo not ok 1 $x; done; echo 1..1; exit 1"),
        ("Makefile", "last:\n\ttrue\n\t./bats\nfirst:\n\t./bats\n\ttrue\n"),
    ];
    let stopped = "- a\nstopped";
    check(
        &files,
        ":",
        &[
            ("true && A=1 env B=2 ./bats", 1, "- a"),
            ("cd ci && ../bats", 1, "- a"),
            ("sh ci/last.sh", 1, "- a"),
            ("./own", 1, "- a"),
            ("sh own", 1, "- a"),
            ("make -k last", 2, "- a"),
            ("make -k first", 2, stopped),
            ("./own && true", 1, stopped),
            ("./bats && true", 1, stopped),
            ("./bats && ./bats", 1, stopped),
            ("./bats && pytest", 1, stopped),
            ("./bats || exit; ./bats", 1, stopped),
            ("sh ci/first.sh", 1, stopped),
            ("sh ci/loop.sh", 1, stopped),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn bats_and_prove() {
    let files = [
        ("a.bats", "@test 'bad' {\nfalse\n}\n@test 'good' {\ntrue\n}\n@test 'later' {\nskip\n}\n"),
        (
            "t/a.t",
            "use Test::More; subtest s => sub { ok 1, 'good'; ok 0, 'bad'; done_testing }; done_testing",
        ),
        ("t/b.t", "use Test::More tests => 1; ok 1, 'good'"),
        ("quits.t", "use Test::More tests => 2; ok 1, 'a'; exit 0"),
    ];
    check(
        &files,
        ":",
        &[
            ("bats a.bats", 1, "- bad\n+ good\n~ later"),
            ("prove -v", 1, "- t/a.t > s\n- t/a.t > s > bad\n+ t/a.t > s > good\n+ t/b.t > good"),
            ("prove -v quits.t", 1, "+ quits.t > a\n! quits.t > The TAP plan was not met."),
        ],
    );
}

#[test]
#[ignore = "needs scripts/test --all"]
fn the_shim_works_in_the_smallest_shells() {
    let shim = include_str!("../../../src/project/reports/hooks/shim.sh");
    let files = [
        ("go", &*format!("hooks=/h\n{shim}")),
        ("real/go", "#!/bin/sh\necho \"$PATH|${RUBYOPT-none}|$NODE_OPTIONS|$*\""),
    ];
    let command = |shell: &str| {
        format!(
            "[ \"$(PATH=/h/bin:real RUBYOPT=-r/h/hook.rb NODE_OPTIONS='-a --require=/h/node/hook.cjs -b' {shell} ./go env 'a b')\" = 'real|none|-a -b|env a b' ]"
        )
    };
    check(
        &files,
        ":",
        &[(&command("/bin/sh"), 0, "no report"), (&command("/bin/busybox sh"), 0, "no report")],
    );
}
