//! Every reviewed head has one test result, and what that result lets through.

use super::*;
use crate::planner::world::OUTSIDER;
use crate::planner::world::agents::{new_dependencies, review};
use crate::planner::world::base::{removing, tested};
use TestStatus::{Failed, Passed, Untested};
use fullsend::workflow::{Input, Plan};

fn reviewing_all() -> Policy {
    Policy { review_all_pulls: true, ..Policy::default() }
}

fn posts(plan: &Plan) -> String {
    plan.effects.iter().filter_map(|it| it.write.body()).map(ToString::to_string).collect()
}

#[test]
fn what_a_changes_result_leads_to() {
    let bulky = || vec!["dump.bin (60 MB)".to_owned()];
    let also_fails = TestResult { failures: vec![CommandRun::default()], ..removing("test_old") };
    for (tests, bulky_files, state, words) in [
        (tested(Passed), vec![], State::Coding, "Pushing"),
        (tested(Untested), vec![], State::Coding, "Pushing"),
        (tested(Failed), vec![], State::NeedsHuman, "So it went."),
        (removing("test_old"), vec![], State::NeedsGoAhead, "skips tests: test_old."),
        (also_fails, vec![], State::NeedsHuman, "not pushed"),
        (tested(Passed), bulky(), State::NeedsGoAhead, "files: dump.bin (60 MB)."),
        (tested(Failed), bulky(), State::NeedsHuman, "not pushed"),
    ] {
        let expected = (state, Some(tests.status));
        let change = Some(Change { tests: Some(tests), bulky_files, ..Change::default() });
        let mut scene = issue_at("coding", Policy::default()).scene(IT);
        let status =
            scene.report(&Report::Code(CodeReport { change, ..Default::default() })).status;
        assert_eq!((status.state, status.tests), expected);
        assert!(status.reason.contains(words), "{}", status.reason);
    }
}

#[test]
fn a_removed_test_is_asked_about_once() {
    let mut world = approved_issue();
    for (test, state) in
        [("a", State::NeedsGoAhead), ("a", State::ReadyForMerge), ("b", State::NeedsGoAhead)]
    {
        world.base.next_results.push(removing(test));
        assert_eq!(world.after(WRITER, Act::Command("code")).state(), state, "{test}");
        world.allow(IT);
        world.settle();
    }
}

#[test]
fn a_head_that_the_coder_did_not_test_is_tested_beside_its_reviewers_and_gets_no_vote() {
    let mut world = opened(OUTSIDER, true, Policy::default());
    world.settle();
    assert_eq!((world.it().driver.status.tests, world.record().test_runs.len()), (None, 0));
    world.allow(IT);
    let roles = Vec::from_iter(world.it().driver.runs.iter().map(|run| run.task.role()));
    assert_eq!(roles, [Role::Review, Role::Review, Role::Review, Role::Test]);
    world.base.next_results.push(TestResult { broken: vec!["@all `x`".into()], ..tested(Failed) });
    world.settle();
    assert_eq!(
        (world.state(), world.it().driver.status.tests),
        (State::ReadyForMerge, Some(Failed))
    );
    let comment = &world.it().site.comments[0].body;
    assert!(comment.contains("**Tests: failed.** So it went.\n\n- Broken: `"), "{comment}");

    world.after(OUTSIDER, Act::Push);
    assert_eq!(world.it().driver.status.tests, None);
}

#[test]
fn asking_for_another_round_tests_again_what_has_not_passed() {
    for (status, runs) in [(Passed, 1), (Untested, 2), (Failed, 2)] {
        let mut world = opened(WRITER, true, reviewing_all());
        world.base.next_results.push(tested(status));
        world.settle();
        assert_eq!(world.after(WRITER, Act::Command("review")).record().test_runs.len(), runs);
    }
}

#[test]
fn a_head_that_version_0_1_excused_is_tested_before_its_tally_and_its_merge() {
    for stage in ["checking", "reviewing", "approved"] {
        let mut world = issue_at(stage, Policy::default());
        let progress = &mut world.items[IT].driver.record.attempts[0].progress;
        let Progress::Done(CodeReport { change: Some(change), .. }) = progress else { panic!() };
        (change.tests, change.suite_fails_on_base) = (None, true);
        world.policy.merge = fullsend::config::MergeMode::Auto;
        world.after(WRITER, Act::Remark);
        assert_eq!(
            (world.state(), world.record().test_runs.len()),
            (State::Merged, 1),
            "{stage:?}"
        );
    }
}

#[test]
fn a_withheld_round_posts_the_status_without_names() {
    let mut world = opened(WRITER, true, reviewing_all());
    world.run_until(IT, "reviewing");
    let mut scene = world.scene(IT);
    let named = vec!["test_sql_injection".to_owned()];
    let result = TestResult { reason: named[0].clone(), flaky: named, ..tested(Passed) };
    scene.plan(&[Input::Finished("test-1".into(), Box::new(Ok(Report::Test(result))))]);
    scene.report(&Report::Review(review(Verdict::Approve, Severity::High, "Unsafe.".into())));
    let posted = posts(&scene.report(&Report::Coordinate(CoordinateResult::default())));
    assert!(posted.contains("**Tests: passed.**") && !posted.contains("injection"), "{posted}");
}

#[test]
fn new_dependencies_wait_for_a_pinned_go_ahead() {
    let mut pull = opened(WRITER, true, reviewing_all());
    pull.run_until(IT, "reviewing");
    for (mut world, key) in [(issue_at("coding", Policy::default()), "code-1"), (pull, "test-1")] {
        let mut scene = world.scene(IT);
        let order = |plan: Plan| plan.runs.into_iter().find(|run| run.key == key);
        let first = order(scene.plan(&[])).unwrap();
        let trouble = Err(new_dependencies(&Sha("draft".into())).into());
        let plan = scene.plan(&[Input::Finished(key.into(), Box::new(trouble))]);
        assert_eq!((plan.status.state, plan.trouble), (State::NeedsGoAhead, None));
        assert!(plan.status.needs_person && plan.ask.is_some_and(|ask| ask.pin == "draft"));

        assert_eq!(order(scene.plan(&[Input::Retry])), None);
        for pin in [None, Some("another".into())] {
            assert_eq!(order(scene.ask(Action::Allow { pin })), None);
        }
        let pins = |record: &Record| {
            let granted =
                record.authority.grants().iter().filter(|it| it.scope == Scope::Dependencies);
            Vec::from_iter(granted.map(|grant| grant.pin.clone()))
        };
        assert!(pins(&scene.record).is_empty());
        assert_eq!(order(scene.ask(Action::Allow { pin: Some("draft".into()) })), Some(first));
        assert_eq!(pins(&scene.record), ["draft"]);
    }
}

#[test]
fn the_pull_request_and_the_round_name_flaky_tests_and_old_failures_but_show_no_output() {
    let mut world = opened(WRITER, false, Policy::default());
    let failures = vec![CommandRun { output: "/home/me".into(), ..CommandRun::default() }];
    let (flaky, failing_before) = (vec!["shaky".into()], vec!["old".into(); 12]);
    world.base.next_results.push(TestResult {
        flaky,
        failing_before,
        failures,
        ..tested(Untested)
    });
    world.settle();
    let site = &world.it().site;
    for post in [&site.open_pull().unwrap().body, &site.comments.last().unwrap().body] {
        assert!(post.contains("- Flaky: `shaky`\n- Failing on the base too: `old`, "), "{post}");
        assert!(post.contains("`old` and 2 more") && !post.contains("/home/me"), "{post}");
    }
}
