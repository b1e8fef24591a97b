//! `fullsend verify`

use super::local::{Checkout, TAP_SUITE, assert_says};
use serde_json::json;
use std::io::Write;
use std::net::TcpListener;

const ADD: &str = "add() { echo $(($1 + $2)); }\n";
const FILES: [(&str, &str); 4] = [
    ("add.sh", ADD),
    ("suite", TAP_SUITE),
    ("tests/adds", ". ./add.sh; [ $(add 1 2) = 3 ]"),
    ("tests/other", "true"),
];

fn project() -> Checkout {
    Checkout::new("test = 'sh suite'", &FILES)
}

#[test]
fn commits_and_uncommitted_work_are_tested_and_the_clone_stays_as_it_is() {
    let clone = project();
    clone.git("checkout -q -b topic");
    clone.write(&[("tests/committed", "true"), (".gitignore", "tests/ignored\n")]);
    clone.commit();
    clone.write(&[("tests/staged", "true"), ("tests/ignored", "false")]);
    clone.git("add tests/staged");
    clone.write(&[("tests/untracked", "true")]);
    let state =
        || ["status --porcelain", "rev-parse HEAD", "count-objects"].map(|it| clone.git(it));
    let before = state();
    assert_eq!(clone.verify("passed")["ran"], 5);
    assert_eq!(state(), before);

    // The same length, and most likely within the second of the last commit.
    clone.write(&[("add.sh", &ADD.replace('+', "-"))]);
    assert_eq!(clone.verify("failed")["broken"], json!(["adds"]));
    let ran = clone.run(&["verify"]);
    assert!(ran.out.ends_with("Broken by the change\n  adds\n\nfailed: `sh suite` has 1 failure that the base does not have.\n"), "{ran:?}");
}

#[test]
fn the_same_files_are_not_tested_twice_unless_they_failed() {
    let clone = project();
    clone.write(&[("notes", "")]);
    let runs =
        |expected| clone.verify(expected)["said"].as_str().unwrap().matches("Running").count();
    assert_eq!([runs("passed"), runs("passed")], [2, 0]);
    clone.write(&[("add.sh", "")]);
    assert_eq!([runs("failed"), runs("failed")], [3, 3]);
}

#[test]
fn a_suite_gets_the_signals_that_fullsend_was_started_ignoring() {
    let signal = |name| format!("! sh -c 'kill -{name} $$'");
    let clone = project();
    clone.write(&[("tests/hup", &signal("HUP")), ("tests/int", &signal("INT"))]);
    let mut shell = std::process::Command::new("/bin/sh");
    shell.args(["-c", r#"trap '' HUP INT; exec "$0" verify"#, env!("CARGO_BIN_EXE_fullsend")]);
    shell.env_clear().envs(clone.user.variables.clone()).env("HOME", clone.user.home());
    let output = shell.current_dir(&clone.root).output().unwrap();
    assert!(output.status.success(), "{output:?}");
}

#[test]
fn the_base_can_be_named_and_wrong_usage_is_explained() {
    let clone = project();
    clone.write(&[("add.sh", "")]);
    clone.commit();
    assert_eq!(clone.verify("passed")["failing_before"], json!(["adds"]));
    assert_eq!(clone.run(&["verify", "--base", "HEAD~1"]).code, 1);
    let ran = clone.run(&["verify", "--base=--all"]);
    assert!(ran.code == 2 && ran.err.contains("is not a commit of this clone"), "{ran:?}");
    clone.user.assert_fails(&["verify"], 2, "is not in a git checkout");
}

#[test]
fn the_entry_of_the_clones_origin_applies() {
    let clone = Checkout::new("test = 'false'\n[[repos]]\nname = 'o/r'\ntest = 'sh suite'", &FILES);
    clone.verify("untested");
    clone.git("remote add origin git@github.com:o/r.git");
    clone.verify("passed");
}

#[test]
fn what_cannot_be_compared_is_untested() {
    let lint =
        Checkout::new("test = 'sh lint && sh suite'", &[&FILES[..], &[("lint", "false")]].concat());
    lint.write(&[("add.sh", "not ( code")]);
    assert_says(&lint.verify("untested")["reason"], "fails on the base too");

    assert_says(&Checkout::new("test = ''", &FILES).verify("untested")["reason"], "turned off");
    let unknown = Checkout::new("", &FILES).run(&["verify"]);
    assert!(
        unknown.out.contains("untested: No test command") && unknown.out.contains("fullsend setup")
    );
    let no_set_up =
        Checkout::new("setup = 'echo no tool; false'\ntest = 'true'", &FILES).verify("untested");
    assert_says(&no_set_up["failures"][0]["output"], "no tool");
}

#[test]
fn an_old_failure_excuses_nothing_in_code_that_only_it_runs() {
    let clone = project();
    clone.write(&[("tests/adds", ". ./add.sh; false")]);
    clone.commit();
    clone.write(&[("add.sh", "not ( code")]);
    assert_says(&clone.verify("untested")["reason"], "does not test add.sh");

    clone.write(&[("add.sh", ADD), ("tests/other", ". ./add.sh")]);
    clone.commit();
    clone.write(&[("add.sh", &format!("# Harmless.\n{ADD}"))]);
    assert_eq!(clone.verify("passed")["failing_before"], json!(["adds"]));

    clone.write(&[("tests/adds", ". ./db.sh; false"), ("db.sh", "")]);
    clone.commit();
    clone.write(&[("add.sh", ADD), ("db.sh", ". ./gone.sh")]);
    assert_says(&clone.verify("untested")["reason"], "does not test db.sh");
}

#[test]
fn a_deleted_test_is_not_excused() {
    let clone = project();
    clone.git("rm -q tests/adds");
    let result = clone.verify("failed");
    assert_eq!([&result["broken"], &result["removed"]], [&json!(["adds"]); 2]);
}

#[test]
fn a_test_that_fails_once_is_named_as_flaky() {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = server.local_addr().unwrap().port();
    std::thread::spawn(move || {
        for (mut client, answer) in server.incoming().flatten().zip(["good", "bad", "good"]) {
            writeln!(client, "{answer}").unwrap();
        }
    });
    let asks = format!("bash -c 'read said </dev/tcp/127.0.0.1/{port}; [ $said = good ]'");
    let settings = format!("test = 'sh suite'\nallow_hosts = ['127.0.0.1:{port}']");
    let clone = Checkout::new(&settings, &[&FILES[..], &[("tests/moody", &asks)]].concat());
    clone.write(&[("notes", "")]);
    assert_eq!(clone.verify("passed")["flaky"], json!(["moody"]));
}

#[test]
fn the_sandbox_gets_tags_and_submodules_and_no_other_branch() {
    let library = Checkout::new("", &[("version", "pinned")]);
    let clone = Checkout::new("test = 'sh check'", &[("check", "true")]);
    let source = clone.user.home().join("library");
    std::fs::rename(&library.root, &source).unwrap();
    clone.git(&format!("submodule -q add {} library", source.display()));
    clone.commit();
    clone.git("tag -a -m Release v1.2");
    clone.git("checkout -q -b private");
    clone.write(&[("plans", "not for the sandbox")]);
    clone.commit();
    let private = clone.git("rev-parse HEAD:plans");
    clone.git("checkout -q main");
    let check = format!(
        "git describe | grep ^v1.2-1- && grep pinned library/version && ! git cat-file -e {private}"
    );
    clone.write(&[("check", &check)]);
    clone.verify("passed");
    clone.write(&[("library/version", "edited")]);
    assert!(clone.run(&["verify"]).err.contains("The submodule library has uncommitted changes"));
}

#[test]
fn a_shallow_clone_and_a_linked_worktree_work() {
    let mut clone = project();
    clone.commit();
    std::fs::rename(&clone.root, clone.user.home().join("full")).unwrap();
    clone.root = clone.user.home().into();
    clone.git(&format!("clone -q --depth 1 file://{}/full shallow", clone.root.display()));
    clone.git("-C shallow worktree add -q ../linked");
    for folder in ["shallow", "linked/tests"] {
        clone.root = clone.user.home().join(folder);
        clone.write(&[("new", "true")]);
        clone.verify("passed");
    }
}

fn make_project() -> Checkout {
    Checkout::new(
        "",
        &[&FILES[..], &[("Makefile", "test:\n\t@sh suite\n"), ("tool.sh", "")]].concat(),
    )
}

#[test]
fn a_script_that_no_test_loads_must_at_least_parse() {
    let clone = make_project();
    clone.write(&[("tool.sh", "# Harmless.")]);
    clone.verify("passed");
    for path in ["tool.sh", "bin/tool", "ApiSpec.sh"] {
        clone.write(&[(path, "#!/usr/bin/env bash\nnot ( code")]);
        assert_says(&clone.verify("untested")["reason"], &format!("does not test {path}"));
        clone.write(&[(path, "")]);
    }
    clone.write(&[("tests/adds", "bash -c '. ./add.sh; [ $(add 1 2) = 3 ]'")]);
    clone.write(&[("add.sh", &format!("{ADD}not ( code"))]);
    assert_says(&clone.verify("untested")["reason"], "does not test add.sh");
}

#[test]
fn a_file_with_no_parser_must_be_loaded_and_does_not_hide_behind_one_that_is() {
    let clone = make_project();
    clone.write(&[("tests/query", "sh loaded.sql"), ("loaded.sql", "true")]);
    clone.verify("passed");
    clone.write(&[("stray.sql", "select")]);
    assert_says(&clone.verify("untested")["reason"], "does not test stray.sql");
}

#[test]
fn taking_the_test_command_away_fails() {
    let clone = make_project();
    clone.write(&[("Makefile", "all:\n")]);
    assert_eq!(clone.verify("failed")["broken"], json!(["adds", "other"]));
}

#[test]
fn a_usual_command_that_tests_nothing_is_found_out() {
    let clone = Checkout::new("", &[FILES[0], ("Makefile", "test:\n\t@echo No tests yet.\n")]);
    clone.write(&[("notes", "")]);
    assert_says(&clone.verify("untested")["reason"], "does not test add.sh");
    clone.write(&[("add.sh", "")]);
    assert_says(&clone.verify("untested")["reason"], "does not test add.sh");
}
