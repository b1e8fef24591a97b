//! Real projects with a real dependency: recognised, set up, then tested offline.

use super::support::*;
use fullsend::domain::*;
use std::net::SocketAddr;

/// The package client's registry may be a mirror at a private address. Allows what set-up was
/// refused, as a maintainer would, and says whether there was any.
fn allow_mirror(world: &mut World) -> bool {
    let mut refused = std::mem::take(&mut *world.refused.lock().unwrap());
    refused.retain(|it| host_opened_by(it).parse::<SocketAddr>().is_ok());
    assert!(world.policy.allow_hosts.len() < 8, "{refused:?}");
    world.policy.allow_hosts.extend(refused.iter().cloned());
    !refused.is_empty()
}

/// `script` adds a dependency, and a test that needs it. Gives the paths of the change.
async fn gets_a_new_dependency(files: &[(&str, &str)], script: &str) -> Vec<String> {
    let mut world = World::with_files(files).await;
    let mut job = world.code_job(script, code_task());
    loop {
        job.target.policy = world.policy.clone().into();
        let outcome = world.code(&job).await;
        match outcome {
            Err(RunError::Trouble(Trouble { ask: Some(ask), .. })) => {
                assert_eq!(job.target.allowed_set_ups, []);
                job.target.allowed_set_ups.push(Sha(ask.pin));
            }
            Err(RunError::Trouble(_)) if allow_mirror(&mut world) => {}
            outcome => {
                let change = outcome.unwrap().change.unwrap();
                let tests = change.tests.unwrap();
                assert_eq!(tests.status, TestStatus::Passed, "{tests:?}");
                assert_eq!((job.target.allowed_set_ups.len(), prompts(&job).len()), (1, 1));
                return change.paths;
            }
        }
    }
}

/// `add_test` writes a test that uses the dependency and fails with `expected`.
async fn sets_up_and_runs_offline(files: &[(&str, &str)], add_test: &str, expected: &str) {
    let mut world = World::with_files(files).await;
    let report = loop {
        match world.triage(&world.triage_job(agent(add_test, ready("")))).await {
            Err(RunError::Trouble(_)) if allow_mirror(&mut world) => {}
            outcome => break outcome.unwrap(),
        }
    };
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

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_new_npm_package_is_locked_after_its_go_ahead() {
    let manifest = r#"{"name": "small", "scripts": {"test": "node test.js"}}"#;
    let lock = r#"{"name": "small", "lockfileVersion": 3, "packages": {"": {"name": "small"}}}"#;
    let files = [("package.json", manifest), ("package-lock.json", lock), ("test.js", "")];
    let script = r#"sed -i 's/}}/}, "dependencies": {"ms": "2.1.3"}}/' package.json
        echo "require('ms')" >test.js"#;
    let paths = gets_a_new_dependency(&files, script).await;
    assert_eq!(paths, ["package-lock.json", "package.json", "test.js"]);
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_new_crate_is_locked_after_its_go_ahead() {
    let files = [
        ("Cargo.toml", "[package]\nname = 'small'\nversion = '0.1.0'\nedition = '2021'\n"),
        ("Cargo.lock", "version = 4\n\n[[package]]\nname = \"small\"\nversion = \"0.1.0\"\n"),
        ("src/lib.rs", ""),
    ];
    let script = r#"printf '[dependencies]\nitoa = "1"\n' >>Cargo.toml
        echo '#[test] fn it() { itoa::Buffer::new(); }' >src/lib.rs"#;
    assert_eq!(
        gets_a_new_dependency(&files, script).await,
        ["Cargo.lock", "Cargo.toml", "src/lib.rs"]
    );
}

#[tokio::test]
#[ignore = "needs scripts/test --all"]
async fn a_new_requirement_is_installed_after_its_go_ahead() {
    let files = [("requirements.txt", "six\n"), ("test_small.py", "def test_it(): pass\n")];
    let script = "echo idna >>requirements.txt; echo 'import idna' >>test_small.py";
    assert_eq!(gets_a_new_dependency(&files, script).await, ["requirements.txt", "test_small.py"]);
}
