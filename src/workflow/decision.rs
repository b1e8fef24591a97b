//! The manual decision, which is always about one reviewed head.

use super::Planner;
use super::intake::Call;
use super::requests::Refusal;
use crate::domain::{Cause, Choice, Decision, FindingId, Loops, Notice, Round, Stage};
use crate::guard;

impl Planner<'_> {
    /// The live round, if it is about the head that the person named.
    pub(super) fn round_for(&self, head: &Option<String>) -> Result<&Round, Refusal> {
        let present = self.observed.head().ok_or("There is no open pull request to decide on.")?;
        if let Some(named) = head.as_deref().filter(|named| !present.is_named_by(named)) {
            let named = named.get(..7).unwrap_or(named);
            return Err(match named {
                "" => "This head has not been reviewed yet. Use `/review` first.".into(),
                _ => format!("The head is now {}, not {named}. Look at it again.", present.short()),
            });
        }
        self.live_round().ok_or_else(|| {
            match self.record.rounds.iter().rfind(|r| r.tally.is_some()) {
                Some(round) if round.head != *present => format!(
                    "The head has moved from {} to {} since the review. Wait for the new round.",
                    round.head.short(),
                    present.short()
                ),
                _ if self.record.stage == Stage::Reviewing => {
                    "The reviewers are still at work.".into()
                }
                _ => "This head has not been reviewed yet. Use `/review` first.".into(),
            }
        })
    }

    pub(super) fn decide(
        &mut self,
        call: &Call,
        choice: Choice,
        head: &Option<String>,
        note: &Option<String>,
        findings: &Option<Vec<FindingId>>,
    ) -> Result<(), Refusal> {
        let round = self.round_for(head)?;
        let by = call.request.by.clone();
        let note = note.as_deref().map(guard::terminal_text).filter(|note| !note.trim().is_empty());
        let repeats = round.decisions.last().is_some_and(|last| {
            last.by == by && last.choice == choice && (note.is_none() || note == last.note)
        });
        let coding = matches!(self.record.stage, Stage::Coding | Stage::Pushing);
        if coding && choice != Choice::Reject {
            return Err("The coder is reworking this head. Use `/stop` first.".into());
        }
        if repeats && choice == Choice::Approve && self.record.stage == Stage::Approved {
            return Ok(());
        }
        let objections = if findings.is_none() { self.objections() } else { Vec::new() };
        let findings = match (choice, findings) {
            (Choice::Rework, Some(chosen))
                if chosen.iter().any(|id| round.finding(*id).is_none()) =>
            {
                return Err("A chosen finding is not of this round. Look at it again.".into());
            }
            (Choice::Rework, chosen) => chosen.clone().unwrap_or_else(|| self.all_findings()),
            _ => Vec::new(),
        };
        let (index, decision) = (self.record.rounds.len() - 1, round.decisions.len());
        self.record.rounds[index].decisions.push(Decision {
            at: self.now,
            by: by.clone(),
            via: call.request.via,
            choice,
            note: note.clone(),
            findings: findings.clone(),
        });
        self.record.outbox.push(Notice::Decision { round: index, decision });
        self.record.loops = Loops::default();
        self.record.may_code = self.writer_may_resume();
        if choice != Choice::Approve {
            self.cancel_work();
        }
        match choice {
            Choice::Approve => self.record.stage = Stage::Approved,
            Choice::Hold => self.record.stage = Stage::Split,
            Choice::Rework if self.observed.issue.is_pull => {
                self.record.stage = Stage::ChangesRequested
            }
            Choice::Rework => {
                self.send_back([self.chosen_findings(&findings), objections].concat(), note, true);
            }
            Choice::Reject => {
                self.record.outbox.push(Notice::ClosePull { round: index, decision });
                self.halt(Cause::Rejected { by });
            }
        }
        Ok(())
    }
}
