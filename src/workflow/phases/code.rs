//! When the coder starts, what it is handed, and whether its change may go on.

use super::checks::failed_checks;
use super::decision::{all_findings, chosen_findings};
use crate::domain::{
    Assignment, Attempt, Cause, Change, CodeReport, InlineComment, Purpose, Scope, Sha, Stage,
    Start, TestStatus, Trigger, Via,
};
use crate::guard;
use crate::workflow::gate::holds::coding_hold;
use crate::workflow::gate::tests::test_settings;
use crate::workflow::intake::dispatch::Refusal;
use crate::workflow::intake::go_ahead::{allow_text, ask_again, covers_text, record_grant};
use crate::workflow::intake::requests::Incoming;
use crate::workflow::item::Item;
use crate::workflow::writes::labels::label_is_shown;

pub fn request_code(
    item: &mut Item,
    asked: &Incoming,
    guidance: Option<String>,
) -> Result<(), Refusal> {
    if item.is_pull() {
        return Err(
            "fullsend pushes only to its own branches, so it cannot change this pull request."
                .into(),
        );
    }
    let by_review = matches!(asked.request.via, Via::Review { .. });
    if matches!(item.stage(), Stage::Coding { .. }) && guidance.is_none() && !by_review {
        return Err(
            "The coder is at work already. Add guidance to restart it, or use `/stop`.".into()
        );
    }
    if covers_text(item, asked) && (!by_review || item.record.authority.text().is_none()) {
        allow_text(item);
    } else if item.observed.own_pull().is_none() || item.record.authority.text().is_none() {
        return Err(ask_again(item, Start::Code { guidance }));
    }
    let mut assignment = open_assignment(item);
    let said = assignment.guidance.into_iter().chain(guidance.as_deref().map(guard::terminal_text));
    assignment.guidance = said.reduce(|earlier, more| format!("{earlier}\n\n{more}"));
    record_grant(
        item,
        asked,
        Scope::Code,
        item.record.authority.text().cloned().unwrap_or_default(),
    );
    if was_overtaken(item, asked) {
        item.enter(Trigger::CodingWanted { assignment, asked: false });
    } else {
        begin_attempt(item, assignment, None);
    }
    Ok(())
}

/// It was asked while the daemon was away, and someone else's fix has come since.
fn was_overtaken(item: &Item, asked: &Incoming) -> bool {
    let observed = item.observed;
    asked.request.via != Via::Local
        && asked.request.at.as_second() < observed.installation.polling_since.as_second()
        && observed.local.rival_pull.is_some_and(|(_, opened_at)| opened_at >= asked.request.at)
        && observed.own_pull().is_none()
}

/// What the coder has been told, or is about to be, and has not delivered yet.
fn open_assignment(item: &Item) -> Assignment {
    let pull = item.observed.own_pull().map(|pull| pull.number);
    let undelivered = item.record.attempts.last().filter(|last| !last.pushed && last.pull == pull);
    match (item.stage(), undelivered) {
        (Stage::ReadyForCoding { assignment, .. }, _) => assignment.clone(),
        (Stage::Coding { .. } | Stage::Pushing { .. } | Stage::NeedsHuman(_), Some(last)) => {
            last.assignment.clone()
        }
        _ if pull.is_none() => Assignment::default(),
        _ => Assignment {
            purpose: Purpose::Rework,
            findings: chosen_findings(item, &all_findings(item)),
            failed_checks: failed_checks(item),
            ..Assignment::default()
        },
    }
}

pub fn code_once_free(item: &mut Item, assignment: &Assignment) {
    if coding_hold(item).is_none() && label_is_shown(item) {
        begin_attempt(item, assignment.clone(), None);
    }
}

/// Starts the coder on `tip` if given, else on the open pull request, else on the base branch.
pub fn begin_attempt(item: &mut Item, mut assignment: Assignment, tip: Option<Sha>) {
    item.enter(Trigger::CodingStarted { attempt: item.record.attempts.len() });
    assignment.inline_comments = unanswered_inline_comments(item);
    let pull = item.observed.own_pull();
    if pull.is_none() {
        item.void_round();
    }
    item.record.attempts.push(Attempt {
        at: item.now,
        issue: item.record.authority.brief().clone(),
        pull: pull.map(|pull| pull.number),
        base_branch: pull
            .map_or(&item.observed.repo.default_branch, |pull| &pull.base_branch)
            .clone(),
        start: tip.or_else(|| pull.map(|pull| pull.head.clone())),
        discreet: item.record.passes.last().is_some_and(|pass| pass.withheld)
            || item.record.rounds.last().is_some_and(|round| round.withheld),
        assignment,
        test_settings: test_settings(item),
        ..Attempt::default()
    });
}

fn unanswered_inline_comments(item: &Item) -> Vec<InlineComment> {
    let delivered = item.record.attempts.iter().filter(|attempt| attempt.pushed);
    let answered: Vec<u64> =
        delivered.flat_map(|attempt| &attempt.assignment.inline_comments).map(|c| c.id).collect();
    let by_writers = item.observed.inline_comments.iter().filter(|comment| {
        item.observed.is_writer(comment.author.as_deref()) && !answered.contains(&comment.id)
    });
    by_writers.map(|c| InlineComment { body: guard::visible_text(&c.body), ..c.clone() }).collect()
}

pub fn conclude_attempt(item: &mut Item, attempt: usize, outcome: Result<&CodeReport, &str>) {
    let flaw = outcome.map_or(Some(Cause::CoderFailed), |report| flaw_of(item, report));
    item.record.attempts[attempt].progress = outcome.into();
    item.enter(flaw.map_or(Trigger::Coded, Trigger::Halted));
}

/// What keeps a change from ever being pushed.
fn flaw_of(item: &Item, report: &CodeReport) -> Option<Cause> {
    let Some(change) = &report.change else {
        return Some(if report.result.gave_up.is_some() { Cause::GaveUp } else { Cause::NoChange });
    };
    let triage_test_fails = change.triage_test.as_ref().is_some_and(|run| !run.passed());
    let suite_broke = match &change.tests {
        Some(result) => result.status == TestStatus::Failed && !result.only_removes_tests(),
        None => change.suite.iter().any(|run| !run.passed() && !change.suite_fails_on_base),
    };
    if !change.secrets.is_empty() {
        Some(Cause::Secret)
    } else if was_pushed_before(item, change) {
        Some(Cause::SameChange)
    } else {
        (triage_test_fails || suite_broke).then_some(Cause::TestsStillFail)
    }
}

fn was_pushed_before(item: &Item, change: &Change) -> bool {
    let Some((last, earlier)) = item.record.attempts.split_last() else { return false };
    let on_this_pull =
        earlier.iter().filter(|a| a.pushed && last.pull.is_some() && a.pull == last.pull);
    last.assignment.purpose != Purpose::Conflict
        && on_this_pull.filter_map(Attempt::change).any(|pushed| pushed.diff_id == change.diff_id)
}
