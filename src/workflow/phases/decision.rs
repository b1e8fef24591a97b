//! The maintainer's decision on one reviewed head, and what a round hands to the coder.

use super::checks::failed_checks;
use super::review::writer_may_resume;
use crate::domain::{
    Assignment, Cause, Choice, Decision, Finding, FindingId, Loops, Notice, Purpose, Round, Seat,
    Severity, Stage, Trigger, Verdict,
};
use crate::guard;
use crate::workflow::intake::dispatch::Refusal;
use crate::workflow::intake::requests::Incoming;
use crate::workflow::item::Item;

/// The live round, if it is about the head that the person named.
pub fn round_for<'a>(item: &'a Item, head: &Option<String>) -> Result<&'a Round, Refusal> {
    let present = item.observed.head().ok_or("There is no open pull request to decide on.")?;
    if let Some(named) = head.as_deref().filter(|named| !present.is_named_by(named)) {
        let named = named.get(..7).unwrap_or(named);
        return Err(match named {
            "" => "This head has not been reviewed yet. Use `/review` first.".into(),
            _ => format!("The head is now {}, not {named}. Look at it again.", present.short()),
        });
    }
    item.live_round().ok_or_else(|| match item.record.rounds.iter().rfind(|r| r.tally.is_some()) {
        Some(round) if round.head != *present => format!(
            "The head has moved from {} to {} since the review. Wait for the new round.",
            round.head.short(),
            present.short()
        ),
        _ if matches!(item.stage(), Stage::Reviewing { .. }) => {
            "The reviewers are still at work.".into()
        }
        _ => "This head has not been reviewed yet. Use `/review` first.".into(),
    })
}

pub fn decide(
    item: &mut Item,
    asked: &Incoming,
    choice: Choice,
    head: &Option<String>,
    note: &Option<String>,
    findings: &Option<Vec<FindingId>>,
) -> Result<(), Refusal> {
    let round = round_for(item, head)?;
    let by = asked.request.by.clone();
    let note = note.as_deref().map(guard::terminal_text).filter(|note| !note.trim().is_empty());
    let repeats = round.decisions.last().is_some_and(|last| {
        last.by == by && last.choice == choice && (note.is_none() || note == last.note)
    });
    let coding = item.stage().is_coding();
    if coding && choice != Choice::Reject {
        return Err("The coder is reworking this head. Use `/stop` first.".into());
    }
    if repeats && choice == Choice::Approve && item.stage().is_approved() {
        return Ok(());
    }
    let objections = if findings.is_none() { objections(item) } else { Vec::new() };
    let findings = match (choice, findings) {
        (Choice::Rework, Some(chosen)) if chosen.iter().any(|id| round.finding(*id).is_none()) => {
            return Err("A chosen finding is not of this round. Look at it again.".into());
        }
        (Choice::Rework, chosen) => chosen.clone().unwrap_or_else(|| all_findings(item)),
        _ => Vec::new(),
    };
    let (index, decision) = (item.record.rounds.len() - 1, round.decisions.len());
    item.record.rounds[index].decisions.push(Decision {
        at: item.now,
        by: by.clone(),
        via: asked.request.via,
        choice,
        note: note.clone(),
        findings: findings.clone(),
    });
    item.record.outbox.push(Notice::Decision { round: index, decision });
    item.record.loops = Loops::default();
    item.record.authority.set_may_code(writer_may_resume(item));
    match choice {
        Choice::Approve => item.enter(Trigger::Approval { round: index }),
        Choice::Hold => item.enter(Trigger::Disagreement { round: index }),
        Choice::Rework if item.is_pull() => item.enter(Trigger::Disapproval),
        Choice::Rework => {
            send_back(item, [chosen_findings(item, &findings), objections].concat(), note, true);
        }
        Choice::Reject => {
            item.record.outbox.push(Notice::ClosePull { round: index, decision });
            item.enter(Trigger::Halted(Cause::Rejected { by }));
        }
    }
    Ok(())
}

pub fn send_back(item: &mut Item, findings: Vec<Finding>, guidance: Option<String>, asked: bool) {
    let failed_checks = if asked { failed_checks(item) } else { Vec::new() };
    let assignment = Assignment {
        purpose: Purpose::Rework,
        guidance,
        findings,
        failed_checks,
        ..Assignment::default()
    };
    item.enter(Trigger::CodingWanted { assignment, asked });
}

/// A reviewer may ask for changes in its summary alone, and the coder has to hear why.
pub fn objections(item: &Item) -> Vec<Finding> {
    let seats = item.live_round().into_iter().flat_map(|round| &round.seats);
    seats
        .filter_map(|seat| Some((seat.lens, &seat.progress.done()?.result)))
        .filter(|(_, review)| {
            review.verdict == Verdict::RequestChanges && review.findings.is_empty()
        })
        .map(|(lens, review)| Finding {
            severity: Severity::Medium,
            text: format!("The {} reviewer asked for changes: {}", lens.name(), review.summary),
            ..Finding::default()
        })
        .collect()
}

pub fn all_findings(item: &Item) -> Vec<FindingId> {
    let seats = item.live_round().into_iter().flat_map(|round| round.seats.iter().enumerate());
    let of_seat = |(seat, held): (usize, &Seat)| {
        let count = held.progress.done().map_or(0, |report| report.result.findings.len());
        (0..count).map(move |finding| FindingId { seat, finding })
    };
    seats.flat_map(of_seat).collect()
}

pub fn chosen_findings(item: &Item, ids: &[FindingId]) -> Vec<Finding> {
    ids.iter().filter_map(|id| item.live_round()?.finding(*id).cloned()).collect()
}
