//! Nothing is merged that was not tested as merged.

use super::merge::{automatically, merges};
use super::*;
use crate::planner::world::Scene;
use crate::planner::world::base::{removing, tested};
use TestStatus::{Failed, Passed, Untested};
use fullsend::config::MergeMode;
use fullsend::workflow::Merging;
use std::time::Duration;

const MERGE: Action = Action::Merge { head: None };

fn outdated_issue() -> World {
    let mut world = approved_issue();
    world.move_base();
    world
}

fn approved_with(result: TestResult, is_pull: bool) -> World {
    let mut world = opened(WRITER, is_pull, Policy { review_all_pulls: true, ..Policy::default() });
    world.has_ci = true;
    world.base.next_results.push(result);
    world.settle();
    if world.state() == State::NeedsGoAhead {
        world.allow(IT);
        world.settle();
    }
    assert_eq!(world.state(), State::ReadyForMerge);
    world
}

fn move_tip(scene: &mut Scene, tip: &str) {
    let base = scene.observed.base.as_mut().unwrap();
    (base.tip, base.is_in_head) = (Sha(tip.into()), false);
}

fn passing_on(tip: &str) -> Report {
    Report::Test(TestResult { base: Sha(tip.into()), ..tested(Passed) })
}

impl World {
    fn reason(&self) -> &str {
        &self.it().driver.status.reason
    }

    fn merge_by_hand(&mut self) -> &mut Self {
        self.ask(IT, MERGE);
        self.settle();
        self
    }
}

#[test]
fn the_tests_run_again_only_for_a_merge_and_only_if_the_base_has_moved() {
    assert!(approved_issue().merge_by_hand().record().test_runs.is_empty());
    let mut world = outdated_issue();
    assert!(world.after(WRITER, Act::Remark).record().test_runs.is_empty());
    world.merge_by_hand();
    assert_eq!((world.state(), world.record().test_runs.len()), (State::Merged, 1));
}

#[test]
fn a_failure_as_merged_goes_to_the_coder_and_is_reviewed_again() {
    let mut world = outdated_issue();
    world.base.next_results.push(tested(Failed));
    world.merge_by_hand();
    assert_eq!(world.record().attempts[1].assignment.purpose, Purpose::Conflict);
    assert_eq!((world.state(), world.record().rounds.len()), (State::ReadyForMerge, 2));
    assert!(world.it().site.comments.iter().any(|it| it.body.contains("**Tests: failed.**")));
}

#[test]
fn a_persons_push_that_fails_the_tests_goes_to_the_coder_once_it_is_approved() {
    let mut world = approved_issue();
    world.base.next_results.push(tested(Failed));
    world.after(WRITER, Act::Push);
    assert_eq!(world.record().rounds[1].tally, Some(Tally::Approved));
    let Assignment { purpose, findings, .. } = &world.record().attempts[1].assignment;
    assert!(*purpose == Purpose::Rework && findings[0].text.contains("fails the tests"));
}

#[test]
fn someone_elses_pull_request_that_fails_is_refused_until_the_base_moves_again() {
    let mut world = approved_with(tested(Passed), true);
    world.move_base();
    world.base.next_results.push(tested(Failed));
    assert!(world.merge_by_hand().reason().contains("fails the tests as merged with main"));
    world.merge_by_hand();
    assert!(matches!(world.it().driver.answers.last(), Some(Answer::Refused(_))));
    world.move_base();
    assert!(automatically(world.scene(IT)).runs.is_empty());
    assert_eq!(world.merge_by_hand().state(), State::Merged);
}

#[test]
fn a_merge_ordered_on_passed_is_called_off_by_a_weaker_result() {
    let mut world = outdated_issue();
    world.base.next_results.push(tested(Untested));
    assert!(
        world
            .merge_by_hand()
            .reason()
            .contains("Not merged. As merged, its test result is untested")
    );
    assert_eq!(world.merge_by_hand().state(), State::Merged);
}

#[test]
fn pull_requests_that_merge_together_take_one_run_each() {
    let mut world = World::new(0, Policy::default());
    let items: Vec<_> = (0..6).map(|_| world.open(WRITER, false, false)).collect();
    world.settle();
    items.iter().for_each(|item| world.ask(*item, MERGE));
    let testing = world.items.iter().filter(|item| !item.driver.runs.is_empty());
    assert!(testing.count() <= 1);
    while items.iter().rev().fold(false, |moved, item| world.advance(*item) | moved) {}
    let ends =
        world.items.iter().map(|it| (it.driver.status.state, it.driver.record.test_runs.len()));
    assert_eq!(Vec::from_iter(ends), [0, 1, 1, 1, 1, 1].map(|runs| (State::Merged, runs)));
}

#[test]
fn an_order_outlasts_its_wait_in_line_and_its_tests() {
    let mut scene = outdated_issue().scene(IT);
    scene.observed.local.has_merge_turn = false;
    let plan = scene.ask(MERGE);
    assert!(plan.runs.is_empty() && plan.status.reason.contains("Another merge goes first"));
    // GitHub works `mergeable` out anew after each merge.
    for (has_turn, mergeable) in [(false, None), (true, None), (true, Some(true)), (true, None)] {
        scene.now += Duration::from_hours(1);
        (scene.observed.local.has_merge_turn, scene.pull().mergeable) = (has_turn, mergeable);
        assert_eq!(scene.plan(&[]).merging, Some(Merging::Testing));
    }
    scene.pull().mergeable = Some(true);
    let tip = scene.observed.base.clone().unwrap().tip;
    assert!(merges(&scene.report(&passing_on(tip.as_str()))));
}

#[test]
fn a_busy_base_is_named_and_frees_the_turn() {
    for mode in [MergeMode::Manual, MergeMode::Auto] {
        let mut scene = outdated_issue().scene(IT);
        (scene.policy.merge, scene.observed.ownership) = (mode, Some(Vec::new()));
        if mode == MergeMode::Manual {
            scene.ask(MERGE);
        }
        for (tested_on, tip) in [("a", "b"), ("b", "c"), ("c", "d")] {
            assert_eq!(scene.plan(&[]).runs.len(), 1);
            move_tip(&mut scene, tip);
            scene.report(&passing_on(tested_on));
        }
        let plan = scene.plan(&[]);
        assert!(plan.status.reason.contains("moved during each of 3 runs"), "{:?}", plan.status);
        assert!(plan.status.needs_person && !plan.wants_merge_turn && plan.runs.is_empty());
        scene.now += Duration::from_mins(15);
        assert_eq!(scene.plan(&[]).runs.len(), usize::from(mode == MergeMode::Auto));
    }
}

#[test]
fn a_run_that_left_the_base_out_is_a_conflict_once_a_later_look_shows_the_same_tip() {
    let mut scene = outdated_issue().scene(IT);
    scene.ask(MERGE);
    let plan = scene.report(&passing_on("another"));
    assert!(!merges(&plan) && plan.runs.is_empty());
    scene.now = plan.wake.unwrap();
    scene.observed.at = scene.now;
    let mut lagging = scene.clone();
    move_tip(&mut lagging, "another");
    assert!(merges(&lagging.plan(&[])));
    assert_eq!(scene.plan(&[]).record.attempts[1].assignment.purpose, Purpose::Conflict);
}

#[test]
fn only_a_queue_that_requires_tests_takes_over_from_fullsends_own_run() {
    for (required, is_trusted) in [("ci", true), ("lint", false), (REVIEW_STATUS, false)] {
        let mut scene = outdated_issue().scene(IT);
        scene.checks().head.push(check("lint", CheckState::Passed));
        scene.checks().rules.merge_queue = true;
        scene.checks().rules.required_checks.push(required.into());
        assert_eq!(scene.ask(MERGE).runs.len(), 1);
        move_tip(&mut scene, "b");
        assert_eq!(merges(&scene.report(&passing_on("a"))), is_trusted, "{required}");
        scene.report(&passing_on("b"));
        let queued = Receipt { at: scene.now, outcome: WriteOutcome::Done { url: None } };
        scene.observed.journal.insert("merge-1".into(), queued);
        assert_eq!(scene.plan(&[]).wants_merge_turn, !is_trusted, "{required}");
    }
}

#[test]
fn what_only_ci_has_tested_merges_by_itself_on_a_real_test_of_the_tip() {
    let untested = approved_with(tested(Untested), false).scene(IT);
    let with = |name: &str, state| {
        let mut scene = untested.clone();
        scene.checks().head = vec![check(name, state)];
        scene
    };
    for name in ["ci", "build (3.12)", "Unit tests", "ci/circleci: test", "ubuntu-latest, node 22"]
    {
        assert!(merges(&automatically(with(name, CheckState::Passed))), "{name}");
        assert!(!merges(&automatically(with(name, CheckState::Skipped))), "{name}");
    }
    let bots = ["license/cla", "DCO", "labeler", "triage", "Validate PR title", "WIP", "ci/lint"];
    for name in bots.into_iter().chain(["Build docs", "attest", REVIEW_STATUS]) {
        let mut scene = with(name, CheckState::Passed);
        let plan = automatically(scene.clone());
        assert!(!merges(&plan) && plan.status.reason.contains("Neither fullsend nor CI"), "{name}");
        assert!(merges(&scene.ask(MERGE)), "{name}");
    }
    let mut outdated = untested;
    move_tip(&mut outdated, "a");
    let plan = automatically(outdated);
    assert!(plan.runs.is_empty() && plan.status.reason.contains("Only CI has tested it"));
}

#[test]
fn with_tests_turned_off_it_merges_untested() {
    let policy = Policy { test: Some(String::new()), ..Policy::default() };
    let mut world = opened(WRITER, false, policy);
    world.base.next_results.push(tested(Untested));
    world.settle();
    world.move_base();
    assert!(merges(&automatically(world.scene(IT))));
}

#[test]
fn a_result_of_other_settings_is_not_merged_on_nor_held_to() {
    for result in [tested(Passed), tested(Untested)] {
        let mut scene = approved_with(result, false).scene(IT);
        scene.checks().head.clear();
        scene.policy.test = Some("make check".into());
        let plan = automatically(scene);
        assert!(!merges(&plan) && plan.runs.len() == 1);
    }
}

#[test]
fn a_change_that_removes_tests_is_merged_only_by_a_person() {
    let mut world = approved_with(removing("test_old"), false);
    assert!(automatically(world.scene(IT)).status.reason.contains("removes tests: test_old."));
    assert_eq!(world.merge_by_hand().state(), State::Merged);
}
