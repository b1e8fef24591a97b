//! What the demo's model says. Its commands and edits are real, and run in the real sandbox.

use super::model::{Move, Turn};
use super::story::Plot;
use crate::domain::Lens;
use serde_json::{Value, json};

const SQUEEZE_ALL: &str = "tr -s ' ' '-'";
const SQUEEZE_SPACES: &str = "tr -s ' ' | tr ' ' '-'";
const ADD_ONE: &str = "echo $((words / 200 + 1))";
const ROUND_UP: &str = "echo $(((words + 199) / 200))";

pub fn play(turn: &Turn) -> Option<Move> {
    // An issue's own title comes before those of the issues that it is compared with.
    let places =
        Plot::ALL.into_iter().filter_map(|plot| Some((turn.prompt.find(plot.title())?, plot)));
    let plot = places.min_by_key(|(place, _)| *place).map(|(_, plot)| plot);
    let moves = match (turn.job(), plot) {
        ("duplicates", Some(Plot::Duplicate)) => vec![Move::result(json!({
            "duplicate_of": Plot::Backlog.number(),
            "confidence": 0.97,
            "reason": "Both report that `bin/slug` drops accented letters.",
        }))],
        ("duplicates", _) => {
            vec![Move::result(json!({"confidence": 0.0, "reason": "No match."}))]
        }
        ("triage", Some(plot)) => triage(plot),
        ("code", Some(plot)) => code(plot, &turn.prompt),
        ("review", Some(plot)) => review(plot, turn),
        ("coordinate", _) => vec![Move::result(json!({"summary": coordinate(&turn.prompt)}))],
        _ => Vec::new(),
    };
    moves.into_iter().nth(turn.step)
}

fn triage(plot: Plot) -> Vec<Move> {
    let reproduce = |name: &str, command: &str, expected: &str, summary: &str| {
        let path = format!("tests/{}.test", name.replace(' ', "-"));
        let test_command = format!("sh tests/run {path}");
        vec![
            Move::shell(command),
            Move::edit(&path, "", format!("expect '{name}' {expected} \"$({command})\"\n")),
            Move::shell(&test_command),
            Move::result(
                json!({"outcome": "ready", "summary": summary, "test_command": test_command}),
            ),
        ]
    };
    match plot {
        Plot::Split => reproduce(
            "punctuation",
            "sh bin/slug 'Cats & Dogs'",
            "cats-dogs",
            "`bin/slug` drops the `&` but keeps the space on each side, and each becomes a hyphen.",
        ),
        Plot::Rework => reproduce(
            "short post",
            "echo Hello | sh bin/minutes",
            "1",
            "`bin/minutes` rounds down, so any post under 200 words takes 0 minutes.",
        ),
        Plot::Outsider => reproduce(
            "two lines",
            r"printf 'One\nTwo\n' | sh bin/excerpt",
            "One",
            "`cut` works line by line, so `bin/excerpt` prints the start of every line.",
        ),
        Plot::NotReady => vec![Move::result(json!({
            "outcome": "not-ready",
            "summary": "The report does not say which of the three tools went wrong.",
            "missing": ["The command that you ran", "What it printed, and what you expected"],
        }))],
        Plot::Backlog | Plot::Duplicate => vec![Move::result(json!({
            "outcome": "ready",
            "feature": true,
            "summary": "`bin/slug` keeps only ASCII letters. Spelling others out would be new behaviour.",
        }))],
    }
}

fn code(plot: Plot, prompt: &str) -> Vec<Move> {
    let change = |path: &str, old: &str, new: &str, title: &str, summary: &str| {
        vec![
            Move::shell(format!("cat {path}")),
            Move::edit(path, old, new),
            Move::shell("sh tests/run"),
            Move::result(json!({"title": title, "summary": summary})),
        ]
    };
    let (reworks, fixes_check) =
        (prompt.contains("review sent it back"), prompt.contains("## Failed checks"));
    match plot {
        Plot::Split if reworks => change(
            "bin/slug",
            SQUEEZE_ALL,
            SQUEEZE_SPACES,
            "Keep a title's own hyphens",
            "Only spaces are squeezed now, so hyphens that the author typed stay as they are.",
        ),
        Plot::Split => change(
            "bin/slug",
            "tr ' ' '-'",
            SQUEEZE_ALL,
            "Squeeze repeated hyphens in slugs",
            "Dropped punctuation left two spaces, and so two hyphens. `tr -s` makes them one.",
        ),
        Plot::Rework if reworks => change(
            "bin/minutes",
            ADD_ONE,
            ROUND_UP,
            "Round the reading time up",
            "It now rounds up instead of adding a minute, so 200 words take one.",
        ),
        Plot::Rework if fixes_check => change(
            "bin/minutes",
            "`wc -w`",
            "$(wc -w)",
            "Use $(...) instead of backticks",
            "The style check forbids backticks.",
        ),
        Plot::Rework => change(
            "bin/minutes",
            "echo $(($(wc -w) / 200))",
            &format!("words=`wc -w`\n{ADD_ONE}"),
            "Count a started minute",
            "The division rounded down. A started minute now counts.",
        ),
        Plot::Outsider => change(
            "bin/excerpt",
            "cut -c",
            "head -n 1 | cut -c",
            "Take the excerpt from the first line",
            "`cut` saw every line. It now gets only the first.",
        ),
        _ => vec![Move::result(
            json!({"summary": "No change.", "gave_up": "The demo's script has no fix for this issue."}),
        )],
    }
}

/// Each reviewer tries an edge case, and what that prints decides its verdict.
fn review(plot: Plot, turn: &Turn) -> Vec<Move> {
    let (command, expected) = match plot {
        Plot::Split => ("sh bin/slug 'Why i-- is slow'", "why-i---is-slow"),
        Plot::Rework => ("yes word | head -n 200 | sh bin/minutes", "1"),
        _ => (r"printf 'One\n\nTwo\n' | sh bin/excerpt", "One"),
    };
    let holds = turn.last_output.lines().any(|line| line == expected);
    let objection = |path: &str, line: u64, severity: &str, summary: &str, text: &str| {
        let proof = format!("test \"$({command})\" = {expected}");
        let finding =
            json!({"path": path, "line": line, "severity": severity, "text": text, "proof": proof});
        json!({"verdict": "request-changes", "security": "none", "summary": summary, "findings": [finding]})
    };
    let result = match (plot, turn.lens()) {
        (Plot::Split, Some(Lens::Correctness)) if !holds => objection(
            "bin/slug",
            4,
            "medium",
            "It fixes the report, but also changes the slug of titles that hold hyphens of their own.",
            "`tr -s` also squeezes hyphens that the author typed: \"Why i-- is slow\" goes from \
             `why-i---is-slow` to `why-i-is-slow`, which moves a published URL.",
        ),
        (Plot::Rework, _) if !holds => objection(
            "bin/minutes",
            4,
            "high",
            "Adding a minute is not rounding up.",
            "A post of exactly 200 words now takes 2 minutes. It took 1 before, which was right.",
        ),
        (_, lens) => approval(lens),
    };
    vec![Move::shell("sh tests/run"), Move::shell(command), Move::result(result)]
}

fn approval(lens: Option<Lens>) -> Value {
    let summary = match lens {
        Some(Lens::Security) => "The input stays quoted and is never evaluated. No new risk.",
        Some(Lens::Tests) => "The new test fails without the change and passes with it.",
        _ => "It fixes the cause, and the edge case that I tried holds.",
    };
    json!({"verdict": "approve", "security": "none", "summary": summary})
}

fn coordinate(prompt: &str) -> &'static str {
    if prompt.contains("published URL") {
        "All three agree that the reported bug is fixed. They differ on whether slugs with typed hyphens may change."
    } else if prompt.contains("exactly 200 words") {
        "All three found that a post of exactly 200 words now gets a minute too many."
    } else {
        "All three agree that the change is right and tested."
    }
}
