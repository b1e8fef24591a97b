//! Instant agents. An issue's text says what is to become of it.

use fullsend::domain::{CheckState, Lens, Number};
use serde_json::json;
use testkit::github::PracticeRepo;
use testkit::model::{Job, Move, Turn};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Plot {
    Approved,
    CheckFix,
    Rework,
    Split,
    NotReady,
    Question,
}

impl Plot {
    pub const ALL: [Self; 6] =
        [Self::Approved, Self::CheckFix, Self::Rework, Self::Split, Self::NotReady, Self::Question];

    /// Each `case` has files of its own, so that no two fixes conflict.
    pub fn open(self, repo: &PracticeRepo, by: &str, case: usize) -> Number {
        repo.open_issue(
            by,
            &format!("Case {case} is missing"),
            &format!("plot={self:?} case={case} "),
        )
    }
}

/// The word after `key=` in the prompt.
pub fn tag<'a>(turn: &'a Turn, key: &str) -> &'a str {
    let after = turn.prompt.split_once(&format!("{key}=")).map_or("", |(_, rest)| rest);
    after.split_whitespace().next().unwrap_or_default()
}

/// A check that the first attempt of [`Plot::CheckFix`] fails.
pub fn add_ci(repo: &PracticeRepo) {
    repo.require_checks(&["ci"]);
    repo.on_push(|push| match push.file("broken") {
        Some(_) => push.fail_check("ci", "The file `broken` must go."),
        None => push.set_check("ci", CheckState::Passed),
    });
}

pub fn play(turn: &Turn) -> Move {
    let plot = Plot::ALL.into_iter().find(|plot| format!("{plot:?}") == tag(turn, "plot"));
    let case = tag(turn, "case");
    match (turn.job, plot, turn.step) {
        (Job::Triage, Some(Plot::Question), _) => {
            Move::result(json!({"outcome": "no-action", "summary": "A question."}))
        }
        (Job::Triage, Some(Plot::NotReady), _) => Move::result(
            json!({"outcome": "not-ready", "summary": "Unclear.", "missing": ["Steps"]}),
        ),
        (Job::Triage, _, 0) => {
            Move::edit(format!("test-{case}.sh"), "", format!("test -f case-{case}\n"))
        }
        (Job::Triage, ..) => Move::result(
            json!({"outcome": "ready", "summary": "It is missing.", "test_command": format!("sh test-{case}.sh")}),
        ),
        (Job::Code, Some(Plot::CheckFix), 0) if !turn.prompt.contains("## Failed checks") => {
            Move::shell(format!("touch broken case-{case}"))
        }
        (Job::Code, _, 0) => Move::shell(format!("rm -f broken; echo more >> case-{case}")),
        (Job::Code, ..) => {
            Move::result(json!({"title": format!("Add case {case}"), "summary": "It was missing."}))
        }
        (Job::Review, ..) => {
            let objects = match plot {
                Some(Plot::Rework) => !turn.prompt.contains("since your last review"),
                Some(Plot::Split) => turn.lens == Some(Lens::Tests),
                _ => false,
            };
            let findings: Vec<_> = objects.then(|| json!({"path": "README.md", "line": 1, "severity": "medium", "text": "More."})).into_iter().collect();
            let verdict = if objects { "request-changes" } else { "approve" };
            Move::result(
                json!({"verdict": verdict, "security": "none", "summary": "I read it.", "findings": findings}),
            )
        }
        (Job::Coordinate, ..) => Move::result(json!({"summary": "They read it."})),
        (Job::Duplicates | Job::Other, ..) => {
            Move::result(json!({"confidence": 0.0, "reason": "No match."}))
        }
    }
}
