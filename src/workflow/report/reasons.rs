//! The state that each stage is shown as, and the sentence beside it.

use super::status::backlog_status;
use super::wording::halt::{halt_detail, next_steps};
use super::wording::review::count_votes;
use super::wording::some_of;
use crate::config::MergeMode;
use crate::domain::{
    Attempt, Cause, Kind, Phase, Purpose, Stage, Standing, Start, State, TestStatus,
};
use crate::guard;
use crate::workflow::Plan;
use crate::workflow::gate::auto_merge::auto_merge_hold;
use crate::workflow::gate::holds::{
    Hold, coding_hold, had_its_round, push_holds, waits_for_rights,
};
use crate::workflow::gate::orders::{
    Merging, last_order, merge_progress, runs_of_order, was_outrun,
};
use crate::workflow::gate::tests::{failed_tests, running_tests};
use crate::workflow::gate::{Gate, merge_gate};
use crate::workflow::item::Item;
use crate::workflow::keys::merge_key;

pub fn stage_status(item: &Item, plan: &Plan) -> (State, Option<Phase>, String) {
    use {Phase::*, State as S};
    let (forge, pull) = (item.observed.repo.forge, item.observed.open_pull());
    let (state, phase, reason): (State, Phase, &str) = match item.stage() {
        Stage::Backlog => {
            return (S::Backlog, None, backlog_status(true, Kind::of(pull.is_some())).reason);
        }
        Stage::Closed(_) => return (S::Closed, None, "Closed.".into()),
        Stage::NeedsHuman(cause) => {
            return (S::NeedsHuman, furthest_phase(item), halt_reason(item, cause));
        }
        Stage::New => (
            S::Queued,
            Triage,
            &format!("Waiting for its labels to settle, and for {forge} to say who may start it."),
        ),
        Stage::Settling if waits_for_rights(item) => (
            S::Queued,
            Triage,
            &format!("The text changed. Waiting for {forge} to say who may start it."),
        ),
        Stage::Settling => {
            (S::Queued, Triage, "The text changed. Waiting for the edits to settle.")
        }
        Stage::Asking(Start::Triage) => {
            (S::NeedsGoAhead, Triage, "No agent reads this text without your go-ahead.")
        }
        Stage::Asking(Start::Code { .. }) => {
            (S::NeedsGoAhead, Code, "The coder does not read this text without your go-ahead.")
        }
        Stage::Asking(Start::Review) if pull.is_some_and(|pull| had_its_round(item, pull)) => {
            (S::NeedsGoAhead, Review, "This head was reviewed before. A go-ahead reviews it again.")
        }
        Stage::Asking(Start::Review) => {
            (S::NeedsGoAhead, Review, "No agent runs this head without your go-ahead.")
        }
        Stage::Triaging { .. } => (S::Triaging, Triage, "An agent is triaging it."),
        Stage::Withheld { .. } => (
            S::NeedsGoAhead,
            Triage,
            "Triage suspects a vulnerability. Nothing is posted without your go-ahead.",
        ),
        Stage::Duplicate { of } => {
            (S::Duplicate, Triage, &format!("A duplicate of #{of}. /triage reopens it."))
        }
        Stage::NotReady if plan.ask.is_some() => (
            S::NotReady,
            Triage,
            "The reporter replied. A go-ahead triages it again with the reply.",
        ),
        Stage::NotReady => {
            (S::NotReady, Triage, "Waiting for the reporter to add what is missing.")
        }
        Stage::NotReproducible => (
            S::NotReproducible,
            Triage,
            "The bug did not show. An edit or /triage tries again; /code goes ahead anyway.",
        ),
        Stage::NoAction => {
            (S::NoAction, Triage, "Triage found nothing to fix. /triage or /code overrules it.")
        }
        Stage::Marked(label) if item.is_pull() => {
            (label.state(), Review, "A person applied this label. /review takes it up again.")
        }
        Stage::Marked(label) => (
            label.state(),
            Triage,
            "A person applied this label. /triage or /code takes it up again.",
        ),
        Stage::ReadyForCoding { .. } => {
            let (state, reason) = coding_status(item);
            return (state, Some(Code), reason);
        }
        Stage::Coding { attempt } => {
            (S::Coding, Code, coder_at_work(item, &item.record.attempts[*attempt]))
        }
        Stage::Pushing { .. } => match push_holds(item).join(" ") {
            holds if holds.is_empty() => (S::Coding, Code, "Pushing the change."),
            holds => (S::NeedsGoAhead, Code, &format!("{holds} A go-ahead pushes it.")),
        },
        Stage::Checking => (S::Checking, Checks, &checking_reason(item)),
        Stage::ReadyForReview => (S::ReadyForReview, Review, "The reviewers are about to start."),
        Stage::Reviewing { .. } if running_tests(item).is_some() => {
            (S::Reviewing, Review, "The round waits for its reviewers and for the tests.")
        }
        Stage::Reviewing { .. } => (S::Reviewing, Review, "The reviewers are at work."),
        Stage::Split { round } => {
            let votes = count_votes(&item.record.rounds[*round]);
            (
                S::RequiresManualReview,
                Review,
                &format!("Your call: {votes}. Approve, rework or reject."),
            )
        }
        Stage::Approved { .. } => (S::ReadyForMerge, Merge, &merge_reason(item)),
        Stage::ChangesRequested => {
            (S::NoAction, Review, "Changes were requested. Waiting for its author's next push.")
        }
        Stage::Merged => (S::Merged, Done, "Merged."),
    };
    (state, Some(phase), reason.into())
}

fn coder_at_work(item: &Item, attempt: &Attempt) -> &'static str {
    match attempt.assignment.purpose {
        Purpose::Fix => "The coder is at work.",
        Purpose::Rework => "The coder is reworking the change.",
        Purpose::CheckFix => "The coder is fixing a failed check.",
        Purpose::Conflict if failed_tests(item).is_some() => {
            "It fails the tests as merged with the base branch. The coder is mending that."
        }
        Purpose::Conflict => "The coder is resolving a conflict with the base branch.",
    }
}

fn furthest_phase(item: &Item) -> Option<Phase> {
    let record = &item.record;
    [
        (record.passes.last().map(|pass| pass.at), Phase::Triage),
        (record.attempts.last().map(|attempt| attempt.at), Phase::Code),
        (record.rounds.last().map(|round| round.at), Phase::Review),
    ]
    .into_iter()
    .filter(|(at, _)| at.is_some())
    .max()
    .map(|(_, phase)| phase)
}

fn halt_reason(item: &Item, cause: &Cause) -> String {
    let detail = match cause {
        Cause::Secret => item.change().map(|change| format!("See {}.", some_of(&change.secrets))),
        Cause::TestsStillFail => {
            let tests = item.change().and_then(|change| change.tests.as_ref());
            tests.filter(|it| it.status == TestStatus::Failed).map(|it| it.reason.clone())
        }
        _ => halt_detail(item, cause).map(|detail| guard::plain_line(detail, 300)),
    };
    let sentences = [Some(cause.sentence()), detail, Some(next_steps(item).replace('`', ""))];
    sentences.into_iter().flatten().collect::<Vec<_>>().join(" ")
}

fn coding_status(item: &Item) -> (State, String) {
    let (state, why) = match coding_hold(item) {
        None => return (State::ReadyForCoding, "The coder is about to start.".into()),
        Some(Hold::NoGrant) => (State::NeedsGoAhead, "No writer has asked for a fix.".into()),
        Some(Hold::Feature) => (State::NeedsGoAhead, "It asks for a feature.".into()),
        Some(Hold::AutoCodeOff) => (State::ReadyForCoding, "auto_code is off.".into()),
        Some(Hold::Assigned(login)) => {
            (State::ReadyForCoding, format!("It is assigned to {login}."))
        }
        Some(Hold::RivalPull(number)) => {
            (State::ReadyForCoding, format!("#{number} would close it."))
        }
        Some(Hold::TooManyPulls) => (
            State::ReadyForCoding,
            format!("max_open_pulls ({}) is reached.", item.policy.max_open_pulls),
        ),
    };
    (state, format!("{why} A go-ahead or /code starts the coder."))
}

fn checking_reason(item: &Item) -> String {
    let forge = item.observed.repo.forge;
    let waits_for = match item.standing() {
        _ if waits_for_rights(item) => format!("{forge} to say who may start it"),
        None => format!("{forge} to report the checks"),
        Some(Standing::Absent | Standing::Pending(_) | Standing::Green(_))
            if item.observed.open_pull().is_some_and(|pull| pull.draft) =>
        {
            "the draft to be marked ready".into()
        }
        Some(Standing::Absent) => "checks to show up".into(),
        Some(Standing::Pending(names)) => format!("checks: {}", some_of(&names)),
        Some(Standing::Red { fixable, excused, .. }) => {
            let which = match (item.is_pull(), fixable.is_empty()) {
                (false, true) => "checks that are not the coder's to fix",
                (false, false) if !item.record.authority.may_code() => {
                    "a writer's /code to fix checks"
                }
                _ => "checks that have not passed",
            };
            let names: Vec<_> =
                fixable.into_iter().chain(excused).map(|check| check.name).collect();
            format!("{which}: {}", some_of(&names))
        }
        Some(Standing::Green(_)) => "the pushes to settle".into(),
    };
    format!("Waiting for {waits_for}. /review starts the reviewers now.")
}

fn merge_reason(item: &Item) -> String {
    let forge = item.observed.repo.forge;
    let (key, gate) = (merge_key(&item.record), merge_gate(item, true));
    let is_auto = item.policy.merge == MergeMode::Auto;
    let auto_hold = auto_merge_hold(item);
    let branch = item.observed.open_pull().map_or("", |pull| &pull.base_branch);
    let order = last_order(item);
    let withdrawn = order.and_then(|order| order.withdrawn.as_ref());
    let by_person = order.is_some_and(|order| order.by.is_some());
    match (merge_progress(item), gate) {
        (Some(Merging::Ordered), _) => "Merging.".into(),
        (Some(Merging::Testing), _) if item.observed.local.has_merge_turn => {
            format!("It is being tested as merged with {branch}, and will be merged if it passes.")
        }
        (Some(Merging::Testing), _) => format!(
            "Another merge goes first. Then it is tested as merged with {branch}, and will be merged if it passes."
        ),
        (Some(Merging::WithForge), _) => {
            format!(
                "Handed to {forge}, which merges it from its queue. If it drops out, merge again."
            )
        }
        _ if let Some(why) = order.and(item.observed.refusal(&key)) => format!(
            "{forge} refused the merge: {}. Mend that, then merge again.",
            why.trim_end_matches('.')
        ),
        (_, Gate::Shut(why)) => format!("Approved, but it cannot be merged yet. {why}"),
        // Its run of the tests may have ended long after the person was answered.
        _ if let Some(why) = withdrawn.filter(|_| by_person && runs_of_order(item) > 0) => {
            format!("Not merged. {why} Merge it again when you are ready.")
        }
        (_, Gate::Unknown) if let Some(why) = withdrawn.filter(|_| by_person) => {
            format!("Not merged. {why}")
        }
        _ if let Some(why) = auto_hold.filter(|_| is_auto) => {
            format!("{why} Merge it when you are ready.")
        }
        _ if let Some(why) = withdrawn.filter(|_| is_auto && was_outrun(item)) => {
            format!("Not merged yet. {why} fullsend tries again after a pause.")
        }
        _ => "Approved. Merge it when you are ready.".into(),
    }
}
