use super::*;
use crate::planner::world::{OUTSIDER, Scene, TRIAGER};
use PullReviewState::{Approved, ChangesRequested, Commented, Dismissed};
use fullsend::config::MergeMode;
use fullsend::forge::Write;
use fullsend::workflow::Plan;
use std::time::Duration;

type Change = fn(&mut Scene);

pub fn merges(plan: &Plan) -> bool {
    let of_head =
        |write: &Write| matches!(write, Write::Merge { head, .. } if *head == plan.status.head);
    plan.effects.iter().any(|effect| of_head(&effect.write))
}

pub fn automatically(mut scene: Scene) -> Plan {
    scene.policy.merge = MergeMode::Auto;
    scene.observed.ownership = Some(Vec::new());
    scene.plan(&[])
}

/// Reviews on GitHub from before the watch, which therefore start no rework.
fn reviews(scene: &mut Scene, login: &str, states: &[PullReviewState]) {
    let rights = if login == WRITER { Rights::Write } else { Rights::Read };
    scene.observed.rights.insert(login.into(), rights);
    scene.observed.reviews.extend(states.iter().zip(1..).map(|(state, id)| PullReview {
        id,
        author: Some(login.into()),
        state: *state,
        commit: None,
        body: String::new(),
        at: Timestamp::UNIX_EPOCH,
        url: String::new(),
    }));
}

#[test]
fn the_gate_is_the_same_for_a_key_and_for_an_automatic_merge() {
    let table: [(Change, Option<&str>); 18] = [
        (|_| {}, None),
        (|s| s.pull().draft = true, Some("is a draft")),
        (|s| s.pull().labels.push("Hold".into()), Some("holds it")),
        (|s| s.observed.issue.labels.push("wip".into()), Some("holds it")),
        (|s| s.observed.base.as_mut().unwrap().parent_pull = Some(7), Some("stacked on #7")),
        (|s| s.checks().workflows.push(check("Slow", CheckState::Pending)), Some("running: Slow")),
        (|s| s.checks().head.push(check("docs", CheckState::Skipped)), None),
        (|s| s.pull().held_by_rules = true, Some("A rule on main")),
        (|s| s.checks().head[0].state = CheckState::Pending, Some("still running: ci")),
        (|s| s.checks().head[0].state = CheckState::Cancelled, Some("not passed: ci")),
        (|s| s.checks().rules.required_checks.push("docs".into()), Some("still running: docs")),
        (|s| s.checks().rules.required_approvals = 1, Some("needs 1 approving")),
        (|s| s.policy.merge_method = Some(MergeMethod::Rebase), Some("no merge method")),
        (|s| reviews(s, WRITER, &[ChangesRequested, Commented]), Some("asked for changes")),
        (|s| reviews(s, WRITER, &[ChangesRequested, Approved]), None),
        (|s| reviews(s, WRITER, &[Dismissed]), None),
        (|s| reviews(s, OUTSIDER, &[ChangesRequested]), None),
        (
            |s| {
                s.checks().rules.required_approvals = 1;
                reviews(s, OUTSIDER, &[Approved]);
            },
            Some("needs 1 approving"),
        ),
    ];
    let approved = approved_issue().scene(IT);
    for (row, (change, refusal)) in table.into_iter().enumerate() {
        let mut scene = approved.clone();
        change(&mut scene);
        assert_eq!(merges(&automatically(scene.clone())), refusal.is_none(), "row {row}");
        let plan = scene.ask(Action::Merge { head: None });
        assert_eq!(merges(&plan), refusal.is_none(), "row {row}");
        let answer = format!("{:?}", plan.audit[0].answer);
        assert!(answer.contains(refusal.unwrap_or("Accepted")), "row {row}: {answer}");
    }
}

#[test]
fn where_no_check_ever_reports_only_a_person_merges_and_only_after_a_while() {
    let mut scene = approved_issue().scene(IT);
    scene.checks().head.clear();
    scene.checks().has_workflows = true;
    assert!(!merges(&scene.ask(Action::Merge { head: None })));
    scene.now += Duration::from_mins(5);
    assert!(!merges(&automatically(scene.clone())));
    assert!(merges(&scene.ask(Action::Merge { head: None })));
}

#[test]
fn what_is_never_merged_automatically_is_merged_by_a_key() {
    let mut outsiders = opened(OUTSIDER, true, Policy::default());
    outsiders.settle();
    outsiders.after(WRITER, Act::Command("review"));
    let mut stopped = approved_issue();
    stopped.after(WRITER, Act::Command("stop")).after(TRIAGER, Act::Command("review"));
    let mut paused = approved_issue().scene(IT);
    paused.observed.local.is_paused = true;
    for (mut scene, reason) in [
        (outsiders.scene(IT), "outsider's pull request"),
        (stopped.scene(IT), "No writer has asked"),
        (approved_issue().after(WRITER, Act::Edit).scene(IT), "was edited"),
        (paused, "paused"),
    ] {
        let plan = automatically(scene.clone());
        assert!(!merges(&plan) && plan.status.reason.contains(reason), "{:?}", plan.status);
        assert!(merges(&scene.ask(Action::Merge { head: None })), "{reason}");
    }
}

#[test]
fn a_pull_request_merges_by_itself_only_if_a_writer_asked_for_its_review() {
    for (asker, state) in [(TRIAGER, State::ReadyForMerge), (WRITER, State::Merged)] {
        let policy = Policy { merge: fullsend::config::MergeMode::Auto, ..Policy::default() };
        let mut world = opened(WRITER, true, policy);
        world.settle();
        assert_eq!(world.after(asker, Act::Command("review")).state(), state);
    }
}

#[test]
fn a_triagers_review_does_not_merge_what_a_writer_has_labelled_not_ready() {
    let mut world = opened(WRITER, true, Policy { review_all_pulls: true, ..Policy::default() });
    world.settle();
    world.after(WRITER, Act::Label("not-ready")).after(TRIAGER, Act::Command("review"));
    assert_eq!(world.state(), State::ReadyForMerge);
    assert!(!merges(&automatically(world.scene(IT))));
}

#[test]
fn a_stopped_pull_request_merges_by_itself_again_once_a_writer_asks_for_a_review() {
    let table: [(&[(&str, &str)], State); 4] = [
        (&[(WRITER, "review")], State::Merged),
        (&[(TRIAGER, "review")], State::ReadyForMerge),
        (&[(WRITER, "review"), (WRITER, "stop"), (TRIAGER, "review")], State::ReadyForMerge),
        (&[(WRITER, "review"), (WRITER, "stop"), (WRITER, "review")], State::Merged),
    ];
    for (commands, state) in table {
        let mut world =
            opened(WRITER, true, Policy { review_all_pulls: true, ..Policy::default() });
        world.settle();
        world.after(WRITER, Act::Command("stop"));
        world.policy.merge = MergeMode::Auto;
        // All of them are taken in one plan, so their times do not tell them apart.
        for (login, command) in commands {
            world.act(IT, login, false, Act::Command(command));
        }
        world.settle();
        assert_eq!(world.state(), state, "{commands:?}");
    }
}

#[test]
fn which_labels_hold_a_merge() {
    let approved = approved_issue().scene(IT);
    let is_held = |label: &str, configured: Option<&[&str]>| {
        let mut scene = approved.clone();
        scene.pull().labels.push(label.into());
        if let Some(names) = configured {
            scene.policy.hold_labels = names.iter().map(ToString::to_string).collect();
        }
        !merges(&automatically(scene))
    };
    let holding =
        ["do-not-merge/needs-docs", "DO NOT MERGE ⛔", "DoNotMerge", "status: on hold", "WIP"];
    for label in holding {
        assert!(is_held(label, None) && !is_held(label, Some(&[])), "{label}");
    }
    for label in ["threshold", "swipe", "placeholder", "merge", "do not close", "⛔"] {
        assert!(!is_held(label, None), "{label}");
    }
    assert!(is_held("⛔", Some(&["⛔"])) && !is_held("bug", Some(&["⛔"])));
    assert!(is_held("ÄRGER", Some(&["ärger"])));
}

#[test]
fn a_hold_label_takes_it_out_of_the_queue_until_it_comes_off() {
    let mut world = approved_issue();
    (world.policy.merge, world.rules.merge_queue) = (MergeMode::Auto, true);
    for (act, is_queued) in
        [(Act::Remark, true), (Act::Label("hold"), false), (Act::Unlabel("hold"), true)]
    {
        world.act(IT, TRIAGER, true, act);
        while world.drive(IT) {}
        assert_eq!(world.it().site.queued.is_some(), is_queued, "{:?}", world.it().driver.status);
    }
}

#[test]
fn an_approval_does_not_outlast_an_edit_while_the_pull_request_was_closed() {
    let mut scene = approved_issue().scene(IT);
    scene.policy.settle = Duration::from_secs(60);
    scene.pull().open = false;
    scene.observed.issue.body += " And more.";
    scene.plan(&[]);
    assert!(scene.record.rounds.last().unwrap().void);
}
