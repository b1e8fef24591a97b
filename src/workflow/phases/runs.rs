//! Which runs an item wants, and taking their results. A run that is no longer wanted has none.

use super::code::conclude_attempt;
use super::review::conclude_seat;
use super::testing::{cancel_needless_tests, conclude_tests};
use super::triage::{conclude_triage, may_close};
use crate::domain::{
    Attempt, CodeTask, CoordinateTask, EarlierReview, Report, ReviewTask, Round, RunError, RunKey,
    RunOrder, RunOutcome, Stage, Task, TestRun, TestTask, TriageTask, Trouble, TroubleKind,
};
use crate::workflow::gate::tests::running_tests;
use crate::workflow::item::Item;
use crate::workflow::writes::refused_writes;

/// Numbers index the record's lists. Its text names the run's folder, so that never changes.
#[derive(Clone, Copy)]
enum Run {
    Triage { pass: usize },
    Code { attempt: usize },
    Review { round: usize, seat: usize, is_retry: bool },
    Coordinate { round: usize },
    Test { run: usize },
}

impl Run {
    fn key(self) -> RunKey {
        match self {
            Self::Triage { pass } => format!("triage-{}", pass + 1),
            Self::Code { attempt } => format!("code-{}", attempt + 1),
            Self::Review { round, seat, is_retry } => {
                format!("review-{}-{}{}", round + 1, seat + 1, if is_retry { "-retry" } else { "" })
            }
            Self::Coordinate { round } => format!("coordinate-{}", round + 1),
            Self::Test { run } => format!("test-{}", run + 1),
        }
    }
}

fn open_runs(item: &Item) -> Vec<Run> {
    let mut runs = match *item.stage() {
        Stage::Triaging { pass } => vec![Run::Triage { pass }],
        Stage::Coding { attempt } => vec![Run::Code { attempt }],
        Stage::Reviewing { round } => {
            let Round { seats, coordinator, .. } = &item.record.rounds[round];
            let seats = seats.iter().enumerate().filter(|(_, it)| it.progress.is_pending());
            let coordinator = coordinator.iter().filter(|it| it.progress.is_pending());
            let reviews = seats.map(|(seat, it)| Run::Review { round, seat, is_retry: it.retried });
            reviews.chain(coordinator.map(|_| Run::Coordinate { round })).collect()
        }
        _ => Vec::new(),
    };
    runs.extend(running_tests(item).map(|_| Run::Test { run: item.record.test_runs.len() - 1 }));
    runs
}

pub fn wanted_runs(item: &mut Item) -> Vec<RunOrder> {
    cancel_needless_tests(item);
    let (runs, now) = (open_runs(item), item.now);
    item.record.troubles.retain(|key, trouble| {
        runs.iter().any(|run| run.key() == *key) && trouble.retry_at.is_none_or(|at| at > now)
    });
    item.record.troubles.values().filter_map(|it| it.retry_at).for_each(|at| item.wake_at(at));
    let free = runs.into_iter().filter(|run| !item.record.troubles.contains_key(&run.key()));
    free.filter_map(|run| run_order(item, run)).collect()
}

fn run_order(item: &Item, run: Run) -> Option<RunOrder> {
    let (record, policy) = (&item.record, item.policy);
    let (agent, task) = match run {
        Run::Triage { pass } => {
            let issue = record.passes[pass].issue.clone();
            (&policy.triage, Task::Triage(TriageTask { issue, may_close: may_close(item) }))
        }
        Run::Code { attempt } => {
            (&policy.coder, Task::Code(code_task(item, &record.attempts[attempt])))
        }
        Run::Review { round, seat, .. } => {
            let round = &record.rounds[round];
            (&round.seats[seat].agent, Task::Review(review_task(item, round, seat)))
        }
        Run::Coordinate { round } => {
            let round = &record.rounds[round];
            (
                &round.seats[round.coordinator.as_ref()?.seat].agent,
                Task::Coordinate(coordinate_task(round)),
            )
        }
        Run::Test { run } => {
            let TestRun { head, base_branch, .. } = record.test_runs[run].clone();
            (&String::new(), Task::Test(TestTask { pull: record.pull?, head, base_branch }))
        }
    };
    Some(RunOrder { key: run.key(), agent: agent.clone(), task })
}

fn code_task(item: &Item, attempt: &Attempt) -> CodeTask {
    let triage = item.triage_report();
    CodeTask {
        issue: attempt.issue.clone(),
        triage_summary: triage.map(|report| report.result.summary.clone()),
        test: triage.and_then(|report| report.test.clone()),
        base_branch: attempt.base_branch.clone(),
        start: attempt.start.clone(),
        assignment: attempt.assignment.clone(),
        discreet: attempt.discreet,
    }
}

fn review_task(item: &Item, round: &Round, seat: usize) -> ReviewTask {
    let lens = round.seats[seat].lens;
    let earlier = item.record.rounds.iter().rev().skip(1).find_map(|earlier| {
        let comparable = earlier.pull.number == round.pull.number
            && earlier.base_branch == round.base_branch
            && earlier.tally.is_some();
        let report = earlier.seats.get(seat).filter(|_| comparable)?.progress.done()?;
        Some(EarlierReview { head: earlier.head.clone(), result: report.result.clone() })
    });
    let has_issue = !item.is_pull() && item.record.authority.text().is_some();
    ReviewTask {
        pull: round.pull.clone(),
        issue: has_issue.then(|| item.record.authority.brief().clone()),
        head: round.head.clone(),
        base_branch: round.base_branch.clone(),
        lens,
        panel_size: round.seats.len(),
        // Asking again about the same head asks for a whole new look.
        earlier: earlier.filter(|earlier| earlier.head != round.head),
    }
}

fn coordinate_task(round: &Round) -> CoordinateTask {
    let reviews =
        round.seats.iter().filter_map(|s| Some((s.lens, s.progress.done()?.result.clone())));
    CoordinateTask {
        head: round.head.clone(),
        base_branch: round.base_branch.clone(),
        reviews: reviews.collect(),
    }
}

pub fn take_run(item: &mut Item, key: &str, outcome: &RunOutcome) {
    let Some(run) = open_runs(item).into_iter().find(|run| run.key() == key) else { return };
    let failure = match outcome {
        Err(RunError::Failed(why)) => why.as_str(),
        Err(RunError::Trouble(trouble)) => trouble.problem.as_str(),
        Ok(_) => "The run brought the result of another role.",
    };
    match (run, outcome) {
        // The round stands without its summary, so nothing waits for the coordinator.
        (Run::Coordinate { round }, _) => {
            let summary = if let Ok(Report::Coordinate(it)) = outcome {
                Ok(&it.summary)
            } else {
                Err(failure)
            };
            item.record.rounds[round]
                .coordinator
                .iter_mut()
                .for_each(|it| it.progress = summary.into());
        }
        (_, Err(RunError::Trouble(trouble))) => {
            drop(item.record.troubles.insert(run.key(), trouble.clone()))
        }
        (Run::Triage { pass }, Ok(Report::Triage(report))) => {
            conclude_triage(item, pass, Ok(report))
        }
        (Run::Triage { pass }, _) => conclude_triage(item, pass, Err(failure)),
        (Run::Code { attempt }, Ok(Report::Code(report))) => {
            conclude_attempt(item, attempt, Ok(report))
        }
        (Run::Code { attempt }, _) => conclude_attempt(item, attempt, Err(failure)),
        (Run::Review { round, seat, .. }, Ok(Report::Review(it))) => {
            conclude_seat(item, round, seat, Ok(it))
        }
        (Run::Review { round, seat, .. }, _) => conclude_seat(item, round, seat, Err(failure)),
        (Run::Test { .. }, Ok(Report::Test(result))) => conclude_tests(item, result),
        // With no agent to blame, it is this computer's trouble.
        (Run::Test { .. }, _) => {
            let trouble = Trouble::new(TroubleKind::Setup, failure, "A go-ahead tries again.");
            item.record.troubles.insert(run.key(), trouble);
        }
    }
}

/// A run that still meets a budget stops again before it pays for anything.
pub fn retry_local_trouble(item: &mut Item) {
    let is_elsewhere = |kind| matches!(kind, TroubleKind::Outage | TroubleKind::Refusal);
    item.record.troubles.retain(|_, it| is_elsewhere(it.kind) || it.ask.is_some());
    retry_refused_writes(item);
}

pub fn retry_refused_writes(item: &mut Item) {
    item.forget = refused_writes(item).into_iter().map(|(key, _)| key).collect();
}
