//! Nothing is merged that was not tested as merged.

use super::world::{WRITER, World};
use fullsend::domain::{CheckState, Number, Role, State, TestStatus};
use serde_json::json;
use testkit::github::MAINTAINER;
use testkit::model::Job;

/// A test command that prints TAP: each file in `tests/` is a test.
pub const RUN_TESTS: (&str, &str) = (
    "test.sh",
    r#"echo 'TAP version 13'
count=0 status=0
for test in tests/*.sh; do
    count=$((count + 1))
    if sh "$test" >/dev/null 2>&1; then echo "ok $count - $test"
    else echo "not ok $count - $test"; status=1; fi
done
echo "1..$count"
exit $status
"#,
);

const LIBRARY: &[(&str, &str)] =
    &[RUN_TESTS, ("lib.sh", "old() { :; }\n"), ("tests/first.sh", ". ./lib.sh && old\n")];
const RENAME: &[(&str, &str)] =
    &[("lib.sh", "new() { :; }\n"), ("tests/first.sh", ". ./lib.sh && new\n")];
const CALLER: (&str, &str) = ("tests/caller.sh", ". ./lib.sh && old\n");

fn library(settings: &str) -> World {
    let mut world = World::with_files(&format!("review_all_pulls = true\n{settings}"), LIBRARY);
    world.start();
    world
}

fn open(world: &World, branch: &str, files: &[(&str, &str)]) -> Number {
    world.repo.push(WRITER, branch, files);
    world.repo.open_pull(WRITER, branch, branch, "")
}

fn approved(world: &World, branch: &str, files: &[(&str, &str)]) -> Number {
    let pull = open(world, branch, files);
    world.reach(pull, "ready-for-merge");
    pull
}

fn test_runs(world: &World, number: Number) -> usize {
    world.detail(number).runs.iter().filter(|run| run.role == Role::Test).count()
}

#[test]
fn of_two_green_pull_requests_that_clash_the_second_is_refused() {
    let world = library("");
    let (rename, caller) = (approved(&world, "a", RENAME), approved(&world, "b", &[CALLER]));
    assert!(world.posts(caller)[0].contains("**Tests: passed.**"));
    world.ok(&format!("merge {rename}"));
    let refusal = world.refused(&format!("merge {caller}"));
    assert!(refusal.contains("fails the tests as merged with main"), "{refusal}");
    assert!(world.repo.pull(caller).open);
    assert_eq!(world.row(caller).unwrap().status.tests, Some(TestStatus::Failed));
    assert_eq!((test_runs(&world, rename), test_runs(&world, caller)), (1, 2));
    insta::assert_snapshot!(world.steady(&world.post_with(caller, "as merged with")));
}

#[test]
fn pull_requests_that_become_mergeable_together_are_tested_and_merged_in_turn() {
    let mut world = library("");
    let mut pulls = vec![open(&world, "a", RENAME), open(&world, "b", &[CALLER])];
    pulls.extend(["c", "d", "e"].map(|name| open(&world, name, &[(name, "")])));
    pulls.iter().for_each(|pull| drop(world.reach(*pull, "ready-for-merge")));
    world.stop();
    world.settings += "\nmerge = \"auto\"";
    world.save_configuration(&world.configuration());
    world.start();
    let has_failed = |pull: &&Number| world.row(**pull).unwrap().status.reason.contains("fail");
    let is_merged = |pull: &&Number| world.row(**pull).unwrap().status.state == State::Merged;
    world.until("four merges and a refusal", || {
        pulls.iter().filter(is_merged).count() == 4
            && pulls[..2].iter().filter(has_failed).count() == 1
    });
    // One beside each review, and one before each merge but the first.
    assert_eq!(pulls.iter().map(|pull| test_runs(&world, *pull)).sum::<usize>(), 9);
}

#[test]
fn a_failure_as_merged_goes_to_the_coder() {
    let world = library("merge = \"auto\"");
    world.cast.answers(Job::Triage, json!({"outcome": "ready", "summary": "Clear."}));
    world.cast.codes("echo \". ./lib.sh && $(grep -o '^[a-z]*' lib.sh)\" > tests/caller.sh");
    let reviewers = world.cast.hold(Job::Review);
    let issue = world.open_bug(MAINTAINER);
    world.prompted(Job::Review, 1);
    world.repo.push(WRITER, "main", RENAME);
    reviewers.open();
    world.reach(issue, "merged");
    assert_eq!(world.repo.file_at("main", CALLER.0).unwrap(), ". ./lib.sh && new\n");
    assert_eq!(world.detail(issue).rounds.len(), 2);
    world.post_with(2, "to pass the tests as merged");
}

#[test]
fn a_merge_by_hand_is_tested_and_made_while_paused() {
    let world = library("");
    let pull = approved(&world, "a", RENAME);
    world.repo.push(WRITER, "main", &[("README.md", "")]);
    world.ok("pause");
    assert!(world.ok(&format!("merge {pull}")).contains("is merged"));
    assert_eq!(test_runs(&world, pull), 2);
}

#[test]
#[ignore = "slow: needs scripts/test --all"]
fn a_slow_test_is_answered_truthfully_and_the_order_outlives_a_restart() {
    let mut world = library("");
    let pull = approved(&world, "a", &[("tests/slow.sh", "[ ! -f slow ] || sleep 33\n")]);
    world.repo.push(WRITER, "main", &[("slow", "")]);
    let answer = world.ok(&format!("merge {pull}"));
    assert!(answer.contains("not merged yet") && answer.contains("if it passes"), "{answer}");
    world.stop();
    world.repo.push(WRITER, "main", &[("test.sh", &format!("rm slow\n{}", RUN_TESTS.1))]);
    world.start();
    world.reach(pull, "merged");
}

#[test]
fn an_untested_change_merges_by_itself_only_with_ci_or_with_tests_turned_off() {
    let mut world = World::new("merge = \"auto\"");
    world.save_configuration(&world.configuration().replace("test = \"sh test.sh\"", ""));
    world.start();
    world.repo.on_push(|push| {
        push.set_check("license/cla", CheckState::Passed);
        push.set_check("test", CheckState::Skipped);
    });
    let [first, second] = ["a", "b"].map(|name| {
        let pull = open(&world, name, &[(name, "")]);
        world.reach(pull, "backlog");
        world.ok(&format!("review {pull}"));
        world.reason_has(pull, "Neither fullsend nor CI has tested it.");
        pull
    });
    assert!(world.post_with(first, "**Tests: untested.**").contains("No test command"));
    assert!(world.ok(&format!("show {first}")).contains("fullsend setup practice/greeter"));
    world.repo.set_check(&world.repo.pull(first).head, "test", CheckState::Passed);
    world.reach(first, "merged");
    world.repo.set_check(&world.repo.pull(second).head, "test", CheckState::Passed);
    world.reason_has(second, "Only CI has tested it");

    world.settings += "\ntest = \"\"";
    world.save_configuration(&world.configuration());
    world.reach(second, "merged");
    assert!(!world.ok(&format!("show {second}")).contains("fullsend setup"));
}
