//! Phase C: seating a panel on one head, and acting on its tally.

use super::go_ahead::brief_of;
use super::intake::Call;
use super::requests::Refusal;
use super::{Planner, tally};
use crate::domain::{
    Cause, CoordinateTask, Coordinator, EarlierReview, Lens, Notice, Progress, Pull, ReviewReport,
    ReviewTask, Rights, Round, Scope, Seat, Stage, Start, Tally,
};
use sha2::{Digest, Sha256};

impl Planner<'_> {
    pub(super) fn request_review(&mut self, call: &Call) -> Result<(), Refusal> {
        let pull = self.observed.open_pull().ok_or("There is no open pull request to review.")?;
        if self.record.stage == Stage::Reviewing {
            return Err("The reviewers are at work on this head already.".into());
        }
        if self.observed.issue.is_pull {
            let saw_head = call.sight.certain && call.sight.head.as_ref() == Some(&pull.head);
            if !(self.covers_text(call) && (saw_head || self.head_is_granted(pull))) {
                return Err(self.ask_again(Start::Review));
            }
            self.take_text();
        } else if self.record.granted_text.is_none() && self.covers_text(call) {
            self.take_text();
        }
        self.record.granted_head = Some(pull.head.clone());
        self.record.may_code |= call.request.rights == Rights::Write && self.writer_may_resume();
        self.grant(call, Scope::Review, pull.head.to_string());
        self.begin_round(pull);
        Ok(())
    }

    /// Whether a writer's request lets the coder go on with the words that it has.
    pub(super) fn writer_may_resume(&self) -> bool {
        self.observed.own_pull().is_some() && self.record.granted_text.is_some()
    }

    /// Only writers can push to the repository's own branches, and to their own forks.
    pub(super) fn head_is_by_writers(&self, pull: &Pull) -> bool {
        let own_fork = pull.head_owner.is_some() && pull.head_owner == pull.author;
        !self.observed.issue.is_pull || (self.author_is_writer() && (!pull.from_fork || own_fork))
    }

    pub(super) fn head_is_granted(&self, pull: &Pull) -> bool {
        self.head_is_by_writers(pull) || self.record.granted_head.as_ref() == Some(&pull.head)
    }

    pub(super) fn had_its_round(&self, pull: &Pull) -> bool {
        self.record.rounds.iter().any(|round| {
            round.pull.number == pull.number
                && round.head == pull.head
                && round.base_branch == pull.base_branch
                && round.tally.is_some()
        })
    }

    pub(super) fn review_once_shown(&mut self) {
        if let Some(pull) = self.observed.open_pull().filter(|_| self.label_is_shown()) {
            if self.observed.issue.is_pull && self.author_is_writer() {
                self.take_text();
            }
            self.begin_round(pull);
        }
    }

    fn begin_round(&mut self, pull: &Pull) {
        self.cancel_work();
        self.void_rounds();
        let seat = |(index, agent): (usize, &String)| Seat {
            agent: agent.clone(),
            lens: Lens::of_seat(index),
            ..Seat::default()
        };
        let words = match self.observed.issue.is_pull {
            true => self.record.brief.clone(),
            false => brief_of(pull.number, &pull.title, &pull.body),
        };
        self.record.rounds.push(Round {
            at: self.now,
            head: pull.head.clone(),
            base_branch: pull.base_branch.clone(),
            pull: words,
            // Its reviewers are shown their earlier findings, and would repeat them.
            withheld: self.record.rounds.last().is_some_and(|earlier| earlier.withheld),
            seats: self.policy.reviewers.iter().enumerate().map(seat).collect(),
            ..Round::default()
        });
        self.record.stage = Stage::Reviewing;
    }

    pub(super) fn review_task(&self, round: &Round, seat: usize) -> ReviewTask {
        let lens = round.seats[seat].lens;
        let earlier = self.record.rounds.iter().rev().skip(1).find_map(|earlier| {
            let comparable = earlier.pull.number == round.pull.number
                && earlier.base_branch == round.base_branch
                && earlier.tally.is_some();
            let report = earlier.seats.get(seat).filter(|_| comparable)?.progress.done()?;
            Some(EarlierReview { head: earlier.head.clone(), result: report.result.clone() })
        });
        let has_issue = !self.observed.issue.is_pull && self.record.granted_text.is_some();
        ReviewTask {
            pull: round.pull.clone(),
            issue: has_issue.then(|| self.record.brief.clone()),
            head: round.head.clone(),
            base_branch: round.base_branch.clone(),
            lens,
            panel_size: round.seats.len(),
            // Asking again about the same head asks for a whole new look.
            earlier: earlier.filter(|earlier| earlier.head != round.head),
        }
    }

    pub(super) fn coordinate_task(round: &Round) -> CoordinateTask {
        let reviews =
            round.seats.iter().filter_map(|s| Some((s.lens, s.progress.done()?.result.clone())));
        CoordinateTask {
            head: round.head.clone(),
            base_branch: round.base_branch.clone(),
            reviews: reviews.collect(),
        }
    }

    pub(super) fn conclude_seat(&mut self, seat: usize, outcome: Result<&ReviewReport, &str>) {
        let public = !self.observed.repo.private;
        let Some(round) = self.record.rounds.last_mut() else { return };
        let seat = &mut round.seats[seat];
        match outcome {
            Ok(report) => seat.progress = Progress::Done(report.clone()),
            Err(_) if !seat.retried => seat.retried = true,
            Err(why) => seat.progress = Progress::Failed(why.into()),
        }
        round.withheld |= public && round.raises_security_concern();
    }

    pub(super) fn follow_round(&mut self) {
        let index = self.record.rounds.len().saturating_sub(1);
        let seed = draw_seed(&self.record.trace_id, index);
        self.test_for_round(index);
        let is_testing = self.running_tests().is_some();
        let tests = self.record.head_tests().map(|(result, _)| result.clone());
        let Some(round) = self.record.rounds.last_mut() else { return };
        if round.seats.iter().any(|seat| seat.progress.is_pending()) {
            return;
        }
        let results: Vec<_> =
            round.seats.iter().map(|s| s.progress.done().map(|r| &r.result)).collect();
        let answered: Vec<usize> =
            (0..results.len()).filter(|seat| results[*seat].is_some()).collect();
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
        self.record.outbox.push(Notice::Round { round: index });
        match outcome {
            Tally::Approved => self.record.stage = Stage::Approved,
            Tally::Manual => self.record.stage = Stage::Split,
            Tally::Rework if self.observed.issue.is_pull => {
                self.record.stage = Stage::ChangesRequested
            }
            Tally::Rework if self.record.loops.reworks >= self.policy.max_rework_rounds => {
                self.halt(Cause::ReworkCap(self.policy.max_rework_rounds));
            }
            Tally::Rework => {
                self.record.loops.reworks += 1;
                let findings = self.chosen_findings(&self.all_findings());
                self.send_back([findings, self.objections()].concat(), None, false);
            }
        }
    }

    /// The round that speaks for the present head, once it has a tally.
    pub(super) fn live_round(&self) -> Option<&Round> {
        self.record.rounds.last().filter(|round| !round.void && round.tally.is_some())
    }
}

fn draw_seed(trace_id: &str, round: usize) -> u64 {
    let digest = Sha256::digest(format!("{trace_id}-{round}"));
    digest[..4].iter().fold(0, |seed, byte| seed << 8 | u64::from(*byte))
}
