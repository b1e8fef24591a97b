//! What a path says about its file.

use fullsend::project::{is_dependency_file, is_dependency_store, is_source, is_test};

#[track_caller]
fn assert_sorts(is: impl Fn(&str) -> bool, yes: &str, no: &str) {
    yes.split(' ').for_each(|path| assert!(is(path), "{path}"));
    no.split(' ').for_each(|path| assert!(!is(path), "{path}"));
}

#[test]
fn paths_are_told_apart() {
    assert_sorts(
        is_dependency_file,
        "a/Cargo.lock requirements/ci.txt a/dev-requirements.in tox.ini a.gemspec .cargo/config.toml",
        "Makefile CMakeLists.txt tests/fixtures/a/package.json requirements.py my-package.json",
    );
    assert_sorts(is_source, "a.rs a/b.d.ts a.sh", "README.md a.json rs a.rs/b");
    assert_sorts(
        is_test,
        "tests/a.json test_a.py a_test.go a.spec.ts src/ATest.java tests.py",
        "latest.py contest/a.py spec.py src/testing.rs test.md",
    );
    assert_sorts(
        |path| is_dependency_store(path, |name| path == "target" && name == "CACHEDIR.TAG"),
        "a/node_modules .pnp.cjs target vendor/bundle Cargo.lock",
        "dist build a.egg-info vendor",
    );
}
