//! Real projects with a real dependency: recognised, set up, then tested offline.

use super::support::*;
use fullsend::domain::*;
use std::net::SocketAddr;

/// `add_test` writes a test that uses the dependency and fails with `expected`.
async fn sets_up_and_runs_offline(files: &[(&str, &str)], add_test: &str, expected: &str) {
    let mut world = World::with_files(files).await;
    let (job, report) = loop {
        let job = world.triage_job(agent(add_test, ready("")));
        let outcome = world.triage(&job).await;
        let refused = std::mem::take(&mut *world.refused.lock().unwrap());
        let addresses: Vec<_> = refused
            .into_iter()
            .filter(|it| host_opened_by(it).parse::<SocketAddr>().is_ok())
            .collect();
        match outcome {
            Ok(report) => break (job, report),
            // The package client's registry is a mirror at a private address here. Allow what
            // set-up was refused, as a maintainer would.
            Err(RunError::Trouble(it))
                if it.kind == TroubleKind::Setup && !addresses.is_empty() =>
            {
                assert!(world.policy.allow_hosts.len() < 8, "{it:?}");
                world.policy.allow_hosts.extend(addresses);
            }
            Err(error) => panic!("{error:?}"),
        }
    };
    let mut after_set_up = steps(&job).skip_while(|it| !matches!(it, Step::Call { .. }));
    let base = after_set_up.find(|it| matches!(it, Step::Output { .. }));
    assert!(matches!(base, Some(Step::Output { failed: false, .. })), "{base:?}");
    let test = report.test.unwrap();
    assert_eq!(test.paths.len(), 1, "{:?}", test.paths);
    assert!(!test.run.passed() && test.run.output.contains(expected), "{}", test.run.output);
    assert!(!test.run.output.contains("Compiling itoa"), "{}", test.run.output);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn cargo() {
    let manifest =
        "[package]\nname = \"small\"\nedition = \"2021\"\n[dependencies]\nitoa = \"1\"\n";
    let library = "pub fn answer() -> String { itoa::Buffer::new().format(41).into() }";
    let add_test = r#"mkdir tests; echo '#[test] fn it() { assert_eq!(small::answer(), "42") }' > tests/it.rs"#;
    let files = [("Cargo.toml", manifest), ("src/lib.rs", library)];
    sets_up_and_runs_offline(&files, add_test, r#"left: "41""#).await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn npm() {
    let manifest = r#"{"scripts": {"test": "node test.js"}, "dependencies": {"ms": "2.1.3"}}"#;
    let files = [("package.json", manifest), ("test.js", "const ms = require('ms');\n")];
    let add_test = r#"echo "require('assert').equal(ms('41s'), 42000)" >> test.js"#;
    sets_up_and_runs_offline(&files, add_test, "41000 == 42000").await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn python() {
    let test = "import six\ndef test_text():\n    assert six.ensure_str(b'41') == '41'\n";
    let files = [("requirements.txt", "six\n"), ("test_small.py", test)];
    let add_test = r#"sed "s/== '41'/== '42'/" test_small.py > test_answer.py"#;
    sets_up_and_runs_offline(&files, add_test, "assert '41' == '42'").await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_python_application_with_hashed_requirements() {
    let hashed = "six==1.16.0 --hash=sha256:8abb2f1d86890a2dfb989f9a77cfcfd3e47c2a354b01111771326f8aa26e0254\n";
    let files = [
        ("pyproject.toml", "[project]\nname = 'small'\nversion = '1'\ndependencies = ['idna']\n"),
        ("requirements_dev.txt", hashed),
        ("app/__init__.py", "import idna, six\nANSWER = 41\n"),
        ("migrations/__init__.py", ""),
        ("test_small.py", "import app\ndef test_answer():\n    assert app.ANSWER == 41\n"),
    ];
    sets_up_and_runs_offline(
        &files,
        "sed s/41/42/ test_small.py > test_answer.py",
        "assert 41 == 42",
    )
    .await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn pnpm() {
    let manifest = r#"{"scripts": {"test": "node test.js"}, "dependencies": {"ms": "2.1.3"}}"#;
    let lock = "lockfileVersion: '9.0'
importers: {.: {dependencies: {ms: {specifier: 2.1.3, version: 2.1.3}}}}
packages: {ms@2.1.3: {resolution: {integrity: INTEGRITY}}}
snapshots: {ms@2.1.3: {}}\n";
    let integrity = "sha512-6FlzubTLZG3J2a/NVCAleEhjzq5oxgHyaCU9yYXvcLsvoVaHJq/s5xXI6/XXP6tz7R9xAOtHnSO/tXtF3WRTlA==";
    let lock = lock.replace("INTEGRITY", integrity);
    let test = "const ms = require('ms');\n";
    let files = [("package.json", manifest), ("pnpm-lock.yaml", &lock), ("test.js", test)];
    let add_test = r#"echo "require('assert').equal(ms('41s'), 42000)" >> test.js"#;
    sets_up_and_runs_offline(&files, add_test, "41000 == 42000").await;
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn uv() {
    let manifest = "[project]\nname = 'small'\nversion = '1'\nrequires-python = '>=3.9'\n\
        [build-system]\nrequires = ['setuptools']\nbuild-backend = 'setuptools.build_meta'\n";
    let lock = "version = 1\nrequires-python = '>=3.9'\n\
        [[package]]\nname = 'small'\nversion = '1'\nsource = { editable = '.' }\n";
    let test = "import small\ndef test_answer():\n    assert small.ANSWER == 41\n";
    let library = ("src/small/__init__.py", "ANSWER = 41\n");
    let files = [("pyproject.toml", manifest), ("uv.lock", lock), library, ("test_small.py", test)];
    let add_test = "touch pyproject.toml; uv run sed s/41/42/ test_small.py > test_answer.py";
    sets_up_and_runs_offline(&files, add_test, "assert 41 == 42").await;
}

#[tokio::test]
async fn a_failure_on_the_base_does_not_hide_one_in_a_later_cargo_target() {
    let files = [
        ("Cargo.toml", "[package]\nname = \"small\"\nedition = \"2021\"\n"),
        ("src/lib.rs", "pub const ANSWER: u8 = 41; #[test] fn old() { panic!() }"),
        ("tests/it.rs", "#[test] fn it() { assert_eq!(small::ANSWER, 41) }"),
    ];
    let world = World::with_files(&files).await;
    let job = world.triage_job(agent("sed -i s/41/42/ src/lib.rs", ready("")));
    let output = world.triage(&job).await.unwrap().test.unwrap().run.output;
    assert!(
        output.contains("test old ... FAILED") && output.contains("test it ... FAILED"),
        "{output}"
    );
}
