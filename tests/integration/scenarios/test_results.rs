//! One honest result, from the coder's change to the pull request, `show` and the merge.

use super::as_merged::RUN_TESTS;
use super::world::{OUTSIDER, WRITER, World};
use fullsend::domain::Number;
use serde_json::{Value, json};
use testkit::github::MAINTAINER;
use testkit::model::Job;

const ADD: (&str, &str) = ("src/add.sh", "add() { echo $(($1 - $2)); }\n");
const FIX: &str = "sed -i 's/ - / + /' src/add.sh";
const RUIN: &str = "echo 'not ( code' > src/add.sh";
const ZERO: (&str, &str) = ("tests/zero.sh", ". src/add.sh && [ $(add 1 0) = 1 ]\n");

/// Like a package client, it needs the network only for what it does not have yet.
const INSTALL: &str = r#"setup = '''touch ~/installed
for name in $(cat requirements.txt); do
    grep -qx $name ~/installed || { [ -z "$FULLSEND_OFFLINE" ] && echo $name >>~/installed; } || exit 1
done'''"#;

fn project(settings: &str, files: &[(&str, &str)]) -> World {
    let settings = format!("merge = \"auto\"\n{settings}");
    let mut world = World::with_files(&settings, &[&[RUN_TESTS, ADD], files].concat());
    world.cast.answers(Job::Triage, json!({"outcome": "ready", "summary": "It subtracts."}));
    world.start();
    world
}

fn with_built_output() -> World {
    let test = ("tests/zero.sh", ". dist/add.sh && [ $(add 1 0) = 1 ]\n");
    project("setup = \"mkdir -p dist && cp src/add.sh dist/\"", &[(".gitignore", "dist/\n"), test])
}

fn coded(world: &World, command: &str) -> Number {
    world.cast.codes(command);
    world.open_bug(MAINTAINER)
}

fn shown(world: &World, number: Number) -> Value {
    serde_json::from_str(&world.ok(&format!("show {number} --json"))).unwrap()
}

#[test]
fn a_change_that_is_not_code_does_not_pass_on_stale_built_output() {
    let world = with_built_output();
    let issue = coded(&world, RUIN);
    world.reach(issue, "needs-human");
    assert!(world.repo.pulls().is_empty());
    let shown = shown(&world, issue);
    assert_eq!(shown["tests"], "failed");
    assert_eq!(shown["test_result"]["broken"], json!(["tests/zero.sh"]));
    insta::assert_snapshot!(world.steady(&world.post_with(issue, "needs a human")));
}

#[test]
fn a_correct_fix_is_tested_on_rebuilt_output() {
    let world = with_built_output();
    let result = json!({"outcome": "ready", "summary": "Seen.", "test_command": "sh tests/sum.sh"});
    world.cast.runs(
        Job::Triage,
        "echo '. dist/add.sh && [ $(add 1 2) = 3 ]' > tests/sum.sh",
        result,
    );
    let issue = coded(&world, FIX);
    world.reach(issue, "merged");
    assert_eq!(shown(&world, issue)["tests"], "passed");
    assert!(world.repo.pull(2).body.contains("**Tests: passed.**"));
}

#[test]
fn a_new_requirement_waits_for_a_go_ahead_also_over_a_restart() {
    let mut world = project(INSTALL, &[ZERO, ("requirements.txt", "one\n")]);
    let coder = world.cast.hold(Job::Code);
    let issue =
        coded(&world, "echo two >> requirements.txt; echo 'grep two ~/installed' > tests/two.sh");
    world.prompted(Job::Code, 1);
    world.repo.push(WRITER, "main", &[("unrelated", "")]);
    coder.open();
    assert!(world.reach(issue, "needs-go-ahead").contains("requirements.txt"));
    world.stop();
    world.start();
    world.quiet();
    assert!(world.repo.pulls().is_empty());
    assert_eq!(shown(&world, issue)["tests"], Value::Null);
    let asked = world.ok("show 1");
    assert!(
        asked.contains("+two") && !asked.contains("Blocked") && !asked.contains("unrelated"),
        "{asked}"
    );
    assert!(world.ok("allow 1").contains("+two"));
    world.reach(issue, "merged");
    assert_eq!(world.prompts(Job::Code).len(), 1);
}

#[test]
fn an_outsiders_new_requirement_needs_a_go_ahead_of_its_own() {
    let world = project(INSTALL, &[ZERO, ("requirements.txt", "one\n")]);
    let files = [("requirements.txt", "one\ntwo\n"), ("tests/two.sh", "grep two ~/installed")];
    world.repo.push(OUTSIDER, "reporter:two", &files);
    let pull = world.repo.open_pull(OUTSIDER, "reporter:two", "Use two", "");
    world.repo.push(WRITER, "main", &[("unrelated", "")]);
    world.reach(pull, "needs-go-ahead");
    assert!(world.detail(pull).runs.is_empty());
    world.ok("allow 1");
    world.reason_has(pull, "new dependencies");
    let asked = world.ok("allow 1");
    assert!(asked.contains("+two") && !asked.contains("unrelated"), "{asked}");
    world.reach(pull, "ready-for-merge");
    assert_eq!(shown(&world, pull)["tests"], "passed");
    // The same dependencies on a newer base need no second go-ahead.
    world.repo.push(WRITER, "main", &[("another", "")]);
    assert!(world.ok("merge 1").contains("is merged"));
}

#[test]
fn behind_a_lint_that_is_red_on_the_base_a_change_is_untested_and_not_merged_unasked() {
    let world = project("test = \"sh lint.sh && sh test.sh\"", &[ZERO, ("lint.sh", "exit 1\n")]);
    let issue = coded(&world, RUIN);
    world.reason_has(issue, "Neither fullsend nor CI has tested it.");
    world.quiet();
    let pull = world.repo.pull(2);
    assert!(pull.open && pull.body.contains("**Tests: untested.**"), "{}", pull.body);
    assert_eq!(shown(&world, issue)["tests"], "untested");
}

#[test]
fn a_test_that_fails_once_is_named_as_flaky_and_pushed() {
    // Nothing outlasts a sandbox, so the clock has to tell the first run from the next.
    let world = project("", &[ZERO]);
    let flaky = r#"echo "[ \$(date +%s) -gt $(($(date +%s) + 10)) ] || { sleep 11; false; }""#;
    let issue = coded(&world, &format!("{FIX}; {flaky} > tests/shaky.sh"));
    world.reach(issue, "merged");
    for text in [world.repo.pull(2).body, world.post_with(2, "Approved at")] {
        assert!(text.contains("- Flaky: `tests/shaky.sh`"), "{text}");
    }
    assert!(world.ok("show 1").contains("Flaky:\n    tests/shaky.sh\n"));
}

#[test]
fn a_removed_test_waits_for_a_go_ahead_and_then_for_a_person_to_merge() {
    let world = project("", &[ZERO, ("tests/gone.sh", "true\n")]);
    let issue = coded(&world, "rm -f tests/gone.sh");
    assert!(world.reach(issue, "needs-go-ahead").contains("tests: tests/gone.sh."));
    world.ok("allow 1");
    world.reason_has(issue, "It removes tests: tests/gone.sh. Merge it");
    world.ok("merge 1");
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_large_file_that_triage_left_is_not_pushed_unasked() {
    let world = project("", &[ZERO]);
    let result = json!({"outcome": "ready", "summary": "Seen.", "test_command": "sh tests/sum.sh"});
    let reproduce = "echo '. src/add.sh && [ $(add 1 2) = 3 ]' > tests/sum.sh
        head -c 60000000 /dev/zero > tests/dump";
    world.cast.runs(Job::Triage, reproduce, result);
    let issue = coded(&world, FIX);
    assert!(world.reach(issue, "needs-go-ahead").contains("files: tests/dump ("));
    assert_eq!(world.repo.branch_head("fullsend/issue-1"), None);
}
