use super::*;
use crate::planner::world::{Scene, TRIAGER};
use CheckState::{AwaitingApproval, Cancelled, Failed, Passed, Pending};
use State::{Checking, Coding, ReadyForReview};
use std::time::Duration;

type Listed<'a> = &'a [(&'a str, CheckState)];

fn checking() -> Scene {
    let policy = Policy { settle: Duration::ZERO, ..Policy::default() };
    issue_at("checking", policy).scene(IT)
}

#[test]
fn what_the_checks_of_a_head_lead_to() {
    const OWN: &str = "fullsend/review";
    // The head's checks, the base's, the required ones, and whether there are workflows.
    let table: [(Listed, Listed, &[&str], bool, State); 13] = [
        (&[], &[], &[], false, ReadyForReview),
        (&[], &[], &[], true, Checking),
        (&[], &[("ci", Passed)], &[], false, Checking),
        (&[], &[], &["ci"], false, Checking),
        (&[(OWN, Failed)], &[(OWN, Passed)], &[OWN], false, ReadyForReview),
        (&[("ci", Passed), ("docs", Pending)], &[], &[OWN], true, Checking),
        (&[("ci", Passed), ("docs", Failed)], &[], &["ci", OWN], true, ReadyForReview),
        (&[("ci", Failed), ("docs", Pending)], &[], &[], true, Checking),
        (&[("ci", Failed)], &[("ci", Passed)], &[], true, Coding),
        (&[("ci", Failed), ("docs", Failed)], &[("docs", Failed)], &[], true, Coding),
        (&[("ci", Failed)], &[("ci", Failed)], &[], true, Checking),
        (&[("ci", Cancelled)], &[], &[], true, Checking),
        (&[("ci", AwaitingApproval)], &[], &[], true, Checking),
    ];
    let listed = |list: Listed| list.iter().map(|(name, state)| check(name, *state)).collect();
    for row @ (head, base, required, has_workflows, state) in table {
        let mut scene = checking();
        let required_checks = required.iter().map(ToString::to_string).collect();
        let rules = BranchRules { required_checks, ..BranchRules::default() };
        *scene.checks() = Checks {
            base_tip: Sha::default(),
            head: listed(head),
            base: listed(base),
            rules,
            has_workflows,
            workflows: Vec::new(),
        };
        assert_eq!(scene.plan(&[]).status.state, state, "{row:?}");
    }
}

#[test]
fn a_failed_check_waits_for_a_writer_once_the_work_was_stopped() {
    let mut world = approved_issue();
    world.after(WRITER, Act::Command("stop")).after(TRIAGER, Act::Command("review"));
    world.act(IT, WRITER, true, Act::Push);
    let site = &mut world.items[IT].site;
    site.checks.insert(site.open_pull().unwrap().head.clone(), Failed);
    world.drive(IT);
    world.pass(10);
    let plan = world.scene(IT).plan(&[]);
    assert_eq!((plan.status.state, plan.runs), (Checking, vec![]));
    assert!(plan.status.reason.contains("a writer's /code"), "{}", plan.status.reason);
}

#[test]
fn conflicts_are_resolved_three_times_until_a_writer_asks_again() {
    let mut world = approved_issue();
    for _ in 0..3 {
        assert_eq!(world.after(WRITER, Act::Conflict).state(), State::ReadyForMerge);
    }
    world.after(WRITER, Act::Conflict);
    assert_eq!(world.record().halts[0].cause, Cause::CatchUpCap(3));
    assert_eq!(world.record().attempts.len(), 4);
    assert_eq!(world.after(WRITER, Act::Command("review")).state(), State::ReadyForMerge);
    assert_eq!(world.record().attempts.len(), 5);
}

#[test]
fn a_result_that_version_0_1_stored_is_pushed_only_without_failures_of_its_own() {
    let run = |exit| Some(CommandRun { exit, ..CommandRun::default() });
    for (triage_test, suite, suite_fails_on_base, stage) in [
        (None, None, false, "pushing"),
        (run(Some(0)), run(Some(0)), false, "pushing"),
        (run(Some(0)), run(Some(1)), true, "pushing"),
        (run(Some(0)), run(Some(1)), false, "needs a human"),
        (run(Some(1)), run(Some(1)), true, "needs a human"),
        (run(None), None, false, "needs a human"),
    ] {
        let change = Change { triage_test, suite, suite_fails_on_base, ..Change::default() };
        let report = CodeReport { change: Some(change), ..CodeReport::default() };
        let mut scene = issue_at("coding", Policy::default()).scene(IT);
        assert_eq!(
            stage_name(scene.report(&Report::Code(report.clone())).record.stage()),
            stage,
            "{report:?}"
        );
    }
}

#[test]
fn the_coder_hears_of_a_check_that_failed_late() {
    let rework = Action::Rework { head: None, note: None, findings: None };
    for action in [Action::Code { guidance: None }, rework] {
        let mut scene = approved_issue().scene(IT);
        scene.checks().head.push(check("slow", Failed));
        let record = scene.ask(action).record;
        let assignment = match record.stage().clone() {
            Stage::ReadyForCoding { assignment, .. } => assignment,
            _ => record.attempts[1].assignment.clone(),
        };
        assert_eq!(assignment.failed_checks, [check("slow", Failed)]);
    }
}

#[test]
fn the_deadline_for_checks_runs_from_the_end_of_a_draft() {
    let mut scene = checking();
    scene.checks().head = vec![check("ci", Pending)];
    for (draft, hours, state) in
        [(true, 3, Checking), (false, 3, Checking), (false, 3, State::NeedsHuman)]
    {
        scene.pull().draft = draft;
        scene.now += Duration::from_hours(hours);
        assert_eq!(scene.plan(&[]).status.state, state);
    }
}
