//! What an item waits for, and what the maintainer can do about it.

use super::go_ahead::Question;
use super::wording::count_votes;
use super::{Glance, Merging, Planner, later};
use crate::config::MergeMode;
use crate::domain::Standing;
use crate::domain::{
    CheckState, Issue, Phase, Progress, Purpose, Stage, Start, State, Status, Vote,
};

/// The status of an item that the planner has never had to look at.
pub fn backlog_status(issue: &Issue) -> Status {
    if !issue.open {
        return Status { state: State::Closed, reason: "Closed.".into(), ..Status::default() };
    }
    let step = if issue.is_pull { "review" } else { "triage" };
    let reason = format!("Not started. A go-ahead or /{step} starts its {step}.");
    Status { state: State::Backlog, reason, can_allow: true, ..Status::default() }
}

impl Planner<'_> {
    pub(super) fn status(&self) -> Status {
        let (state, phase, mut reason) = self.stage_status();
        let live = self.record.rounds.last().filter(|round| !round.void);
        let votes =
            live.into_iter().flat_map(|round| &round.seats).map(|seat| match &seat.progress {
                Progress::Done(report) => Vote::Cast(report.result.verdict),
                Progress::Pending => Vote::Pending,
                Progress::Failed(_) | Progress::Cancelled => Vote::Failed,
            });
        let aside = match self.question() {
            _ if self.is_stuck_in_queue() => {
                " GitHub would not take it out of the merge queue: remove it there."
            }
            Some(Question::Edit) => {
                " The issue was edited: a go-ahead accepts that, /triage starts over."
            }
            Some(Question::SecurityReview(_)) => {
                " A review's security details wait for your release."
            }
            _ if state != State::Queued && !self.record.seen.waiting.is_empty() => {
                " A request on GitHub waits to settle, or for its author's rights."
            }
            _ => "",
        };
        reason.push_str(aside);
        let standing = self.standing();
        let stuck_on_checks = state == State::Checking
            && self.observed.own_pull().is_some()
            && matches!(standing, Some(Standing::Red { .. }));
        let status = Status {
            needs_person: stuck_on_checks
                || (self.out.ask.is_some()
                    && !matches!(state, State::Backlog | State::Merged | State::Closed))
                || (state == State::ReadyForMerge && self.merging() != Some(Merging::Testing))
                || matches!(state, State::RequiresManualReview | State::NeedsHuman),
            can_allow: self.out.ask.is_some(),
            head: self.observed.pull.as_ref().map(|pull| pull.head.clone()).unwrap_or_default(),
            votes: votes.collect(),
            checks: standing.and_then(|standing| match standing {
                Standing::Green(0) => None,
                Standing::Green(_) => Some(CheckState::Passed),
                Standing::Absent | Standing::Pending(_) => Some(CheckState::Pending),
                Standing::Red { .. } => Some(CheckState::Failed),
            }),
            tests: self.record.shown_tests().map(|result| result.status),
            state,
            phase,
            reason: self.with_typed_commands(&reason),
        };
        match &self.out.trouble {
            _ if self.observed.is_ignored() && self.observed.issue.open => Status {
                state: State::NoAction,
                reason: "Left alone while it has the label fullsend-ignore.".into(),
                needs_person: false,
                ..status
            },
            Some(trouble) => Status {
                state: State::Blocked,
                reason: trouble.to_string(),
                needs_person: trouble.kind != crate::domain::TroubleKind::Outage,
                can_allow: true,
                ..status
            },
            None => match self.trouble().filter(|_| self.out.ask.is_some()) {
                Some(asking) => {
                    Status { state: State::NeedsGoAhead, reason: asking.to_string(), ..status }
                }
                None => status,
            },
        }
    }

    fn stage_status(&self) -> (State, Option<Phase>, String) {
        use Phase::{Checks, Code, Done, Merge, Review, Triage};
        let record = &self.record;
        let (state, phase, reason): (State, Phase, &str) = match &record.stage {
            Stage::Backlog => {
                let is_pull = self.observed.open_pull().is_some();
                let status = backlog_status(&Issue { open: true, is_pull, ..Issue::default() });
                return (status.state, None, status.reason);
            }
            Stage::Closed(_) => return (State::Closed, None, "Closed.".into()),
            Stage::New => (
                State::Queued,
                Triage,
                "Waiting for its labels to settle, and for GitHub to say who may start it.",
            ),
            Stage::Settling if self.waits_for_rights() => (
                State::Queued,
                Triage,
                "The text changed. Waiting for GitHub to say who may start it.",
            ),
            Stage::Settling => {
                (State::Queued, Triage, "The text changed. Waiting for the edits to settle.")
            }
            Stage::Asking(Start::Triage) => {
                (State::NeedsGoAhead, Triage, "No agent reads this text without your go-ahead.")
            }
            Stage::Asking(Start::Code { .. }) => (
                State::NeedsGoAhead,
                Code,
                "The coder does not read this text without your go-ahead.",
            ),
            Stage::Asking(Start::Review)
                if self.observed.open_pull().is_some_and(|pull| self.had_its_round(pull)) =>
            {
                (
                    State::NeedsGoAhead,
                    Review,
                    "This head was reviewed before. A go-ahead reviews it again.",
                )
            }
            Stage::Asking(Start::Review) => {
                (State::NeedsGoAhead, Review, "No agent runs this head without your go-ahead.")
            }
            Stage::Triaging => (State::Triaging, Triage, "An agent is triaging it."),
            Stage::Withheld => (
                State::NeedsGoAhead,
                Triage,
                "Triage suspects a vulnerability. Nothing is posted without your go-ahead.",
            ),
            Stage::Duplicate => {
                let of = self
                    .triage_report()
                    .and_then(|report| report.matched.as_ref())
                    .map_or(0, |m| m.number);
                return (
                    State::Duplicate,
                    Some(Triage),
                    format!("A duplicate of #{of}. /triage reopens it."),
                );
            }
            Stage::NotReady if self.out.ask.is_some() => (
                State::NotReady,
                Triage,
                "The reporter replied. A go-ahead triages it again with the reply.",
            ),
            Stage::NotReady => {
                (State::NotReady, Triage, "Waiting for the reporter to add what is missing.")
            }
            Stage::NotReproducible => (
                State::NotReproducible,
                Triage,
                "The bug did not show. An edit or /triage tries again; /code goes ahead anyway.",
            ),
            Stage::NoAction => (
                State::NoAction,
                Triage,
                "Triage found nothing to fix. /triage or /code overrules it.",
            ),
            Stage::Marked(label) if self.observed.issue.is_pull => {
                (label.state(), Review, "A person applied this label. /review takes it up again.")
            }
            Stage::Marked(label) => (
                label.state(),
                Triage,
                "A person applied this label. /triage or /code takes it up again.",
            ),
            Stage::ReadyForCoding { .. } => {
                let (state, reason) = self.coding_status();
                return (state, Some(Code), reason);
            }
            Stage::Coding => (
                State::Coding,
                Code,
                match record.attempts.last().map(|a| a.assignment.purpose) {
                    Some(Purpose::Rework) => "The coder is reworking the change.",
                    Some(Purpose::CheckFix) => "The coder is fixing a failed check.",
                    Some(Purpose::Conflict) if self.failed_tests().is_some() => {
                        "It fails the tests as merged with the base branch. The coder is mending that."
                    }
                    Some(Purpose::Conflict) => {
                        "The coder is resolving a conflict with the base branch."
                    }
                    _ => "The coder is at work.",
                },
            ),
            Stage::Pushing if !self.push_holds().is_empty() => {
                let reason = format!("{} A go-ahead pushes it.", self.push_holds().join(" "));
                return (State::NeedsGoAhead, Some(Code), reason);
            }
            Stage::Pushing => (State::Coding, Code, "Pushing the change."),
            Stage::Checking => return (State::Checking, Some(Checks), self.checking_reason()),
            Stage::ReadyForReview => {
                (State::ReadyForReview, Review, "The reviewers are about to start.")
            }
            Stage::Reviewing if self.running_tests().is_some() => {
                (State::Reviewing, Review, "The round waits for its reviewers and for the tests.")
            }
            Stage::Reviewing => (State::Reviewing, Review, "The reviewers are at work."),
            Stage::Split => {
                let votes = self.live_round().map(count_votes).unwrap_or_default();
                let reason = format!("Your call: {votes}. Approve, rework or reject.");
                return (State::RequiresManualReview, Some(Review), reason);
            }
            Stage::Approved => return (State::ReadyForMerge, Some(Merge), self.merge_reason()),
            Stage::ChangesRequested => (
                State::NoAction,
                Review,
                "Changes were requested. Waiting for its author's next push.",
            ),
            Stage::NeedsHuman => {
                return (State::NeedsHuman, self.furthest_phase(), self.halt_reason());
            }
            Stage::Merged => (State::Merged, Done, "Merged."),
        };
        (state, Some(phase), reason.into())
    }

    fn furthest_phase(&self) -> Option<Phase> {
        let record = &self.record;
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

    pub(super) fn glance(&self) -> Option<Glance> {
        self.observed.open_pull().filter(|_| !self.observed.is_ignored())?;
        let in_time = self.now < later(self.record.seen.head_since, self.policy.check_deadline);
        let merges_itself =
            self.policy.merge == MergeMode::Auto && self.auto_merge_hold().is_none();
        match self.record.stage {
            Stage::Checking if in_time => Some(Glance::Checks),
            Stage::Approved if merges_itself && in_time => Some(Glance::Checks),
            Stage::Backlog | Stage::Asking(_) | Stage::Marked(_) | Stage::Closed(_) => None,
            _ => Some(Glance::Pull),
        }
    }
}
