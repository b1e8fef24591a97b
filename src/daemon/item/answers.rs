//! Requests from the dashboard and the command line, and telling who asked what came of them.

use crate::daemon::mailboxes::Responder;
use crate::domain::{Action, Answer, RepoName, Request, Rights, State, Status, Timestamp, Via};
use crate::driver::Error;
use crate::workflow::{Input, Merging, Observed, Plan};
use std::time::Duration;

/// A person is told "accepted" after this long, even if the writes are still going out.
const ANSWER_WITHIN: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Requests {
    waiting: Vec<(Action, Responder)>,
    /// Their writes are still going out.
    accepted: Vec<(Action, Responder, Timestamp)>,
}

impl Requests {
    pub fn add(&mut self, action: Action, responder: Responder) {
        self.waiting.push((action, responder));
    }

    pub fn are_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn only_stop(&self) -> bool {
        self.are_waiting() && self.waiting.iter().all(|(action, _)| *action == Action::Stop)
    }

    pub fn inputs(&self, observed: &Observed, at: Timestamp) -> impl Iterator<Item = Input> {
        self.waiting.iter().map(move |(action, _)| {
            let (by, rights) = (observed.installation.account.clone(), observed.repo.rights);
            Input::Request(Request { action: action.clone(), by, rights, via: Via::Local, at })
        })
    }

    pub fn take_answers(&mut self, repo: &RepoName, plan: &Plan, now: Timestamp) {
        for entry in &plan.audit {
            let Request { action, by, .. } = &entry.request;
            tracing::info!(action = action.name(), by, answer = ?entry.answer, "request");
        }
        let local = plan.audit.iter().filter(|entry| entry.request.via == Via::Local);
        for ((action, responder), entry) in self.waiting.drain(..).zip(local) {
            let Request { by, rights, .. } = &entry.request;
            let needed = if *rights == Rights::Read { "triage or write" } else { "write" };
            match &entry.answer {
                Answer::Accepted => self.accepted.push((action, responder, now)),
                Answer::Refused(why) => drop(responder.send(Err(why.clone()))),
                Answer::Denied => {
                    let why = format!("That takes {needed} access to {repo}, which {by} lacks.");
                    responder.send(Err(why)).ok();
                }
            }
        }
    }

    /// Answers everyone who waits, when the item cannot go on.
    pub fn refuse(&mut self, why: &str) {
        let accepted = self.accepted.drain(..).map(|(_, responder, _)| responder);
        for responder in self.waiting.drain(..).map(|(_, responder)| responder).chain(accepted) {
            responder.send(Err(why.into())).ok();
        }
    }

    pub fn fail(&mut self, error: &Error) {
        for (action, responder, _) in self.accepted.drain(..) {
            let answer =
                format!("Accepted, but not yet on the forge: {error}. fullsend keeps trying.");
            let is_merge = matches!(action, Action::Merge { .. });
            responder.send(if is_merge { Err(answer) } else { Ok(answer) }).ok();
        }
        self.refuse(&format!("Nothing was done: {error}. Try again shortly."));
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.accepted.iter().map(|(.., since)| *since + ANSWER_WITHIN).min()
    }

    pub fn answer_accepted(&mut self, name: &str, plan: &Plan, now: Timestamp) {
        let is_testing = plan.merging == Some(Merging::Testing) && plan.wants_merge_turn;
        let is_due = |(action, _, since): &mut (Action, _, Timestamp)| {
            let awaits_merge = matches!(action, Action::Merge { .. })
                && (plan.merging == Some(Merging::Ordered) || is_testing);
            (plan.effects.is_empty() && !awaits_merge)
                || now.duration_since(*since).unsigned_abs() >= ANSWER_WITHIN
        };
        for (action, responder, _) in self.accepted.extract_if(.., is_due) {
            let Status { state, reason, .. } = &plan.status;
            let merged = *state == State::Merged || plan.merging == Some(Merging::WithForge);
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
