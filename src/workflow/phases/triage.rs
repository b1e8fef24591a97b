//! When triage starts, and what its result leads to.

use crate::config::Outsiders;
use crate::domain::{
    Assignment, Cause, Grant, Label, Loops, Notice, Rights, Scope, Stage, Start, Timestamp,
    TriageOutcome, TriagePass, TriageReport, Trigger,
};
use crate::workflow::intake::dispatch::Refusal;
use crate::workflow::intake::go_ahead::{allow_text, ask_again, covers_text, record_grant};
use crate::workflow::intake::requests::Incoming;
use crate::workflow::item::Item;

pub fn request_triage(item: &mut Item, asked: &Incoming) -> Result<(), Refusal> {
    if item.is_pull() {
        return Err("Triage is for issues. Use `/review` on a pull request.".into());
    }
    if !covers_text(item, asked) {
        return Err(ask_again(item, Start::Triage));
    }
    if matches!(item.stage(), Stage::Duplicate { .. }) || !item.observed.issue.open {
        item.record.reopened = true;
        item.record.outbox.push(Notice::Reopen { pass: item.record.passes.len() });
    }
    record_grant(item, asked, triage_scope(asked.request.rights), item.text.clone());
    begin_triage(item);
    Ok(())
}

pub fn closed_as_duplicate(item: &Item) -> bool {
    let is_duplicate = |name: &String| item.policy.label_named(name) == Some(Label::Duplicate);
    matches!(item.stage(), Stage::Duplicate { .. })
        || item.observed.issue.labels.iter().any(is_duplicate)
}

pub fn triage_once_settled(item: &mut Item) {
    if !item.has_passed(item.record.seen.text_since, item.policy.settle) {
        return;
    }
    match item.observed.rights_of(item.observed.issue.author.as_deref()) {
        None => {}
        Some(rights) if item.policy.auto_triage => triage_unasked(item, rights),
        Some(_) => item.enter(Trigger::GoAheadNeeded(Start::Triage)),
    }
}

/// Opening or editing an issue is its author's request.
pub fn triage_unasked(item: &mut Item, author: Rights) {
    let by_writer = author == Rights::Write;
    let within_cap =
        item.observed.local.outsider_triages_today < item.policy.outsider_triages_per_day;
    let by_policy = item.policy.outsiders == Outsiders::Triage && within_cap;
    if !by_writer && !by_policy {
        item.record.authority.set_may_code(false);
        return item.enter(Trigger::GoAheadNeeded(Start::Triage));
    }
    item.record.authority.grant(Grant {
        at: item.now,
        by: item.observed.issue.author.clone().filter(|_| by_writer),
        via: None,
        scope: triage_scope(author),
        pin: item.text.clone(),
    });
    if by_writer {
        item.record.loops = Loops::default();
    }
    begin_triage(item);
}

fn triage_scope(rights: Rights) -> Scope {
    if rights == Rights::Write { Scope::TriageAndCode } else { Scope::Triage }
}

fn begin_triage(item: &mut Item) {
    item.enter(Trigger::TriageStarted { pass: item.record.passes.len() });
    allow_text(item);
    let issue = item.record.authority.brief().clone();
    item.record.passes.push(TriagePass { at: item.now, issue, ..TriagePass::default() });
}

pub fn may_close(item: &Item) -> bool {
    let observed = item.observed;
    !item.record.reopened
        && !observed.was_reopened(observed.issue.number, Timestamp::UNIX_EPOCH)
        && observed.open_pull().is_none()
}

pub fn conclude_triage(item: &mut Item, pass: usize, outcome: Result<&TriageReport, &str>) {
    let held = &mut item.record.passes[pass];
    held.progress = outcome.into();
    held.withheld = !item.observed.repo.private && outcome.is_ok_and(|it| it.result.vulnerability);
    match outcome {
        Ok(_) if held.withheld => item.enter(Trigger::FoundVulnerability),
        Ok(_) => release_triage(item, pass),
        Err(_) => item.enter(Trigger::Halted(Cause::TriageFailed)),
    }
}

/// Posts the result and acts on it.
pub fn release_triage(item: &mut Item, pass: usize) {
    item.record.passes[pass].withheld = false;
    let Some(report) = item.triage_report() else { return };
    let trigger = match (report.result.outcome, &report.matched) {
        (TriageOutcome::Ready, _) => {
            Trigger::CodingWanted { assignment: Assignment::default(), asked: false }
        }
        (TriageOutcome::NeedsDecision, _) => Trigger::Halted(Cause::NeedsDecision),
        (TriageOutcome::NotReady, _) => Trigger::FoundIncomplete,
        (TriageOutcome::NotReproducible, _) => Trigger::NotReproduced,
        (TriageOutcome::Duplicate, Some(it)) if may_close(item) => {
            Trigger::FoundDuplicate { of: it.number }
        }
        _ => return item.enter(Trigger::FoundNothing),
    };
    let closes = matches!(trigger, Trigger::FoundDuplicate { .. });
    item.record.outbox.push(Notice::Triage { pass });
    item.record.outbox.extend(closes.then_some(Notice::CloseDuplicate { pass }));
    item.enter(trigger);
}
