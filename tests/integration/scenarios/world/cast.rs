//! What the scripted agents do: by default they find and fix the greeter's typo, and approve.

use fullsend::domain::Lens;
use serde_json::{Value, json};
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use testkit::model::{Gate, Job, Move, Turn};

pub const TITLE: &str = "The greeting has a typo";
pub const FIXED: &str = "echo Hello";

type Part = Box<dyn Fn(&Turn) -> Option<Move> + Send>;

#[derive(Clone, Default)]
pub struct Cast(Arc<Mutex<Parts>>);

#[derive(Default)]
struct Parts {
    own: HashMap<Job, Part>,
    gates: HashMap<Job, Gate>,
    votes: Vec<String>,
}

impl Cast {
    /// A letter a seat: Approve, Request changes, Comment or Fail. A space leads to the votes of
    /// the later rounds, in which a reviewer is shown its earlier review.
    pub fn vote(&self, votes: &str) {
        self.0.lock().unwrap().votes = votes.split(' ').map(Into::into).collect();
    }

    /// Takes over a job, wherever `part` has a move.
    pub fn on(&self, job: Job, part: impl Fn(&Turn) -> Option<Move> + Send + 'static) {
        self.0.lock().unwrap().own.insert(job, Box::new(part));
    }

    pub fn as_usual(&self, job: Job) {
        self.0.lock().unwrap().own.remove(&job);
    }

    pub fn answers(&self, job: Job, result: Value) {
        self.on(job, move |_| Some(Move::result(result.clone())));
    }

    /// Runs one command, then answers.
    pub fn runs(&self, job: Job, command: &str, result: Value) {
        let command = command.to_owned();
        self.on(job, move |turn| {
            Some(if turn.step == 0 { Move::shell(&command) } else { Move::result(result.clone()) })
        });
    }

    pub fn codes(&self, command: &str) {
        self.runs(
            Job::Code,
            command,
            json!({"title": "Fix the greeting", "summary": "It had a typo."}),
        );
    }

    /// The job's replies wait until the gate is opened.
    pub fn hold(&self, job: Job) -> Gate {
        let gate = Gate::new();
        self.0.lock().unwrap().gates.insert(job, gate.clone());
        gate
    }

    pub(super) fn play(&self, turn: &Turn) -> Move {
        let parts = self.0.lock().unwrap();
        let chosen = parts
            .own
            .get(&turn.job)
            .and_then(|part| part(turn))
            .unwrap_or_else(|| parts.usual(turn));
        match parts.gates.get(&turn.job) {
            Some(gate) => chosen.held(gate),
            None => chosen,
        }
    }
}

impl Parts {
    fn usual(&self, turn: &Turn) -> Move {
        match (turn.job, turn.step) {
            (Job::Triage, 0) => Move::edit(
                "tests/greeting.sh",
                "",
                "test \"$(sh greet.sh)\" = Hello || { echo wrong greeting; exit 1; }\n",
            ),
            (Job::Triage, _) => Move::result(json!({
                "outcome": "ready",
                "summary": "`greet.sh` misspells the greeting.",
                "test_command": "sh tests/greeting.sh",
            })),
            // The added line makes every attempt a new change.
            (Job::Code, 0) => Move::shell(format!(
                "sed -i 's/echo Helo/{FIXED}/' greet.sh && echo '# checked' >> greet.sh"
            )),
            (Job::Code, _) => {
                Move::result(json!({"title": "Fix the greeting", "summary": "It had a typo."}))
            }
            (Job::Review, _) => self.review(turn),
            (Job::Coordinate, _) => {
                Move::result(json!({"summary": "They looked at the same line."}))
            }
            (Job::Duplicates | Job::Other, _) => {
                Move::result(json!({"confidence": 0.0, "reason": "No match."}))
            }
        }
    }

    fn review(&self, turn: &Turn) -> Move {
        let is_later = turn.prompt.contains("since your last review");
        let votes = if is_later { self.votes.last() } else { self.votes.first() };
        let seat =
            (0..3).position(|seat| Some(Lens::of_seat(seat)) == turn.lens).unwrap_or_default();
        Move::result(match votes.and_then(|votes| votes.chars().nth(seat)) {
            None | Some('A') => verdict("approve", "none", &[]),
            Some('R') => verdict(
                "request-changes",
                "none",
                &[finding("medium", &format!("Seat {} wants a full stop.", seat + 1))],
            ),
            Some('C') => verdict("comment", "none", &[]),
            Some(_) => json!({"verdict": "perhaps"}),
        })
    }
}

pub fn verdict(verdict: &str, security: &str, findings: &[Value]) -> Value {
    json!({"verdict": verdict, "security": security, "summary": format!("My verdict is {verdict}."), "findings": findings})
}

pub fn finding(severity: &str, text: &str) -> Value {
    json!({"path": "greet.sh", "line": 1, "severity": severity, "text": text})
}
