use super::*;
use crate::planner::world::agents::review;
use crate::planner::world::{OUTSIDER, TRIAGER};
use Verdict::{Approve, Comment, RequestChanges};
use fullsend::forge::Write;
use fullsend::workflow::{Input, tally};
use std::collections::BTreeSet;

fn reviewed(verdict: Verdict) -> Report {
    Report::Review(review(verdict, Severity::None, "Seen.".into()))
}

#[test]
fn the_tally() {
    let vote = |verdict| Some(ReviewResult { verdict, ..ReviewResult::default() });
    let (yes, no, abstains) = (|| vote(Approve), || vote(RequestChanges), || vote(Comment));
    let rates = |security| yes().map(|review| ReviewResult { security, ..review });
    let finds = |severity| {
        let findings = vec![Finding { severity, ..Finding::default() }];
        yes().map(|review| ReviewResult { findings, ..review })
    };
    for (reviews, outcome) in [
        (vec![yes()], Tally::Approved),
        (vec![yes(), rates(Severity::Low), finds(Severity::Medium)], Tally::Approved),
        (vec![no()], Tally::Rework),
        (vec![no(), abstains(), abstains()], Tally::Rework),
        (vec![yes(), yes(), rates(Severity::Medium)], Tally::Manual),
        (vec![yes(), yes(), finds(Severity::High)], Tally::Manual),
        (vec![yes(), no(), no()], Tally::Manual),
        (vec![yes(), yes(), abstains()], Tally::Manual),
        (vec![abstains(), abstains()], Tally::Manual),
        (vec![yes(), yes(), None], Tally::Manual),
        (vec![no(), no(), None], Tally::Manual),
        (vec![], Tally::Manual),
    ] {
        assert_eq!(
            tally(&Vec::from_iter(reviews.iter().map(Option::as_ref))),
            outcome,
            "{reviews:?}"
        );
    }
}

#[test]
fn the_coordinator_is_drawn_from_those_that_answered_and_only_if_several_did() {
    let scene = issue_at("reviewing", Policy::default()).scene(IT);
    for (failing, expected) in [(0, vec![0, 1, 2]), (1, vec![1, 2]), (2, vec![]), (3, vec![])] {
        let mut drawn = BTreeSet::new();
        for trace in 0..20 {
            let mut scene = scene.clone();
            scene.record.trace_id = trace.to_string();
            let fail = |run: RunOrder| {
                Input::Finished(run.key, Box::new(Err(RunError::Failed("No result.".into()))))
            };
            for _ in 0..2 {
                let runs = scene.plan(&[]).runs.into_iter().take(failing);
                scene.plan(&Vec::from_iter(runs.map(fail)));
            }
            let round = &scene.report(&reviewed(Approve)).record.rounds[0];
            if let Some(Coordinator { seat, seed, .. }) = round.coordinator {
                assert_eq!(seat, expected[seed as usize % expected.len()]);
                drawn.insert(seat);
            }
        }
        assert_eq!(Vec::from_iter(drawn), expected);
    }
}

#[test]
fn each_verdict_is_a_commit_status() {
    let policy = Policy { reviewers: vec!["main".into()], ..Policy::default() };
    let mut reviewing = issue_at("reviewing", policy);
    for (verdict, decision, expected) in [
        (Approve, None, StatusState::Success),
        (RequestChanges, None, StatusState::Failure),
        (Comment, None, StatusState::Pending),
        (Comment, Some(Action::Approve { head: None, note: None }), StatusState::Success),
        (Approve, Some(Action::Reject { head: None, note: None }), StatusState::Failure),
        (Approve, Some(Action::Stop), StatusState::Pending),
        (Approve, Some(Action::Review), StatusState::Pending),
    ] {
        let mut scene = reviewing.scene(IT);
        let tallied = scene.report(&reviewed(verdict));
        let plan = decision.clone().map_or(tallied, |action| scene.ask(action));
        let states = plan.effects.iter().filter_map(|effect| match &effect.write {
            Write::Status { head, state, .. } if *head == plan.status.head => Some(*state),
            _ => None,
        });
        assert_eq!(Vec::from_iter(states), [expected], "{verdict:?}, then {decision:?}");
    }
}

#[test]
fn which_pull_requests_are_reviewed_unasked() {
    for row @ (review_all_pulls, author, draft, state) in [
        (false, WRITER, false, State::Backlog),
        (true, WRITER, false, State::ReadyForMerge),
        (true, WRITER, true, State::Checking),
        (true, TRIAGER, false, State::NeedsGoAhead),
        (true, OUTSIDER, false, State::NeedsGoAhead),
    ] {
        let mut world = opened(author, true, Policy { review_all_pulls, ..Policy::default() });
        world.items[IT].site.pull.as_mut().unwrap().draft = draft;
        world.settle();
        assert_eq!(world.state(), state, "{row:?}");
    }
}

#[test]
fn quick_pushes_get_one_round_and_a_head_that_comes_back_gets_none_unasked() {
    let mut world = approved_issue();
    world.act(IT, WRITER, true, Act::Push);
    while world.advance(IT) {}
    world.after(WRITER, Act::Push);
    assert_eq!((world.state(), world.record().rounds.len()), (State::ReadyForMerge, 2));
    world.after(WRITER, Act::Push).after(WRITER, Act::PushBack);
    assert_eq!((world.state(), world.record().rounds.len()), (State::NeedsGoAhead, 3));
    world.allow(IT);
    assert_eq!(world.state(), State::Reviewing);
}

#[test]
fn a_review_that_is_asked_for_does_not_wait_for_checks() {
    let mut scene = issue_at("checking", Policy::default()).scene(IT);
    assert_eq!(scene.plan(&[]).runs, []);
    assert_eq!(scene.ask(Action::Review).runs.len(), 3);
}

#[test]
fn a_label_does_not_approve_an_outsiders_head_that_may_have_been_swapped_unseen() {
    for (is_watching, state) in [(true, State::ReadyForMerge), (false, State::RequiresManualReview)]
    {
        let mut world = opened(OUTSIDER, true, Policy::default());
        world.settle();
        world.allow(IT);
        world.report(IT, &reviewed(Comment));
        world.settle();
        if !is_watching {
            world.sleep();
        }
        world.act(IT, WRITER, true, Act::Label("ready-for-merge"));
        assert_eq!(world.after(OUTSIDER, Act::Remark).state(), state);
    }
}

#[test]
fn an_approval_is_repeated_only_for_a_new_note() {
    let mut scene = approved_issue().scene(IT);
    for note in [Some("Good"), None, Some("Good"), Some("And tested")] {
        scene.ask(Action::Approve { head: None, note: note.map(Into::into) });
    }
    let notes = scene.record.rounds[0].decisions.iter().map(|it| it.note.as_deref());
    assert_eq!(Vec::from_iter(notes), [Some("Good"), Some("And tested")]);
}
