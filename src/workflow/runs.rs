//! Which runs an item wants, and taking their results. A run that is no longer wanted has none.

use super::Planner;
use crate::domain::{
    Progress, Report, RunError, RunKey, RunOrder, RunOutcome, Stage, Task, Trouble, TroubleKind,
};

#[derive(Clone, Copy)]
enum Slot {
    Triage,
    Code,
    Seat(usize),
    Coordinator,
    Tests,
}

impl Planner<'_> {
    fn open_slots(&self) -> Vec<(RunKey, Slot)> {
        let record = &self.record;
        let mut slots = match (&record.stage, record.rounds.last()) {
            (Stage::Triaging, _) => vec![(format!("triage-{}", record.passes.len()), Slot::Triage)],
            (Stage::Coding, _) => vec![(format!("code-{}", record.attempts.len()), Slot::Code)],
            (Stage::Reviewing, Some(round)) => {
                let number = record.rounds.len();
                let seats =
                    round.seats.iter().enumerate().filter(|(_, seat)| seat.progress.is_pending());
                let coordinator =
                    round.coordinator.iter().filter(|drawn| drawn.progress.is_pending());
                seats
                    .map(|(index, seat)| {
                        let retry = if seat.retried { "-retry" } else { "" };
                        (format!("review-{number}-{}{retry}", index + 1), Slot::Seat(index))
                    })
                    .chain(coordinator.map(|_| (format!("coordinate-{number}"), Slot::Coordinator)))
                    .collect()
            }
            _ => Vec::new(),
        };
        if self.running_tests().is_some() {
            slots.push((format!("test-{}", record.test_runs.len()), Slot::Tests));
        }
        slots
    }

    pub(super) fn wanted_runs(&mut self) -> Vec<RunOrder> {
        let slots = self.open_slots();
        let now = self.now;
        self.record.troubles.retain(|key, trouble| {
            slots.iter().any(|(wanted, _)| wanted == key)
                && trouble.retry_at.is_none_or(|at| at > now)
        });
        if let Some(at) = self.record.troubles.values().filter_map(|trouble| trouble.retry_at).min()
        {
            self.wake_at(at);
        }
        let free = slots.into_iter().filter(|(key, _)| !self.record.troubles.contains_key(key));
        free.filter_map(|(key, slot)| self.order(key, slot)).collect()
    }

    fn order(&self, key: RunKey, slot: Slot) -> Option<RunOrder> {
        let record = &self.record;
        let (agent, task) = match slot {
            Slot::Triage => {
                (&self.policy.triage, Task::Triage(self.triage_task(record.passes.last()?)))
            }
            Slot::Code => (&self.policy.coder, Task::Code(self.code_task(record.attempts.last()?))),
            Slot::Seat(seat) => {
                let round = record.rounds.last()?;
                (&round.seats[seat].agent, Task::Review(self.review_task(round, seat)))
            }
            Slot::Coordinator => {
                let round = record.rounds.last()?;
                let seat = &round.seats[round.coordinator.as_ref()?.seat];
                (&seat.agent, Task::Coordinate(Self::coordinate_task(round)))
            }
            Slot::Tests => (&String::new(), Task::Test(self.test_task()?)),
        };
        Some(RunOrder { key, agent: agent.clone(), task })
    }

    pub(super) fn take_run(&mut self, key: &str, outcome: &RunOutcome) {
        let Some((key, slot)) = self.open_slots().into_iter().find(|(wanted, _)| wanted == key)
        else {
            return;
        };
        let failure = match outcome {
            Err(RunError::Failed(why)) => why.as_str(),
            Err(RunError::Trouble(trouble)) => trouble.problem.as_str(),
            Ok(_) => "The run brought the result of another role.",
        };
        match (slot, outcome) {
            // The round stands without its summary, so nothing waits for the coordinator.
            (Slot::Coordinator, _) => {
                let drawn =
                    self.record.rounds.last_mut().and_then(|round| round.coordinator.as_mut());
                if let Some(coordinator) = drawn {
                    coordinator.progress = match outcome {
                        Ok(Report::Coordinate(result)) => Progress::Done(result.summary.clone()),
                        _ => Progress::Failed(failure.into()),
                    };
                }
            }
            (_, Err(RunError::Trouble(trouble))) => {
                self.record.troubles.insert(key, trouble.clone());
            }
            (Slot::Triage, Ok(Report::Triage(report))) => self.conclude_triage(Ok(report)),
            (Slot::Triage, _) => self.conclude_triage(Err(failure)),
            (Slot::Code, Ok(Report::Code(report))) => self.conclude_attempt(Ok(report)),
            (Slot::Code, _) => self.conclude_attempt(Err(failure)),
            (Slot::Seat(seat), Ok(Report::Review(report))) => self.conclude_seat(seat, Ok(report)),
            (Slot::Seat(seat), _) => self.conclude_seat(seat, Err(failure)),
            (Slot::Tests, Ok(Report::Test(result))) => self.conclude_tests(result),
            // With no agent to blame, it is this computer's trouble.
            (Slot::Tests, _) => {
                let trouble = Trouble::new(TroubleKind::Setup, failure, "A go-ahead tries again.");
                self.record.troubles.insert(key, trouble);
            }
        }
    }

    /// A run that still meets a budget stops again before it pays for anything.
    pub(super) fn retry_local_trouble(&mut self) {
        let is_elsewhere = |kind| matches!(kind, TroubleKind::Outage | TroubleKind::Refusal);
        self.record.troubles.retain(|_, it| is_elsewhere(it.kind) || it.ask.is_some());
        self.out.forget = self.refused_writes().into_iter().map(|(key, _)| key).collect();
    }

    /// Trouble that has a remedy, and is not only a question.
    pub(super) fn blocking_trouble(&self) -> Option<Trouble> {
        self.trouble().filter(|trouble| trouble.ask.is_none())
    }

    /// What keeps the item from going on: first whatever needs a person.
    pub(super) fn trouble(&self) -> Option<Trouble> {
        let refused = self.refused_writes().into_iter().next().map(|(_, problem)| {
            Trouble::new(
                TroubleKind::Git,
                problem,
                "Mend the cause, then give the go-ahead to try again.",
            )
        });
        let of_runs =
            self.record.troubles.values().min_by_key(|it| (it.retry_at, it.ask.is_some()));
        refused.or_else(|| of_runs.cloned())
    }
}
