//! Telling the person who asked what came of it.

use super::Driver;
use crate::domain::{Action, Answer, Request, Rights, State, Status, Timestamp, Via};
use crate::workflow::{Merging, Plan};
use std::time::Duration;

/// A person is told "accepted" after this long, even if the writes are still going out.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

impl Driver {
    pub(super) fn answer_requests(&mut self, plan: &Plan) {
        for entry in &plan.audit {
            let Request { action, by, .. } = &entry.request;
            tracing::info!(action = action.name(), by, answer = ?entry.answer, "request");
        }
        let local = plan.audit.iter().filter(|entry| entry.request.via == Via::Local);
        for ((action, responder), entry) in self.requests.drain(..).zip(local) {
            match &entry.answer {
                Answer::Accepted => self.accepted.push((action, responder, self.daemon.now())),
                Answer::Refused(why) => drop(responder.send(Err(why.clone()))),
                Answer::Denied => {
                    let Request { by, rights, .. } = &entry.request;
                    let needed = if *rights == Rights::Read { "triage or write" } else { "write" };
                    responder
                        .send(Err(format!(
                            "That takes {needed} access to {}, which {by} lacks.",
                            self.repo.name
                        )))
                        .ok();
                }
            }
        }
    }

    /// Answers everyone who waits, when the driver cannot go on.
    pub(super) fn refuse_requests(&mut self, why: &str) {
        for (_, responder) in self.requests.drain(..) {
            responder.send(Err(why.into())).ok();
        }
        for (_, responder, _) in self.accepted.drain(..) {
            responder.send(Err(why.into())).ok();
        }
    }

    pub(super) fn answer_failure(&mut self, error: &anyhow::Error) {
        for (action, responder, _) in self.accepted.drain(..) {
            let answer =
                format!("Accepted, but not yet on GitHub: {error:#}. fullsend keeps trying.");
            responder
                .send(if matches!(action, Action::Merge { .. }) { Err(answer) } else { Ok(answer) })
                .ok();
        }
        self.refuse_requests(&format!("Nothing was done: {error:#}. Try again shortly."));
    }

    pub(super) fn next_answer_due(&self) -> Option<Timestamp> {
        self.accepted.iter().map(|(.., since)| *since + ANSWER_WITHIN).min()
    }

    pub(super) fn answer_accepted(&mut self, plan: &Plan, all_written: bool) {
        let name = self.name();
        let is_testing = plan.merging == Some(Merging::Testing) && plan.wants_merge_turn;
        let is_due = |(action, _, since): &mut (Action, _, Timestamp)| {
            let awaits_merge = matches!(action, Action::Merge { .. })
                && (plan.merging == Some(Merging::Ordered) || is_testing);
            (all_written && !awaits_merge) || self.daemon.age_of(*since) >= ANSWER_WITHIN
        };
        for (action, responder, _) in self.accepted.extract_if(.., is_due) {
            let Status { state, reason, .. } = &plan.status;
            let merged = *state == State::Merged || plan.merging == Some(Merging::WithGitHub);
            let answer = match action {
                Action::Merge { .. } if is_testing => {
                    Ok(format!("{name} is not merged yet. {reason}"))
                }
                Action::Merge { .. } if plan.merging == Some(Merging::Testing) => Err(format!(
                    "{name} is not merged yet. {reason} It will then be merged if it passes the tests."
                )),
                Action::Merge { .. } if !merged => Err(format!("{name} is not merged. {reason}")),
                _ if *state == State::Merged => Ok(format!("{name} is merged.")),
                _ => Ok(format!("{name} is {state}. {reason}")),
            };
            responder.send(answer).ok();
        }
    }
}
