//! Seating a panel on one head, and acting on its tally.

use super::decision::{all_findings, chosen_findings, objections, send_back};
use super::testing::test_for_round;
use crate::domain::{
    Cause, Coordinator, Kind, Lens, Notice, Progress, Pull, ReviewReport, ReviewResult, Rights,
    Round, Scope, Seat, Severity, Stage, Start, Tally, Trigger, Verdict,
};
use crate::workflow::gate::tests::running_tests;
use crate::workflow::intake::dispatch::Refusal;
use crate::workflow::intake::go_ahead::{allow_text, ask_again, covers_text, record_grant};
use crate::workflow::intake::requests::Incoming;
use crate::workflow::item::Item;
use crate::workflow::report::question::brief_of;
use crate::workflow::writes::labels::label_is_shown;
use sha2::{Digest, Sha256};

pub fn request_review(item: &mut Item, asked: &Incoming) -> Result<(), Refusal> {
    let pull = item.observed.open_pull().ok_or("There is no open pull request to review.")?;
    if matches!(item.stage(), Stage::Reviewing { .. }) {
        return Err("The reviewers are at work on this head already.".into());
    }
    if item.is_pull() {
        let saw_head = asked.viewed.certain && asked.viewed.head.as_ref() == Some(&pull.head);
        if !(covers_text(item, asked) && (saw_head || head_is_granted(item, pull))) {
            return Err(ask_again(item, Start::Review));
        }
        allow_text(item);
    } else if item.record.authority.text().is_none() && covers_text(item, asked) {
        allow_text(item);
    }
    if asked.request.rights == Rights::Write && writer_may_resume(item) {
        item.record.authority.set_may_code(true);
    }
    record_grant(item, asked, Scope::Review, pull.head.to_string());
    begin_round(item, pull);
    Ok(())
}

/// Whether a writer's request lets the coder go on with the words that it has.
pub fn writer_may_resume(item: &Item) -> bool {
    item.observed.own_pull().is_some() && item.record.authority.text().is_some()
}

pub fn head_is_granted(item: &Item, pull: &Pull) -> bool {
    item.head_is_by_writers(pull) || item.record.authority.may_run(&pull.head)
}

pub fn review_once_shown(item: &mut Item) {
    if let Some(pull) = item.observed.open_pull().filter(|_| label_is_shown(item)) {
        if item.is_pull() && item.author_is_writer() {
            allow_text(item);
        }
        begin_round(item, pull);
    }
}

fn begin_round(item: &mut Item, pull: &Pull) {
    item.enter(Trigger::ReviewStarted { round: item.record.rounds.len() });
    let seat = |(index, agent): (usize, &String)| Seat {
        agent: agent.clone(),
        lens: Lens::of_seat(index),
        ..Seat::default()
    };
    let words = match item.kind {
        Kind::Pull => item.record.authority.brief().clone(),
        Kind::Issue => brief_of(pull.number, &pull.title, &pull.body),
    };
    item.record.rounds.push(Round {
        at: item.now,
        head: pull.head.clone(),
        base_branch: pull.base_branch.clone(),
        pull: words,
        // Its reviewers are shown their earlier findings, and would repeat them.
        withheld: item.record.rounds.last().is_some_and(|earlier| earlier.withheld),
        seats: item.policy.reviewers.iter().enumerate().map(seat).collect(),
        ..Round::default()
    });
}

pub fn conclude_seat(
    item: &mut Item,
    round: usize,
    seat: usize,
    outcome: Result<&ReviewReport, &str>,
) {
    let round = &mut item.record.rounds[round];
    match &mut round.seats[seat] {
        seat if outcome.is_err() && !seat.retried => seat.retried = true,
        seat => seat.progress = outcome.into(),
    }
    round.withheld |= !item.observed.repo.private && round.raises_security_concern();
}

pub fn follow_round(item: &mut Item, index: usize) {
    let seed = draw_seed(&item.record.trace_id, index);
    test_for_round(item, index);
    let is_testing = running_tests(item).is_some();
    let tests = item.record.head_tests().map(|(result, _)| result.clone());
    let round = &mut item.record.rounds[index];
    if round.seats.iter().any(|seat| seat.progress.is_pending()) {
        return;
    }
    let results: Vec<_> =
        round.seats.iter().map(|s| s.progress.done().map(|r| &r.result)).collect();
    let answered: Vec<usize> = (0..results.len()).filter(|seat| results[*seat].is_some()).collect();
    let outcome = tally(&results);
    // One answer has nothing to agree or differ with.
    if answered.len() > 1 {
        let seat = answered[seed as usize % answered.len()];
        let drawn = Coordinator { seat, seed, progress: Progress::Pending };
        if round.coordinator.get_or_insert(drawn).progress.is_pending() {
            return;
        }
    }
    if is_testing {
        return;
    }
    (round.tally, round.tests) = (Some(outcome), tests);
    item.record.outbox.push(Notice::Round { round: index });
    match outcome {
        Tally::Approved => item.enter(Trigger::Approval { round: index }),
        Tally::Manual => item.enter(Trigger::Disagreement { round: index }),
        Tally::Rework if item.is_pull() => item.enter(Trigger::Disapproval),
        Tally::Rework if item.record.loops.reworks >= item.policy.max_rework_rounds => {
            item.enter(Trigger::Halted(Cause::ReworkCap(item.policy.max_rework_rounds)));
        }
        Tally::Rework => {
            item.record.loops.reworks += 1;
            let findings = chosen_findings(item, &all_findings(item));
            send_back(item, [findings, objections(item)].concat(), None, false);
        }
    }
}

fn draw_seed(trace_id: &str, round: usize) -> u64 {
    let digest = Sha256::digest(format!("{trace_id}-{round}"));
    digest[..4].iter().fold(0, |seed, byte| seed << 8 | u64::from(*byte))
}

/// `None` is a reviewer that failed.
pub fn tally(reviews: &[Option<&ReviewResult>]) -> Tally {
    let Some(reviews) = reviews.iter().copied().collect::<Option<Vec<_>>>() else {
        return Tally::Manual;
    };
    let voted = |verdict| reviews.iter().filter(|review| review.verdict == verdict).count();
    let has_concern = reviews.iter().any(|review| {
        review.security >= Severity::Medium
            || review.findings.iter().any(|finding| finding.severity >= Severity::High)
    });
    match voted(Verdict::Approve) {
        0 if voted(Verdict::RequestChanges) > 0 => Tally::Rework,
        approvals if approvals > 0 && approvals == reviews.len() && !has_concern => Tally::Approved,
        _ => Tally::Manual,
    }
}
